import { group, html, seatClass, svg } from "../dom.js";
import { HEIGHT, IMPASSABLE, NEUTRAL_AT_FIRST, PROVINCES, SEAS, WIDTH } from "./diplomacy/map.js";

const KEY =
  "Discs are armies and hulls are fleets, with their coast after the name. Bold names are centres. A cross marks a failed order.";
const UNIT_DROP = 13;
const [HULL, ARROWHEAD, CROSS] = ["M-22 -13H22L12 14H-12Z", "M0 0-15-8-15 8Z", "M-14-7 0 7M-14 7 0-7"];

/** Where a unit stands in a province, or on a coast of it. */
function spot(location) {
  const { x, y } = PROVINCES[location.slice(0, 3)];
  return { x, y: y + UNIT_DROP };
}

function province(code, owner, context) {
  const kind = code === IMPASSABLE ? "impassable" : SEAS.includes(code) ? "sea" : "land";
  const classes = ["province", kind, owner >= 0 && `owned ${seatClass(owner)}`];
  const whose = owner >= 0 && svg("title", {}, `${code}, a centre of ${context.seatNames[owner]}`);
  return svg("polygon", { class: classes, points: PROVINCES[code].points, "data-province": code }, whose);
}

function label(code, owner, coast) {
  const { x, y } = PROVINCES[code];
  const centre = owner >= 0 || NEUTRAL_AT_FIRST.includes(code);
  return group(
    x,
    y,
    ["name", centre && "centre", owner >= 0 && seatClass(owner), SEAS.includes(code) && "afloat"],
    svg("text", { y: -6 }, code, coast),
    centre && svg("circle", { cy: UNIT_DROP, r: 7 }),
  );
}

function unit(name, seat, context, dislodged = false) {
  const { x, y } = spot(name.slice(2));
  const power = context.seatNames[seat];
  const inward = (at, size) => (at > size - 60 ? -1 : 1);
  return group(
    x + (dislodged ? 24 * inward(x, WIDTH) : 0),
    y + (dislodged ? 14 * inward(y, HEIGHT) : 0),
    ["unit", seatClass(seat), dislodged && "dislodged"],
    name[0] === "A" ? svg("circle", { r: 15 }) : svg("path", { d: HULL }),
    svg("text", { dy: "0.36em" }, power[0]),
    svg("title", {}, `${power}: ${name}${dislodged ? ", dislodged" : ""}`),
  );
}

/** A move is an arrow. A support or a convoy is a broken line to the unit or the move that it helps. */
function stroke([seat, order, failure]) {
  const [, place, verb, ...rest] = order.split(" ");
  const moving = verb === "-" || verb === "R";
  if (!moving && verb !== "S" && verb !== "C") return null;
  const from = spot(place);
  const ends = moving ? [spot(rest[0])] : [spot(rest[1]), spot(rest.at(-1))];
  const to = { x: (ends[0].x + ends.at(-1).x) / 2, y: (ends[0].y + ends.at(-1).y) / 2 };
  const whole = Math.hypot(to.x - from.x, to.y - from.y);
  const length = moving && failure ? 0.62 * whole + 7 : whole - (moving || rest.length === 2 ? 17 : 0);
  const angle = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const tip = failure
    ? svg("path", { class: "cross", d: CROSS })
    : svg(...(moving ? ["path", { d: ARROWHEAD }] : ["circle", { r: 5 }]));
  return svg(
    "g",
    {
      class: ["order", seatClass(seat), !moving && "help"],
      transform: `translate(${from.x} ${from.y}) rotate(${angle})`,
    },
    svg("line", { x2: Math.max(length - 7, 0) }),
    group(length, 0, null, tip),
  );
}

/** On a person's turn: for each province, the one hold, move or retreat that ends there. */
function destinations(context) {
  const plain = Object.entries(context.moves ?? {}).flatMap(([action, order]) => {
    const [, held, entered] = order.match(/^[AF] (?:(\w+)\S* H|\S+ [-R] (\w+)\S*)$/) ?? [];
    return held || entered ? [[held ?? entered, Number(action)]] : [];
  });
  return new Map(plain.filter(([code]) => plain.filter(([other]) => other === code).length === 1));
}

function chart(state, context) {
  const codes = Object.keys(PROVINCES);
  const owner = (code) => state.centres.findIndex((own) => own.includes(code));
  const coast = (code) =>
    state.units
      .flat()
      .find((name) => name.startsWith(`F ${code}/`))?.[6]
      .toLowerCase();
  const offered = destinations(context);
  const orders = state.given.length ? state.given : state.reports.flatMap((report) => report.orders);
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "group", "aria-label": state.text },
    codes.filter((code) => !offered.has(code)).map((code) => province(code, owner(code), context)),
    [...offered].map(([code, action]) => context.offer(province(code, owner(code), context), action)),
    orders.map(stroke),
    codes.filter((code) => code !== IMPASSABLE).map((code) => label(code, owner(code), coast(code))),
    state.units.map((own, seat) => own.map((name) => unit(name, seat, context))),
    state.dislodged.map((own, seat) => own.map((name) => unit(name, seat, context, true))),
  );
}

function orderList(title, orders, context) {
  const lines = context.seatNames.map((power, seat) => {
    const own = orders.filter(([giver]) => giver === seat);
    const written = own.map(([, order, failure]) => (failure ? `${order} (${failure})` : order));
    return own.length > 0 && html("p", { class: seatClass(seat) }, html("b", {}, power), " ", written.join(", "));
  });
  return orders.length > 0 && [html("p", { class: "caption" }, title), lines];
}

function letter([season, round, sender, recipient, words], context) {
  const address = `${context.seatNames[sender]} to ${context.seatNames[recipient]}`;
  return html(
    "p",
    { class: seatClass(sender) },
    html("b", {}, address),
    html("small", {}, ` ${season}, round ${round}`),
    html("br"),
    words,
  );
}

export function draw({ state }, context) {
  const powers = state.centres.map((own, seat) =>
    html("li", { class: seatClass(seat) }, html("b", {}, context.seatNames[seat]), ` ${own.length}`),
  );
  return html(
    "div",
    { class: "diplomacy" },
    html(
      "div",
      {},
      html("p", { class: "phase" }, state.title),
      chart(state, context),
      html("ul", { "aria-label": "Centres" }, powers),
    ),
    html(
      "div",
      { class: "notes", tabindex: 0, role: "group", "aria-label": "Messages and orders" },
      html("p", { class: "key" }, KEY),
      state.messages.length > 0 && html("p", { class: "caption" }, "Messages, the newest first"),
      state.messages.toReversed().map((message) => letter(message, context)),
      orderList("Orders so far", state.given, context),
      state.reports.toReversed().map((report) => orderList(report.title, report.orders, context)),
    ),
  );
}
