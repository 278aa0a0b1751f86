// A driver for tests. Its episodes take their teams as given, and it can read the simulator's own state.

import { damage } from "../../arena/games/catalog/pokemon/driver/damage.mjs";
import { Episode as Dealt } from "../../arena/games/catalog/pokemon/driver/main.mjs";
import { Match } from "../../arena/games/catalog/pokemon/driver/match.mjs";
import {
  Dex,
  FORMATS,
  PRNG,
  seedOf,
  Teams,
  TeamValidator,
} from "../../arena/games/catalog/pokemon/driver/showdown.mjs";
import { teamOf } from "../../arena/games/catalog/pokemon/driver/teams.mjs";

export class Episode extends Match {
  constructor(parameters, seed) {
    super(parameters, parameters.sets.map(Teams.pack, Teams), seed);
  }
}

export const team = (parameters, number) => Teams.unpack(teamOf(parameters, number));

export const problems = (format, sets) => TeamValidator.get(FORMATS[format].rules).validateTeam(sets);

const sorted = (entries) => JSON.stringify(entries.filter(([, value]) => value).sort());

/** Where what a spectator has gathered from the log differs from the simulator's state. */
function errors(match) {
  const { battle } = match;
  const { sides, field } = match.position([]);
  const found = [];
  const expect = (what, believed, truth) => believed === truth || found.push(`${what}: ${believed}, not ${truth}`);
  const effects = [battle.field.weather, battle.field.terrain].filter(Boolean).length;
  const rooms = ["trickroom", "gravity"].filter((id) => id in battle.field.pseudoWeather).length;
  expect("field", Object.keys(field).length, effects + rooms);
  for (const side of battle.sides) {
    const lasting = Object.values(side.sideConditions).filter(({ id }) => !id.endsWith("guard") || id === "safeguard");
    const conditions = lasting.map(({ id, layers }) => [Dex.moves.get(id).name, layers ?? 1]);
    expect("conditions", sorted(Object.entries(sides[side.n].conditions)), sorted(conditions));
    expect("left", sides[side.n].left, side.pokemonLeft);
    for (const real of side.pokemon.filter((each) => each.hp)) {
      const member = sides[side.n].team.find((each) => each.name === real.name);
      const about = (what) => `${real.name}'s ${what}`;
      const healedUnseen = !real.isActive && real.ability === "regenerator" && member.ability === null;
      if (!healedUnseen) expect(about("health"), Math.abs(member.hp - real.hp / real.maxhp) < 0.015, true);
      expect(about("status"), member.status, real.status);
      expect(about("slot"), member.slot, real.isActive ? real.position : null);
      expect(about("boosts"), sorted(Object.entries(member.boosts)), sorted(Object.entries(real.boosts)));
      expect(about("substitute"), member.effects.includes("Substitute"), "substitute" in real.volatiles);
      expect(about("confusion"), member.effects.includes("confusion"), "confusion" in real.volatiles);
      if (member.brought && !real.volatiles.roost) expect(about("types"), member.types.join(), real.getTypes().join());
      if (member.item !== null) expect(about("item"), member.item, real.getItem().name);
      if (member.ability !== null) expect(about("ability"), member.ability, real.getAbility().name);
      for (const move of member.moves) expect(about(move), real.hasMove(move) !== false, true);
    }
  }
  return found;
}

/** The first Pokémon's choices, found by offering the simulator everything. */
function accepted(match, seat) {
  const side = match.battle.sides[seat];
  const targets = match.rules.slots > 1 ? ["", " 1", " 2", " -1", " -2"] : [""];
  const offers = [1, 2, 3, 4].flatMap((number) => [
    `switch ${number}`,
    ...targets.flatMap((target) => [`move ${number}${target}`, `move ${number}${target} terastallize`]),
  ]);
  return offers.filter((offer) => {
    try {
      return side.choose(offer);
    } catch {
      return false;
    } finally {
      side.clearChoice();
    }
  });
}

function legalityErrors(match, seat) {
  const { sides } = match.position([seat]);
  const { chosen, request } = sides[seat];
  // Arena leaves out aiming at an empty slot, and terastallizing in mid-move, which Showdown's clients do not offer.
  const full = sides.every((side) => side.active.every(Boolean));
  if (!full || chosen.length || !request.active?.[0].moves[0].maxpp || request.side.pokemon[0].commanding) return [];
  const [ours, its] = [match.choices(seat).map((choice) => choice.command), accepted(match, seat)];
  return ours.sort().join() === its.sort().join() ? [] : [`choices: ${ours}, not ${its}`];
}

/** Plays at random, and gives each battle's first disagreement with the simulator. */
export function audit(parameters, battles) {
  const found = [];
  let positions = 0;
  for (let seed = 0; seed < battles; seed++) {
    const match = new Dealt(parameters, seed);
    const lot = new PRNG(seedOf("audit", seed));
    for (let status = match.status(); status.movers.length; status = match.status()) {
      for (const seat of status.movers) {
        if (/undefined|null|NaN|\[object/.test(match.text(seat).situation)) found.push(match.text(seat).situation);
        if (!match.observe("heuristic", seat).every(Number.isFinite))
          found.push(`battle ${seed}: a score is no number`);
      }
      const wrong = match.tracker.turn
        ? [...errors(match), ...status.movers.flatMap((s) => legalityErrors(match, s))]
        : [];
      positions += 1;
      if (wrong.length) {
        found.push(`battle ${seed}, turn ${match.tracker.turn}: ${wrong}`);
        break;
      }
      match.step(status.legal.map((legal) => lot.sample(legal)));
    }
  }
  return { positions, found };
}

/** Estimated damage over the simulator's at its mean roll, for the leads' attacks. Both sides' secrets are used. */
export function damageRatios(parameters, battles) {
  return Array.from({ length: battles }, (_, seed) => {
    const match = new Dealt(parameters, seed);
    while (!match.tracker.turn) match.step(match.status().legal.map(([first]) => first));
    const [{ battle }, position] = [match, match.position([0, 1])];
    const [user, target] = battle.sides.map((side) => side.active[0]);
    battle.randomizer = (most) => Math.round(0.925 * most);
    const attacks = user.moves.map((id) => Dex.moves.get(id)).filter((move) => move.basePower && !move.multihit);
    return attacks.map((move) => {
      const real = battle.actions.getDamage(user, target, Object.assign(Dex.getActiveMove(move), { willCrit: false }));
      const estimate = damage(position, position.sides[0].active[0], position.sides[1].active[0], move);
      return (estimate * target.maxhp + 1) / ((real || 0) + 1);
    });
  }).flat();
}
