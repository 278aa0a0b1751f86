import { range, seatClass, shorten, svg } from "../dom.js";

const FACES = 6;
const WILD = 6;
const LIAR = 12;
const PIPS = [[4], [2, 6], [2, 4, 6], [0, 2, 6, 8], [0, 2, 4, 6, 8], [0, 2, 3, 5, 6, 8]];

/** A null face is a die under its cup. */
function die(face, x, y, size) {
  const pip = (place) => svg("circle", { cx: 26 * (place % 3) - 26, cy: 26 * Math.floor(place / 3) - 26, r: 9.5 });
  return svg("g", { transform: `translate(${x} ${y}) scale(${size / 100})`, class: ["die", !face && "covered"] },
    svg("rect", { x: -50, y: -50, width: 100, height: 100, rx: 18 }),
    face ? PIPS[face - 1].map(pip) : svg("text", { y: 20 }, "?"));
}

function player(frame, context, seat) {
  const x = 170 + 300 * seat;
  return svg("g", { class: seatClass(seat) },
    svg("text", { x, y: 30, class: "name" }, shorten(context.names[seat], 22)),
    svg("rect", { x: x - 24, y: 42, width: 48, height: 5, rx: 2.5, class: "underline" }),
    die(frame.state.dice[seat], x, 122, 110));
}

function bid(frame, context, action) {
  const [quantity, face] = [Math.floor(action / FACES) + 1, (action % FACES) + 1];
  const made = frame.state.bids.map(([q, f]) => (q - 1) * FACES + f - 1);
  const turn = made.indexOf(action);
  const classes = turn >= 0 ? ["made", seatClass(turn % 2)] : [action < made.at(-1) && "passed"];
  const tile = svg("g", { transform: `translate(${20 + 101 * (face - 1)} ${130 + 84 * quantity})`, class: ["bid", ...classes] },
    svg("rect", { width: 95, height: 76, rx: 10, class: "tile" }),
    svg("text", { x: 26, y: 39, class: "quantity" }, `${quantity}×`),
    die(face, 64, 32, 34),
    turn >= 0 && svg("text", { x: 47, y: 70, class: "bidder" }, context.seatNames[turn % 2]));
  return context.offer(tile, action);
}

function verdict({ dice, bids, called }, context) {
  if (!called) return "Sixes are wild";
  const [quantity, face] = bids.at(-1);
  const holds = dice.filter((shown) => shown === face || shown === WILD).length >= quantity;
  return `${context.seatNames[bids.length % 2]} calls liar: ${quantity}×${face} was ${holds ? "true" : "false"}`;
}

export function draw(frame, context) {
  const call = svg("g", {},
    svg("rect", { x: 220, y: 392, width: 200, height: 50, rx: 10, class: "tile" }),
    svg("text", { x: 320, y: 424, class: "name" }, "Liar!"));
  return svg("svg", { viewBox: "0 0 640 450", class: "liars-dice", role: "group", "aria-label": frame.state.text },
    range(2).map((seat) => player(frame, context, seat)),
    range(LIAR).map((action) => bid(frame, context, action)),
    LIAR in (context.moves ?? {})
      ? context.offer(call, LIAR)
      : svg("text", { x: 320, y: 424, class: frame.state.called ? "name" : "hint" }, verdict(frame.state, context)));
}
