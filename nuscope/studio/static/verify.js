// Verifying files from anywhere on the user's machine.

import { request } from "./api.js";
import { el, fragment, notice } from "./dom.js";

const verdicts = el("div", { "aria-live": "polite" });

export function verifyView() {
  const chooser = el("input", {
    type: "file",
    multiple: true,
    class: "hidden-label",
    onchange: () => {
      verifyFiles([...chooser.files]);
      chooser.value = "";
    },
  });
  return el("div", {},
    el("h1", {}, "Verify a file"),
    el("label.dropzone", {}, chooser,
      el("strong", {}, "Drop a sealed file here, or choose one"),
      el("span.muted.small", {}, "It is checked on this machine against your trust list, and is not kept."),
    ),
    verdicts,
  );
}

export async function verifyFiles(files) {
  const places = files.map(() => el("div", {}, el("progress", { "aria-label": "Verifying" })));
  verdicts.replaceChildren(...files.map((file, at) => el("section.dropped", {}, el("h2", {}, file.name), places[at])));
  for (const [at, file] of files.entries()) {
    try {
      const response = await request("dropped", { name: file.name }, { method: "POST", body: file });
      places[at].replaceChildren(fragment((await response.json()).html));
    } catch (error) {
      places[at].replaceChildren(notice(error));
    }
  }
}
