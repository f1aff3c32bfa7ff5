// The files that were given to a page: a row for each, and their requests, one at a time. A failure stops no other file.
import { figure, html } from "./common.js";

const section = document.querySelector("#batch");
const [summary, list, again] = ["[role=status]", ".rows", "header button"].map((selector) => section.querySelector(selector));
const COUNTED = { done: "done", failed: "failed", unsent: "not sent", waiting: "waiting" };
let queue = Promise.resolve();
let unsent = [];

const count = (state) => list.querySelectorAll(`[data-state=${state}]`).length;
const isUnfinished = () => count("waiting") + count("unsent") > 0;

function summarise() {
  summary.textContent = Object.keys(COUNTED).filter(count).map((state) => `${figure(count(state))} ${COUNTED[state]}`).join(", ");
  again.hidden = !unsent.length;
  section.hidden = !list.children.length;
}

/** A row for each file, above those of earlier files. */
export function addRows(files) {
  const rows = files.map((file) => Object.assign(html("li", {}, html("span", { class: "name" }, file.name), html("span")), { file }));
  list.prepend(...rows);
  list.scrollTop = 0;
  return rows;
}

/** `content` makes what each row says. */
export function show(rows, state, content) {
  for (const row of rows) {
    row.dataset.state = state;
    row.lastChild.replaceChildren(...content(row));
  }
  summarise();
}

/** The rows wait for the user, who may remove them instead. */
export function hold(rows, reason, onRemove) {
  const remove = () => {
    rows.forEach((row) => row.remove());
    onRemove();
    summarise();
  };
  show(rows, "waiting", () => [reason, Object.assign(html("button", { type: "button" }, "Remove"), { onclick: remove })]);
}

/** Run `request` in its turn. It shows the rows' outcome itself. */
export function send(rows, request) {
  show(rows, "waiting", () => ["Waiting…"]);
  queue = queue.then(async () => {
    show(rows, "waiting", () => ["Working…"]);
    try {
      await request();
    } catch (error) {
      if (error.isPassing) unsent.push([rows, request]);
      show(rows, error.isPassing ? "unsent" : "failed", () => [error.message]);
    }
  });
}

again.onclick = () => {
  const jobs = unsent;
  unsent = [];
  jobs.forEach((job) => send(...job));
};

// Leaving the page would drop the files that wait, so its links then open a new tab.
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href]");
  if (link) link.target = isUnfinished() || link.closest("main") ? "_blank" : "";
});
window.onbeforeunload = (event) => {
  if (isUnfinished()) event.preventDefault();
};
