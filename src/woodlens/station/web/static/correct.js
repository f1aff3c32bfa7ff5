// The dialog that voids or restores boards, or changes their labels.
import { ask, figure, post } from "./common.js";

/** Correct the boards with these `numbers`, or else the `count` boards that `query` finds. */
export function correct({ numbers, query = "", count = numbers.length }) {
  // A new one each time, so that it holds nothing that was typed for other boards.
  const dialog = document.body.appendChild(document.querySelector("#correcting").content.firstChild.cloneNode(true));
  dialog.onclose = () => dialog.remove();
  dialog.querySelector("h2").textContent = numbers?.length === 1 ? `Correct board ${numbers[0]}` : `Correct ${figure(count)} board${count === 1 ? "" : "s"}`;
  ask(dialog, async (form, button) => {
    const changed = [...form.querySelectorAll(".fields input")].filter((field) => field.value !== field.defaultValue);
    const changes = Object.fromEntries(changed.map((field) => [field.name, field.value]));
    if (button.name === "void") changes.void = button.value === "true";
    await post(`/api/corrections?${query}`, { ...changes, numbers, note: form.elements.note.value });
    location.reload();
  });
}
