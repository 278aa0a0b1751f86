// A player's estimate of damage: the games' formula with its commonest modifiers, on what the viewer knows.

import { ALLY } from "./choices.mjs";
import { present } from "./position.mjs";
import { Dex, LEVEL, moveNamed } from "./showdown.mjs";

const MEAN_ROLL = 0.925;
const SPREAD = 0.75;
// For moves whose power depends on weight, speed or health, and for moves that have not been shown.
const USUAL_POWER = 75;
const ABSORBED = {
  Levitate: "Ground",
  "Earth Eater": "Ground",
  "Flash Fire": "Fire",
  "Well-Baked Body": "Fire",
  "Water Absorb": "Water",
  "Storm Drain": "Water",
  "Dry Skin": "Water",
  "Volt Absorb": "Electric",
  "Lightning Rod": "Electric",
  "Motor Drive": "Electric",
  "Sap Sipper": "Grass",
};
const WEATHER = { Sun: { Fire: 1.5, Water: 0.5 }, Rain: { Fire: 0.5, Water: 1.5 } };
const TERRAIN = { Electric: "Electric Terrain", Grass: "Grassy Terrain", Psychic: "Psychic Terrain" };
// Abilities that strengthen a kind of move: its flag, and by how much.
const FAVOURING = {
  "Iron Fist": ["punch", 1.2],
  "Mega Launcher": ["pulse", 1.5],
  "Punk Rock": ["sound", 1.3],
  Sharpness: ["slicing", 1.5],
  "Strong Jaw": ["bite", 1.5],
  "Tough Claws": ["contact", 1.3],
};
const CONVERTING = { Pixilate: "Fairy", Galvanize: "Electric", Aerilate: "Flying", Refrigerate: "Ice" };

export const isSpread = (move) => move.target === "allAdjacent" || move.target === "allAdjacentFoes";
export const accuracy = (move) => (typeof move.accuracy === "number" ? move.accuracy / 100 : 1);

function boosted(member, stat) {
  const stages = member.boosts[stat] ?? 0;
  return member.stats[stat] * (stages >= 0 ? (2 + stages) / 2 : 2 / (2 - stages));
}

export function speed(position, member) {
  const tailwind = position.sides[member.seat].conditions.Tailwind ? 2 : 1;
  const scarf = member.item === "Choice Scarf" ? 1.5 : 1;
  return boosted(member, "spe") * tailwind * scarf * (member.status === "par" ? 0.5 : 1);
}

function typeOf(move, user) {
  if (move.id === "terablast" && user.terastallized) return user.teraType;
  if (move.id === "ivycudgel" || move.id === "ragingbull") return user.form.types.at(-1);
  if (move.id === "revelationdance") return user.types[0];
  return (move.type === "Normal" && CONVERTING[user.ability]) || move.type;
}

// Showdown's own lookups of types are slow, and a tensor view makes hundreds.
const CHART = Object.fromEntries(
  Dex.types.names().map((attack) => {
    const factor = (defence) => (Dex.getImmunity(attack, defence) ? 2 ** Dex.getEffectiveness(attack, defence) : 0);
    return [attack, Object.fromEntries(Dex.types.names().map((defence) => [defence, factor(defence)]))];
  }),
);

function effectiveness(type, target) {
  const floats = type === "Ground" && target.item === "Air Balloon";
  if (floats || ABSORBED[target.ability] === type) return 0;
  return target.types.reduce((product, defence) => product * (CHART[type]?.[defence] ?? 1), 1);
}

function sameTypeBonus(type, user) {
  const matches = user.ownTypes.includes(type) + (user.terastallized && user.teraType === type);
  return matches ? 1 + matches / 2 + (user.ability === "Adaptability" ? 0.5 : 0) : 1;
}

function power(move, user) {
  const base = move.basePower || USUAL_POWER;
  if (["eruption", "waterspout", "dragonenergy"].includes(move.id)) return base * user.hp;
  const hits = Array.isArray(move.multihit) ? (user.item === "Loaded Dice" ? 4.5 : 3.1) : (move.multihit ?? 1);
  return base * hits * (user.ability === "Technician" && base <= 60 ? 1.5 : 1) * (move.willCrit ? 1.5 : 1);
}

function modifiers(position, user, target, move, type) {
  const physical = move.category === "Physical";
  const screens = position.sides[target.seat].conditions;
  const screened = screens["Aurora Veil"] || screens[physical ? "Reflect" : "Light Screen"];
  const [flag, favour] = FAVOURING[user.ability] ?? [];
  const factors = [
    [move.flags?.[flag], favour],
    [user.ability === "Sheer Force" && move.secondaries, 1.3],
    [move.type === "Normal" && user.ability in CONVERTING, 1.2],
    [move.id === "knockoff" && target.item !== "", 1.5],
    [TERRAIN[type] in position.field && effectiveness("Ground", user), 1.3],
    [user.item === "Expert Belt" && effectiveness(type, target) > 1, 1.2],
    [target.item === "Eviolite", 2 / 3],
    [target.ability === "Multiscale" && target.hp === 1, 0.5],
    [target.ability === "Thick Fat" && ["Fire", "Ice"].includes(type), 0.5],
    [user.item === (physical ? "Choice Band" : "Choice Specs"), 1.5],
    [user.item === "Life Orb", 1.3],
    [physical && ["Huge Power", "Pure Power"].includes(user.ability), 2],
    [physical && user.status === "brn" && user.ability !== "Guts", 0.5],
    [physical && user.status && user.ability === "Guts", 1.5],
    [!physical && target.item === "Assault Vest", 2 / 3],
    [screened, position.rules.slots > 1 ? 2 / 3 : 0.5],
    [isSpread(move) && present(position.sides[1 - user.seat].active).length > 1, SPREAD],
    ["Sun" in position.field, WEATHER.Sun[type] ?? 1],
    ["Rain" in position.field, WEATHER.Rain[type] ?? 1],
  ];
  return factors.reduce((product, [applies, factor]) => (applies ? product * factor : product), 1);
}

/** What a hit takes, as a share of the target's full health. It may be above 1. */
export function damage(position, user, target, move) {
  // A turn of recharging is offered as a move that does not exist.
  if (move.category === "Status" || move.exists === false) return 0;
  const type = typeOf(move, user);
  const factor = effectiveness(type, target);
  if (!factor) return 0;
  if (move.damage === "level") return LEVEL / target.stats.hp;
  if (["superfang", "ruination"].includes(move.id)) return target.hp / 2;
  const physical = move.category === "Physical";
  const striker = move.overrideOffensivePokemon === "target" ? target : user;
  const attack = boosted(striker, move.overrideOffensiveStat ?? (physical ? "atk" : "spa"));
  const defence = boosted(target, move.overrideDefensiveStat ?? (physical ? "def" : "spd"));
  const base = (((2 * LEVEL) / 5 + 2) * power(move, user) * attack) / defence / 50 + 2;
  const scale = MEAN_ROLL * factor * sameTypeBonus(type, user) * modifiers(position, user, target, move, type);
  return (base * scale) / target.stats.hp;
}

/** Its known moves, and until all four are known, a plain attack of each of its types. */
function likelyMoves(member) {
  const category = member.stats.atk > member.stats.spa ? "Physical" : "Special";
  const guesses = member.ownTypes.map((type) => ({ type, category }));
  return [...member.moves.map(moveNamed), ...(member.moves.length < 4 ? guesses : [])];
}

/** The most that one can expect to take from the other in a turn. */
export function threat(position, user, target) {
  return Math.max(...likelyMoves(user).map((move) => accuracy(move) * damage(position, user, target, move)));
}

/** Whom a choice of a move would hit. */
export function struck(position, seat, { slot, move, target }) {
  const { target: kind } = Dex.moves.get(move);
  const foes = position.sides[1 - seat].active;
  const ally = position.sides[seat].active[1 - slot];
  if (kind === "allAdjacent") return present([...foes, ally]);
  if (kind === "allAdjacentFoes") return present(foes);
  return present([target === ALLY ? ally : (foes[target] ?? foes[1 - target])]);
}
