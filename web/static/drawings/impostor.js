import { html, seatClass, sum } from "../dom.js";
import { conversation } from "./language/conversation.js";

function offered(element, context, ...names) {
  const action = Object.keys(context.moves ?? {}).find((each) => names.includes(context.moves[each]));
  return action ? context.offer(element, action) : element;
}

function player(frame, context, seat) {
  const { impostor, alive, work, out } = frame.state.cards[seat];
  const name = frame.state.names[seat];
  const ghost = alive === false || out;
  const note = impostor ? "impostor" : [ghost && "ghost", work && `${sum(work)} to do`].filter(Boolean).join(", ");
  const element = html(
    "span",
    { class: ["player", seatClass(seat), ghost && "ghost", impostor && "guilty"] },
    html("strong", {}, name),
    note && html("small", {}, note),
  );
  return offered(element, context, `kill ${name}`, `vote ${name}`, `suspect ${name}`);
}

function room(frame, context, { name, lit }, number) {
  const { cards, bodies, names } = frame.state;
  return html(
    "div",
    { class: ["room", !lit && "unlit"] },
    offered(html("span", { class: "room-name" }, name), context, `go to ${name}`),
    html(
      "div",
      { class: "players" },
      cards.map((card, seat) => card.room === number && player(frame, context, seat)),
      bodies.map(([seat, place]) => place === number && html("span", { class: "body" }, `✕ ${names[seat]}`)),
    ),
  );
}

export function draw(frame, context) {
  const { meeting, rooms, cards, turn } = frame.state;
  return conversation(frame, context, "impostor", [
    html("p", { class: "moment" }, meeting ? `Meeting after turn ${turn}` : `Turn ${turn}`),
    meeting
      ? html(
          "div",
          { class: "players" },
          cards.map((_, seat) => player(frame, context, seat)),
        )
      : html(
          "div",
          { class: "rooms" },
          rooms.map((each, number) => room(frame, context, each, number)),
        ),
  ]);
}
