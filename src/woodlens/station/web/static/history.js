import { figure, formData, get, guarded, html, post, table, words } from "./common.js";
import { correct } from "./correct.js";
import "./file-field.js";

const panel = document.querySelector("#regrade");
const form = panel.querySelector("form");
const outcome = document.querySelector("#regrading");

document.querySelector("#open-regrade").onclick = ({ target }) => {
  panel.hidden = !panel.hidden;
  target.setAttribute("aria-expanded", !panel.hidden);
};

function describe({ rules, boards, changed, ungradable, set_by_hand: byHand, cut_short: isCutShort, moves, changes }) {
  const parts = [html("h3", {}, "What would change"), html("p", {},
    html("b", {}, `${figure(changed)} of ${figure(boards)} boards`), ` would change grade under “${rules}”.`,
    ungradable ? ` Not inspected or without a scale, and so left out: ${figure(ungradable)}.` : "",
    byHand ? ` Graded by a reviewer, and so unchanged: ${figure(byHand)}.` : "",
    isCutShort ? " Older boards were left out: woodlens history --regrade takes any number." : "")];
  if (!changed) return parts;
  const link = (number) => html("a", { href: `/boards/${number}` }, String(number));
  const listed = changes.map((each) => [link(each.number), each.before, each.after, words(each.reason)]);
  return [...parts, html("div", { class: "columns" },
    html("section", {}, html("h3", {}, "Grade by grade"), table(["Now", "Would be", "Boards"], moves.map((move) => [move.before, move.after, move.boards]))),
    html("section", {}, html("h3", {}, changes.length < changed ? `The newest ${changes.length} changes` : "Board by board"),
      html("div", { class: "stage" }, table(["No.", "Now", "Would be", "Why"], listed))))];
}

form.onsubmit = guarded(async (event) => {
  event.preventDefault();
  const data = formData(form);
  // A form with no field at all is not a valid upload.
  if (!data.has("rules")) data.set("rules", "");
  outcome.replaceChildren(html("h3", {}, "Grading…"));
  outcome.replaceChildren(...describe(await post(form.action, data).finally(() => outcome.replaceChildren())));
});

const ticks = [...document.querySelectorAll("tbody [type=checkbox]")];
const correctButton = document.querySelector("#correct");
const ticked = () => ticks.filter((tick) => tick.checked).map((tick) => Number(tick.value));
let lastTick = 0;

document.querySelector("#boards")?.addEventListener("click", ({ target, shiftKey }) => {
  if (target.type !== "checkbox") return;
  const index = ticks.indexOf(target);
  const range = index < 0 ? ticks : ticks.slice(...(shiftKey ? [Math.min(index, lastTick), Math.max(index, lastTick) + 1] : [0, 0]));
  for (const tick of range) tick.checked = target.checked;
  lastTick = Math.max(index, 0);
  correctButton.textContent = ticked().length ? `Correct ${ticked().length} ticked` : "Correct these";
});
correctButton.onclick = guarded(async () => {
  const { query } = correctButton.dataset;
  if (!query && !ticked().length) throw new Error("Search for the boards to correct, or tick them.");
  correct(ticked().length ? { numbers: ticked() } : { query, count: (await get(`/api/count?${query}`)).boards });
});
