// Builds numbered teams from the sets of Showdown's random battles.

import { Dex, FORMATS, LEVEL, PRNG, seedOf, Teams, TeamValidator } from "./showdown.mjs";

const TEAM_SIZE = 6;
// Random battles give the weak a higher level. Here all have the same, so they must be of like strength.
const [LOWEST_HANDICAP, HIGHEST_HANDICAP] = [74, 86];
// With these, a player could not tell which of its moves are legal, or who is on the field.
const DECEIVING = new Set([
  ...["Arena Trap", "Magnet Pull", "Shadow Tag", "Illusion", "Imposter"],
  ...["imprison", "transform"],
]);
const SPARE_ITEMS = ["Sitrus Berry", "Leftovers", "Lum Berry", "Expert Belt", "Covert Cloak", "Clear Amulet"];

const built = new Map();

function suits(set, team) {
  const species = Dex.species.get(set.species);
  return (
    set.level >= LOWEST_HANDICAP &&
    set.level <= HIGHEST_HANDICAP &&
    !species.tags.includes("Restricted Legendary") &&
    !Dex.species.get(species.baseSpecies).tags.includes("Restricted Legendary") &&
    ![set.ability, ...set.moves].some((each) => DECEIVING.has(each)) &&
    team.every((other) => Dex.species.get(other.species).num !== species.num)
  );
}

/** Fast or bulky, by lot: even an open team sheet does not tell which. */
function training(set, lot) {
  const count = (category) => set.moves.filter((move) => Dex.moves.get(move).category === category).length;
  const physical = count("Physical") > count("Special");
  const attack = physical ? "atk" : "spa";
  const evs = { hp: 0, atk: 0, def: 0, spa: 0, spd: 4, spe: 0 };
  if (!set.moves.includes("trickroom") && lot.random(140) < Dex.species.get(set.species).baseStats.spe) {
    return { nature: physical ? "Jolly" : "Timid", evs: { ...evs, [attack]: 252, spe: 252 } };
  }
  if (count("Status") < 2) return { nature: physical ? "Adamant" : "Modest", evs: { ...evs, hp: 252, [attack]: 252 } };
  return { nature: physical ? "Impish" : "Bold", evs: { ...evs, hp: 252, def: 252 } };
}

function build(format, labels) {
  const validator = TeamValidator.get(FORMATS[format].rules);
  const generator = Teams.getGenerator(FORMATS[format].sets, seedOf("sets", ...labels));
  const lot = new PRNG(seedOf("training", ...labels));
  const team = [];
  while (team.length < TEAM_SIZE) {
    for (const drawn of generator.getTeam()) {
      if (team.length === TEAM_SIZE || !suits(drawn, team)) continue;
      const { species, gender, ability, moves, teraType } = drawn;
      const item = [drawn.item, ...SPARE_ITEMS].find((each) => team.every((other) => other.item !== each));
      const name = Dex.species.get(species).baseSpecies;
      const set = { name, species, gender, ability, item, moves, teraType, level: LEVEL, ...training(drawn, lot) };
      if (!validator.validateSet(set, {})) team.push(set);
    }
  }
  const problems = validator.validateTeam(team);
  if (problems) throw new Error(`Showdown refuses the team ${labels}: ${problems.join(" ")}`);
  return Teams.pack(team);
}

/** In Showdown's packed form. A team does not depend on how many others are in play. */
export function teamOf({ format, series, team_seed }, number) {
  const labels = [format, series, team_seed, number];
  const key = labels.join();
  if (!built.has(key)) built.set(key, build(format, labels));
  return built.get(key);
}
