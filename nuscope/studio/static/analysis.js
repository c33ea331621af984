// Choosing a skill, filling in its form, and running it with progress and cancel.

import { get, link, post } from "./api.js";
import { debounced, el, notice } from "./dom.js";
import { Form } from "./form.js";

const MOST_SUGGESTED = 500;

/** By result, how it could be had at the command line and over MCP. */
export const lastRuns = new Map();

export function analysisPanel(source, offers) {
  if (!offers.length) return el("p.card.muted", {}, "No operation takes this kind of data.");
  const options = offers.map((offer, at) => el("option", { value: at }, offer.title));
  const groups = { Skills: options.filter((_, at) => offers[at].skill), "Other operations": options.filter((_, at) => !offers[at].skill) };
  const chooser = el("select", { "aria-label": "Skill or operation", onchange: () => choose(Number(chooser.value)) },
    Object.entries(groups).map(([label, members]) => members.length > 0 && el("optgroup", { label }, members)),
  );
  const place = el("div");

  function choose(at) {
    chooser.value = at;
    place.replaceChildren(runForm(source, offers[at], calibrate));
  }

  function calibrate() {
    choose(offers.findIndex((offer) => offer.op === "calibrate"));
    chooser.focus();
  }

  choose(0);
  const lists = ["path", "folder"].map((format) => el("datalist", { id: `nearby-${format}` }));
  const onfocusin = ({ target }) => target.list && !lists[0].hasChildNodes() && suggestNeighbours(source.path, lists);
  return el("section.card.stack.analysis", { onfocusin }, el("h2", {}, "Measure"), chooser, place, lists);
}

/** Offer what lies beside the file to the fields that take a path or a folder. */
async function suggestNeighbours(path, [paths, folders]) {
  const { entries = [] } = await get("folder", { path: path.split("/").slice(0, -1).join("/") || "." }).catch(() => ({}));
  const options = (chosen) => chosen.slice(0, MOST_SUGGESTED).map(({ name }) => el("option", { value: name }));
  paths.replaceChildren(...options(entries));
  folders.replaceChildren(...options(entries.filter((entry) => entry.folder)));
}

function runForm(source, offer, calibrate) {
  const form = new Form(offer.parameters, offer.filled);
  const call = () => ({ ...source, op: offer.op, fields: form.values() });
  const run = el("button.primary", { type: "submit" }, "Run");
  const cancel = el("button", { type: "button", hidden: true }, "Cancel");
  const [outcome, equivalents] = [el("div", { role: "status" }), el("div")];
  const elsewhere = el("details.small", { ontoggle: spell }, el("summary", {}, "Command line and MCP call"), equivalents);

  async function spell() {
    if (elsewhere.open) equivalents.replaceChildren(await post("equivalents", call()).then(equivalentsOf, notice));
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (!cancel.hidden || !form.complete()) return;
    const bar = el("progress", { "aria-label": "Progress" });
    const doing = el("span.muted.small");
    outcome.replaceChildren(bar, doing);
    [run.hidden, cancel.hidden] = [true, false];
    cancel.focus();
    try {
      finish(await follow(await post("run", call()), bar, doing));
    } catch (error) {
      outcome.replaceChildren(notice(error));
    }
    const focused = document.activeElement === cancel;
    [run.hidden, cancel.hidden] = [false, true];
    if (focused) run.focus();
  }

  async function follow(job, bar, doing) {
    let stopping = false;
    cancel.onclick = () => {
      stopping = true;
      post("cancel", { job: job.job });
    };
    do {
      job = await get("job", { job: job.job });
      if (job.progress) bar.value = job.progress;
      else bar.removeAttribute("value");
      doing.textContent = stopping ? "stopping" : job.message;
    } while (job.state === "running");
    return job;
  }

  function finish({ state, result, error, fields }) {
    outcome.replaceChildren();
    if (state === "done") {
      lastRuns.set(result.path, result);
      if (outcome.isConnected) location.hash = link({ file: result.path });
    } else if (fields.length) {
      form.blame(fields, error.message);
    } else {
      const uncalibrated = error.missing?.length && error.remedy.includes("calibrate");
      outcome.append(notice(error, state === "cancelled" || error.error === "declined" || uncalibrated ? "warn" : "bad"));
      if (uncalibrated) outcome.append(el("button", { type: "button", onclick: calibrate }, "Calibrate first"));
    }
  }

  return el("form.stack", { onsubmit, oninput: debounced(spell, 150), novalidate: true },
    el("p.muted.small", {}, offer.purpose),
    form.element,
    el("div.stack.actions", {}, outcome, el("div.row", {}, run, cancel)),
    el("details.small", {}, el("summary", {}, "Method"), el("p.muted", {}, offer.method)),
    elsewhere,
  );
}

export function equivalentsOf({ command, mcp }) {
  const block = (title, text) => [
    el("div.row.copyable", {}, el("span.muted.small.spacer", {}, title), el("button.quiet", {
      type: "button",
      "aria-label": `Copy the ${title}`,
      onclick: ({ target }) => navigator.clipboard.writeText(text).then(() => (target.textContent = "Copied")),
    }, "Copy")),
    el("pre", {}, text),
  ];
  return el("div.equivalents", {}, block("Command, in the file's folder", command), block("MCP call", mcp));
}
