// One file: its result, its data with what can be run on them, and its seal.

import { analysisPanel, equivalentsOf, lastRuns } from "./analysis.js";
import { address, get } from "./api.js";
import { citeForm } from "./cite.js";
import { dataView } from "./data.js";
import { el, fragment, notice } from "./dom.js";

export async function fileView(path) {
  const file = await get("file", { path });
  const tabs = {};
  if (file.result) tabs.Result = () => resultTab(path, file.result);
  if (file.signals.length) tabs.Data = () => dataTab(path, file);
  tabs[file.status === "unsealed" || file.tone === "bad" ? "Verdict" : "Seal and history"] = () => sealTab(path, file.seal);
  return el("div", {},
    el("div.heading", {},
      el("h1", {}, path.split("/").pop()),
      el("span", { class: `badge ${file.tone}`, "data-status": file.status }, file.headline),
    ),
    tabbed(tabs, file.about_seal ? Object.keys(tabs).length - 1 : 0),
  );
}

/** Each panel is built when it is first shown. */
function tabbed(builders, first) {
  const names = Object.keys(builders);
  const panels = names.map((name) => el("div", { role: "tabpanel", "aria-label": name, hidden: true }));
  const buttons = names.map((name, at) => el("button", { type: "button", role: "tab", onclick: () => select(at) }, name));

  function select(chosen) {
    names.forEach((name, at) => {
      buttons[at].setAttribute("aria-selected", at === chosen);
      buttons[at].tabIndex = at === chosen ? 0 : -1;
      panels[at].hidden = at !== chosen;
    });
    if (!panels[chosen].hasChildNodes()) panels[chosen].append(builders[names[chosen]]());
  }

  function onkeydown(event) {
    const by = { ArrowRight: 1, ArrowLeft: names.length - 1 }[event.key];
    if (by === undefined) return;
    const next = (buttons.indexOf(event.target) + by) % names.length;
    select(next);
    buttons[next].focus();
  }

  select(first);
  return el("div", {}, el("div.tabs", { role: "tablist", onkeydown }, buttons), panels);
}

function withDownloads(path, html) {
  const content = fragment(html);
  for (const node of content.querySelectorAll("[data-download]")) {
    const url = address("download", { path, kind: node.dataset.download, name: node.dataset.name });
    if (node.matches("img")) {
      node.addEventListener("error", () => node.parentElement.remove());
      node.addEventListener("load", () => node.parentElement.classList.remove("drawing"));
      node.src = url;
    } else {
      Object.assign(node, { href: url, download: "" });
    }
  }
  return content;
}

function resultTab(path, html) {
  const content = withDownloads(path, html);
  if (lastRuns.has(path)) {
    const place = content.querySelector("[data-equivalents]");
    place.append(equivalentsOf(lastRuns.get(path)));
    place.hidden = false;
  }
  return content;
}

function sealTab(path, html) {
  const content = withDownloads(path, html);
  content.querySelector("[data-cite]")?.append(citeForm(path));
  return content;
}

function dataTab(path, file) {
  const [shown, side] = [el("div.stack"), el("div.stack")];
  const several = file.signals.length > 1;
  const chooser = el("select", { onchange: () => show(Number(chooser.value)) },
    file.signals.map(({ index, name, kind }) => el("option", { value: index, selected: index === file.signal }, `${name} (${kind.replace("_", " ")})`)),
  );

  async function show(signal) {
    try {
      const about = await get("signal", { path, signal });
      if (Number(chooser.value) !== signal) return;
      shown.replaceChildren(dataView({ path, signal }, about));
      side.replaceChildren(analysisPanel({ path, signal: several || signal ? signal : null }, about.offers), fragment(about.facts));
    } catch (error) {
      shown.replaceChildren(notice(error));
    }
  }

  show(file.signal);
  return el("div.split", {}, el("div.stack", {}, several && el("label.row", {}, "Signal", chooser), shown), side);
}
