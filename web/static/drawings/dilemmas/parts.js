// What the drawings of the commons, public goods and the donor game are built from.

import { html, seatClass } from "../../dom.js";

const MOST_LABELS = 15;

/** Sets the CSS variable `--share`, from which the style sheet takes a height. */
export function sized(element, share) {
  element.style.setProperty("--share", share);
  return element;
}

export const headline = (figure, caption, tone) =>
  html("p", { class: ["headline", tone] }, html("b", {}, figure), html("span", {}, caption));

/** A bar for each period. Each is `{parts, latest, title}`, with its parts from the bottom up. */
export function columns(bars, { top, period, rule }) {
  const labelEvery = Math.ceil(bars.length / MOST_LABELS);
  const column = ({ parts, latest, title }, index) =>
    html("li", { class: latest && "latest", title },
      html("div", {}, parts), html("small", {}, (index + 1) % labelEvery === 0 && index + 1));
  const levels = [0, 0.5, 1].map((share) => sized(html("span", { class: "level" }, html("small", {}, top * share)), share));
  return html("div", { class: "chart" },
    html("div", { class: "levels" }, levels, rule), html("ol", {}, bars.map(column)), html("small", {}, period));
}

/** A row for each seat, with a cell under each of the headings. */
export function ledger(context, headings, rows) {
  const row = (cells, seat) =>
    html("tr", { class: seatClass(seat) },
      html("th", { title: context.seatNames[seat] }, html("i", {}, seat + 1), context.names[seat]),
      cells.map((cell) => html("td", {}, cell)));
  return html("table", { class: "ledger" },
    html("tr", {}, html("td"), headings.map((heading) => html("td", {}, heading))), rows.map(row));
}
