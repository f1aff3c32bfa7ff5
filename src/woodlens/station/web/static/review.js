import { figure, guarded, post, words } from "./common.js";
import "./editor.js";

const form = document.querySelector("#review");
const editor = form.querySelector("board-editor");
const kinds = [...form.querySelectorAll("#kinds button")];
const byId = (id) => document.getElementById(id);
const brushOf = (button) => ({ kind: button.value, colour: button.dataset.colour });
const { grade, note } = form.elements;
const savedGrade = grade.value;
let isLeaving = false;

const isChanged = () => editor.undoable.length > 0 || grade.value !== savedGrade || note.value !== "";

const save = (confirmed) => guarded(async () => {
  if (isLeaving) return;
  isLeaving = true;
  const review = { revision: Number(form.dataset.revision), faces: editor.faces, grade: grade.value || null, note: note.value, confirmed };
  await post(`/api/boards/${form.dataset.number}/revisions`, review).catch((error) => {
    isLeaving = false;
    throw error;
  });
  location.assign(confirmed ? byId("next").href : location.href);
});

function showState() {
  const defect = editor.chosenDefect;
  const span = (name) => defect[name].map(figure).join(" to ");
  byId("selected").textContent = defect
    ? `Selected: ${words(defect.kind)} of ${figure(defect.size_mm)} mm, ${span("along_mm")} along, ${span("across_mm")} across.`
    : `Drag on the wood to add: ${words(editor.brush.kind)}.`;
  for (const button of kinds) button.setAttribute("aria-pressed", button.value === (defect ?? editor.brush).kind);
  byId("unnamed").hidden = !editor.board?.faces.some((face) => face.defects.some(({ kind }) => kind === "unknown"));
  byId("delete").disabled = !defect;
  byId("undo").disabled = !editor.undoable.length;
  byId("save").disabled = byId("unsaved").hidden = !isChanged();
}

function actionFor({ key, ctrlKey, metaKey, altKey, shiftKey, repeat, target }) {
  const name = key.toLowerCase();
  const isTyping = target.matches("input, select");
  if (ctrlKey || metaKey) return { s: () => byId("save").click(), enter: save(true), z: !isTyping && (() => editor.undo()) }[name];
  if (isTyping || altKey) return null;
  const arrow = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] }[name];
  if (arrow) return editor.chosen && (() => editor.nudge(...arrow.map((step) => step * (repeat ? 3 : 1)), { resize: shiftKey }));
  if (/^[1-9]$/.test(name)) return () => kinds[name - 1].click();
  return {
    a: () => editor.add(),
    n: () => editor.step(1),
    p: () => editor.step(-1),
    g: () => (grade.selectedIndex = (grade.selectedIndex + 1) % grade.length),
    delete: () => editor.remove(),
    backspace: () => editor.remove(),
    escape: () => editor.choose(null),
  }[name];
}

editor.brush = brushOf(kinds[0]);
for (const button of kinds) button.onclick = () => editor.relabel(brushOf(button));
byId("add").onclick = () => editor.add();
byId("delete").onclick = () => editor.remove();
byId("undo").onclick = () => editor.undo();
byId("save").onclick = save(false);
byId("confirm").onclick = save(true);
form.onsubmit = (event) => event.preventDefault();
form.onchange = form.oninput = showState;
document.onkeydown = (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
  showState();
};
window.onbeforeunload = (event) => {
  if (isChanged() && !isLeaving) event.preventDefault();
};
showState();
