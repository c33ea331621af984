// The page: which view the address names, the colour scheme, and dropping a file anywhere.

import { link } from "./api.js";
import { el, notice } from "./dom.js";
import { fileView } from "./file.js";
import { folderView } from "./folder.js";
import { verifyFiles, verifyView } from "./verify.js";

const view = document.querySelector("#view");
let shown = 0;

async function show() {
  const place = new URLSearchParams(location.hash.slice(1));
  const path = place.get("file") ?? place.get("folder") ?? "";
  const turn = ++shown;
  showCrumbs(place.has("verify") ? "" : path, !place.has("verify"));
  view.setAttribute("aria-busy", "true");
  let content;
  try {
    content = await (place.has("verify") ? verifyView() : place.has("file") ? fileView(path) : folderView(path));
  } catch (error) {
    content = notice(error);
  }
  if (turn !== shown) return;
  view.replaceChildren(content);
  view.removeAttribute("aria-busy");
  const heading = view.querySelector("h1");
  document.title = `${heading?.textContent ?? "Error"} · nuscope studio`;
  heading?.setAttribute("tabindex", "-1");
  if (turn > 1) heading?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showCrumbs(path, current) {
  const names = path.split("/").filter(Boolean);
  const crumbs = [document.body.dataset.root, ...names].map((name, depth) =>
    current && depth === names.length
      ? el("span", { "aria-current": "page" }, name)
      : el("a", { href: link({ folder: names.slice(0, depth).join("/") }) }, name),
  );
  document.querySelector("#crumbs").replaceChildren(...crumbs);
}

function switchScheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
}

function acceptDrops() {
  const veil = document.querySelector("#veil");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = false;
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  addEventListener("drop", (event) => {
    veil.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    verifyFiles([...event.dataTransfer.files]);
    location.hash = "verify";
  });
}

document.querySelector("#scheme").addEventListener("click", switchScheme);
addEventListener("hashchange", show);
acceptDrops();
show();
