import { addRows, hold, send, show } from "./batch.js";
import { alertUser, fetchPage, formData, html, post } from "./common.js";
import "./drop.js";
import "./file-field.js";
import "./viewer.js";

const LABELS = ["lot", "species", "size"], LABELS_EVERY_MS = 3000;
const form = document.querySelector("#inspect");
const { width_mm: width, scale, together, faces } = form.elements;
const results = document.querySelector("#results");
// Boards that wait for a scale, and boards that wait for a face, by what their files' names have in common.
const unscaled = new Set(), unpaired = new Map();

async function showBoard(number) {
  const card = (await fetchPage(`/boards/${number}`)).querySelector(".board");
  card.querySelector("#correct").remove();
  results.replaceChildren(card);
}

function outcome(boards, errors, { file }) {
  const line = ({ number, grade }) => html("span", {}, html("b", {}, grade.name), grade.provisional ? " (provisional)" : "",
    grade.review.length ? ", needs review" : "", " · ", html("a", { href: `/boards/${number}` }, `board ${number}`));
  return [...boards.map(line), ...errors.map((error) => html("span", {}, `Not inspected: ${error.replace(`${file.name}: `, "")}`))];
}

function inspect({ rows, settings }) {
  const upload = new FormData();
  for (const [name, value] of settings) upload.append(name, value);
  for (const { file } of rows) upload.append("files", file);
  // If only the answer was lost, trying again does not store the board twice.
  upload.set("upload_id", crypto.getRandomValues(new Uint32Array(4)).join("-"));
  send(rows, async () => {
    const { boards, errors } = await post("/api/boards", upload);
    show(rows, errors.length ? "failed" : "done", (row) => outcome(boards, errors, row));
    // The row has the result, so the picture may fail.
    if (boards.length) await showBoard(boards.at(-1).number).catch(() => results.replaceChildren());
  });
}

function inspectOnceScaled(board) {
  if ("hasScale" in form.dataset || board.settings.has("width_mm") || board.settings.has("scale")) return inspect(board);
  unscaled.add(board);
  hold(board.rows, "It waits for the board's width.", () => unscaled.delete(board));
  alertUser("How wide is the board? Type its width in millimetres, and press Enter.");
  width.focus();
}

function takeScale({ target: { name, value, validity } }) {
  if (!value || !validity.valid || !unscaled.size) return;
  alertUser(null);
  for (const board of unscaled) {
    board.settings.set(name, value);
    inspect(board);
  }
  unscaled.clear();
}

/** A file's name with its face blanked out, and the face's index, by the rule of `split_face_name`. */
function splitFace(name, names) {
  const words = names.map((word) => `(${word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`).join("|");
  const last = [...name.matchAll(new RegExp(`(?<!\\p{L})(?:${words})(?!\\p{L})`, "giu"))].at(-1);
  return last && [`${name.slice(0, last.index)}*${name.slice(last.index + last[0].length)}`, last.slice(1).findIndex(Boolean)];
}

/** Faces are paired by name. Those without a face's name, as from the camera, are taken in order, one board at a time. */
function pair(rows, settings, names) {
  const unnamed = rows.filter(({ file }) => !splitFace(file.name, names));
  const isAmbiguous = unnamed.length + (unpaired.get("")?.rows.length ?? 0) > names.length;
  if (isAmbiguous) {
    show(unnamed, "failed", () => [`It is not clear which board this is a face of. Give one board at a time, or put ${names.join(" or ")} in each file's name.`]);
  }
  for (const row of rows.filter((each) => !(isAmbiguous && unnamed.includes(each)))) {
    const [pattern, index] = splitFace(row.file.name, names) ?? ["", unpaired.get("")?.rows.length ?? 0];
    let board = unpaired.get(pattern);
    if (board?.rows[index]) show(board.rows.flat(), "failed", () => ["Not inspected. The same face was given again before its other faces came."]);
    if (!board || board.rows[index]) unpaired.set(pattern, (board = { rows: [], settings }));
    board.rows[index] = row;
    const missing = names.filter((_, face) => !board.rows[face]);
    if (missing.length) {
      hold(board.rows.flat(), `It waits for its ${missing.join(" and ")} face.`, () => unpaired.delete(pattern));
    } else {
      unpaired.delete(pattern);
      inspectOnceScaled({ rows: board.rows, settings: withScale(board.settings, settings) });
    }
  }
}

/** The first face's settings hold, but the scale may have been typed since. */
function withScale(first, latest) {
  for (const name of ["width_mm", "scale"].filter((each) => latest.has(each))) {
    if (!first.has("width_mm") && !first.has("scale")) first.set(name, latest.get(name));
  }
  return first;
}

form.querySelector("file-drop").receive = (files) => {
  // Read now, so that typing the next lot's name does not relabel boards that still wait.
  const settings = formData(form);
  // A label that was emptied is sent too, or the station's own would take its place.
  for (const name of LABELS) settings.set(name, form.elements[name].value);
  const names = faces.value.split(",").map((name) => name.trim()).filter(Boolean);
  if (together.value !== "faces") settings.delete("faces");
  else if (names.length < 2) throw new Error("Give the names of at least two faces, as top,bottom.");
  const rows = addRows(files);
  if (together.value === "faces") pair(rows, settings, names);
  else for (const own of together.value === "frames" ? [rows] : rows.map((row) => [row])) inspectOnceScaled({ rows: own, settings });
};

// Each one sets the scale, so filling one in empties the other.
for (const [field, other] of [[width, scale], [scale, width]]) {
  field.oninput = () => (other.value = "");
  field.onblur = takeScale;
  field.addEventListener("keydown", (event) => event.key === "Enter" && takeScale(event));
}

// A label that nobody has typed over follows the line's.
setInterval(async () => {
  const page = document.hidden ? null : await fetchPage("/").catch(() => null);
  for (const name of page ? LABELS : []) form.elements[name].defaultValue = page.forms.inspect.elements[name].defaultValue;
}, LABELS_EVERY_MS);
