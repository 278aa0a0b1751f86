// The pitch from above, in centimetres. Blue defends the left goal.

import { group, number, seatClass, svg } from "../dom.js";

const [LENGTH, WIDTH, CORNER, POST, NET] = [5120, 4096, 1152, 893, 700];
const TRAIL_FRAMES = 20;

/** The game's y runs to the right and its x upwards, so a turn to the right looks like one. */
const place = ([x, y]) => [y, -x];
/** What is in the air is drawn larger, above its shadow. */
const lift = ([, , height]) => Math.max(height - 95, 0);

function pitch() {
  const corners = [
    [1, 1],
    [-1, 1],
    [-1, -1],
    [1, -1],
  ].flatMap(([x, y]) => {
    const ends = [
      [x * LENGTH, y * (WIDTH - CORNER)],
      [x * (LENGTH - CORNER), y * WIDTH],
    ];
    return x * y > 0 ? ends : ends.reverse();
  });
  return [
    [0, 1].map((seat) =>
      svg("rect", {
        class: ["goal", seatClass(seat)],
        x: seat ? LENGTH : -LENGTH - NET,
        y: -POST,
        width: NET,
        height: 2 * POST,
      }),
    ),
    svg("polygon", { class: "pitch", points: corners.join(" ") }),
    svg("line", { class: "marking", y1: -WIDTH, y2: WIDTH }),
    svg("circle", { class: "marking", r: 1000 }),
  ];
}

const trail = (classes, positions) =>
  svg("polyline", { class: ["trail", ...classes], points: positions.map(place).join(" ") });

function car({ position, heading, boosting, demolished }, seat) {
  if (demolished) return null;
  const size = 1 + lift(position) / 2500;
  return group(
    ...place(position),
    ["car", seatClass(seat)],
    svg(
      "g",
      { transform: `rotate(${heading - 90}) scale(${size})` },
      boosting && svg("polygon", { class: "flame", points: "-230,-80 -560,0 -230,80" }),
      svg("polygon", { class: "body", points: "-230,-150 110,-150 290,0 110,150 -230,150" }),
    ),
  );
}

function ball(position) {
  return group(
    ...place(position),
    ["ball"],
    svg("circle", { class: "shadow", r: 130 }),
    svg("circle", { class: "skin", cy: -lift(position) / 3, r: 140 + lift(position) / 14 }),
  );
}

function gauge({ boost, demolished }, seat, name) {
  const side = seat ? 1 : -1;
  return group(
    side * (LENGTH + NET),
    -WIDTH - 700,
    ["gauge", seatClass(seat)],
    svg("text", { "text-anchor": seat ? "end" : "start" }, `${name}: ${demolished ? "demolished" : `boost ${boost}`}`),
    svg("line", { class: "empty", y1: 250, y2: 250, x2: -side * 3000 }),
    svg("line", { class: "full", y1: 250, y2: 250, x2: -side * 30 * boost }),
  );
}

export function draw(frame, context) {
  const { cars, seconds, limit, scorer, text } = frame.state;
  const recent = context.frames.slice(-TRAIL_FRAMES).map((each) => each.state);
  const standing = (seat) => recent.slice(recent.findLastIndex((state) => state.cars[seat].demolished) + 1);
  return svg(
    "svg",
    { viewBox: "-5900 -5400 11800 9600", class: "rocket-league", role: "img", "aria-label": text },
    pitch(),
    trail(
      [],
      recent.map((state) => state.ball),
    ),
    cars.map((_, seat) =>
      trail(
        [seatClass(seat), "tyres"],
        standing(seat).map((state) => state.cars[seat].position),
      ),
    ),
    cars.map(car),
    ball(frame.state.ball),
    cars.map((each, seat) => gauge(each, seat, context.seatNames[seat])),
    svg(
      "text",
      { class: "clock", y: -WIDTH - 700, "text-anchor": "middle" },
      `${number(Math.max(limit - seconds, 0), 1)} s`,
    ),
    scorer !== null &&
      svg("text", { class: "verdict", y: -2200, "text-anchor": "middle" }, `${context.seatNames[scorer]} scores`),
  );
}
