import { ask, fetchPage, guarded, post } from "./common.js";
import "./drawing.js";

const EVERY_MS = 700, PATIENCE_MS = 10000;
const dialog = document.querySelector("dialog");
const outdated = document.querySelector("#outdated");

/** Change a node in place to match a fresh one. Replacing it would lose a click that has begun on one of its buttons. */
function update(node, fresh) {
  if (node.nodeName !== fresh.nodeName || node.dataset?.board !== fresh.dataset?.board) return node.replaceWith(fresh);
  if (!(node instanceof Element)) return node.data === fresh.data || (node.data = fresh.data);
  if (node.dataset.board) return;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const key = (child, index) => child.dataset?.key ?? index;
  const olds = new Map([...node.childNodes].map((child, index) => [key(child, index), child]));
  const news = new Map([...fresh.childNodes].map((child, index) => [key(child, index), child]));
  for (const [name, child] of olds) if (!news.has(name)) child.remove();
  [...news].forEach(([name, child], index) => {
    const placed = olds.get(name) ?? child;
    if (node.childNodes[index] !== placed) node.insertBefore(placed, node.childNodes[index] ?? null);
    if (placed !== child) update(placed, child);
  });
}

async function follow() {
  try {
    const page = await fetchPage("/live", { signal: AbortSignal.timeout(PATIENCE_MS) });
    for (const section of document.querySelectorAll("[data-live]")) update(section, page.getElementById(section.id));
    outdated.hidden = true;
  } catch (error) {
    Object.assign(outdated, { hidden: false, textContent: `This page is out of date, and will keep trying. ${error.message}` });
  }
  setTimeout(follow, EVERY_MS);
}

function changeLot({ line, ...labels }) {
  for (const [name, text] of Object.entries(labels)) dialog.querySelector(`[name=${name}]`).value = text;
  ask(dialog, (form) => post("/api/lines/labels", { line, labels: Object.fromEntries(new FormData(form)) }));
}

document.onclick = ({ target: { dataset } }) => {
  if (dataset.line) changeLot(dataset);
  else if (dataset.bill && confirm(`Put all the quantities of ${dataset.bill} back?`)) guarded(() => post("/api/bills/restart", { bill: dataset.bill }))();
};
setTimeout(follow, EVERY_MS);
