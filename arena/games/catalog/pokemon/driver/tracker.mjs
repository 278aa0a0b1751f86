// What a spectator knows. It is fed only the public lines of the log, and never sees the simulator.

import { Dex, Teams, toID } from "./showdown.mjs";

const PASSING_BOOSTS = "Baton Pass";
const PASSING_SUBSTITUTE = [PASSING_BOOSTS, "Shed Tail"];

/** "move: Trick Room" is "Trick Room". */
export const bare = (effect) => effect.replace(/^(move|ability|item): ?/, "");

/** A line of Showdown's protocol: its kind, its values, and its tags such as `[from]`. */
export function parse(line) {
  const [, kind, ...fields] = line.split("|");
  const event = { kind, values: [], tags: {} };
  for (const field of fields) {
    const tag = field.match(/^\[(\w+)\] ?(.*)/);
    if (tag) event.tags[tag[1]] = tag[2];
    else event.values.push(field);
  }
  return event;
}

/** "p2b: Mew" is the Pokémon Mew of seat 1, in its second slot. Anything else gives null. */
export function identify(text) {
  const found = text?.match(/^p([12])([ab]?): (.+)/);
  return found ? { seat: found[1] - 1, slot: found[2] ? "ab".indexOf(found[2]) : null, name: found[3] } : null;
}

const seatOf = (text) => text[1] - 1;
const speciesIn = (details) => Dex.species.get(details.split(",")[0].replace("-*", ""));

export const shownForm = (details) => ({ species: speciesIn(details).name, formHidden: false });

/** What a Pokémon loses when it leaves the field. */
const benched = () => ({
  slot: null,
  boosts: {},
  effects: [],
  changedTypes: null,
  changedForm: null,
  changedAbility: null,
  lastMove: null,
  protectedOn: null,
});

export class Tracker {
  turn = 0;
  /** The weather, the terrain and the like, by name, each with the turn on which it began. */
  field = {};
  sides = [0, 1].map(() => ({ team: [], conditions: {}, picks: null }));
  /** Those of this turn and the last. */
  events = [];
  /** A seat; null after a draw; undefined until the end. */
  winner = undefined;

  read(line) {
    const event = parse(line);
    const member = this.find(event.values[0]);
    this.#learnCause(event, member);
    HANDLERS[event.kind]?.call(this, member, event.values, event.tags);
    this.events.push({ ...event, turn: this.turn });
  }

  find(text) {
    const who = identify(text);
    return who ? (this.sides[who.seat].team.find((each) => each.name === who.name) ?? null) : null;
  }

  #learnCause({ kind, values, tags }, member) {
    const cause = tags.from ?? values[1] ?? "";
    const other = this.find(tags.of);
    const name = bare(cause);
    if (cause.startsWith("ability:")) {
      // The log is not consistent about which of the two has it.
      const owners = [...new Set([member, other])].filter((each) => each && mayHave(each, name));
      if (owners.length === 1 && !owners[0].changedAbility) owners[0].ability ??= name;
    } else if (cause.startsWith("item:") && !Dex.items.get(name).isBerry) {
      const owner = kind === "-damage" ? (other ?? member) : member;
      if (owner) owner.item ??= name;
    }
  }
}

function mayHave(member, ability) {
  return Object.values(Dex.species.get(member.species).abilities).includes(ability);
}

function setHealth(member, [, condition]) {
  const [health, status = ""] = condition.split(" ");
  member.hp = Number.parseInt(health, 10) / 100;
  member.status = status === "fnt" ? "" : status;
}

function enter(member, [ident, details, condition], { from }) {
  const { seat, slot } = identify(ident);
  const { team, picks } = this.sides[seat];
  const leaving = team.find((each) => each.slot === slot);
  const boosts = from === PASSING_BOOSTS ? leaving.boosts : {};
  const effects = PASSING_SUBSTITUTE.includes(from) ? leaving.effects.filter((each) => each === "Substitute") : [];
  if (leaving) {
    // The log does not tell of this healing, but a player who knows the ability counts on it.
    if ((leaving.changedAbility ?? leaving.ability) === "Regenerator") leaving.hp = Math.min(leaving.hp + 1 / 3, 1);
    Object.assign(leaving, benched());
  }
  Object.assign(member, benched(), { slot, boosts, effects, brought: true }, shownForm(details));
  setHealth(member, [ident, condition]);
  if (team.filter((each) => each.brought).length === picks) for (const each of team) each.brought ??= false;
}

function boost(member, stat, stages) {
  member.boosts = { ...member.boosts, [stat]: (member.boosts[stat] ?? 0) + stages };
}

function mapBoosts(member, change) {
  member.boosts = Object.fromEntries(Object.entries(member.boosts).map(([stat, stages]) => [stat, change(stages)]));
}

function endField(tracker, isOver) {
  for (const name of Object.keys(tracker.field).filter(isOver)) delete tracker.field[name];
}

export const WEATHERS = { SunnyDay: "Sun", RainDance: "Rain", Sandstorm: "Sandstorm", Snowscape: "Snow" };

/** Perish Song counts down, and Protosynthesis names its stat. */
export function effectName(effect) {
  const counted = effect.match(/^(perish|stockpile|fallen|protosynthesis|quarkdrive)/)?.[1];
  const names = { perish: "Perish Song", fallen: "Supreme Overlord" };
  return counted ? (names[counted] ?? Dex.conditions.get(counted).name) : bare(effect);
}

// Each takes the Pokémon that the line is about, the line's values and its tags.
const HANDLERS = {
  poke(_, [side, details]) {
    const species = speciesIn(details);
    const { team } = this.sides[seatOf(side)];
    // Null stands for what has not been shown. An item of "" is known to be gone.
    const unknown = { brought: null, item: null, ability: null, teraType: null, moves: [] };
    const who = { seat: seatOf(side), index: team.length, name: species.baseSpecies, species: species.name };
    team.push({
      ...who,
      formHidden: details.includes("-*"),
      hp: 1,
      status: "",
      terastallized: false,
      ...unknown,
      ...benched(),
    });
  },
  teampreview(_, [picks]) {
    for (const side of this.sides) side.picks = Number(picks);
  },
  showteam(_, [side, ...packed]) {
    for (const [index, { species, item, ability, moves, teraType }] of Teams.unpack(packed.join("|")).entries()) {
      const sheet = { ...shownForm(species), item, ability, moves, teraType };
      Object.assign(this.sides[seatOf(side)].team[index], sheet);
    }
  },
  turn(_, [number]) {
    this.turn = Number(number);
    this.events = this.events.filter((event) => event.turn >= this.turn - 1);
  },
  win(_, [name]) {
    this.winner = seatOf(name);
  },
  tie() {
    this.winner = null;
  },
  switch: enter,
  drag: enter,
  swap(member, [, position]) {
    const ally = this.sides[member.seat].team.find((each) => each.slot === Number(position));
    if (ally) ally.slot = member.slot;
    member.slot = Number(position);
  },
  faint(member) {
    Object.assign(member, benched(), { hp: 0, status: "", terastallized: false });
  },
  move(member, [, name], { from }) {
    // Dancer and Magic Bounce use the moves of others.
    if (from && !["lockedmove", "move: Sleep Talk"].includes(from)) return;
    member.lastMove = name;
    if (name !== "Struggle" && !member.moves.includes(name)) member.moves = [...member.moves, name];
  },
  cant(member) {
    member.lastMove ??= "";
  },
  detailschange(member, [, details]) {
    const { name, abilities } = speciesIn(details);
    Object.assign(member, { species: name, changedForm: null });
    if (!mayHave(member, member.ability)) Object.assign(member, { ability: abilities[0], changedAbility: null });
  },
  "-formechange"(member, [, species]) {
    member.changedForm = species;
  },
  "-terastallize"(member, [, type]) {
    Object.assign(member, { teraType: type, terastallized: true });
    this.sides[member.seat].usedTera = true;
  },
  "-damage": setHealth,
  "-heal": setHealth,
  "-sethp": setHealth,
  "-status"(member, [, status]) {
    member.status = status;
  },
  "-curestatus"(member) {
    member.status = "";
  },
  "-boost": (member, [, stat, stages]) => boost(member, stat, Number(stages)),
  "-unboost": (member, [, stat, stages]) => boost(member, stat, -stages),
  "-setboost"(member, [, stat]) {
    // Belly Drum and Anger Point, which both reach the highest stage.
    member.boosts = { ...member.boosts, [stat]: 6 };
  },
  "-clearboost": (member) => mapBoosts(member, () => 0),
  "-clearnegativeboost": (member) => mapBoosts(member, (stages) => Math.max(stages, 0)),
  "-invertboost": (member) => mapBoosts(member, (stages) => -stages),
  "-clearallboost"() {
    for (const member of this.sides.flatMap((side) => side.team)) member.boosts = {};
  },
  "-copyboost"(member, [, model]) {
    member.boosts = this.find(model).boosts;
  },
  "-weather"(_, [weather], tags) {
    if ("upkeep" in tags) return;
    endField(this, (name) => Object.values(WEATHERS).includes(name));
    if (weather !== "none") this.field[WEATHERS[weather]] = this.turn;
  },
  "-fieldstart"(_, [effect]) {
    if (effect.endsWith("Terrain")) endField(this, (name) => name.endsWith("Terrain"));
    this.field[bare(effect)] = this.turn;
  },
  "-fieldend"(_, [effect]) {
    delete this.field[bare(effect)];
  },
  "-sidestart"(_, [side, effect]) {
    const { conditions } = this.sides[seatOf(side)];
    conditions[bare(effect)] = (conditions[bare(effect)] ?? 0) + 1;
  },
  "-sideend"(_, [side, effect]) {
    delete this.sides[seatOf(side)].conditions[bare(effect)];
  },
  "-swapsideconditions"() {
    const [first, second] = this.sides;
    [first.conditions, second.conditions] = [second.conditions, first.conditions];
  },
  "-start"(member, [, effect, types]) {
    const name = effectName(effect);
    if (effect === "typechange") member.changedTypes = types.split("/");
    // These two are announced on their user, and strike another.
    else if (!["Future Sight", "Doom Desire"].includes(name)) member.effects = [...new Set([...member.effects, name])];
  },
  "-end"(member, [, effect]) {
    member.effects = member.effects.filter((each) => toID(each) !== toID(effectName(effect)));
  },
  "-singleturn"(member, [, effect]) {
    if (bare(effect) === "Protect") member.protectedOn = this.turn;
  },
  "-item"(member, [, item], { from, of }) {
    member.item = item;
    if (of && from !== "ability: Frisk") this.find(of).item = "";
  },
  "-enditem"(member) {
    member.item = "";
  },
  "-ability"(member, [, ability], { from }) {
    if (from || member.changedAbility || !mayHave(member, ability)) member.changedAbility = ability;
    else if (member.ability === null) member.ability = ability;
    else if (member.ability !== ability) member.changedAbility = ability;
  },
  "-activate"(member, [, effect, value], { of }) {
    if (effect === "move: Poltergeist") member.item = value;
    if (effect === "ability: Symbiosis") [member.item, this.find(of).item] = ["", value];
    if (["ability: Mummy", "ability: Lingering Aroma"].includes(effect)) this.find(value).changedAbility = bare(effect);
  },
};
