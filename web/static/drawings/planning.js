import { html, seatClass } from "../dom.js";

/** What each thing is on or in. Facts of one object, such as `ontable a`, name their holder here. */
const HOLDERS = { ontable: "table", holding: "hand" };
const RELATIONS = ["on", "at", "in", "carry", "parked"];

function holders(facts) {
  const held = new Map();
  for (const [predicate, thing, holder] of facts.map((fact) => fact.split(" "))) {
    if (predicate in HOLDERS) held.set(thing, HOLDERS[predicate]);
    else if (RELATIONS.includes(predicate)) held.set(thing, holder);
    else if (predicate === "robot-at") held.set("robot", thing);
  }
  return held;
}

function scene(title, facts, { objects, stacks }, met) {
  const held = holders(facts);
  const within = (holder) => [...held.keys()].filter((thing) => held.get(thing) === holder);
  const loose =
    objects.block ?? objects.ball ?? objects.package ?? objects.thing.filter((name) => name.startsWith("disc"));
  const piece = (name) => {
    const element = html("span", { class: ["piece", seatClass(loose.indexOf(name))] }, name, met(name) && " ✓");
    if (objects.thing) element.style.setProperty("width", `${58 + (42 * loose.indexOf(name)) / (loose.length - 1)}%`);
    return element;
  };
  const tower = (name) => [piece(name), within(name).map(tower)];
  const box = (name, contents) =>
    html("div", { class: "holder" }, html("div", { class: "contents" }, contents), html("small", {}, name));
  const nested = (name) => {
    if (loose.includes(name)) return piece(name);
    return box(name, (name === "robot" ? objects.hand : within(name)).map(nested));
  };
  const pegs = objects.thing?.filter((name) => name.startsWith("peg"));
  let places = (objects.room ?? objects.place ?? []).map(nested);
  if (pegs) places = pegs.map((peg) => box(peg, within(peg).map(tower)));
  else if (stacks)
    places = [
      within("table").map((name) => box("table", tower(name))),
      within("hand").map((name) => box("hand", piece(name))),
    ];
  return html(
    "section",
    { class: [stacks && "stacks"] },
    html("strong", {}, title),
    html("div", { class: "places" }, places),
  );
}

export function draw(frame) {
  const { now, goal } = frame.state;
  const met = new Set(goal.filter((fact) => now.includes(fact)).map((fact) => fact.split(" ")[1]));
  return html(
    "div",
    { class: "planning" },
    scene("Now", now, frame.state, () => false),
    scene(`Goal: ${met.size} of ${goal.length} met`, goal, frame.state, (name) => met.has(name)),
  );
}
