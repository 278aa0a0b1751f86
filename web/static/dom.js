// Builds elements. Strings always become text, so no data is ever read as markup.

const SVG = "http://www.w3.org/2000/svg";
const SEAT_COLOURS = 12;

const present = (value) => value !== null && value !== undefined && value !== false;

/** Replaces an element's children. Arrays are flattened; null, undefined and false are skipped. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(present)) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (!present(value)) continue;
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (Array.isArray(value)) element.setAttribute(name, value.filter(present).join(" "));
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const html = (tag, attributes, ...children) =>
  build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS(SVG, tag), attributes, children);

/** An SVG group with its origin at (x, y). */
export const group = (x, y, classes, ...children) =>
  svg("g", { transform: `translate(${x} ${y})`, class: classes }, children);

/** The class that sets the CSS variable `--seat` to this seat's colour. */
export const seatClass = (seat) => `seat-${seat % SEAT_COLOURS}`;

export const range = (length) => Array.from({ length }, (_, index) => index);

/** A null, which stands for a secret, counts as 0. */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

export const number = (value, digits = 2) =>
  value.toLocaleString("en", { maximumFractionDigits: digits, signDisplay: "negative" }).replace("-", "−");

export const signed = (value, digits = 2) =>
  value.toLocaleString("en", { maximumFractionDigits: digits, signDisplay: "exceptZero" }).replace("-", "−");

/** For SVG text, which neither wraps nor ends in an ellipsis by itself. */
export function shorten(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}
