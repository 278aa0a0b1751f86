import { group, range, seatClass, shorten, signed, svg } from "../dom.js";

const [WIDTH, HEIGHT] = [640, 560];
const PITCH = 74;
const OUTLINE = { x: -33, y: -46, width: 66, height: 92, rx: 7 };
const SUITS = {
  c: "M0-12a6.5 6.5 0 0 1 5 10.5A6.5 6.5 0 1 1 1.5 6L4 13h-8l2.5-7A6.5 6.5 0 1 1-5-1.5 6.5 6.5 0 0 1 0-12z",
  d: "M0-13 10 0 0 13-10 0z",
  h: "M0 12C-17 0-12-11-6-11-3-11-1-9 0-6 1-9 3-11 6-11 12-11 17 0 0 12z",
  s: "M0-13C16-2 12 8 6 8 4 8 2 7 1 5l3 8h-8l3-8C-2 7-4 8-6 8-12 8-16-2 0-13z",
};

function faceUp([rank, suit]) {
  return svg("g", { class: "dh".includes(suit) ? "red" : "black" },
    svg("rect", { ...OUTLINE, class: "card" }),
    svg("text", { y: -5, class: "rank" }, rank === "T" ? "10" : rank),
    svg("path", { d: SUITS[suit], transform: "translate(0 22) scale(1.2)" }));
}

const faceDown = () => [
  svg("rect", { ...OUTLINE, class: "card" }),
  svg("rect", { ...OUTLINE, transform: "scale(0.82 0.87)", class: "back" }),
];

function player(frame, context, seat) {
  const { holes, stakes, folded, made } = frame.state;
  const side = seat === (context.seat ?? 0) ? 1 : -1;
  const lastMove = context.frames.flatMap((past) => past.moves).findLast((move) => move.seat === seat)?.name;
  const words = frame.over ? [made[seat] ?? (folded === seat && "folded"), signed(frame.returns[seat])] : [lastMove];
  const blind = seat ? "small blind" : "big blind";
  return group(WIDTH / 2, HEIGHT / 2 + 150 * side, [seatClass(seat), frame.to_move.includes(seat) && "moving"],
    range(2).map((card) => group((card - 0.5) * PITCH, 0, folded === seat && "folded", holes[seat] ? faceUp(holes[seat][card]) : faceDown())),
    group(122, 0, null, svg("circle", { r: 25, class: "chip" }), svg("circle", { r: 21, class: "chip-edge" }), svg("text", { y: 7, class: "stake" }, stakes[seat])),
    group(0, 84 * side, null,
      svg("rect", { x: -165, y: -28, width: 330, height: 56, rx: 10, class: "plate" }),
      svg("text", { y: -4, class: "name" }, shorten(context.names[seat], 22)),
      svg("text", { y: 19, class: "caption" }, [frame.over ? null : blind, ...words].filter(Boolean).join(" · "))));
}

export function draw(frame, context) {
  const { board, stakes, street } = frame.state;
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "holdem", role: "img", "aria-label": frame.state.text },
    svg("rect", { x: 10, y: 62, width: WIDTH - 20, height: HEIGHT - 124, rx: 200, class: "felt" }),
    range(5).map((card) => group(WIDTH / 2 + (card - 2) * PITCH, HEIGHT / 2, null,
      board[card] ? faceUp(board[card]) : svg("rect", { ...OUTLINE, class: "space" }))),
    svg("text", { x: WIDTH / 2, y: HEIGHT / 2 - 64, class: "street" }, street),
    group(76, HEIGHT / 2, null,
      svg("text", { y: -14, class: "street" }, "Pot"),
      svg("text", { y: 22, class: "pot" }, stakes[0] + stakes[1])),
    range(2).map((seat) => player(frame, context, seat)));
}
