import { html, range, seatClass, sum } from "../dom.js";

const LIVES = 3;

/** The letter is there so that colour is not the only signal. */
const card = (colour, rank, classes, hinted) =>
  html("span", { class: ["playing-card", `colour-${colour ?? "unknown"}`, classes] },
    html("span", { class: "letter" }, colour), html("b", {}, rank), hinted && html("i", { class: "hinted" }));

function table({ piles, hints: [hints, mostHints], lives, deck, discards }) {
  const tally = (label, marks) => html("span", {}, html("span", { class: "label" }, label), " ", marks);
  const marks = (most, left, kind) => range(most).map((place) => html("i", { class: [kind, place >= left && "spent"] }));
  const thrown = (colour) => discards.filter((name) => name[0] === colour).map((name) => html("span", { class: `colour-${colour}` }, name[1]));
  return html("div", { class: "felt" },
    html("div", { class: "tallies" },
      tally("Hints", marks(mostHints, hints, "token")),
      tally("Lives", marks(LIVES, lives, "life")),
      tally("Deck", html("b", {}, deck)),
      tally("Placed", html("b", {}, sum(Object.values(piles))))),
    html("div", { class: "row" },
      html("span", { class: "label" }, "Piles"),
      Object.entries(piles).map(([colour, height]) => card(colour, height || "", !height && "unplayed"))),
    html("div", { class: "row" },
      html("span", { class: "label" }, "Discarded"),
      Object.keys(piles).map((colour) => html("span", { class: "thrown" }, thrown(colour)))));
}

function hand(frame, context, seat) {
  const { hands, pointed, piles, ranks: allRanks } = frame.state;
  const only = (options) => (options.length === 1 ? options : null);
  const moving = frame.to_move.includes(seat);
  const cards = hands[seat].map(({ card: name, colours, ranks, hinted }, place) => {
    const known = [colours.length < Object.keys(piles).length && colours, ranks.length < allRanks && ranks];
    return html("span", { class: pointed?.some(([to, at]) => to === seat && at === place) && "pointed" },
      name ? card(name[0], name[1], null, hinted) : card(only(colours), only(ranks) ?? "?", "face-down", hinted),
      html("span", { class: "known" }, known.filter(Boolean).join(" ")));
  });
  return html("div", { class: ["row", seatClass(seat), moving && "moving"] },
    html("span", { class: "holder" },
      html("strong", {}, context.names[seat]),
      html("span", { class: "label" }, context.seatNames[seat], moving && " ◂")),
    cards);
}

/** HTML and not SVG, so that its words keep their size on a phone. */
export function draw(frame, context) {
  const { hands, last, text } = frame.state;
  return html("div", { class: ["hanabi", hands.length > 3 && "crowded"], role: "img", "aria-label": text },
    table(frame.state),
    hands.map((_, seat) => hand(frame, context, seat)),
    html("p", { class: "event" }, last));
}
