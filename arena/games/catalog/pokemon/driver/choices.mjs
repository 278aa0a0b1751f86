// A side's turn is a decision for each of its Pokémon, one after the other.
//
// Actions 0 to 5 name a member of the team. The rest are 6 + 12 × terastallize + 3 × move + target.

import { identify } from "./tracker.mjs";

export const ACTIONS = 30;
const [FIRST_MOVE, TERASTALLIZE] = [6, 12];
/** Targets 0 and 1 are the foe's slots. A move that is not aimed has 0. */
export const ALLY = 2;

const isFainted = (entry) => entry.condition.endsWith(" fnt");

/** The slots that a request asks about; at team preview, the picks.
 *
 * Only public facts decide it, since everyone sees who is to move. So a Pokémon with one legal move is asked too.
 */
export function slotsAsked(request) {
  if (!request || request.wait) return [];
  if (request.teamPreview) return [...Array(request.maxChosenTeamSize).keys()];
  const { pokemon } = request.side;
  if (request.active) return [...request.active.keys()].filter((n) => !isFainted(pokemon[n]) && !pokemon[n].commanding);
  let reserves = pokemon.filter((entry) => !entry.active && !isFainted(entry)).length;
  return [...request.forceSwitch.keys()].filter(
    (n) => request.forceSwitch[n] && (pokemon[n].reviving || reserves-- > 0),
  );
}

/** The slot that this side decides on now, if any. */
export const slotDeciding = ({ request, chosen }) => slotsAsked(request)[chosen.length];

/** All that a side has chosen, as Showdown reads it. */
export function command(request, chosen) {
  if (request.teamPreview) return `team ${chosen.map((choice) => choice.command).join(",")}`;
  const slots = [...(request.active ?? request.forceSwitch).keys()];
  return slots.map((slot) => chosen.find((choice) => choice.slot === slot)?.command ?? "pass").join(",");
}

function memberChoices({ request, chosen, team }, slot) {
  const reviving = !request.teamPreview && request.side.pokemon[slot].reviving;
  const verb = request.teamPreview ? "pick" : reviving ? "revive" : "switch to";
  return request.side.pokemon.flatMap((entry, place) => {
    const { index, name } = team.find((member) => member.name === identify(entry.ident).name);
    const able = request.teamPreview || (reviving ? isFainted(entry) : !entry.active && !isFainted(entry));
    if (!able || chosen.some((choice) => choice.member === index)) return [];
    const command = `${request.teamPreview ? "" : "switch "}${place + 1}`;
    return { action: index, name: `${verb} ${name}`, command, slot, member: index };
  });
}

/** Where a move can be aimed: the target's number, Showdown's name for it, and ours. */
function aims(kind, own, foe, slot) {
  const unaimed = [[0, "", ""]];
  if (own.active.length === 1) return unaimed;
  const foes = foe.active.flatMap((member, n) => (member ? [[n, ` ${n + 1}`, ` on ${member.name}`]] : []));
  const ally = [ALLY, ` -${2 - slot}`, " on ally"];
  const allies = own.active[1 - slot] ? [ally] : [];
  if (kind === "normal" || kind === "any") return [...foes, ...allies];
  if (kind === "adjacentFoe") return foes;
  if (kind === "adjacentAlly") return [ally];
  if (kind === "adjacentAllyOrSelf") return [[0, ` -${slot + 1}`, ""], ...allies];
  return unaimed;
}

function moveChoices(own, foe, slot) {
  const { moves, canTerastallize } = own.request.active[slot];
  const manners = canTerastallize && !own.chosen.some((choice) => choice.tera) ? [false, true] : [false];
  return manners.flatMap((tera) =>
    moves.flatMap(({ move, target: kind, disabled }, number) =>
      (disabled ? [] : aims(kind, own, foe, slot)).map(([target, place, words]) => ({
        action: FIRST_MOVE + TERASTALLIZE * tera + 3 * number + target,
        name: `${tera ? "terastallize and " : ""}use ${move}${words}`,
        command: `move ${number + 1}${place}${tera ? " terastallize" : ""}`,
        slot,
        move,
        target,
        tera,
      })),
    ),
  );
}

/** The seat's legal choices, in the order of their actions. */
export function choicesOf(position, seat) {
  const [own, foe] = [position.sides[seat], position.sides[1 - seat]];
  const slot = slotDeciding(own);
  if (slot === undefined) return [];
  const fighting = own.request.active?.[slot];
  const members = fighting?.trapped ? [] : memberChoices(own, slot).sort((a, b) => a.action - b.action);
  return fighting ? [...members, ...moveChoices(own, foe, slot)] : members;
}
