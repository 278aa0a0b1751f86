// The parts of Showdown that simulate a battle. Its server is never loaded.

import { createRequire } from "node:module";

// Looking from there, and not from this file, finds no other copy first.
const require = createRequire(`${process.env.NODE_PATH}/`);
const simulator = (name) => require(`pokemon-showdown/dist/sim/${name}.js`);

export const { Dex, toID } = simulator("dex");
export const { Battle, extractChannelMessages } = simulator("battle");
export const { PRNG } = simulator("prng");
export const { Teams } = simulator("teams");
export const { TeamValidator } = simulator("team-validator");

const { createHash } = require("node:crypto");

/** A table of the Dex, without its cost of turning a name into an id each time. */
function remembered(table) {
  const found = new Map();
  return (name) => found.get(name) ?? found.set(name, table.get(name)).get(name);
}

export const [abilityNamed, itemNamed, moveNamed, speciesNamed] = [
  Dex.abilities,
  Dex.items,
  Dex.moves,
  Dex.species,
].map(remembered);

export const LEVEL = 50;
export const FORMATS = {
  doubles: { rules: "gen9vgc2025regi", sets: "gen9randomdoublesbattle", slots: 2, picks: 4 },
  singles: { rules: "gen9bssregi", sets: "gen9randombattle", slots: 1, picks: 3 },
};

/** A seed for Showdown's generator. Different labels give unrelated streams. */
export function seedOf(...labels) {
  return `sodium,${createHash("sha256").update(JSON.stringify(labels)).digest("hex")}`;
}
