import { range, seatClass, shorten, signed, svg } from "../dom.js";
import { withHistory } from "./history.js";

const WIDTH = 660;
const SHOWN_ROUNDS = 15;
const PITCH = WIDTH / SHOWN_ROUNDS;
const THROWS = [
  ["Rock", "M-30 8-20-20 6-28 28-12 31 14 12 27-16 26zM-20-20-6-4 28-12M-6-4 12 27"],
  ["Paper", "M-22-30H9L23-16V30H-22zM9-30v14h14M-12-4h25M-12 7h25M-12 18h15"],
  ["Scissors", "M-19-31 11 13M19-31-11 13M-7 21a9.5 9.5 0 1 0-19 0 9.5 9.5 0 0 0 19 0M26 21a9.5 9.5 0 1 0-19 0 9.5 9.5 0 0 0 19 0"],
];

/** Filled for the winner of its round, and otherwise in outline. */
function token(x, y, radius, seat, pair) {
  const won = pair && (pair[seat] + 2) % 3 === pair[1 - seat];
  return svg("g", { transform: `translate(${x} ${y}) scale(${radius / 50})`, class: ["token", seatClass(seat), won && "won", !pair && "unplayed"] },
    svg("circle", { r: 50 }),
    pair && svg("path", { d: THROWS[pair[seat]][1] }));
}

export function draw(frame, context) {
  const { throws, rounds } = withHistory(context, "throws");
  const latest = throws.at(-1);
  const shown = Math.min(rounds, SHOWN_ROUNDS);
  const first = Math.max(throws.length - shown, 0);

  const players = range(2).map((seat) => {
    const x = WIDTH / 2 + (seat ? 170 : -170);
    return [
      svg("text", { x, y: 26, class: "name" }, shorten(context.names[seat], 20)),
      svg("text", { x, y: 72, class: "score" }, signed(frame.returns[seat])),
      token(x, 184, 84, seat, latest),
      svg("text", { x, y: 302, class: "caption" }, latest && THROWS[latest[seat]][0]),
    ];
  });

  const strip = range(shown).map((column) => {
    const x = WIDTH / 2 + (column - (shown - 1) / 2) * PITCH;
    return [
      svg("text", { x, y: 354, class: "round" }, first + column + 1),
      range(2).map((seat) => token(x, 384 + PITCH * seat, 19, seat, throws[first + column])),
    ];
  });

  return svg("svg", { viewBox: `0 0 ${WIDTH} 456`, class: "throws", role: "img", "aria-label": frame.state.text },
    players,
    svg("text", { x: WIDTH / 2, y: 170, class: "round" }, "Round"),
    svg("text", { x: WIDTH / 2, y: 202, class: "name" }, `${throws.length} of ${rounds}`),
    strip);
}
