// The driver of `pokemon`: it deals each side a team.

import { Match } from "./match.mjs";
import { PRNG, seedOf } from "./showdown.mjs";
import { teamOf } from "./teams.mjs";

export class Episode extends Match {
  constructor(parameters, seed) {
    const lot = new PRNG(seedOf("teams", seed));
    const teams = [0, 1].map(() => teamOf(parameters, lot.random(parameters.count)));
    super(parameters, teams, seed);
  }
}
