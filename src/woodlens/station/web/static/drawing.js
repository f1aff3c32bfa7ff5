// A board as SVG: its leading end at the left, across counting up from the bottom, later faces turned to lie under the first.
import { figure, svg, words } from "./common.js";

const RULER = 20, PLAN = 22, GAP = 4, LABEL = 15, SMALLEST_TARGET = 16;
const THIN = 60, LABELS_WHEN_THIN = 8, USUAL_SIZE = [2000, 150];

/** Give each face a size. Without a scale, it is the picture's, whose pixels are twice as long as wide. */
export async function measured(board) {
  for (const face of board.faces) {
    face.size = [face.length_mm, face.width_mm];
    if (face.length_mm === null && !face.picture) {
      face.size = USUAL_SIZE;
    } else if (face.length_mm === null) {
      const picture = Object.assign(new Image(), { src: face.picture });
      await picture.decode();
      face.size = [picture.height, picture.width / 2];
    }
  }
  return { ...board, length: Math.max(...board.faces.map((face) => face.size[0])) };
}

/** Where a face lies in the drawing, and the way between its shares (along, across) and pixels. */
class Placement {
  constructor(face, zoom, top) {
    [this.width, this.height] = face.size.map((side) => side * zoom);
    this.top = top;
    this.flipsX = ["along", "both"].includes(face.mirrored);
    this.flipsY = !["across", "both"].includes(face.mirrored);
  }

  toPixels([along, across]) {
    return [(this.flipsX ? 1 - along : along) * this.width, this.top + (this.flipsY ? 1 - across : across) * this.height];
  }

  toShares([x, y]) {
    const [along, across] = [x / this.width, (y - this.top) / this.height];
    return [this.flipsX ? 1 - along : along, this.flipsY ? 1 - across : across];
  }

  box(defect) {
    const points = defect.outline.map((point) => this.toPixels(point));
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    const [x, y] = [Math.min(...xs), Math.min(...ys)];
    return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
  }
}

export class Drawing {
  /** `zoom` is pixels a millimetre. A `bare` drawing has no ruler, sizes or cut plan. */
  constructor(board, zoom, { bare = false } = {}) {
    Object.assign(this, { board, zoom, bare, width: board.length * zoom });
    const hasRuler = !bare && board.faces[0].length_mm !== null;
    let top = hasRuler ? RULER : 0;
    this.placements = board.faces.map((face) => {
      const placement = new Placement(face, zoom, top);
      top += placement.height + GAP;
      return placement;
    });
    const hasPlan = !bare && board.pieces;
    this.height = hasPlan ? top + PLAN : top - GAP;
    this.marks = svg("g");
    this.node = svg("svg", { class: "drawing", width: this.width, height: this.height, viewBox: `0 0 ${this.width} ${this.height}` },
      ...this.#pictures(), ...(hasRuler ? this.#ruler() : []), ...(hasPlan ? this.#plan(top) : []), this.marks);
    this.drawDefects();
  }

  drawDefects() {
    const all = this.board.faces.flatMap((face, faceIndex) =>
      face.defects.map((defect, index) => [defect, this.placements[faceIndex], `${faceIndex},${index}`]));
    // The largest first: they get their labels where there is not room for all, and small ones stay within reach.
    all.sort(([first], [second]) => second.size_mm - first.size_mm);
    const labels = [];
    this.marks.replaceChildren(...all.map((each) => this.#defect(...each, labels)));
  }

  #pictures() {
    return this.placements.map((place, index) => {
      const [x, y] = place.toPixels([0, 0]);
      const transform = `matrix(0 ${place.flipsY ? -1 : 1} ${place.flipsX ? -1 : 1} 0 ${x} ${y})`;
      const href = this.board.faces[index].picture;
      const shape = { width: place.height, height: place.width, transform, "data-face": index };
      return href ? svg("image", { href, preserveAspectRatio: "none", ...shape }) : svg("rect", { class: "blank", ...shape });
    });
  }

  #ruler() {
    const step = [10, 20, 50, 100, 200, 500, 1000, 2000].find((each) => each * this.zoom >= 64) ?? 10000;
    const marks = [];
    let ticks = "";
    for (let tick = 0; (tick * step) / 5 <= this.board.length; tick++) {
      const x = ((tick * step) / 5) * this.zoom + 0.5;
      ticks += `M${x} ${RULER}v${tick % 5 ? -4 : -16}`;
      if (tick % 5 === 0 && x < this.width - 40) {
        marks.push(svg("text", { class: "scale", x: x + 4, y: 12 }, tick ? figure((tick * step) / 5) : "0 mm"));
      }
    }
    return [svg("path", { class: "tick", d: ticks }), ...marks];
  }

  #plan(top) {
    const pieces = this.board.pieces.map(({ part, start_mm: start, end_mm: end }) => {
      const [x, width] = [start * this.zoom, (end - start) * this.zoom];
      const label = [`${part} ${figure(end - start)}`, part].find((text) => text.length * 7 < width) ?? "";
      return svg("g", {},
        svg("rect", { class: "piece", x, y: top, width, height: PLAN }, svg("title", {}, `${part}: ${start} to ${end} mm`)),
        svg("path", { class: "cut", d: `M${x} ${RULER}V${top + PLAN}M${x + width} ${RULER}V${top + PLAN}` }),
        svg("text", { class: "part", x: x + width / 2, y: top + 15 }, label));
    });
    return [svg("rect", { class: "waste", y: top, width: this.width, height: PLAN }), ...pieces];
  }

  #defect(defect, place, id, labels) {
    const points = defect.outline.map((point) => place.toPixels(point)).join(" ");
    const shape = svg("polygon", { points, stroke: defect.colour, fill: defect.colour });
    if (this.bare) return svg("g", { class: "defect" }, shape);
    const box = place.box(defect);
    const [width, height] = [box.width, box.height].map((side) => Math.max(side, SMALLEST_TARGET));
    const reach = { class: "reach", x: box.x + (box.width - width) / 2, y: box.y + (box.height - height) / 2, width, height };
    const group = svg("g", { class: "defect", "data-defect": id }, svg("title", {}, words(defect.kind)), svg("rect", reach), shape);
    if (defect.size_mm !== null && (place.height >= THIN || labels.length < LABELS_WHEN_THIN)) {
      const label = (defect.kind === "unknown" ? "? " : "") + figure(defect.size_mm);
      const half = 4 * label.length + 4;
      const x = Math.min(Math.max(box.x + box.width / 2, half), place.width - half);
      const isFree = (y) => y >= place.top && y + LABEL <= place.top + place.height
        && labels.every((other) => Math.abs(other.x - x) > other.half + half || Math.abs(other.y - y) > LABEL);
      const y = [box.y - LABEL - 7, box.y + box.height + 7, place.top].find((each, index) => (index < 2 || box.height > place.height / 3) && isFree(each));
      if (y !== undefined) {
        labels.push({ x, y, half });
        group.append(svg("rect", { x: x - half, y, width: 2 * half, height: LABEL, rx: 3, fill: defect.colour }), svg("text", { x, y: y + 11.5 }, label));
      }
    }
    return group;
  }
}

/** The zoom at which the whole board fits a width and a height. */
export const fitting = (board, width, height) =>
  Math.min(width / board.length, height / board.faces.reduce((sum, face) => sum + face.size[1], 0));

/** Call back now, and whenever an element's width changes. */
export function onWidth(element, callback) {
  let width = 0;
  new ResizeObserver(() => {
    if (element.clientWidth && element.clientWidth !== width) requestAnimationFrame(callback);
    width = element.clientWidth;
  }).observe(element);
}

customElements.define("board-strip", class extends HTMLElement {
  async connectedCallback() {
    if (this.board) return;
    this.board = await measured(JSON.parse(this.dataset.board));
    const draw = () => this.replaceChildren(new Drawing(this.board, fitting(this.board, this.clientWidth, 200)).node);
    draw();
    onWidth(this, draw);
  }
});
