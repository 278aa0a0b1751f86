import { group, seatClass, svg } from "../dom.js";

const [PITCH_X, PITCH_Y, WIDTH, HEIGHT] = [130, 118, 100, 84];

function passage(from, to, twoWay) {
  const [x, y] = [(from.x + to.x) / 2, (from.y + to.y) / 2];
  const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  return [
    svg("line", { class: "passage", x1: from.x, y1: from.y, x2: to.x, y2: to.y }),
    !twoWay &&
      svg("path", { class: "one-way", d: "M-6 -9 8 0-6 9Z", transform: `translate(${x} ${y}) rotate(${angle})` }),
  ];
}

function door(one, other, open) {
  const transform = `translate(${(one.x + other.x) / 2} ${(one.y + other.y) / 2})`;
  return svg(
    "path",
    { class: ["door", open && "open"], transform, d: open ? "M0 -20V-9M0 9V20" : "M0 -20V20" },
    svg("title", {}, open ? "Open door" : "Shut door"),
  );
}

function tokens(frame, context, number) {
  const [rival, rivalRoom] = frame.state.rival;
  const present = frame.state.rooms.flatMap((room, seat) =>
    room === number ? [[seatClass(seat), context.seatNames[seat]]] : [],
  );
  if (rivalRoom === number) present.push(["rival", rival]);
  return present.map(([className, name], place) =>
    group(
      31 * (place - (present.length - 1) / 2),
      2,
      ["token", className],
      className === "rival" ? svg("rect", { x: -14, y: -14, width: 28, height: 28, rx: 4 }) : svg("circle", { r: 15 }),
      svg("text", { y: 6 }, name[0].toUpperCase()),
      svg("title", {}, name),
    ),
  );
}

export function draw(frame, context) {
  const { map, notes, doors } = frame.state;
  const rooms = Object.fromEntries(
    map.map(([number, column, row, exits]) => [
      number,
      { number, exits, x: WIDTH / 2 + 3 + column * PITCH_X, y: HEIGHT / 2 + 3 + row * PITCH_Y },
    ]),
  );
  const all = Object.values(rooms);
  const passages = all.flatMap((room) =>
    room.exits.map((to) => passage(room, rooms[to], rooms[to].exits.includes(room.number))),
  );
  const boxes = all.map(({ number, x, y }) =>
    context.offer(
      group(
        x,
        y,
        "room",
        svg("rect", { class: "floor", x: -WIDTH / 2, y: -HEIGHT / 2, width: WIDTH, height: HEIGHT, rx: 9 }),
        svg("text", { class: "number", y: -21 }, number),
        svg("text", { class: "note", y: 35 }, notes[number]),
        tokens(frame, context, number),
      ),
      number,
    ),
  );
  const viewBox = `0 0 ${3 * PITCH_X + WIDTH + 6} ${2 * PITCH_Y + HEIGHT + 6}`;
  return svg(
    "svg",
    { viewBox, class: "pursuit", role: "group", "aria-label": frame.state.text },
    passages,
    doors.map(([one, other, open]) => door(rooms[one], rooms[other], open)),
    boxes,
  );
}
