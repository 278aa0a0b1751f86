// What one viewer knows: the public log, with what Showdown tells the informed sides of themselves.
// Every view, the legal moves and the house agents are functions of this alone.

import { abilityNamed, itemNamed, LEVEL, moveNamed, speciesNamed } from "./showdown.mjs";
import { identify, shownForm } from "./tracker.mjs";

export const STATS = ["hp", "atk", "def", "spa", "spd", "spe"];
// Another's training is secret, so it is taken to be half of the most.
const GUESSED_EFFORT = 128;

function guessedStats({ baseStats }) {
  const grown = (stat) => Math.floor(((2 * baseStats[stat] + 31 + GUESSED_EFFORT / 4) * LEVEL) / 100);
  return Object.fromEntries(STATS.map((stat) => [stat, grown(stat) + (stat === "hp" ? LEVEL + 10 : 5)]));
}

function ownFacts(entry, previewing) {
  const [hp, most] = entry.condition.split(" ")[0].split("/").map(Number);
  return {
    ...(hp ? { hp: hp / most, points: [hp, most], stats: { hp: most, ...entry.stats } } : {}),
    ...shownForm(entry.details),
    brought: previewing ? null : true,
    item: itemNamed(entry.item).name,
    ability: abilityNamed(entry.baseAbility).name,
    changedAbility: entry.ability === entry.baseAbility ? null : abilityNamed(entry.ability).name,
    moves: entry.moves.map((move) => moveNamed(move).name),
    teraType: entry.teraType,
  };
}

function describe(member, secrets, previewing) {
  const known = { ...member };
  if (secrets) {
    const entry = secrets.pokemon.find((each) => identify(each.ident).name === member.name);
    Object.assign(known, entry ? ownFacts(entry, previewing) : { brought: false });
    const picked = secrets.chosen.findIndex((choice) => choice.member === member.index);
    if (previewing && picked >= 0) Object.assign(known, { brought: true, pick: picked });
  }
  const species = speciesNamed(known.changedForm ?? known.species);
  const ownTypes = known.changedTypes ?? species.types;
  const types = known.terastallized && known.teraType !== "Stellar" ? [known.teraType] : ownTypes;
  const ability = known.changedAbility ?? known.ability;
  return Object.assign(known, { form: species, ownTypes, types, ability, stats: known.stats ?? guessedStats(species) });
}

/** `secrets` has, for each informed seat, its `pokemon`, its `request` and what it has `chosen` this turn. */
export function positionOf(tracker, rules, phase, secrets) {
  const sides = tracker.sides.map((side, seat) => {
    const team = side.team.map((member) => describe(member, secrets[seat], phase === "teampreview"));
    const active = Array.from({ length: rules.slots }, (_, slot) => team.find((each) => each.slot === slot) ?? null);
    const left = side.picks - team.filter((member) => !member.hp).length;
    return { chosen: [], ...side, ...secrets[seat], team, active, left };
  });
  const { turn, field, events, winner } = tracker;
  return { rules, phase, turn, field, events, winner, sides };
}

export const present = (members) => members.filter(Boolean);

/** Those that may yet fight, as far as the viewer knows. */
export const standing = (side) => side.team.filter((member) => member.hp && member.brought !== false);
