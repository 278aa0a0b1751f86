import { range, svg } from "../dom.js";

const CELL = 100;
const RIM = 34;
const SIZE = 8 * CELL;
const FILES = "abcdefgh";
const BLACK = 0;
const FOOT = "M24 88v-5q0-6 6-6h40q6 0 6 6v5z";

/** Outlines within a square, and then the lines drawn on them. */
const SHAPES = {
  p: ["M35 77q9-10 9-25h-7q0-6 7-8a13 13 0 1 1 12 0q7 2 7 8h-7q0 15 9 25z"],
  r: ["M32 77l4-35-7-7V17h10v8h6v-8h10v8h6v-8h10v18l-7 7 4 35z", "M38 42h24"],
  n: ["M32 77q0-14 16-28-6 1-11 4l-7 6q-9 1-12-9l14-22 4-5 1-11 9 8q30 4 26 57z", "M38 34h1"],
  b: ["M36 77l5-13q-10-6-9-17 1-12 15-23a6 6 0 1 1 6 0q14 11 15 23 1 11-9 17l5 13z", "M57 36l-8 12M43 64h14"],
  q: ["M31 77L18 33a5 5 0 1 1 4-1l14 21 1-29a5 5 0 1 1 4-1l9 27 9-27a5 5 0 1 1 4 1l1 29 14-21a5 5 0 1 1 4 1L69 77z", "M33 67h34"],
  k: ["M32 77q-2-11-9-19-7-9-2-16 8-10 25 0V26h-7v-8h7v-7h8v7h7v8h-7v16q17-10 25 0 5 7-2 16-7 8-9 19z", "M50 48v18M34 67h32"],
};

export function piece(letter) {
  const [outline, lines] = SHAPES[letter.toLowerCase()];
  return svg("g", { class: ["piece", letter < "a" ? "white" : "black"] },
    svg("path", { d: outline }), svg("path", { d: FOOT }), lines && svg("path", { d: lines, class: "lines" }));
}

export function draw(frame, context) {
  const { grid, last, check, fen, moves } = frame.state;
  const turned = (index) => (context.seat === BLACK ? 7 - index : index);
  const place = (name) => `translate(${turned(FILES.indexOf(name[0])) * CELL} ${turned(8 - name[1]) * CELL})`;
  const square = (classes) => svg("rect", { width: CELL, height: CELL, class: classes });
  const kingInCheck = check && (fen.split(" ")[1] === "w" ? "K" : "k");
  // A pawn that is clicked home becomes a queen; the page's buttons offer the other pieces.
  const offered = Object.keys(moves).filter((uci) => moves[uci] in (context.moves ?? {}) && (uci[4] ?? "q") === "q");
  const targets = svg("g", {});

  function select(origin) {
    const dots = offered.filter((uci) => uci.startsWith(origin)).map((uci) => context.offer(
      svg("g", { transform: place(uci.slice(2)) }, square("reach"), svg("circle", { cx: 50, cy: 50, r: 15, class: "dot" })),
      moves[uci]));
    const mark = square("selected");
    mark.setAttribute("transform", place(origin));
    targets.replaceChildren(mark, ...dots);
  }

  const squares = grid.map((letters, row) => [...letters].map((letter, column) => {
    const name = `${FILES[column]}${8 - row}`;
    const movable = offered.some((uci) => uci.startsWith(name));
    return svg("g", { transform: place(name), class: movable && "movable", "data-square": name, onclick: () => (movable ? select(name) : targets.replaceChildren()) },
      square((row + column) % 2 ? "dark" : "light"),
      last?.match(/../g).includes(name) && square("last"),
      letter === kingInCheck && svg("circle", { cx: 50, cy: 50, r: 46, class: "check" }),
      letter !== "." && piece(letter));
  }));

  return svg("svg", { viewBox: `${-RIM} 0 ${SIZE + 2 * RIM} ${SIZE + RIM}`, class: "chess", role: "group", "aria-label": frame.state.text },
    squares,
    targets,
    range(8).map((index) => [
      svg("text", { x: (turned(index) + 0.5) * CELL, y: SIZE + 27 }, FILES[index]),
      svg("text", { x: -RIM / 2, y: (turned(index) + 0.5) * CELL + 8 }, 8 - index),
    ]));
}
