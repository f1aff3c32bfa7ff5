import { fetchPage, formData, html, post } from "./common.js";
import "./drop.js";
import "./viewer.js";

const MOST_SHOWN = 12;
const form = document.querySelector("#inspect");
const drop = form.querySelector("file-drop");
const results = document.querySelector("#results");

// Each one sets the scale, so filling one in empties the other.
form.elements.width_mm.oninput = () => (form.elements.scale.value = "");
form.elements.scale.oninput = () => (form.elements.width_mm.value = "");

drop.receive = async (files) => {
  // Read first, so that typing the next lot's name does not relabel boards that are still being sent.
  const groups = form.elements.together.value === "boards" ? files.map((file) => [file]) : [files];
  const uploads = groups.map((group) => formData(form, group));
  // A label that was emptied is sent too, or the station's own would take its place.
  for (const name of ["lot", "species", "size"]) uploads.forEach((upload) => upload.set(name, form.elements[name].value));
  for (const [index, upload] of uploads.entries()) {
    drop.status = `Inspecting ${index + 1} of ${uploads.length}…`;
    const { boards, errors } = await post("/api/boards", upload).catch((error) => ({
      boards: [], errors: [`${groups[index][0].name}: ${error.message}`],
    }));
    for (const { number } of boards) {
      const card = (await fetchPage(`/boards/${number}`)).querySelector(".board");
      results.insertBefore(card, results.querySelector(".board"));
    }
    // Failures stay on top, where a long run of boards cannot hide them.
    results.prepend(...errors.map((error) => html("p", { class: "notice bad" }, html("b", {}, "Not inspected. "), error)));
    [...results.querySelectorAll(".board")].slice(MOST_SHOWN).forEach((card) => card.remove());
  }
};
