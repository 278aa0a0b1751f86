// A text game: its messages as a chat, beside the last board that it printed.

import { html, seatClass } from "../dom.js";
import { withHistory } from "./history.js";

/** A seat is not told who else got a line, so only a view of everything can call one private. */
function audience(line, { seatNames: names, seat: viewer }) {
  if (line.to === null || line.to.length === names.length || (viewer !== null && line.seat === viewer)) return null;
  const others = line.to.filter((seat) => seat !== line.seat);
  return html("small", {}, others.length ? `to ${others.map((seat) => names[seat]).join(", ")}` : "in private");
}

function entry(line, context) {
  const to = audience(line, context);
  if (line.kind === "prompt") {
    return html(
      "li",
      { class: "news" },
      html(
        "details",
        { open: line.to?.includes(context.seat) || context.names.length === 1 },
        html("summary", {}, "The rules ", to),
        html("pre", {}, line.text),
      ),
    );
  }
  if (line.seat === null) return html("li", { class: ["news", line.kind] }, to, html("pre", {}, line.text));
  return html(
    "li",
    { class: ["turn", seatClass(line.seat)] },
    html(
      "p",
      {},
      html("strong", {}, context.seatNames[line.seat]),
      " ",
      html("small", {}, context.names[line.seat]),
      " ",
      to,
    ),
    html("p", { class: "bubble" }, html("bdi", {}, line.text)),
  );
}

export function draw(_frame, context) {
  const { lines, board } = withHistory(context, "lines");
  return html(
    "div",
    { class: "transcript" },
    board &&
      html(
        "div",
        { class: "printed", tabindex: 0, role: "group", "aria-label": "Board" },
        audience(board, context),
        html("pre", {}, board.text),
      ),
    html(
      "div",
      { class: "chat", tabindex: 0, role: "group", "aria-label": "Messages" },
      html(
        "ol",
        {},
        lines.length
          ? lines.map((line) => entry(line, context))
          : html("li", { class: "news" }, "Nothing is public yet."),
      ),
    ),
  );
}
