// The list of moves beside the board, and the talk under it.

import { html, number, seatClass, shorten } from "../dom.js";
import { isCrowded } from "./crowds.js";

const SPELLED_OUT_SEATS = 4;
// A free-text move can run to pages, which the board shows in full.
const LONGEST_NAME = 200;

function moveName(move) {
  if (move.name !== null) return shorten(move.name, LONGEST_NAME);
  if (Array.isArray(move.action)) return move.action.map((value) => number(value, 1)).join(" ");
  return move.fault ? "forfeit" : "hidden";
}

function entry(move, episode, named) {
  return html("span", { class: ["move", seatClass(move.seat)], title: episode.names[move.seat] },
    html("span", { class: "swatch" }),
    html("span", { class: named ? "mover" : "unseen" }, episode.seatNames[move.seat]),
    html("span", { class: ["what", move.action === null && "muted"] }, moveName(move)),
    move.opening && html("span", { class: "badge", title: "Drawn at random, so that episodes vary" }, "opening"),
    move.fault && html("span", { class: "badge bad" }, move.fault),
    move.speech && html("q", {}, move.speech),
  );
}

/** A row of the list: the moves that led to this frame. */
export function moveRow(frame, episode) {
  const named = frame.moves.length <= SPELLED_OUT_SEATS || frame.moves.some((move) => move.speech);
  const unlisted = (episode.frames[frame.index - 1]?.to_move.length ?? 0) - frame.moves.length;
  const href = episode.link?.(frame.index) ?? "#";
  return html("li", {},
    html("a", { href, "data-index": frame.index, tabindex: -1 },
      html("span", { class: "count" }, frame.index || ""),
      html("span", { class: "played" },
        frame.index ? frame.moves.map((move) => entry(move, episode, named)) : html("span", { class: "muted" }, "Start"),
        isCrowded(episode) && unlisted > 0 && html("span", { class: "muted" }, `${unlisted} ${frame.moves.length ? "more" : "moves"}`),
      ),
    ),
  );
}

export function talk(frame, episode) {
  return frame.moves.filter((move) => move.speech).map((move) =>
    html("p", { class: ["said", seatClass(move.seat)] },
      html("strong", {}, episode.names[move.seat], html("small", {}, episode.seatNames[move.seat])),
      move.speech,
    ),
  );
}
