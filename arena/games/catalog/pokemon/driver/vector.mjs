// The tensor view. docs/games/pokemon.md has its layout. Every number is from 0 to 1.

import { ACTIONS, slotDeciding } from "./choices.mjs";
import { accuracy, damage, isSpread, speed, threat } from "./damage.mjs";
import { present, STATS, standing } from "./position.mjs";
import { abilityNamed, itemNamed, moveNamed } from "./showdown.mjs";
import { WEATHERS } from "./tracker.mjs";

const PHASES = ["teampreview", "move", "switch"];
const TYPES = [
  ...["Normal", "Fire", "Water", "Electric", "Grass", "Ice", "Fighting", "Poison", "Ground"],
  ...["Flying", "Psychic", "Bug", "Rock", "Ghost", "Dragon", "Dark", "Steel", "Fairy"],
];
const STATUSES = ["brn", "par", "slp", "frz", "psn", "tox"];
const BOOSTS = ["atk", "def", "spa", "spd", "spe", "accuracy", "evasion"];
const TERRAINS = ["Electric", "Grassy", "Misty", "Psychic"].map((kind) => `${kind} Terrain`);
const FIELD = [...Object.values(WEATHERS), ...TERRAINS, "Trick Room", "Gravity"];
const CONDITIONS = [
  ...["Reflect", "Light Screen", "Aurora Veil", "Tailwind", "Safeguard"],
  ...["Stealth Rock", "Spikes", "Toxic Spikes", "Sticky Web"],
];
const MOST_LAYERS = { Spikes: 3, "Toxic Spikes": 2 };
const EFFECTS = ["Substitute", "confusion", "Taunt", "Encore", "Disable", "Leech Seed", "Yawn", "Salt Cure"];
const LONGEST_EFFECT = 8;
// A power of two, so that a network can recover the number exactly and look it up in an embedding.
const ID_SCALE = 4096;
const [ACTIVE_SIZE, MOVE_SIZE] = [67, 29];

const flags = (names, held) => names.map((name) => held.includes(name));
const oneHot = (size, index) => Array.from({ length: size }, (_, place) => place === index);
const id = (lookUp, name) => (name ? lookUp(name).num / ID_SCALE : 0);

function memberNumbers(position, member) {
  const other = position.sides[1 - member.seat];
  const foes = present(other.active).length ? present(other.active) : standing(other);
  const fights = member.hp && member.brought !== false;
  const average = (measure) =>
    fights ? foes.reduce((sum, foe) => sum + Math.min(measure(foe), 1), 0) / foes.length : 0;
  return [
    member.hp,
    member.brought === true,
    member.brought === false,
    ...oneHot(2, member.slot ?? (member.pick < position.rules.slots ? member.pick : null)),
    member.terastallized,
    ...flags(STATUSES, [member.status]),
    ...flags(TYPES, member.types),
    ...STATS.map((stat) => member.stats[stat] / 256),
    average((foe) => threat(position, member, foe)),
    average((foe) => threat(position, foe, member)),
    member.form.num / ID_SCALE,
    id(itemNamed, member.item),
    id(abilityNamed, member.ability),
    ...[0, 1, 2, 3].map((number) => id(moveNamed, member.moves[number])),
  ];
}

function activeNumbers(position, member) {
  if (!member) return Array(ACTIVE_SIZE).fill(0);
  return [
    ...oneHot(6, member.index),
    member.hp,
    speed(position, member) / 512,
    member.lastMove === null,
    member.protectedOn === position.turn - 1,
    ...flags(STATUSES, [member.status]),
    ...flags(TYPES, member.types),
    ...flags(TYPES, [member.teraType]),
    ...BOOSTS.map((stat) => ((member.boosts[stat] ?? 0) + 6) / 12),
    ...flags(EFFECTS, member.effects),
  ];
}

function moveNumbers(position, offered, user, targets) {
  const move = moveNamed(offered?.move);
  if (!move.exists) return Array(MOVE_SIZE).fill(0);
  return [
    ...flags(TYPES, [move.type]),
    ...flags(["Physical", "Special", "Status"], [move.category]),
    move.basePower / 250,
    accuracy(move),
    (move.priority + 7) / 12,
    offered.maxpp ? offered.pp / offered.maxpp : 1,
    isSpread(move),
    ...targets.map((target) => (target ? damage(position, user, target, move) : 0)),
  ];
}

export function vector(position, seat) {
  const sides = [position.sides[seat], position.sides[1 - seat]];
  const [own, foe] = sides;
  const deciding = slotDeciding(own);
  const slot = deciding ?? 0;
  const [user, ally] = [own.active[slot], own.active[1 - slot]];
  const targets = [foe.active[0], foe.active[1], ally];
  const moves = (deciding !== undefined && own.request.active?.[slot].moves) || [];
  const parts = [
    ...flags(PHASES, [position.phase]),
    ...oneHot(4, deciding),
    position.turn / position.rules.turns,
    ...FIELD.map((name) => name in position.field),
    ...FIELD.map((name) => (position.turn - (position.field[name] ?? position.turn)) / LONGEST_EFFECT),
    ...oneHot(ACTIONS, own.chosen.at(-1)?.action),
    ...sides.flatMap((side) => [
      side.left / side.picks,
      side.usedTera === true,
      ...CONDITIONS.map((name) => (side.conditions[name] ?? 0) / (MOST_LAYERS[name] ?? 1)),
    ]),
    ...[0, 1, 2, 3].map((number) => moveNumbers(position, moves[number], user, targets)),
    ...[user, ...targets].map((member) => activeNumbers(position, member)),
    ...sides.flatMap((side) => side.team.map((member) => memberNumbers(position, member))),
  ];
  return [].concat(...parts).map((value) => Math.min(Math.max(value || 0, 0), 1));
}
