// Any board of cells in rows. The frame's `style` says what its marks are.

import { group, html, seatClass, svg } from "../dom.js";
import { piece } from "./chess.js";

const CELL = 100;
const HEX_ROW = 87;
const HEXAGON = "0,-58 50,-29 50,29 0,58 -50,29 -50,-29";
const PLACING = ["marks", "stones", "go", "hex", "discs"];
const seatOf = (mark) => seatClass(mark === "X" ? 0 : 1);
const isBlack = (mark) => mark === mark.toUpperCase();
const square = (size, kinds, rx = 0) =>
  svg("rect", { x: -size / 2, y: -size / 2, width: size, height: size, rx, class: kinds });
const stone = (mark) => svg("circle", { r: 44, class: ["stone", mark === "X" ? "black" : "white"] });
const disc = (mark) => [svg("circle", { r: 40, class: ["disc", seatOf(mark)] }), svg("text", { class: "on" }, mark)];

/** For each style: an empty cell, and a mark on it. */
const STYLES = {
  marks: [() => square(94, "plain", 8), (mark) => svg("text", { class: ["mark", seatOf(mark)] }, mark)],
  discs: [() => [square(101, "frame"), svg("circle", { r: 40, class: "hole" })], disc],
  stones: [() => square(CELL, "felt"), stone],
  go: [
    (row, column, last) => [
      square(101, "wood"),
      svg("path", {
        d: `M${column ? -50 : 0} 0H${column < last ? 50 : 0}M0 ${row ? -50 : 0}V${row < last ? 50 : 0}`,
        class: "lattice",
      }),
    ],
    stone,
  ],
  hex: [() => svg("polygon", { points: HEXAGON, class: "plain" }), disc],
  chess: [
    (row, column, last) => square(CELL, (last - row + column) % 2 ? "light" : "dark"),
    (mark) => group(-50, -50, [], piece(mark)),
  ],
  shogi: [
    () => square(CELL, ["wood", "lattice"]),
    (mark) => [
      svg("polygon", {
        points: "0,-44 30,-32 40,42 -40,42 -30,-32",
        transform: isBlack(mark) ? null : "rotate(180)",
        class: ["disc", seatClass(isBlack(mark) ? 0 : 1)],
      }),
      svg("text", { class: "on" }, mark.toUpperCase()),
    ],
  ],
  tiles: [
    () => square(94, "plain", 8),
    (mark) => [
      square(94, ["disc", seatClass(Math.log2(mark) - 1)], 8),
      svg("text", { class: ["on", mark.length > 3 && "long"] }, mark),
    ],
  ],
  pixels: [
    () => square(96, "plain"),
    (mark) => [square(96, ["disc", seatClass(Number(mark))]), svg("text", { class: "on" }, mark)],
  ],
};

/** The sides that each player joins. */
function hexSides(place, last) {
  const sides = [
    [0, [-0.85, 0.3], [-0.85, last + 0.55]],
    [0, [last + 0.85, -0.55], [last + 0.85, last - 0.3]],
    [1, [0, -0.75], [last, -0.75]],
    [1, [0, last + 0.75], [last, last + 0.75]],
  ];
  return sides.map(([seat, ...ends]) =>
    svg("polyline", { points: ends.map((end) => place(...end)).join(" "), class: ["side", seatClass(seat)] }),
  );
}

export function draw(frame, context) {
  const { style, cells, rows, columns, note, text } = frame.state;
  const [ground, figure] = STYLES[style];
  const hex = style === "hex";
  const place = (row, column) => (hex ? [(column + row / 2) * CELL, row * HEX_ROW] : [column * CELL, row * CELL]);
  const [lastRow, lastColumn] = [cells.length - 1, cells[0].length - 1];
  const before = rows.length ? context.frames.at(-2)?.state.cells : null;
  const lettering = 14 + 2 * cells.length;
  const gap = 0.55 + lettering / CELL + (hex ? 0.45 : 0);

  const squares = cells.map((line, row) =>
    line.map((mark, column) => {
      const cell = group(
        ...place(row, column),
        ["cell"],
        ground(row, column, lastRow),
        mark !== "." && figure(mark),
        mark !== "." && before && before[row][column] !== mark && svg("circle", { r: 46, class: "changed" }),
      );
      const action = style === "discs" ? column : row * line.length + column;
      return PLACING.includes(style) && action in (context.moves ?? {}) ? context.offer(cell, action) : cell;
    }),
  );
  const label = (name, at) => group(...at, ["label"], svg("text", { "font-size": lettering }, name));
  const rim = rows.length ? gap * CELL + lettering : 56;
  const [right, bottom] = place(lastRow, lastColumn);
  const far = hex ? 100 : 56;
  const board = svg(
    "svg",
    {
      viewBox: `${-rim} ${-rim} ${right + rim + far} ${bottom + rim + far}`,
      class: ["grid-board", style],
      role: "group",
      "aria-label": text,
    },
    hex && hexSides(place, lastRow),
    squares,
    rows.map((name, row) => label(name, place(row, -gap))),
    columns.map((name, column) => label(name, place(-gap, column + (hex ? 0.3 : 0)))),
  );
  return [board, note && html("p", { class: "text-frame" }, note)];
}
