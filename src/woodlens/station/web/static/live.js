import { alertUser, fetchPage, guarded, post } from "./common.js";
import "./drawing.js";

const EVERY_MS = 700, PATIENCE_MS = 10000;
const dialog = document.querySelector("dialog");
const form = dialog.querySelector("form");
// The markup that each card came as. A card that comes the same again is kept, and so does not flicker.
const markup = new WeakMap();

function update(section, fresh) {
  const kept = new Map([...section.children].map((card) => [markup.get(card), card]));
  const cards = [...fresh.children].map((card) => {
    markup.set(card, card.outerHTML);
    return kept.get(card.outerHTML) ?? card;
  });
  for (const card of [...section.children]) if (!cards.includes(card)) card.remove();
  cards.forEach((card, index) => section.children[index] === card || section.insertBefore(card, section.children[index] ?? null));
}

async function follow() {
  try {
    const page = await fetchPage("/live", { signal: AbortSignal.timeout(PATIENCE_MS) });
    for (const section of document.querySelectorAll("[data-live]")) update(section, page.getElementById(section.id));
    if (document.body.classList.contains("stale")) alertUser(null);
    document.body.classList.remove("stale");
  } catch (error) {
    document.body.classList.add("stale");
    alertUser(`This page is out of date, and will keep trying. ${error.message}`);
  }
  setTimeout(follow, EVERY_MS);
}

document.onclick = guarded(async ({ target: { dataset } }) => {
  if (dataset.line) {
    for (const name of ["line", "lot", "species", "size"]) form.elements[name].value = dataset[name];
    dialog.showModal();
  } else if (dataset.bill && confirm(`Put all the quantities of ${dataset.bill} back?`)) {
    await post("/api/bills/restart", { bill: dataset.bill });
  } else if ("close" in dataset) {
    dialog.close();
  }
});
form.onsubmit = guarded(async (event) => {
  event.preventDefault();
  const { line, ...labels } = Object.fromEntries(new FormData(form));
  dialog.close();
  await post("/api/lines/labels", { line, labels });
});
setTimeout(follow, EVERY_MS);
