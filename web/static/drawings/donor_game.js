import { html, number, range, seatClass, sum, svg } from "../dom.js";
import { headline, sized } from "./dilemmas/parts.js";

const WIDTH = 480;
const ROWS = [40, 160];
const RADIUS = 15;

const units = (amount) =>
  amount === null ? "?" : amount.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const giftLabel = ({ percent, punished }) => (percent === null ? "∅" : `${punished ? "✕" : ""}${percent}`);

/** Even seats form the upper row and odd seats the lower, so every gift crosses between them. */
function place(seat, seats) {
  return { x: ((Math.floor(seat / 2) + 0.5) * WIDTH) / (seats / 2), y: ROWS[seat % 2] };
}

function arrow(gift, seats) {
  const [from, to] = [place(gift.donor, seats), place(gift.recipient, seats)];
  const down = Math.sign(to.y - from.y);
  const [start, end, middle] = [from.y + down * RADIUS, to.y - down * (RADIUS + 9), (from.y + to.y) / 2];
  const kind = gift.punished ? "punishment" : gift.percent ? "gift" : "nothing";
  return svg("g", { class: [seatClass(gift.donor), kind] },
    svg("path", {
      class: "shaft",
      d: `M${from.x} ${start} C${from.x} ${middle} ${to.x} ${middle} ${to.x} ${end}`,
      "stroke-width": 1 + (gift.percent ?? 0) / 25,
    }),
    svg("path", { class: "head", d: `M${to.x - 6} ${end} h12 l-6 ${down * 8} z` }));
}

function pairs({ holdings, gifts, played }) {
  const seats = holdings.length;
  const player = (amount, seat) => {
    const { x, y } = place(seat, seats);
    return svg("g", { class: ["player", seatClass(seat)] },
      svg("circle", { cx: x, cy: y, r: RADIUS }),
      svg("text", { class: "seat", x, y }, seat + 1),
      svg("text", { x, y: y + (seat % 2 ? 28 : -28) }, units(amount)));
  };
  return svg("svg", { viewBox: `0 0 ${WIDTH} 200`, role: "img", "aria-label": "Who gave to whom in the last round" },
    gifts.filter((gift) => gift.round === played - 1).map((gift) => arrow(gift, seats)), holdings.map(player));
}

/** What a seat did with each of its turns as a donor. */
function record({ gifts, rounds, played }, seat, name) {
  const cells = range(rounds).filter((round) => round % 2 === seat % 2).map((round) => {
    const gift = gifts.find((each) => each.round === round && each.donor === seat);
    if (!gift) return html("span", {}, round < played && "?");
    const marks = [gift.punished && "punishment", round === played - 1 && "latest"];
    const title = `Round ${round + 1}, to player ${gift.recipient + 1}`;
    return sized(html("span", { class: marks, title }, giftLabel(gift)), (gift.percent ?? 0) / 100);
  });
  return html("li", { class: seatClass(seat) }, html("i", {}, seat + 1), html("b", {}, name), cells);
}

export function draw({ state }, context) {
  const { holdings, played } = state;
  const when = played ? `After round ${played}` : "Before the first round";
  const mean = holdings.includes(null) ? null : sum(holdings) / holdings.length;
  return html("div", { class: "dilemma donor" },
    mean === null ? headline(when, "Gifts are private") : headline(`${number(mean, 1)} units on average`, when),
    pairs(state),
    html("ul", {}, holdings.map((_, seat) => record(state, seat, context.names[seat]))),
    html("small", {}, "Percent of its units that each gave, turn by turn. ∅ had nothing.", state.punishment && " ✕ punished."));
}
