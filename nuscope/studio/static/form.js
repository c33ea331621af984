// A form from the JSON Schema of an operation's parameters. It gives text, as a command line does.

import { el } from "./dom.js";
import { unitText } from "./units.js";

let made = 0;

export class Form {
  constructor({ properties, required = [] }, filled = {}) {
    this.fields = Object.entries(properties).map(([name, schema]) => field(name, schema, required.includes(name), filled[name]));
    this.element = el("div.stack.fields", {}, this.fields.map((each) => each.element));
  }

  /** What was typed, without the fields that are empty or at their default. */
  values() {
    const pairs = this.fields.map(({ name, control, schema }) => [name, control.type === "checkbox" ? String(control.checked) : control.value.trim(), schema]);
    return Object.fromEntries(pairs.filter(([, text, schema]) => text && text !== spelled(schema.default)));
  }

  /** Point out the required fields that are empty; true if there are none. */
  complete() {
    const empty = this.fields.filter(({ required, control }) => required && !control.value.trim());
    this.blame(empty.map(({ name }) => name), "This is needed, and only you know it.");
    return !empty.length;
  }

  /** Show a message beside these fields, and none beside the others. */
  blame(names, message) {
    for (const { name, control, error } of this.fields) {
      error.textContent = names.includes(name) ? message : "";
      error.hidden = !names.includes(name);
      control.setAttribute("aria-invalid", names.includes(name));
    }
    this.fields.find(({ name }) => names.includes(name))?.control.focus();
  }
}

function field(name, schema, required, given) {
  const id = `field-${++made}`;
  const control = controlFor(schema, required, given ?? null);
  Object.assign(control, { id, name });
  control.setAttribute("aria-describedby", `${id}-help ${id}-error`);
  control.setAttribute("aria-required", required);
  const words = (schema.unit ? name.replace(/_(per_)?[a-z]+\d?$/, (ending) => (isUnit(ending, schema.unit) ? "" : ending)) : name).replaceAll("_", " ");
  const label = el("label", { for: id }, words, schema.unit && el("span.muted", {}, ` (${unitText(schema.unit)})`), required && el("span.badge.info", {}, "needed"));
  const help = el("p.help", { id: `${id}-help` }, [schema.description, bounds(schema), shape(schema)].filter(Boolean).join(" "));
  const error = el("p.error", { id: `${id}-error`, role: "alert", hidden: true });
  const head = control.type === "checkbox" ? el("div.row", {}, control, label) : [label, control];
  return { name, schema, required, control, error, element: el("div.field", {}, head, error, help) };
}

function isUnit(ending, unit) {
  return ending.slice(1).replace("per_", "1/") === unit.toLowerCase().replace("µ", "u");
}

function controlFor(schema, required, given) {
  const start = given ?? schema.default ?? null;
  if (schema.type === "boolean" && typeof schema.default === "boolean") return el("input", { type: "checkbox", checked: start });
  const choices = schema.enum?.map((choice) => [choice, choice]) ?? (schema.type === "boolean" && [[true, "yes"], [false, "no"]]);
  if (choices) {
    const open = (schema.default ?? null) === null && el("option", { value: "" }, required ? "choose" : "automatic");
    return el("select", {}, open, choices.map(([value, text]) => el("option", { value: String(value), selected: value === start }, String(text))));
  }
  return el("input", { type: "text", list: takesPath(schema) && `nearby-${schema.format}`, value: spelled(given), placeholder: spelled(schema.default), autocomplete: "off", spellcheck: "false" });
}

function spelled(value) {
  if (value === null || value === undefined) return "";
  if (Array.isArray(value) && value.every((item) => typeof item !== "object" && !String(item).includes(","))) return value.join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function bounds(schema) {
  const words = { minimum: "at least", exclusiveMinimum: "above", maximum: "at most", exclusiveMaximum: "below" };
  const text = Object.keys(words).filter((key) => key in schema).map((key) => `${words[key]} ${schema[key]}`).join(", ");
  return text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

function takesPath(schema) {
  return ["path", "folder"].includes(schema.format);
}

function shape(schema) {
  if (takesPath(schema)) return "A path, from this file's folder.";
  return { array: "Separate with commas.", object: "As name=value, with commas between." }[schema.type];
}
