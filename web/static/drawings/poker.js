import { group, range, seatClass, shorten, signed, sum, svg } from "../dom.js";

const [WIDTH, HEIGHT] = [640, 560];
const MIDDLE = [WIDTH / 2, HEIGHT / 2];
const CHIPS_IN_A_STACK = 7;

/** A null name is a card face down. */
function card(name) {
  const blank = svg("rect", { x: -33, y: -46, width: 66, height: 92, rx: 7, class: "card-face" });
  if (!name) return [blank, svg("rect", { x: -27, y: -40, width: 54, height: 80, rx: 4, class: "card-back" })];
  return [
    blank,
    svg("text", { y: 10, class: "rank" }, name === "Ten" ? "10" : name[0]),
    svg("text", { y: 33, class: "rank-name" }, name),
  ];
}

function chips(count) {
  return [
    range(count).map((chip) => svg("ellipse", {
      cx: -30 * Math.floor(chip / CHIPS_IN_A_STACK), cy: -5 * (chip % CHIPS_IN_A_STACK), rx: 14, ry: 7, class: "chip",
    })),
    svg("text", { x: 21, y: 5, class: "stake" }, count),
  ];
}

function player(frame, context, seat) {
  const { cards, stakes, folded } = frame.state;
  // The seat whose view this is sits at the bottom.
  const angle = (2 * Math.PI * (seat - (context.seat ?? 0))) / cards.length;
  const [across, down] = [-Math.sin(angle), Math.cos(angle)];
  const below = down > -0.1 ? 1 : -1;
  const latest = context.frames.flatMap((past) => past.moves).findLast((move) => move.seat === seat);
  const caption = frame.over ? signed(frame.returns[seat]) : latest?.name;
  const place = [MIDDLE[0] + 215 * across, MIDDLE[1] + (Math.abs(across) > 0.1 ? 190 : 150) * down];
  return group(...place, [seatClass(seat), folded.includes(seat) && "folded", frame.to_move.includes(seat) && "moving"],
    svg("g", { class: "hand" }, card(cards[seat])),
    group(across > 0.1 ? -82 : 84, 12, null, chips(stakes[seat])),
    group(0, below * 82, null,
      svg("rect", { x: -103, y: -28, width: 206, height: 56, rx: 10, class: "plate" }),
      svg("text", { y: -4, class: "name" }, shorten(context.names[seat], 14)),
      svg("text", { y: 19, class: "caption" }, [context.seatNames[seat], caption].filter(Boolean).join(" · "))));
}

export function draw(frame, context) {
  const { board, stakes } = frame.state;
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, class: "poker", role: "img", "aria-label": frame.state.text },
    svg("rect", { x: 14, y: 66, width: WIDTH - 28, height: HEIGHT - 132, rx: 200, class: "felt" }),
    board && group(...MIDDLE, null, card(board)),
    group(MIDDLE[0] - (board ? 80 : 0), MIDDLE[1], null,
      svg("text", { y: -16, class: "pot-label" }, "POT"),
      svg("text", { y: 20, class: "pot" }, sum(stakes))),
    stakes.map((_, seat) => player(frame, context, seat)));
}
