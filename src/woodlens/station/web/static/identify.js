import { addRows, send, show } from "./batch.js";
import { formData, html, post, svg } from "./common.js";
import "./drop.js";

const form = document.querySelector("#identify");
const results = document.querySelector("#results");
const { model, together } = form.elements;

model.onchange = () => (document.querySelector("#classes").textContent = model.selectedOptions[0].dataset.classes);
model.onchange();

function candidateRow({ label, probability }) {
  const bar = svg("svg", { class: "bar" }, svg("rect", { class: "plain", width: `${100 * probability}%`, height: "100%", rx: 3 }));
  return html("tr", {}, html("td", {}, label), html("td", { class: "wide" }, bar), html("td", { class: "number" }, `${(100 * probability).toFixed(1)}%`));
}

function remarks({ label, warnings, declared, evidence }) {
  const notice = (text, tone = "") => html("p", { class: `notice ${tone}` }, text);
  const tones = { consistent: "good", inconsistent: "bad" };
  const opinions = evidence.map((each) => `${each.kind}: ${each.familiar ? each.label : "unfamiliar"}`);
  return [
    ...(label === null ? [notice("It is unlike anything that this model was taught.")] : []),
    ...(declared ? [notice(`Declared as ${declared.species}: ${[declared.verdict, ...declared.reasons].join("; ")}.`, tones[declared.verdict])] : []),
    ...warnings.map((text) => notice(text)),
    ...(opinions.length > 1 ? [html("p", { class: "quiet small" }, `Each alone says: ${opinions.join(", ")}.`)] : []),
  ];
}

function card(answer, files, modelName) {
  const isKnown = answer.label !== null;
  const photo = files.find((file) => answer.photos.includes(file.name) && /^image\/(jpeg|png|webp|bmp)$/.test(file.type));
  const count = answer.photos.length + answer.spectra.length;
  const facts = [count > 1 ? `${answer.source} and ${count - 1} more` : answer.source, modelName, `familiarity ${answer.familiarity.toFixed(2)}`];
  const verdict = html("section", {}, html("h2", {}, isKnown ? answer.label : "Unknown"),
    html("p", { class: "facts" }, ...facts.map((text) => html("span", {}, text))), ...remarks(answer));
  // Beside "unknown", a probability would read as if the candidate were the answer.
  const candidates = isKnown ? html("table", { class: "compact" }, ...answer.candidates.map(candidateRow)) : "";
  return html("article", { class: "card answer" }, photo ? html("img", { src: URL.createObjectURL(photo), alt: "" }) : "", verdict, candidates);
}

function outcome({ label, declared }) {
  return html("span", {}, html("b", {}, label ?? "Unknown"), declared ? ` · declared as ${declared.species}: ${declared.verdict}` : "");
}

form.querySelector("file-drop").receive = (files) => {
  const rows = addRows(files);
  for (const own of together.value ? [rows] : rows.map((row) => [row])) {
    // Read now, so that a file keeps its declaration while it waits.
    const group = own.map((row) => row.file), data = formData(form, group);
    send(own, async () => {
      const { answers, errors } = await post("/api/identify", data);
      for (const row of own) {
        const reasons = errors.filter((error) => own.length === 1 || !answers.length || error.startsWith(row.file.name));
        const used = reasons.length && own.length > 1 ? [] : answers;
        show([row], reasons.length ? "failed" : "done", () => [...used.map(outcome), ...reasons.map((reason) => html("span", {}, reason))]);
      }
      results.prepend(...answers.map((answer) => card(answer, group, data.get("model"))));
    });
  }
};
