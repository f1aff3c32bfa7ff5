// <board-viewer>: a board to zoom and pan, under an overview of its whole length.
import { figure, html, svg, words } from "./common.js";
import { Drawing, fitting, measured, onWidth } from "./drawing.js";

const ZOOM_STEP = 1.5, MOST_ZOOM = 12, FIRST_HEIGHT = 190, TALLEST = 440, PRINTED_WIDTH = 1000;

export class Viewer extends HTMLElement {
  /** [face, defect] indices, or null. */
  chosen = null;

  connectedCallback() {
    this.ready ??= this.#build();
  }

  async #build() {
    const button = (text, label, action) =>
      Object.assign(html("button", { type: "button", "aria-label": label, title: label }, text), { onclick: action });
    this.overview = html("div", { class: "overview" });
    this.stage = html("div", { class: "stage", tabindex: 0, role: "group", "aria-label": "The board" });
    this.printed = html("div", { class: "printed" });
    this.legend = html("p", { class: "caption quiet", role: "status" });
    const buttons = html("div", { class: "actions" },
      button("−", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)),
      button("+", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
      button("Fit", "Show the whole board", () => this.zoomBy(0)));
    this.append(html("div", { class: "viewer-bar" }, this.overview, buttons), this.stage, this.legend, this.printed);

    this.board = await measured(JSON.parse(this.dataset.board));
    // Whole, unless that leaves it too thin to see a small knot.
    this.zoom = this.leastZoom * this.board.faces[0].size[1] > 100 ? 0 : fitting(this.board, Infinity, FIRST_HEIGHT * Math.sqrt(this.board.faces.length));
    this.draw();
    onWidth(this, () => this.draw());
    this.listen();
  }

  get leastZoom() {
    return fitting(this.board, this.clientWidth - 1, TALLEST);
  }

  draw() {
    this.zoom = Math.max(Math.min(this.zoom, MOST_ZOOM), this.leastZoom);
    this.drawing = new Drawing(this.board, this.zoom);
    this.stage.replaceChildren(this.drawing.node);
    this.small = new Drawing(this.board, fitting(this.board, this.overview.clientWidth, 84 * this.board.faces.length), { bare: true });
    this.window = svg("rect", { class: "window", height: this.small.height });
    this.small.node.append(this.window);
    this.overview.replaceChildren(this.small.node);
    this.printed.replaceChildren(new Drawing(this.board, fitting(this.board, PRINTED_WIDTH, TALLEST)).node);
    this.drawDefects();
    this.#drawWindow();
  }

  drawDefects() {
    this.drawing.drawDefects();
    this.small.drawDefects();
    if (this.chosen) this.drawing.marks.append(...this.highlight(this.chosenBox));
    this.legend.textContent = this.caption;
    for (const row of this.#rows()) row.classList.toggle("chosen", row.dataset.defect === String(this.chosen));
  }

  get caption() {
    if (!this.chosen) return "";
    const { kind, size_mm: size, along_mm: along, across_mm: across } = this.chosenDefect;
    const span = (ends) => ends.map(figure).join(" to ");
    return along ? `${words(kind)} of ${figure(size)} mm, ${span(along)} along, ${span(across)} across.` : words(kind);
  }

  get chosenDefect() {
    return this.chosen && this.board.faces[this.chosen[0]].defects[this.chosen[1]];
  }

  get chosenBox() {
    return this.drawing.placements[this.chosen[0]].box(this.chosenDefect);
  }

  highlight({ x, y, width, height }) {
    return [svg("rect", { class: "frame", x: x - 6, y: y - 6, width: width + 12, height: height + 12 })];
  }

  choose(chosen, { reveal = false } = {}) {
    this.chosen = chosen;
    this.drawDefects();
    if (chosen && reveal) this.reveal();
  }

  /** Scroll the board, and then the page, until the selected defect is in view. */
  reveal() {
    const { x, y, width } = this.chosenBox;
    const { scrollLeft, clientWidth, clientHeight } = this.stage;
    if (x < scrollLeft || x + width > scrollLeft + clientWidth) this.stage.scrollLeft = x + (width - clientWidth) / 2;
    this.stage.scrollTop = y - clientHeight / 2;
    this.stage.scrollIntoView({ block: "nearest" });
  }

  /** Keeps in place the point at `x` and `y` from the stage's corner. */
  zoomBy(factor, x = this.stage.clientWidth / 2, y = this.stage.clientHeight / 2) {
    const [along, across] = [(this.stage.scrollLeft + x) / this.zoom, (this.stage.scrollTop + y) / this.zoom];
    this.zoom *= factor;
    this.draw();
    this.stage.scrollTo(along * this.zoom - x, across * this.zoom - y);
  }

  listen() {
    this.stage.onscroll = () => this.#drawWindow();
    this.stage.onpointerdown = (event) => this.press(event);
    this.stage.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      const { left, top } = this.stage.getBoundingClientRect();
      this.zoomBy(Math.exp(-Math.max(Math.min(event.deltaY, 40), -40) / 120), event.clientX - left, event.clientY - top);
    };
    this.stage.onkeydown = ({ key, ctrlKey }) => {
      const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key];
      if (factor && !ctrlKey) this.zoomBy(factor);
    };
    this.overview.onpointerdown = this.overview.onpointermove = (event) => {
      const share = (event.clientX - this.overview.getBoundingClientRect().left) / this.small.width;
      if (event.buttons) this.stage.scrollLeft = share * this.drawing.width - this.stage.clientWidth / 2;
    };
    for (const row of this.#rows()) {
      row.onfocus = () => this.choose(this.defectAt(row));
      row.onclick = () => this.choose(this.defectAt(row), { reveal: true });
      row.addEventListener("keydown", ({ key }) => key === "Enter" && row.click());
    }
  }

  press(event) {
    this.choose(this.defectAt(event.target));
    const { scrollLeft, scrollTop } = this.stage;
    if (event.pointerType === "mouse" && event.target !== this.stage) {
      this.drag(event, (moved) => this.stage.scrollTo(scrollLeft + event.clientX - moved.clientX, scrollTop + event.clientY - moved.clientY));
    }
  }

  drag(start, onMove) {
    this.stage.setPointerCapture(start.pointerId);
    this.stage.onpointermove = onMove;
    this.stage.onlostpointercapture = () => (this.stage.onpointermove = null);
  }

  defectAt(element) {
    return element.closest("[data-defect]")?.dataset.defect.split(",").map(Number) ?? null;
  }

  #rows() {
    return this.closest(".board").querySelectorAll("tr[data-defect]");
  }

  #drawWindow() {
    const shrink = this.small.width / this.drawing.width;
    this.window.setAttribute("x", this.stage.scrollLeft * shrink);
    this.window.setAttribute("width", Math.min(this.stage.clientWidth * shrink, this.small.width));
  }
}

customElements.define("board-viewer", Viewer);
