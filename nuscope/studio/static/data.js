// A signal of any kind: an image or a plot, with a slider for each further axis.

import { request } from "./api.js";
import { coalesced, el, notice } from "./dom.js";
import { Plot } from "./plot.js";
import { positionText } from "./units.js";
import { Viewer } from "./viewer.js";

export function dataView(source, { kind, axes, unit }) {
  const faults = el("div");
  const report = (error) => faults.replaceChildren(notice(error));
  const build = kind === "spectrum_image" ? spectrumImage : axes.length === 1 || kind === "spectrum_line" ? curves : images;
  return el("div.stack.data", {}, build(source, { kind, axes, unit }, report), faults);
}

function images(source, { kind, axes, unit }, report) {
  const leading = axes.slice(0, -2);
  const at = leading.map((axis) => (kind === "stack" ? 0 : Math.floor(axis.size / 2)));
  const viewer = new Viewer(source, axes.slice(-2), { at, unit, report, log: kind === "diffraction" || kind === "4d" });
  return [viewer.element, sliders(leading, at, () => viewer.reload())].flat();
}

function curves(source, { axes, unit }, report) {
  const leading = axes.slice(0, -1);
  const at = leading.map(() => 0);
  const plot = new Plot(axes.at(-1), unit);
  const load = coalesced(() => curve(source, at).then((values) => plot.show(values), report));
  load();
  return [plot.element, sliders(leading, at, load)].flat();
}

function spectrumImage(source, { axes, unit }, report) {
  const plot = new Plot(axes[2], unit);
  let at = [];
  const load = coalesced(() => {
    const title = at.length ? `At row ${at[0]}, column ${at[1]}` : "Sum of all pixels. Click one, or press Enter, for its own.";
    return curve(source, at).then((values) => plot.show(values, title), report);
  });
  const pick = (place) => {
    at = place;
    load();
  };
  const viewer = new Viewer(source, axes.slice(0, 2), { at: [], unit, report, pick });
  plot.tools.prepend(el("button", { type: "button", onclick: () => pick([]) }, "Sum"));
  viewer.element.classList.add("short");
  plot.element.classList.add("short");
  load();
  return [viewer.element, plot.element];
}

async function curve(source, at) {
  return new Float64Array(await (await request("curve", { ...source, at })).arrayBuffer());
}

/** One slider an axis, each writing its place into `at`. */
function sliders(axes, at, changed) {
  return axes.map((axis, which) => {
    const text = () => `${at[which] + 1} of ${axis.size}${axis.unit ? `, at ${positionText(axis, at[which])}` : ""}`;
    const output = el("span.muted.small.number", {}, text());
    const oninput = (event) => {
      at[which] = Number(event.target.value);
      output.textContent = text();
      changed();
    };
    return el("label.slider", {}, axis.name, el("input", { type: "range", min: 0, max: axis.size - 1, value: at[which], "aria-label": axis.name, oninput }), output);
  });
}
