// Talking to the API and building elements. Text only ever enters a page as text.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const figure = (value) => Math.round(value).toLocaleString("en");
export const words = (name) => name.replaceAll("_", " ");

export function table(headings, rows) {
  const cell = (tag, value) =>
    typeof value === "number" ? html(tag, { class: "number" }, figure(value)) : html(tag, {}, value);
  const head = headings.map((text, index) => html("th", typeof rows[0][index] === "number" ? { class: "number" } : {}, text));
  return html("table", { class: "compact" }, html("tr", {}, ...head),
    ...rows.map((row) => html("tr", {}, ...row.map((value) => cell("td", value)))));
}

/** A failure has the answer's `status`, and `isPassing` if the same request may succeed later. */
async function request(url, options) {
  const failure = (message, status) => Object.assign(new Error(message), { status, isPassing: !(status < 500) });
  const response = await fetch(new URL(url, location.origin), options).catch(() => {
    throw failure("The station does not answer.");
  });
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({ error: `The station failed (${response.status}).` }));
    throw failure(error, response.status);
  }
  return response;
}

/** A browser does not read a file that was edited after it was chosen, and reports that as a failed connection. */
function checkFiles(data) {
  const files = [...data.values()].filter((value) => value instanceof File);
  return Promise.all(files.map((file) => file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} was changed or moved after it was chosen: choose it again.`);
  })));
}

export async function get(url) {
  return (await request(url)).json();
}

export async function post(url, body) {
  const isForm = body instanceof FormData;
  if (isForm) await checkFiles(body);
  const headers = isForm ? {} : { "Content-Type": "application/json" };
  const response = await request(url, { method: "POST", headers, body: isForm ? body : JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

export async function fetchPage(url, options) {
  return new DOMParser().parseFromString(await (await request(url, options)).text(), "text/html");
}

/** A form's fields, less the empty ones, and with some files. */
export function formData(form, files = []) {
  const data = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File ? value.name : value) data.append(name, value);
  }
  for (const file of files) data.append("files", file);
  return data;
}

/** Show a message at the top of the page, or in the dialog that covers it. Null takes it away. */
export function alertUser(message) {
  const notice = document.querySelector("dialog[open] [role=alert]") ?? document.querySelector("#alert");
  Object.assign(notice, { textContent: message ?? "", hidden: !message });
}

/** An event handler whose failure is shown to the user. */
export const guarded = (handler) => async (event) => {
  alertUser(null);
  try {
    await handler(event);
  } catch (error) {
    alertUser(error.message);
  }
};

/** Open a dialog. It closes once `submit` has succeeded, and otherwise shows why it did not. */
export function ask(dialog, submit) {
  const form = dialog.querySelector("form");
  form.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = guarded(async (event) => {
    event.preventDefault();
    await submit(form, event.submitter);
    dialog.close();
  });
  dialog.showModal();
  alertUser(null);
}
