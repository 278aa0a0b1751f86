import { group, range, seatClass, shorten, sum, svg } from "../dom.js";

const WIDTH = 700;
const LIVES = 3;
const TABLE_HEIGHT = 206;
const [CARD_WIDTH, CARD_HEIGHT, PITCH] = [76, 84, 88];
const HEART = "M0 12C-17 0-12-11-6-11-3-11-1-9 0-6 1-9 3-11 6-11 12-11 17 0 0 12z";

/** The letter is there so that colour is not the only signal. */
function card(colour, rank, classes) {
  return svg("g", { class: ["card", `colour-${colour ?? "unknown"}`, classes] },
    svg("rect", { width: CARD_WIDTH, height: CARD_HEIGHT, rx: 8 }),
    svg("text", { x: 14, y: 21, class: "letter" }, colour),
    svg("text", { x: CARD_WIDTH / 2, y: 60, class: "rank" }, rank));
}

function table({ piles, hints: [hints, mostHints], lives, deck, discards }) {
  const tally = (y, label, marks) => group(486, y, null, svg("text", { y: 6, class: "label" }, label), marks);
  const thrown = Object.keys(piles).map((colour, column) => {
    const ranks = discards.filter((name) => name[0] === colour);
    return ranks.map((name, index) => group(column * PITCH + 15.5 * (index % 5), 146 + 24 * Math.floor(index / 5), `card colour-${colour}`,
      svg("rect", { width: 14, height: 21, rx: 3 }),
      svg("text", { x: 7, y: 16, class: "thrown" }, name[1])));
  });
  return [
    svg("text", { y: 16, class: "label" }, "Piles"),
    Object.entries(piles).map(([colour, height], column) => group(column * PITCH, 26, null, card(colour, height || "", !height && "empty"))),
    svg("text", { y: 136, class: "label" }, discards.length ? "Discarded" : "Nothing discarded"),
    thrown,
    tally(40, "Hints", range(mostHints).map((token) => svg("circle", { cx: 72 + 19 * token, r: 8, class: token < hints ? "token" : "spent" }))),
    tally(76, "Lives", range(LIVES).map((life) => svg("path", { d: HEART, transform: `translate(${76 + 30 * life} 0)`, class: life < lives ? "life" : "spent" }))),
    tally(112, "Deck", svg("text", { x: 64, y: 8, class: "figure" }, deck)),
    tally(148, "Placed", svg("text", { x: 64, y: 8, class: "figure" }, sum(Object.values(piles)))),
  ];
}

function hand(frame, context, seat) {
  const { hands, pointed, piles, ranks: allRanks } = frame.state;
  const only = (options) => (options.length === 1 ? options : null);
  const cards = hands[seat].map(({ card: name, colours, ranks, hinted }, place) => {
    const known = [colours.length < Object.keys(piles).length && colours, ranks.length < allRanks && ranks];
    return group(190 + place * (PITCH + 14), 0, pointed?.some(([to, at]) => to === seat && at === place) && "pointed",
      name ? card(name[0], name[1]) : card(only(colours), only(ranks) ?? "?", "face-down"),
      hinted && svg("circle", { cx: CARD_WIDTH - 13, cy: 14, r: 6, class: "hinted" }),
      svg("text", { x: CARD_WIDTH / 2, y: CARD_HEIGHT + 19, class: "known" }, known.filter(Boolean).join(" ")));
  });
  return svg("g", { class: [seatClass(seat), frame.to_move.includes(seat) && "moving"] },
    svg("rect", { width: 7, height: CARD_HEIGHT, rx: 3, class: "seat-bar" }),
    svg("text", { x: 18, y: 36, class: "name" }, shorten(context.names[seat], 14)),
    svg("text", { x: 18, y: 60, class: "label" }, context.seatNames[seat], frame.to_move.includes(seat) && " to move"),
    cards);
}

export function draw(frame, context) {
  const { hands, last } = frame.state;
  const row = CARD_HEIGHT + 34;
  const bottom = TABLE_HEIGHT + 16 + hands.length * row;
  return svg("svg", { viewBox: `-4 0 ${WIDTH + 8} ${bottom + 28}`, class: "hanabi", role: "img", "aria-label": frame.state.text },
    table(frame.state),
    svg("path", { d: `M0 ${TABLE_HEIGHT - 4}h${WIDTH}`, class: "rule" }),
    hands.map((_, seat) => group(0, TABLE_HEIGHT + 16 + seat * row, null, hand(frame, context, seat))),
    svg("text", { x: WIDTH / 2, y: bottom + 16, class: "event" }, last));
}
