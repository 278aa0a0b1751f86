import { html, range, seatClass, signed } from "../dom.js";

const STATUSES = { brn: "burn", par: "paralysis", slp: "sleep", frz: "frozen", psn: "poison", tox: "toxic" };
const STATS = { atk: "Atk", def: "Def", spa: "SpA", spd: "SpD", spe: "Spe", accuracy: "Acc", evasion: "Eva" };

function health({ hp }) {
  const bar = html("span", { class: ["bar", hp <= 20 ? "low" : hp <= 50 && "half"] });
  bar.style.setProperty("--hp", `${hp}%`);
  return bar;
}

const types = (member) => member.types.map((type) => html("span", { class: ["type", `type-${type}`] }, type));

function sheet({ form, ability, item, tera_type, moves }) {
  const traits = [form && `${form} form`, ability, item, tera_type && `Tera ${tera_type}`].filter(Boolean);
  return html("span", { class: "sheet" }, html("span", {}, traits.join(" · ")), html("span", {}, moves.join(", ")));
}

function fighter(member, deciding) {
  if (!member) return html("div", { class: "fighter vacant" });
  const boosts = Object.entries(member.boosts).map(([stat, stages]) => `${STATS[stat]} ${signed(stages, 0)}`);
  const marks = [member.terastallized && "Tera", STATUSES[member.status], ...boosts, ...member.effects];
  return html(
    "div",
    { class: ["fighter", deciding && "deciding"] },
    html("span", { class: "row" }, html("strong", {}, member.name), `${member.hp}%`),
    health(member),
    html(
      "span",
      { class: "marks" },
      types(member),
      marks.map((mark) => mark && html("span", { class: "mark" }, mark)),
    ),
    sheet(member),
  );
}

function candidate(member, { chosen }) {
  const pick = chosen.indexOf(`pick ${member.name}`) + 1;
  return html(
    "div",
    { class: ["fighter", pick > 0 && "deciding"] },
    html("span", { class: "row" }, html("strong", {}, member.name), pick > 0 && `#${pick}`),
    html("span", { class: "marks" }, types(member)),
    sheet(member),
  );
}

function reserve(member) {
  const state = !member.hp ? "fainted" : !member.brought && "unshown";
  const note = !member.hp ? "fainted" : member.brought ? `${member.hp}% ${STATUSES[member.status] ?? ""}` : "not seen";
  return html("span", { class: ["reserve", state], title: note }, member.name, !state && health(member));
}

function half({ phase, slots, sides }, context, seat, far) {
  const side = sides[seat];
  // The actions that pick a member, or switch to it, are its place in the team.
  const offered = (element, member) =>
    seat === context.seat ? context.offer(element, side.team.indexOf(member)) : element;
  const title = html(
    "div",
    { class: "row trainer" },
    html("strong", {}, `P${seat + 1} ${context.names[seat]}`),
    phase !== "teampreview" && html("span", {}, [...side.conditions, `${side.left} left`].join(" · ")),
  );
  if (phase === "teampreview") {
    const team = side.team.map((member) => offered(candidate(member, side), member));
    return html("div", { class: ["side", seatClass(seat)] }, title, html("div", { class: "preview" }, team));
  }
  const fighters = range(slots).map((slot) =>
    fighter(
      side.team.find((member) => member.slot === slot),
      side.deciding === slot,
    ),
  );
  const bench = side.team.filter((member) => member.slot === null && member.brought !== false);
  const parts = [
    html("div", { class: "fighters" }, fighters),
    html(
      "div",
      { class: "bench" },
      bench.map((member) => offered(reserve(member), member)),
    ),
    title,
  ];
  return html("div", { class: ["side", seatClass(seat)] }, far ? parts.reverse() : parts);
}

export function draw({ state }, context) {
  const near = context.seat ?? 0;
  const moment = state.phase === "teampreview" ? "Team preview" : [`Turn ${state.turn}`, ...state.field].join(" · ");
  const events = state.events.map(({ seat, text }) => html("li", { class: seat !== null && seatClass(seat) }, text));
  return html(
    "div",
    { class: "pokemon" },
    half(state, context, 1 - near, true),
    html("p", { class: "moment" }, moment),
    half(state, context, near, false),
    state.phase !== "teampreview" && html("ol", { class: "events", tabindex: 0, "aria-label": "Events" }, events),
  );
}
