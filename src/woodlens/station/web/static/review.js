import { fetchPage, guarded, post } from "./common.js";
import "./editor.js";
import { keyOf, markOf, merge } from "./merge.js";

const CLAIM_EVERY_MS = 20000, LEAVING_MS = 15000;
const FROM_THE_RECORD = [".board-head > .grade", ".about", ".to-look-at", "#why", "#record"];
const form = document.querySelector("#review");
const editor = form.querySelector("board-editor");
const kinds = [...form.querySelectorAll("#kinds button")];
const byId = (id) => document.getElementById(id);
const brushOf = (button) => ({ kind: button.value, colour: button.dataset.colour });
const { grade, note } = form.elements;
const api = `/api/boards/${form.dataset.number}`;

editor.brush = brushOf(kinds[0]);
await editor.ready;
// The revision that the station has, as far as this page knows.
let saved = { revision: Number(form.dataset.revision), defects: editor.defects, grade: grade.value };
let isSaving = false;

const asText = (faces) => JSON.stringify(faces.map((defects) => defects.map(keyOf).sort()));
const isChanged = () => asText(editor.defects) !== asText(saved.defects) || grade.value !== saved.grade || note.value !== "";

/** Show the grade, the cut plan and the record as the station has them. The marks stay as they are. */
async function refresh() {
  const page = await fetchPage(location.href);
  const board = page.querySelector("board-editor")?.dataset.board;
  if (!board) throw new Error("This board has been voided.");
  const { faces, pieces } = JSON.parse(board);
  const fresh = page.querySelector("#review");
  for (const part of FROM_THE_RECORD) form.querySelector(part).replaceWith(fresh.querySelector(part));
  byId("unconfirm").hidden = page.getElementById("unconfirm").hidden;
  editor.board.pieces = pieces;
  editor.draw();
  return { revision: Number(fresh.dataset.revision), defects: faces.map((face) => face.defects), grade: fresh.elements.grade.value };
}

async function combine() {
  const theirs = await refresh(), mine = editor.defects;
  editor.setDefects(mine.map((own, face) => merge(saved.defects[face], own, theirs.defects[face])));
  if (grade.value === saved.grade) grade.value = theirs.grade;
  saved = theirs;
  byId("mine").onclick = () => editor.setDefects(mine);
  byId("theirs").onclick = () => editor.setDefects(theirs.defects);
  byId("collision").hidden = false;
  byId("collision").scrollIntoView({ block: "nearest" });
}

/** `confirmed` is left out to keep the board as confirmed as it is. Edits that are made meanwhile stay on the page. */
async function store(confirmed) {
  const sent = { defects: editor.defects, grade: grade.value, note: note.value };
  const faces = sent.defects.map((defects) => defects.map(markOf));
  const { revision } = await post(`${api}/revisions`, { revision: saved.revision, faces, grade: sent.grade || null, note: sent.note, confirmed });
  saved = { ...sent, revision };
  byId("collision").hidden = true;
  if (note.value === sent.note) note.value = "";
  if (confirmed && !isChanged()) {
    // Nothing can be edited while the next board loads.
    form.inert = true;
    setTimeout(() => (form.inert = false), LEAVING_MS);
    location.assign(byId("next").href);
  } else {
    await refresh();
  }
}

const save = (confirmed) => guarded(async () => {
  if (isSaving) return;
  isSaving = true;
  showState();
  try {
    await store(confirmed).catch((error) => (error.status === 409 ? combine() : Promise.reject(error)));
  } finally {
    isSaving = false;
    showState();
  }
});

function showState() {
  for (const button of kinds) button.setAttribute("aria-pressed", button.value === (editor.isNaming ? editor.chosenDefect : editor.brush).kind);
  byId("unnamed").hidden = !editor.board.faces.some((face) => face.defects.some(({ kind }) => kind === "unknown"));
  byId("delete").disabled = !editor.chosen;
  byId("undo").disabled = !editor.undoable.length;
  byId("unsaved").hidden = !isChanged();
  byId("save").disabled = isSaving || !isChanged();
  byId("saved").textContent = isSaving ? "Saving…" : isChanged() ? "Not saved yet" : "";
}

function actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, repeat, target }) {
  const name = key.toLowerCase();
  const isTyping = target.matches("input, select");
  // A key that is held down would go on to the next board, which nobody has seen.
  const once = (id) => () => repeat || byId(id).click();
  if (ctrlKey || metaKey) return { s: once("save"), enter: once("confirm"), z: !isTyping && (() => editor.undo()) }[name];
  if (isTyping || altKey) return null;
  const arrow = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] }[name];
  if (arrow) return editor.chosen && (() => editor.nudge(...arrow.map((step) => step * (repeat ? 3 : 1)), { resize: shiftKey }));
  const kind = kinds.find((button) => button.dataset.key === name);
  if (kind) return () => repeat || kind.click();
  return {
    a: () => editor.add(),
    n: () => editor.step(1),
    p: () => editor.step(-1),
    s: once("next"),
    g: () => (grade.selectedIndex = (grade.selectedIndex + 1) % grade.length),
    delete: () => editor.remove(),
    backspace: () => editor.remove(),
    escape: () => editor.choose(null),
  }[name];
}

for (const button of kinds) button.onclick = () => editor.chooseKind(brushOf(button));
byId("add").onclick = () => editor.add();
byId("delete").onclick = () => editor.remove();
byId("undo").onclick = () => editor.undo();
byId("save").onclick = save();
byId("confirm").onclick = save(true);
byId("unconfirm").onclick = save(false);
form.onsubmit = (event) => event.preventDefault();
form.onchange = form.oninput = showState;
document.onkeydown = (event) => {
  const action = !form.inert && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
  showState();
};
window.onbeforeunload = (event) => {
  if (isChanged()) event.preventDefault();
};
// The Back button may bring this page back just as it was left.
window.onpageshow = ({ persisted }) => {
  form.inert = false;
  if (persisted) guarded(refresh)();
};
setInterval(async () => (byId("elsewhere").hidden = await post(`${api}/claim`).catch(() => true)), CLAIM_EVERY_MS);

// Only an unknown defect is waiting for a name. On any other, the first kind that is chosen is meant for a new defect.
const [flagged = null] = JSON.parse(form.dataset.flagged);
editor.choose(flagged, { reveal: true, toName: flagged && editor.defects[flagged[0]][flagged[1]].kind === "unknown" });
