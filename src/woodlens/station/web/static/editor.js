// <board-editor>: a viewer whose defects can be added, moved, resized, relabelled and deleted.
import { svg, words } from "./common.js";
import { Viewer } from "./viewer.js";

const NEW_SIZE_MM = 15, SMALLEST_MM = 0.5, LEAST_DRAG = 4;
const SPANS = ["along_mm", "across_mm"];

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const tenths = (value) => Math.round(value * 10) / 10;

customElements.define("board-editor", class extends Viewer {
  /** { kind, colour } of the next defect added. */
  brush = null;
  undoable = [];
  /** Whether the next kind that is chosen renames the selected defect. It does so once, and not after drawing or moving it. */
  isNaming = false;

  /** A copy of each face's defects. */
  get defects() {
    return structuredClone(this.board.faces.map((face) => face.defects));
  }

  get caption() {
    const toAdd = `Drag on the wood to add: ${words(this.brush.kind)}.`;
    if (!this.chosen) return toAdd;
    return `Selected: ${super.caption} ${this.isNaming ? "Choose a kind to rename it." : `Click it to rename it. ${toAdd}`}`;
  }

  setDefects(defects) {
    this.#remember();
    this.#restore({ defects: structuredClone(defects), chosen: null });
  }

  choose(chosen, { reveal = false, toName = true } = {}) {
    this.isNaming = Boolean(chosen) && toName;
    super.choose(chosen, { reveal });
  }

  drawDefects() {
    super.drawDefects();
    this.dispatchEvent(new Event("change", { bubbles: true }));
  }

  highlight(box) {
    const handles = [0, 1].flatMap((right) => [0, 1].map((low) => svg("circle", {
      class: "handle", r: 5, cx: box.x - 6 + right * (box.width + 12), cy: box.y - 6 + low * (box.height + 12), "data-corner": `${right},${low}`,
    })));
    return [...super.highlight(box), ...handles];
  }

  add(faceIndex = this.chosen?.[0] ?? 0, corner = null) {
    const place = this.drawing.placements[faceIndex];
    const middle = [this.stage.scrollLeft + Math.min(this.stage.clientWidth, place.width) / 2, place.top + place.height / 2];
    this.#remember();
    this.chosen = [faceIndex, this.board.faces[faceIndex].defects.push({ ...this.brush }) - 1];
    this.#place((corner ?? this.#millimetres(middle, faceIndex)).map((at) => [at - NEW_SIZE_MM / 2, at + NEW_SIZE_MM / 2]));
  }

  remove() {
    if (!this.chosen) return;
    this.#remember();
    this.board.faces[this.chosen[0]].defects.splice(this.chosen[1], 1);
    this.choose(null);
  }

  chooseKind(brush) {
    this.brush = brush;
    if (!this.isNaming) this.chosen = null;
    else if (this.chosenDefect.kind !== brush.kind) {
      this.#remember();
      this.#size(Object.assign(this.chosenDefect, brush));
    }
    this.isNaming = false;
    this.drawDefects();
  }

  /** By millimetres to the right and down, as seen. */
  nudge(right, down, { resize }) {
    this.#remember();
    const place = this.drawing.placements[this.chosen[0]];
    const steps = resize ? [right, -down] : [place.flipsX ? -right : right, place.flipsY ? -down : down];
    const spans = SPANS.map((name) => this.chosenDefect[name]);
    if (resize) this.#place(spans.map(([from, to], axis) => [from, to + steps[axis]]));
    else this.#shift(spans, steps);
    this.reveal();
  }

  step(by) {
    const all = this.board.faces.flatMap((face, faceIndex) => face.defects.map((_, index) => [faceIndex, index]));
    const at = all.findIndex((each) => String(each) === String(this.chosen));
    if (all.length) this.choose(all.at(at < 0 ? Math.min(by, 0) : (at + by) % all.length), { reveal: true });
  }

  undo() {
    if (this.undoable.length) this.#restore(this.undoable.pop());
  }

  press(event) {
    const { corner, face } = event.target.dataset;
    if (event.button || event.target === this.stage) return;
    if (!corner) this.choose(this.defectAt(event.target));
    if (!this.chosen && face === undefined) return;
    const faceIndex = this.chosen?.[0] ?? Number(face);
    const start = this.#pointer(event, faceIndex);
    const spans = this.chosen && SPANS.map((name) => this.chosenDefect[name]);
    const anchor = corner ? this.#oppositeCorner(corner, faceIndex) : start;
    let hasMoved = false;
    this.drag(event, (moved) => {
      if (!hasMoved) {
        if (Math.hypot(moved.clientX - event.clientX, moved.clientY - event.clientY) < LEAST_DRAG) return;
        if (spans) this.#remember();
        else this.add(faceIndex, start);
        hasMoved = true;
      }
      const at = this.#pointer(moved, faceIndex);
      if (spans && !corner) this.#shift(spans, at.map((value, axis) => value - start[axis]));
      else this.#place(at.map((value, axis) => [Math.min(value, anchor[axis]), Math.max(value, anchor[axis])]));
    });
  }

  #oppositeCorner(corner, faceIndex) {
    const [right, low] = corner.split(",").map(Number);
    const { x, y, width, height } = this.chosenBox;
    return this.#millimetres([x + (1 - right) * width, y + (1 - low) * height], faceIndex);
  }

  #pointer(event, faceIndex) {
    const { left, top } = this.drawing.node.getBoundingClientRect();
    return this.#millimetres([event.clientX - left, event.clientY - top], faceIndex);
  }

  #millimetres(pixels, faceIndex) {
    const { size } = this.board.faces[faceIndex];
    return this.drawing.placements[faceIndex].toShares(pixels).map((share, axis) => share * size[axis]);
  }

  #shift(spans, steps) {
    const { size } = this.board.faces[this.chosen[0]];
    this.#place(spans.map(([from, to], axis) => [from, to].map((at) => at + clamp(steps[axis], -from, size[axis] - to))));
  }

  #place(spans) {
    this.isNaming = false;
    const { size } = this.board.faces[this.chosen[0]];
    const [along, across] = spans.map(([from, to], axis) => {
      const start = clamp(from, 0, size[axis] - SMALLEST_MM);
      return [start, clamp(to, start + SMALLEST_MM, size[axis])].map(tenths);
    });
    const outline = [[0, 0], [1, 0], [1, 1], [0, 1]].map(([end, edge]) => [along[end] / size[0], across[edge] / size[1]]);
    this.#size(Object.assign(this.chosenDefect, { along_mm: along, across_mm: across, outline }));
    this.drawDefects();
  }

  // Shown while editing. The station measures it again when it is saved.
  #size(defect) {
    const [length, width] = SPANS.map((name) => defect[name][1] - defect[name][0]);
    defect.size_mm = /knot$/i.test(defect.kind) ? width : Math.max(length, width);
  }

  #remember() {
    this.undoable.push({ defects: this.defects, chosen: this.chosen });
  }

  #restore({ defects, chosen }) {
    this.board.faces.forEach((face, index) => (face.defects = defects[index]));
    this.choose(chosen);
  }
});
