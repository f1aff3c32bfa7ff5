import { formData, html, post, svg } from "./common.js";
import "./drop.js";

const form = document.querySelector("#identify");
const drop = form.querySelector("file-drop");
const results = document.querySelector("#results");
const { model, together } = form.elements;

model.onchange = () => (document.querySelector("#classes").textContent = model.selectedOptions[0].dataset.classes);
model.onchange();

function candidateRow({ label, probability }) {
  const bar = svg("svg", { class: "bar" }, svg("rect", { class: "plain", width: `${100 * probability}%`, height: "100%", rx: 3 }));
  return html("tr", {}, html("td", {}, label), html("td", { class: "wide" }, bar), html("td", { class: "number" }, `${(100 * probability).toFixed(1)}%`));
}

function card(answer, files, modelName) {
  const isKnown = answer.label !== null;
  const photo = files.find((file) => answer.source.startsWith(file.name) && /^image\/(jpeg|png|webp|bmp)$/.test(file.type));
  const verdict = html("section", {},
    html("h2", {}, isKnown ? answer.label : "Unknown"),
    html("p", { class: "facts" }, ...[answer.source, modelName, `familiarity ${answer.familiarity.toFixed(2)}`].map((text) => html("span", {}, text))),
    ...(isKnown ? [] : ["It is unlike anything that this model was taught."]).concat(answer.warnings).map((text) => html("p", { class: "notice" }, text)));
  // Beside "unknown", a probability would read as if the candidate were the answer.
  const candidates = isKnown ? html("table", { class: "compact" }, ...answer.candidates.map(candidateRow)) : "";
  return html("article", { class: "card answer" }, photo ? html("img", { src: URL.createObjectURL(photo), alt: "" }) : "", verdict, candidates);
}

drop.receive = async (files) => {
  drop.status = "Identifying…";
  for (const group of together.value ? [files] : files.map((file) => [file])) {
    const data = formData(form, group);
    const { answers, errors } = await post("/api/identify", data);
    results.prepend(...errors.map((error) => html("p", { class: "notice bad" }, error)), ...answers.map((answer) => card(answer, group, data.get("model"))));
  }
};
