import { group, html, svg } from "../dom.js";

const CELL = 40;
const ROOM = 8;
const [TURN_LEFT, TURN_RIGHT, FORWARD] = [0, 1, 2];
const HEADINGS = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
];

const SHAPES = {
  ball: () => svg("circle", { r: 12 }),
  box: () => [svg("rect", { x: -13, y: -13, width: 26, height: 26, rx: 2 }), svg("path", { d: "M-13 -4H13" })],
  key: () =>
    svg("path", {
      d: "M-3 -1A8 8 0 1 1 3 -1V6H9V10H3V12H9V16H-3ZM0 -11A2.5 2.5 0 1 0 0.01 -11Z",
      "fill-rule": "evenodd",
    }),
  door: (state) =>
    state === "open"
      ? svg("rect", { x: 11, y: -19, width: 8, height: 38 })
      : [
          svg("rect", { x: -18, y: -18, width: 36, height: 36 }),
          svg("path", { class: "keyhole", d: "M-2 0A4 4 0 1 1 2 0L4 9H-4Z" }),
        ],
};

const named = ([kind, colour, state]) => [state, colour, kind].filter(Boolean).join(" ");
const at = (x, y, classes, ...children) => group((x + 0.5) * CELL, (y + 0.5) * CELL, classes, ...children);
const square = (classes) => svg("rect", { x: -CELL / 2, y: -CELL / 2, width: CELL, height: CELL, class: classes });

function board({ rows, things, agent, text }, context) {
  const [x, y, heading] = agent;
  const cells = rows.map((row, j) =>
    [...row].map((letter, i) => {
      const kind = letter.toLowerCase();
      return letter !== " " && at(i, j, [], square([kind === "w" ? "wall" : "floor", kind !== letter && "lit"]));
    }),
  );
  const pieces = things.map(([i, j, ...thing]) =>
    at(i, j, ["thing", thing[1]], svg("title", {}, named(thing)), SHAPES[thing[0]](thing[2])),
  );
  const target = (action, turn) => {
    const [dx, dy] = HEADINGS[(heading + turn) % 4];
    return at(x + dx, y + dy, [], context.offer(square("target"), action));
  };
  const arrow = svg("path", { class: "agent", d: "M15 0L-12 13L-6 0L-12 -13Z", transform: `rotate(${90 * heading})` });
  const [width, height] = [rows[0].length, rows.length].map((cells) => cells * CELL);
  const [wide, high] = [width, height].map((size) => Math.max(size, ROOM * CELL));
  return svg(
    "svg",
    { viewBox: `${(width - wide) / 2} ${(height - high) / 2} ${wide} ${high}`, "aria-label": text },
    cells,
    pieces,
    at(x, y, [], arrow),
    context.moves && [target(FORWARD, 0), target(TURN_RIGHT, 1), target(TURN_LEFT, 3)],
  );
}

export function draw({ state }, context) {
  if (!state.rows) return html("div", { class: "babyai" }, html("p", {}, state.text));
  const key = state.things.map(([, , ...thing]) => named(thing));
  return html(
    "div",
    { class: "babyai" },
    html("strong", {}, state.mission, state.solved && " ✓"),
    html("div", { class: "room" }, board(state, context)),
    html(
      "small",
      {},
      `Step ${state.steps[0]} of ${state.steps[1]}. Carries ${state.carried ? `a ${named(state.carried)}` : "nothing"}.`,
      key.length > 0 && key.length <= 3 && ` Has seen: ${key.join(", ")}.`,
    ),
  );
}
