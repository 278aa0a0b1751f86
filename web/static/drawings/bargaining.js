import { html, seatClass, svg } from "../dom.js";
import { conversation, nameplate, seatClasses } from "./language/conversation.js";

const [WIDTH, HEIGHT, LEFT, EDGE] = [200, 84, 44, 10];
const SIDES = [["Seller", "cost"], ["Buyer", "worth"]];

const dollars = (amount) => `$${amount.toFixed(2)}`;

function side(frame, context, seat) {
  const { offers, limits } = frame.state;
  const [role, figure] = SIDES[seat];
  return html("div", { class: ["side", ...seatClasses(frame, seat)] },
    nameplate(frame, context, seat),
    html("b", {}, dollars(offers.findLast((_, place) => place % 2 === seat))),
    html("small", {}, role, limits[seat] !== null && `, ${figure} $${limits[seat]}`));
}

/** Each side's offers over the turns. The first two are the scripted openings. */
function chart({ offers, price, exchanges }) {
  const [highest, lowest] = offers;
  const x = (place) => LEFT + (Math.max(place - 1, 0) / (2 * exchanges)) * (WIDTH - LEFT - EDGE);
  const y = (amount) => EDGE + ((highest - amount) / (highest - lowest)) * (HEIGHT - 2 * EDGE);
  const rule = (amount) => [
    svg("line", { x1: LEFT, x2: WIDTH - EDGE, y1: y(amount), y2: y(amount) }),
    svg("text", { x: LEFT - 7, y: y(amount) + 4 }, `$${amount}`),
  ];
  const trail = (seat) => {
    const points = offers.map((offer, place) => [x(place), y(offer)]).filter((_, place) => place % 2 === seat);
    return svg("g", { class: seatClass(seat) },
      svg("polyline", { points: points.join(" ") }),
      points.map(([cx, cy]) => svg("circle", { cx, cy, r: 2 })));
  };
  return svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The offers so far" },
    [highest, (highest + lowest) / 2, lowest].map(rule), trail(0), trail(1),
    price !== null && svg("circle", { cx: x(offers.length - 1), cy: y(price), r: 4.5, class: "deal" }));
}

export function draw(frame, context) {
  return conversation(frame, context, "bargaining", [side(frame, context, 0), chart(frame.state), side(frame, context, 1)]);
}
