// What the drawings of the language games share: a panel of the game's own above the chat.

import { html, seatClass } from "../../dom.js";
import { withHistory } from "../history.js";

/** The game puts a clue in square brackets. */
const deed = (text) => text.split(/\[(.*)\]/).map((part, place) => (place % 2 ? html("b", {}, part) : part));

function entry(line, names, ownSeat, latest) {
  if (line.seat === null) return html("li", { class: ["news", latest && "latest"] }, line.deed);
  const name = names[line.seat];
  return html("li", { class: ["turn", seatClass(line.seat), line.seat === ownSeat && "own"] },
    html("span", { class: "avatar", "aria-hidden": "true" }, name[0]),
    html("div", {},
      html("p", { class: "deed" }, html("strong", {}, name), " ", deed(line.deed)),
      line.words && html("p", { class: ["bubble", line.withheld && "withheld"] }, html("bdi", {}, line.words)),
      line.withheld && html("p", { class: "warning" }, "Withheld: it names the secret word")));
}

/** A player's name in the game, with the agent behind it. */
export function nameplate(frame, context, seat) {
  return html("span", { class: "nameplate" },
    html("strong", {}, frame.state.names[seat]), html("small", {}, context.names[seat]));
}

export const seatClasses = (frame, seat) => [seatClass(seat), frame.to_move.includes(seat) && "moving"];

export function conversation(frame, context, className, panel) {
  const { lines, names } = withHistory(context, "lines");
  const ownSeat = context.seat ?? (names.length === 2 ? 1 : null);
  const entries = lines.map((line, place) => entry(line, names, ownSeat, frame.over && place === lines.length - 1));
  return html("div", { class: ["conversation", className] },
    html("div", { class: "situation" }, panel),
    html("div", { class: "chat", tabindex: 0, role: "group", "aria-label": "Conversation" },
      html("ol", {}, entries.length ? entries : html("li", { class: "news" }, "Nothing has been said yet."))));
}
