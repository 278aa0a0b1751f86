// A battle from above. The map's y runs upwards.

import { group, html, number, seatClass, svg } from "../dom.js";

const UNIT = 30;
const ENLARGED = 1.5;
const LEAST_SPAN = 14;
const MARGIN = 2;
const GRID = 4;
/** Corners of each type's outline; a marine, or a type of the user's own, is round. */
const CORNERS = { marauder: 4, stalker: 3, zealot: 5, zergling: 6, hydralisk: 8 };

function outline(type, radius) {
  const corners = CORNERS[type];
  if (!corners) return svg("circle", { r: radius, class: "body" });
  const reach = radius / Math.sqrt(Math.cos(Math.PI / corners));
  const points = Array.from({ length: corners }, (_, corner) => {
    const angle = (2 * Math.PI * corner) / corners;
    return [reach * Math.sin(angle), -reach * Math.cos(angle)];
  });
  return svg("polygon", { points: points.join(" "), class: "body" });
}

/** The part of the map where the battle has been so far, so that the picture only ever widens. */
function extent(frames, size) {
  const places = frames.flatMap((frame) => frame.state.units.map((unit) => unit.at));
  return size.map((whole, axis) => {
    if (!places.length) return [0, whole];
    const along = places.map((place) => place[axis]);
    const [low, high] = [Math.min, Math.max].map((end) => along.reduce((a, b) => end(a, b)));
    const room = Math.max(MARGIN, (LEAST_SPAN - high + low) / 2);
    return [Math.max(low - room, -1), Math.min(high + room, whole + 1)];
  });
}

function army(side, { units, armies, whole }) {
  const living = units.filter((unit) => unit.side === side && unit.health > 0);
  const count = whole ? `${living.length} of ${armies[side]} left` : `${living.length} in sight`;
  return html("span", { class: ["army", seatClass(side)] }, `${side ? "Enemies" : "Allies"}: ${count}`);
}

export function draw(frame, context) {
  const { units, size, step, text } = frame.state;
  const place = ([x, y]) => [x * UNIT, (size[1] - y) * UNIT];
  const [[left, right], [bottom, top]] = extent(context.frames, size);
  const living = units.filter((unit) => unit.health > 0);
  const lines = (length) => Array.from({ length: Math.ceil(length / GRID) - 1 }, (_, n) => (n + 1) * GRID * UNIT);

  const sights = living
    .filter((unit) => unit.sight)
    .map((unit) => group(...place(unit.at), ["sight"], svg("circle", { r: unit.sight * UNIT })));
  const fallen = units
    .filter((unit) => unit.health <= 0)
    .map((unit) => group(...place(unit.at), ["fallen", seatClass(unit.side)], svg("path", { d: "M-8-8 8 8M8-8-8 8" })));
  const shots = living
    .filter((unit) => unit.target !== null)
    .map(({ at, side, target }) =>
      svg("polyline", {
        points: [at, units.find((other) => other.unit === target).at].map(place).join(" "),
        class: ["shot", seatClass(side)],
      }),
    );
  const bodies = living.map(({ at, side, type, radius, health, number: label }) => {
    const r = radius * UNIT * ENLARGED;
    return group(
      ...place(at),
      ["unit", seatClass(side), side && "enemy"],
      svg("title", {}, `${side ? "enemy" : "ally"} ${label}: ${type}, ${number(100 * health, 0)}% health`),
      outline(type, r),
      svg("text", {}, String(label)),
      svg("rect", { x: -16, y: -r - 11, width: 32, height: 5, class: "lost" }),
      svg("rect", { x: -16, y: -r - 11, width: 32 * health, height: 5, class: "health" }),
    );
  });

  const [width, height] = size.map((length) => length * UNIT);
  return [
    html(
      "div",
      { class: "smax-tally" },
      army(0, frame.state),
      html("span", {}, `Step ${step[0]} of ${step[1]}`),
      army(1, frame.state),
    ),
    svg(
      "svg",
      {
        viewBox: [...place([left, top]), (right - left) * UNIT, (top - bottom) * UNIT].join(" "),
        class: "smax",
        role: "img",
        "aria-label": text,
      },
      svg("rect", { width, height, class: "field" }),
      lines(size[0]).map((x) => svg("path", { d: `M${x} 0V${height}`, class: "rule" })),
      lines(size[1]).map((y) => svg("path", { d: `M0 ${y}H${width}`, class: "rule" })),
      sights,
      fallen,
      shots,
      bodies,
    ),
  ];
}
