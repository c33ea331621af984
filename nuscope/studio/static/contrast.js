// Turning values into grey: the black and white levels, their controls, and the log scale.

import { el } from "./dom.js";
import { number } from "./units.js";

const LOG_RANGE = 200;
const OPAQUE = 0xff000000;

export class Contrast {
  constructor(log, changed) {
    this.changed = changed;
    this.log = log;
    this.levels = null;
    this.sliders = ["Black", "White"].map((name) => el("input", { type: "range", "aria-label": `${name} level`, oninput: () => this.slid() }));
    this.outputs = this.sliders.map(() => el("span.muted.small.number"));
    const logButton = el("button", {
      type: "button",
      "aria-pressed": String(log),
      onclick: () => {
        logButton.setAttribute("aria-pressed", (this.log = !this.log));
        changed();
      },
    }, "Log");
    this.controls = [
      ...["Black", "White"].map((name, at) => el("label.slider.level", {}, name, this.sliders[at], this.outputs[at])),
      el("button", { type: "button", onclick: () => this.reset() }, "Auto"),
      logButton,
    ];
  }

  /** The first image sets the levels; later frames keep them, so that they can be compared. */
  suggest(levels) {
    this.suggested = levels;
    if (!this.levels) this.reset();
  }

  reset() {
    if (!this.suggested) return;
    const [low, high] = this.suggested;
    const span = high - low;
    this.sliders.forEach((slider, at) => Object.assign(slider, { min: low - span / 2, max: high + span, step: span / 100, value: this.suggested[at] }));
    this.set([low, high]);
  }

  slid() {
    this.set(this.sliders.map((slider) => Number(slider.value)));
  }

  set(levels) {
    this.levels = levels;
    this.outputs.forEach((output, at) => (output.textContent = number(levels[at], 4)));
    this.changed();
  }

  /** Draw a tile's values into its canvas. What is not a number stays transparent. */
  paint({ values, canvas }) {
    const [low, high] = this.levels;
    const greys = Uint32Array.from({ length: 4096 }, (_, at) => {
      const share = this.log ? Math.log1p((LOG_RANGE * at) / 4095) / Math.log1p(LOG_RANGE) : at / 4095;
      return OPAQUE + Math.round(255 * share) * 0x010101;
    });
    const picture = new ImageData(canvas.width, canvas.height);
    const pixels = new Uint32Array(picture.data.buffer);
    const gain = 4095 / (high - low || Number.MIN_VALUE * 1e30);
    for (let at = 0; at < pixels.length; at++) {
      const level = (values[at] - low) * gain;
      if (!Number.isNaN(level)) pixels[at] = greys[level < 0 ? 0 : level > 4095 ? 4095 : level | 0];
    }
    canvas.getContext("2d").putImageData(picture, 0, 0);
  }
}
