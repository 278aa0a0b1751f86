import { group, html, svg } from "../dom.js";

const CELL = 40;
const MIDDLE = [4, 3];
const ACHIEVEMENTS = 22;
const VITALS = ["health", "food", "drink", "energy"];
/** By letter, from `a`. */
const MATERIALS = "edge water grass stone path sand tree lava coal iron diamond table furnace".split(" ");
/** West, east, north and south, which are also the moves 1 to 4. */
const HEADINGS = [
  [-1, 0],
  [1, 0],
  [0, -1],
  [0, 1],
];
const DO = 5;

const path = (fill, d) => svg("path", { fill, d, class: "outlined" });
const line = (stroke, d) => svg("path", { stroke, d, class: "line" });
const disc = (fill, cx, cy, r) => svg("circle", { fill, cx, cy, r });
const eyes = (y, fill = "#111") => [disc(fill, -4, y, 2), disc(fill, 4, y, 2)];
const sprout = () => [
  line("#14532d", "M0 13V0"),
  path("#a3e635", "M0 2Q-14 2 -12 -10Q0 -10 0 2Q0 -10 12 -10Q14 2 0 2Z"),
];

const MARKS = {
  water: () => line("#bfdbfe", "M-13 -4q4 -5 8 0t8 0M-4 8q4 -5 8 0t8 0"),
  stone: () => line("#6b7078", "M-20 0H20M-6 -20V0M8 0V20"),
  lava: () => path("#fde047", "M0 -13Q13 2 8 9Q0 16 -8 9Q-11 2 -4 -3Q0 -6 0 -13Z"),
  tree: () => [path("#7c4a1e", "M-3 8H3V17H-3Z"), path("#166534", "M0 -17L14 9H-14Z")],
  coal: () => [disc("#111", -7, -6, 6), disc("#111", 8, -2, 5), disc("#111", -2, 9, 5)],
  iron: () => path("#e9a977", "M-13 7L-8 -6H8L13 7Z"),
  diamond: () => path("#a5f3fc", "M-7 -10H7L14 -2L0 13L-14 -2Z"),
  table: () => path("#b45309", "M-16 -9H16V-2H12V14H7V-2H-7V14H-12V-2H-16Z"),
  furnace: () => [path("#44403c", "M-15 -15H15V15H-15Z"), path("#fb923c", "M-8 11V2A8 8 0 0 1 8 2V11Z")],
  cow: () => [
    path("#fafafa", "M-15 -8H7V-12H17V0H10V14H5V7H-9V14H-15Z"),
    disc("#422006", -7, -2, 4),
    disc("#422006", 3, 1, 3),
    disc("#111", 13, -8, 1.5),
  ],
  zombie: () => [path("#0f766e", "M-8 -16H8V-2H16V4H8V16H2V9H-2V16H-8V4H-16V-2H-8Z"), eyes(-9, "#fca5a5")],
  skeleton: () => [path("#fafafa", "M-7 13V6A12 12 0 1 1 7 6V13Z"), eyes(-4), line("#111", "M-2 7V13M2 7V13")],
  arrow: () => line("#111", "M-10 10L10 -10M1 -10H10V-1"),
  plant: sprout,
  "ripe plant": () => [sprout(), disc("#dc2626", 0, -9, 5), disc("#dc2626", 7, 5, 4)],
};

const at = (x, y, ...children) => group((x + 0.5) * CELL, (y + 0.5) * CELL, [], ...children);
const square = (classes) => svg("rect", { x: -CELL / 2, y: -CELL / 2, width: CELL, height: CELL, class: classes });
const marked = (name) => [svg("title", {}, name), MARKS[name]?.()];

function player({ heading, asleep }) {
  const [dx, dy] = HEADINGS[heading];
  const nose = path("#fff", "M20 0L11 -7V7Z");
  nose.setAttribute("transform", `rotate(${(Math.atan2(dy, dx) * 180) / Math.PI})`);
  const face = asleep ? line("#fff", "M-7 -1H-2M2 -1H7") : eyes(-2, "#fff");
  return at(...MIDDLE, svg("title", {}, "the player"), nose, path("#6d28d9", "M0 -12A12 12 0 1 0 0.01 -12Z"), face);
}

function land(state, context) {
  const [width, height] = [state.rows[0].length * CELL, state.rows.length * CELL];
  const ground = (letter) => MATERIALS[letter.charCodeAt(0) - "a".charCodeAt(0)];
  const target = ([dx, dy], heading) => {
    const [x, y] = [MIDDLE[0] + dx, MIDDLE[1] + dy];
    const free = ["grass", "path", "sand"].includes(ground(state.rows[y][x]));
    const blocked = !free || state.things.some(([i, j]) => i === x && j === y);
    return at(x, y, context.offer(square("target"), blocked && heading === state.heading ? DO : heading + 1));
  };
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-label": state.text },
    state.rows.map((row, y) => [...row].map(ground).map((name, x) => at(x, y, square(["tile", name]), marked(name)))),
    svg("rect", { width, height, class: "night", opacity: 0.55 * (1 - state.daylight) }),
    state.things.map(([x, y, name]) => at(x, y, marked(name))),
    player(state),
    context.moves && HEADINGS.map(target),
  );
}

function vital(name, level) {
  const bar = html("span", { class: ["gauge", level <= 2 && "low"] });
  bar.style.setProperty("--level", level / 9);
  return html("span", {}, `${name} ${level}`, bar);
}

export function draw({ state }, context) {
  if (!state.rows) return html("div", { class: "crafter" }, html("p", {}, state.text));
  const held = Object.entries(state.items).filter(([name]) => !VITALS.includes(name));
  const before = context.frames.findLast((frame) => frame.state.achieved?.length < state.achieved.length);
  const latest = state.achieved.filter((name) => !before?.state.achieved.includes(name));
  return html(
    "div",
    { class: "crafter" },
    html(
      "div",
      { class: "vitals" },
      VITALS.map((name) => vital(name, state.items[name] ?? 0)),
    ),
    html("div", { class: "land" }, land(state, context)),
    html(
      "div",
      {},
      html("strong", {}, `${state.achieved.length} of ${ACHIEVEMENTS} achievements`),
      latest.length > 0 && `. Latest: ${latest.join(" and ")}`,
      state.asleep && ". Asleep",
    ),
    html(
      "small",
      {},
      held.map(([name, count]) => `${count} ${name}`.replaceAll(" ", "\u00a0")).join(", ") || "Holds nothing",
    ),
  );
}
