// A folder as cards. Only those that come into sight are built, and only those are read.

import { get, link } from "./api.js";
import { el, svg } from "./dom.js";
import { bytes } from "./units.js";

const CARDS_A_BATCH = 60;
const READS_AT_ONCE = 2;
const inSight = new Set();
let reads = 0;

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) inSight[isIntersecting ? "add" : "delete"](target);
  readNext();
}, { rootMargin: "200px" });

export async function folderView(path) {
  const { entries, samples } = await get("folder", { path: path || "." });
  watcher.disconnect();
  inSight.clear();
  return samples ? samplesView(samples) : filesView(path, entries);
}

function samplesView(samples) {
  const cards = samples.map((sample) =>
    watched(sample.path, el("a.card.tile", { href: link({ file: sample.path }) },
      el("div.thumbnail"),
      el("div.caption", {},
        el("span.eyebrow", {}, sample.technique === "any" ? "any data" : sample.technique),
        el("strong", {}, sample.title),
        el("span.muted.small.about", {}, sample.about),
      ),
    )),
  );
  return el("div", {},
    el("h1", {}, "Try a skill"),
    el("p.lead", {}, "Each opens a sample with its form filled in. Results last until the studio stops, so download what you want to keep. For your own data, run ", el("code", {}, "nuscope studio FOLDER"), "."),
    el("div.grid.samples", {}, cards),
  );
}

function filesView(path, entries) {
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  entries.sort((a, b) => Boolean(b.folder) - Boolean(a.folder) || compare(a.name, b.name));
  const grid = el("div.grid.files");
  const count = el("span.muted", { role: "status" });
  const more = el("button.more", { type: "button", onclick: addBatch }, "Show more");
  let matching = [];

  function addBatch() {
    const start = grid.childElementCount;
    grid.append(...matching.slice(start, start + CARDS_A_BATCH).map((entry) => card(path, entry)));
    more.hidden = grid.childElementCount >= matching.length;
  }

  function filter(text) {
    matching = entries.filter((entry) => entry.name.toLowerCase().includes(text.trim().toLowerCase()));
    const of = matching.length < entries.length ? `${matching.length} of ` : "";
    count.textContent = `${of}${entries.length} ${entries.length === 1 ? "item" : "items"}`;
    grid.replaceChildren();
    addBatch();
  }

  new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && addBatch(), { rootMargin: "400px" }).observe(more);
  filter("");
  const slices = path && entries.filter((entry) => !entry.folder).length > 2;
  return el("div", {},
    el("div.heading", {},
      el("h1", {}, path.split("/").pop() || document.body.dataset.root),
      count,
      el("span.spacer"),
      slices && el("a.button", { href: link({ file: path }) }, "Open as one volume"),
      el("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", oninput: (event) => filter(event.target.value) }),
    ),
    !entries.length && el("p.card.muted", {}, "There is nothing here that nuscope reads. ", el("code", {}, "nuscope formats"), " lists what it does."),
    grid,
    more,
  );
}

function card(folder, entry) {
  const path = folder ? `${folder}/${entry.name}` : entry.name;
  const made = el("a.card.tile", { href: link({ [entry.folder ? "folder" : "file"]: path }), title: entry.name },
    el(entry.folder ? "div.thumbnail.folder" : "div.thumbnail"),
    el("div.caption", {},
      el("strong.name", {}, entry.name),
      el("span.muted.small.note", {}, entry.folder ? "folder" : "\u00a0"),
      el("div.verdict-line", {}, el("span.muted.small", {}, "bytes" in entry ? bytes(entry.bytes) : "\u00a0")),
    ),
  );
  return entry.folder ? made : watched(path, made);
}

function watched(path, tile) {
  tile.dataset.path = path;
  watcher.observe(tile);
  return tile;
}

async function readNext() {
  const [tile] = inSight;
  if (!tile || reads >= READS_AT_ONCE) return;
  inSight.delete(tile);
  watcher.unobserve(tile);
  reads += 1;
  readNext();
  if (tile.isConnected) {
    fill(tile, await get("card", { path: tile.dataset.path }).catch((error) => ({ status: error.error ?? "no answer", tone: "warn" })));
  }
  reads -= 1;
  readNext();
}

function fill(tile, { status, tone, note, thumbnail, outline }) {
  const frame = tile.querySelector(".thumbnail");
  if (thumbnail) frame.append(el("img", { src: thumbnail, alt: "" }));
  if (outline) {
    const points = outline.map((height, at) => `${at},${(1 - height) * 80 + 12}`).join(" ");
    const box = { viewBox: `0 0 ${Math.max(outline.length - 1, 1)} 100`, preserveAspectRatio: "none", "aria-hidden": "true" };
    frame.append(svg("svg", box, svg("polyline", { points })));
  }
  frame.classList.toggle("spoiled", tone === "bad");
  if (note) tile.querySelector(".note")?.replaceChildren(note);
  tile.querySelector(".verdict-line")?.prepend(el("span", { class: `badge ${tone}` }, status.replace("-", " ")));
}
