import { number, range, seatClass, svg } from "../dom.js";

const CELL = 20;
const HEADER = 28;
const FOOTER = 34;
const [ZAP, CLEAN] = [7, 8];
const BEAM_LENGTH = 3;

const disc = (radius) => `m${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
const TILE = `m${-CELL / 2} ${-CELL / 2}h${CELL}v${CELL}h${-CELL}z`;

/** Each is one path, however many cells it covers, so that a frame is quick to draw. */
const LAYERS = [
  ["river", "~%", TILE],
  ["pollution", "%", "m-7 -2c0-7 8-7 10-4 6 0 6 8 2 10-2 5-10 4-10 0-3-1-3-4-2-6z"],
  ["site", "_", disc(2)],
  ["apple", "a", disc(6.5)],
  ["leaf", "a", "m0-5q0-5 5-4q0 5-5 4z"],
];
const WALLS = ["wall", "#", TILE];

const centre = (index) => CELL * (index + 0.5);

function layer(rows, [kind, symbols, shape]) {
  const cells = rows.flatMap((line, row) =>
    [...line].map((symbol, column) => (symbols.includes(symbol) ? `M${centre(column)} ${centre(row)}${shape}` : "")));
  return svg("path", { d: cells.join(""), class: kind });
}

const turned = ([row, column, facing], seat, child) =>
  svg("g", { transform: `translate(${centre(column)} ${centre(row)}) rotate(${90 * facing})`, class: seatClass(seat) }, child);

function beam(player, seat) {
  const action = player[5];
  if (action < ZAP) return null;
  const rays = range(3).map((ray) => {
    const shape = action === CLEAN ? `v${-BEAM_LENGTH * CELL + 6}` : "l4-9-8-9 8-9-8-9 8-9-4-9";
    return `M${CELL * (ray - 1)} ${-CELL / 2 - 3}${shape}`;
  });
  return turned(player, seat, svg("path", { d: rays.join(""), class: action === CLEAN ? "cleaning" : "zap" }));
}

function body(player, seat) {
  const [row, column, , , away] = player;
  return away === 0 && [
    turned(player, seat, svg("path", { d: "M0-14 7-5.7A9 9 0 1 1-7-5.7z", class: "player" })),
    svg("text", { x: centre(column), y: centre(row), class: ["number", seatClass(seat)] }, seat + 1),
  ];
}

function score([, , , apples, away], seat, x, y) {
  return svg("g", { transform: `translate(${x} ${y})`, class: [seatClass(seat), away > 0 && "away"] },
    svg("circle", { cx: 10, r: 10, class: "player" }),
    svg("text", { x: 10, class: "number" }, seat + 1),
    svg("text", { x: 24, y: 6 }, apples));
}

export function draw(frame) {
  const { text, step, players } = frame.state;
  const [summary, ...rows] = text.split("\n");
  const [width, height] = [CELL * rows[0].length, CELL * rows.length];
  const count = (symbol) => rows.join("").split(symbol).length - 1;
  const river = count("~") + count("%");
  const pollution = river > 0 ? `River ${number((100 * count("%")) / river, 0)}% polluted · ` : "";
  const perLine = players.length > 7 ? Math.ceil(players.length / 2) : players.length;
  const footer = FOOTER + (players.length > perLine ? 26 : 0);
  return svg("svg", { viewBox: `0 0 ${width} ${HEADER + height + footer}`, class: "grid-world", role: "img", "aria-label": summary },
    svg("text", { y: 17 }, `Step ${number(step)}`),
    svg("text", { x: width, y: 17, class: "stock" }, `${pollution}${count("a")} of ${count("a") + count("_")} apples`),
    svg("svg", { y: HEADER, width, height },
      svg("rect", { width, height, class: "grass" }),
      LAYERS.map((each) => layer(rows, each)),
      players.map(beam),
      layer(rows, WALLS),
      players.map(body)),
    players.map((player, seat) =>
      score(player, seat, (width / perLine) * (seat % perLine), HEADER + height + 20 + 26 * Math.floor(seat / perLine))));
}
