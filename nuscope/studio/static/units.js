// Numbers with their units, as a microscopist reads them.

export function number(value, digits = 5) {
  if (!Number.isFinite(value)) return "not a number";
  if (Number.isInteger(value) && Math.abs(value) < 1e12) return String(value);
  const size = Math.abs(value);
  return size < 1e-4 || size >= 1e9 ? value.toExponential(digits - 1) : String(Number(value.toPrecision(digits)));
}

export function unitText(unit) {
  return { deg: "°", um: "µm", "1/nm": "nm⁻¹" }[unit] ?? unit.replace(/2$/, "²").replace(/3$/, "³");
}

export function quantity(value, unit) {
  if (unit === "nm" && Math.abs(value) >= 1e6) return `${number(value / 1e6)} mm`;
  if (unit === "nm" && Math.abs(value) >= 1e3) return `${number(value / 1e3)} µm`;
  return `${number(value)} ${unitText(unit ?? "px")}`;
}

export function position(axis, index) {
  return axis.values?.[index] ?? axis.offset + index * axis.scale;
}

export function positionText(axis, index) {
  return axis.unit ? quantity(position(axis, index), axis.unit) : `${index} px`;
}

/** The largest of 1, 2 or 5 times a power of ten that is no more than `limit`. */
export function roundBelow(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return [5, 2, 1].find((factor) => factor * power <= limit * 1.000001) * power;
}

export function bytes(count) {
  const power = Math.min(Math.floor(Math.log10(count || 1) / 3), 4);
  return `${number(count / 1000 ** power, 3)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
