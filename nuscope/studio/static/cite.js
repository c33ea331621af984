// A citation and its DataCite record. No DOI is made here.

import { post } from "./api.js";
import { el, notice } from "./dom.js";
import { Form } from "./form.js";

const SCHEMA = {
  required: ["title"],
  properties: {
    title: {},
    publisher: { description: "Your facility, if you have configured one." },
    license: { description: "An SPDX identifier, such as CC-BY-4.0." },
    instrument_doi: { description: "Found by serial number, if you have configured it." },
    creator: { description: "One who has not signed." },
  },
};

export function citeForm(path) {
  const form = new Form(SCHEMA);
  const outcome = el("div", { role: "status" });

  async function onsubmit(event) {
    event.preventDefault();
    if (!form.complete()) return;
    try {
      const { citation, xml, warnings } = await post("cite", { path, fields: form.values() });
      const href = `data:application/xml;charset=utf-8,${encodeURIComponent(xml)}`;
      outcome.replaceChildren(
        el("p.methods", {}, citation),
        ...warnings.map((warning) => el("p.notice.warn.small", {}, warning)),
        el("a.button", { href, download: "datacite.xml" }, "DataCite XML"),
      );
    } catch (error) {
      form.blame(error.missing ?? [], error.message);
      outcome.replaceChildren(error.missing ? "" : notice(error));
    }
  }

  return el("form.stack", { onsubmit, novalidate: true }, form.element, el("div", {}, el("button", { type: "submit" }, "Make the citation")), outcome);
}
