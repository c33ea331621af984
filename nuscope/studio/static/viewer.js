// An image with zoom, pan, a scale bar and a read-out.
// It holds one coarse tile of the whole, and one of the part in sight at the screen's resolution.

import { get, request } from "./api.js";
import { Contrast } from "./contrast.js";
import { coalesced, debounced, el } from "./dom.js";
import { number, positionText, quantity, roundBelow, unitText } from "./units.js";

const OVERVIEW_PX = 1024;
const MOST_ZOOM = 128;
const KEYS = "Arrow keys pan, + and − zoom, 0 fits.";

export class Viewer {
  /** `at` is the place along the leading axes; `pick` hears of a clicked [row, column]. */
  constructor(source, [rows, columns], { at, unit, report, pick, log = false }) {
    Object.assign(this, { source, rows, columns, at, unit, report, pick });
    this.aspect = rows.unit && rows.unit === columns.unit ? rows.scale / columns.scale : 1;
    this.canvas = el("canvas", { tabindex: 0, role: "img", "aria-label": `The image. ${KEYS}` });
    this.scaleBar = el("div.scalebar", { hidden: true });
    this.readout = el("div.readout.small.muted", {}, `Drag to pan, scroll to zoom. ${KEYS}`);
    this.contrast = new Contrast(log, () => this.repaint());
    this.element = el("div.viewer.card", {},
      el("div.stage", {}, this.canvas, this.scaleBar, el("div.zoom", {},
        el("button", { type: "button", "aria-label": "Zoom in", onclick: () => this.zoomBy(1.5) }, "+"),
        el("button", { type: "button", "aria-label": "Zoom out", onclick: () => this.zoomBy(1 / 1.5) }, "−"),
        el("button", { type: "button", onclick: () => this.fit() }, "Fit"),
      )),
      el("div.tools", {}, this.contrast.controls),
      this.readout,
    );
    this.reload = coalesced(() => this.loadOverview().catch(report));
    this.sharpen = debounced(coalesced(() => this.loadDetail().catch(report)), 120);
    this.readValue = coalesced(() => this.loadValue().catch(report));
    this.listen();
    new ResizeObserver(() => this.resize()).observe(this.canvas);
    this.reload();
  }

  async tile(box, step) {
    const at = String(this.at);
    const response = await request("tile", { ...this.source, at, box, step });
    const { shape, levels } = JSON.parse(response.headers.get("X-Tile"));
    const values = new Float32Array(await response.arrayBuffer());
    const tile = { at, box, step, values, canvas: el("canvas", { height: shape[0], width: shape[1] }) };
    this.contrast.suggest(levels);
    this.contrast.paint(tile);
    return tile;
  }

  async loadOverview() {
    const step = Math.ceil(Math.max(this.rows.size, this.columns.size) / OVERVIEW_PX);
    this.overview = await this.tile([0, this.rows.size, 0, this.columns.size], step);
    this.detail = null;
    this.draw();
    this.element.dataset.shown = this.overview.at;
    if (this.pixel) this.readValue();
  }

  async loadDetail() {
    const step = Math.max(Math.round(1 / (this.zoom * devicePixelRatio)), 1);
    const [top, left] = this.toImage(0, 0).map((edge) => Math.max(Math.floor(edge), 0));
    const [bottom, right] = this.toImage(this.width, this.height).map(Math.ceil);
    const box = [top, Math.min(bottom, this.rows.size), left, Math.min(right, this.columns.size)];
    const held = this.detail?.step === step && String(this.detail.box) === String(box);
    if (held || step >= this.overview.step || box[1] <= top || box[3] <= left) return;
    this.detail = await this.tile(box, step);
    this.draw();
  }

  async loadValue() {
    const [row, column] = this.pixel;
    const { value } = await get("point", { ...this.source, at: this.at, box: [row, row + 1, column, column + 1] });
    const place = `${this.columns.name} ${positionText(this.columns, column)} · ${this.rows.name} ${positionText(this.rows, row)}`;
    const held = `${number(typeof value === "boolean" ? Number(value) : value, 7)}${this.unit ? ` ${unitText(this.unit)}` : ""}`;
    this.readout.replaceChildren(`${place} · value `, el("strong", {}, held));
  }

  repaint() {
    for (const tile of [this.overview, this.detail]) if (tile) this.contrast.paint(tile);
    this.draw();
  }

  resize() {
    const { width, height } = this.canvas.getBoundingClientRect();
    if (!width) return;
    Object.assign(this, { width, height });
    Object.assign(this.canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    if (this.moved) this.draw();
    else this.fit();
  }

  get fitted() {
    return Math.min(this.width / this.columns.size, this.height / (this.rows.size * this.aspect));
  }

  fit() {
    Object.assign(this, { zoom: this.fitted, centre: [this.rows.size / 2, this.columns.size / 2], moved: false });
    this.draw();
  }

  /** [row, column], with pixel edges at whole numbers, of a point on the canvas. */
  toImage(x, y) {
    return [this.centre[0] + (y - this.height / 2) / (this.zoom * this.aspect), this.centre[1] + (x - this.width / 2) / this.zoom];
  }

  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const before = this.toImage(x, y);
    this.zoom = Math.min(Math.max(this.zoom * factor, this.fitted / 2), Math.max(MOST_ZOOM, this.fitted));
    const after = this.toImage(x, y);
    this.moveTo(this.centre.map((place, at) => place + before[at] - after[at]));
  }

  panBy(x, y) {
    this.moveTo(this.toImage(this.width / 2 + x, this.height / 2 + y));
  }

  moveTo(centre) {
    this.centre = [this.rows, this.columns].map((axis, at) => Math.min(Math.max(centre[at], 0), axis.size - 0.001));
    this.moved = true;
    this.draw();
  }

  draw() {
    if (!this.overview || !this.width) return;
    const context = this.canvas.getContext("2d");
    const [top, left] = this.toImage(0, 0);
    const across = this.zoom * devicePixelRatio;
    context.reset();
    context.setTransform(across, 0, 0, across * this.aspect, -left * across, -top * across * this.aspect);
    for (const { canvas, box, step, at } of [this.overview, this.detail].filter(Boolean)) {
      context.imageSmoothingEnabled = across * step < 2;
      if (at === this.overview.at) context.drawImage(canvas, box[2], box[0], box[3] - box[2], box[1] - box[0]);
    }
    this.drawScaleBar();
    this.sharpen();
  }

  drawScaleBar() {
    const step = this.columns.unit ? this.columns.scale : 1;
    const length = roundBelow(((this.width / 5) * step) / this.zoom);
    const bar = el("div");
    bar.style.width = `${(length / step) * this.zoom}px`;
    this.scaleBar.replaceChildren(bar, quantity(length, this.columns.unit));
    this.scaleBar.hidden = Boolean(this.columns.values); // uneven steps have no one scale
  }

  /** Read out the pixel under a point of the canvas; false if there is none. */
  point(x, y) {
    if (!this.width) return false;
    const [row, column] = this.toImage(x, y).map(Math.floor);
    if (row < 0 || column < 0 || row >= this.rows.size || column >= this.columns.size) return false;
    this.pixel = [row, column];
    this.readValue();
    return true;
  }

  listen() {
    const canvas = this.canvas;
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = { x: event.offsetX, y: event.offsetY, travel: 0 };
    });
    canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
      if (!drag) return this.point(x, y);
      this.panBy(drag.x - x, drag.y - y);
      drag = { x, y, travel: drag.travel + Math.hypot(drag.x - x, drag.y - y) };
    });
    canvas.addEventListener("pointerup", ({ offsetX: x, offsetY: y }) => {
      if (drag?.travel < 4 && this.point(x, y)) this.pick?.(this.pixel);
    });
    canvas.addEventListener("lostpointercapture", () => (drag = null));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX, event.offsetY);
    }, { passive: false });
    canvas.addEventListener("keydown", (event) => this.pressed(event));
  }

  pressed(event) {
    const stride = event.shiftKey ? this.zoom : Math.max(40, this.zoom);
    const action = {
      ArrowLeft: () => this.panBy(-stride, 0),
      ArrowRight: () => this.panBy(stride, 0),
      ArrowUp: () => this.panBy(0, -stride * this.aspect),
      ArrowDown: () => this.panBy(0, stride * this.aspect),
      "+": () => this.zoomBy(1.5),
      "=": () => this.zoomBy(1.5),
      "-": () => this.zoomBy(1 / 1.5),
      0: () => this.fit(),
      Enter: () => this.pick?.(this.centre.map(Math.floor)),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
    this.point(this.width / 2, this.height / 2);
  }
}
