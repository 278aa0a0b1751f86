// One battle between two given teams. Only this file touches the simulator's state.

import { choicesOf, command, slotDeciding } from "./choices.mjs";
import { HOUSE_VIEWS } from "./house.mjs";
import { positionOf } from "./position.mjs";
import { Battle, extractChannelMessages, FORMATS, seedOf } from "./showdown.mjs";
import { frame, situation } from "./text.mjs";
import { Tracker } from "./tracker.mjs";
import { vector } from "./vector.mjs";

const SEATS = [0, 1];
const SPECTATORS = 0;
const VIEWS = { vector, ...HOUSE_VIEWS };

function formatId({ format, open_sheets }) {
  // VGC's own rule only offers the players a button.
  const changes = [format === "doubles" && "!Open Team Sheets", open_sheets && "Force Open Team Sheets"];
  return [FORMATS[format].rules, changes.filter(Boolean).join(",")].filter(Boolean).join("@@@");
}

export class Match {
  tracker = new Tracker();
  /** By seat: what it has chosen this turn. The simulator gets it only when both sides are done. */
  #chosen = [[], []];
  #positions = new Map();
  #counts = SEATS.map(() => ({ decisions: 0, switches: 0 }));

  constructor(parameters, teams, seed) {
    this.rules = { ...FORMATS[parameters.format], turns: parameters.turns };
    this.battle = new Battle({
      formatid: formatId(parameters),
      seed: seedOf("battle", seed),
      p1: { name: "p1", team: teams[0] },
      p2: { name: "p2", team: teams[1] },
      strictChoices: true,
      send: (kind, lines) => kind === "update" && this.#read(lines),
    });
    this.battle.sendUpdates();
  }

  status() {
    const { winner } = this.tracker;
    const movers = this.#movers();
    return {
      movers,
      legal: movers.map((seat) => this.choices(seat).map((choice) => choice.action)),
      returns: SEATS.map((seat) => (SEATS.includes(winner) ? (seat === winner ? 1 : -1) : 0)),
      metrics: this.#metrics(),
    };
  }

  step(actions) {
    const choices = this.#movers().map((seat, n) => [seat, this.choices(seat).find((c) => c.action === actions[n])]);
    for (const [seat, choice] of choices) {
      this.#chosen[seat].push(choice);
      if (this.battle.requestState !== "move") continue;
      this.#counts[seat].decisions += 1;
      this.#counts[seat].switches += !choice.move;
    }
    if (!this.#movers().length) this.#resolve();
    this.#positions.clear();
  }

  observe(view, seat) {
    return VIEWS[view](this.position([seat]), seat);
  }

  text(seat) {
    const moves = this.choices(seat).map(({ action, name }) => [action, name]);
    return { situation: situation(this.position([seat]), seat), moves };
  }

  frame(informed) {
    return frame(this.position(informed));
  }

  choices(seat) {
    return choicesOf(this.position([seat]), seat);
  }

  position(informed) {
    const key = informed.join();
    if (!this.#positions.has(key)) {
      const secrets = SEATS.map((seat) => (informed.includes(seat) ? this.#secrets(seat) : null));
      const phase = this.battle.ended ? "over" : this.battle.requestState;
      this.#positions.set(key, positionOf(this.tracker, this.rules, phase, secrets));
    }
    return this.#positions.get(key);
  }

  /** What a Showdown server would send this player alone. */
  #secrets(seat) {
    const request = this.#request(seat);
    const { pokemon } = request?.side ?? this.battle.sides[seat].getRequestData();
    return { request, pokemon, chosen: this.#chosen[seat] };
  }

  #request(seat) {
    return this.battle.ended ? null : this.battle.sides[seat].activeRequest;
  }

  #movers() {
    return SEATS.filter((seat) => slotDeciding(this.#secrets(seat)) !== undefined);
  }

  #resolve() {
    const requests = SEATS.map((seat) => this.#request(seat));
    for (const seat of SEATS.filter((each) => !requests[each].wait)) {
      this.battle.choose(`p${seat + 1}`, command(requests[seat], this.#chosen[seat]));
    }
    this.#chosen = [[], []];
    if (this.battle.turn > this.rules.turns) this.battle.tiebreak();
    this.battle.sendUpdates();
  }

  #read(lines) {
    for (const line of extractChannelMessages(lines.join("\n"), [SPECTATORS])[SPECTATORS]) this.tracker.read(line);
  }

  #metrics() {
    const { sides, turn } = this.tracker;
    const fainted = sides.map((side) => side.team.filter((member) => !member.hp).length);
    return {
      knockouts: [fainted[1], fainted[0]],
      pokemon_left: fainted.map((count) => this.rules.picks - count),
      switch_rate: this.#counts.map(({ decisions, switches }) => (decisions ? switches / decisions : null)),
      terastallized: sides.map((side) => Number(side.usedTera === true)),
      turns: Math.min(turn, this.rules.turns),
    };
  }
}
