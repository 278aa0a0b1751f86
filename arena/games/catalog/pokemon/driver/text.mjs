// The text view, and the frames that are drawn.

import { slotDeciding } from "./choices.mjs";
import { isSpread } from "./damage.mjs";
import { narrate, STAT_NAMES, STATUS_NAMES } from "./narration.mjs";
import { present } from "./position.mjs";
import { Dex } from "./showdown.mjs";

const AIMED = ["normal", "any", "adjacentFoe", "adjacentAlly"];

const listed = (items) => items.filter(Boolean).join(", ");
const percent = (share) => (share === 1 ? 100 : Math.min(Math.ceil(100 * share - 1e-9), 99));
const changes = (member) => Object.entries(member.boosts).filter(([, stages]) => stages);
const conditionsOf = (side) =>
  Object.entries(side.conditions).map(([name, layers]) => (layers > 1 ? `${name} ×${layers}` : name));

function memberLine(member, previewing) {
  const form = member.formHidden
    ? "its form, and so its types, may differ"
    : member.form.forme && `${member.form.forme} form`;
  if (!member.hp) return `- ${member.name}: fainted.`;
  const state = listed([
    member.slot === null ? member.brought && "in reserve" : "on the field",
    member.brought ? `${percent(member.hp)}% health` : "not seen yet",
    STATUS_NAMES[member.status],
    member.terastallized && "terastallized",
    ...changes(member).map(([stat, stages]) => `${stages > 0 ? "+" : ""}${stages} ${STAT_NAMES[stat]}`),
    ...member.effects,
  ]);
  const traits = listed([
    member.ability && `ability ${member.ability}`,
    member.item === "" ? "no item" : member.item && `holds ${member.item}`,
    member.teraType && `Tera ${member.teraType}`,
    member.points && `Speed ${member.stats.spe}`,
  ]);
  const moves = member.moves.length && `${member.moves.length < 4 ? "moves so far" : "moves"} ${listed(member.moves)}`;
  const facts = [!previewing && state, traits, moves].filter(Boolean).join("; ");
  return `- ${member.name} (${listed([member.types.join("/"), form])})${facts && `: ${facts}`}.`;
}

function sideLines(position, side, title) {
  const previewing = position.phase === "teampreview";
  const facts = listed([`${side.left} left`, side.usedTera && "has terastallized", ...conditionsOf(side)]);
  const members = [
    ...present(side.active),
    ...side.team.filter((each) => each.slot === null && each.brought !== false),
  ];
  return [previewing ? `${title}:` : `${title} (${facts}):`, ...members.map((each) => memberLine(each, previewing))];
}

function moveLine({ move: name, pp, target, disabled }, doubles) {
  const move = Dex.moves.get(name);
  if (!move.exists) return `- ${name}.`;
  const facts = listed([
    `${move.type} ${move.category.toLowerCase()}`,
    move.basePower && `power ${move.basePower}`,
    move.accuracy !== true && `accuracy ${move.accuracy}%`,
    pp !== undefined && `${pp} PP`,
    doubles && AIMED.includes(target) && "needs a target",
    doubles && isSpread({ target }) && (target === "allAdjacent" ? "hits the foes and your ally" : "hits both foes"),
    disabled && "cannot be used now",
  ]);
  return `- ${name} (${facts}). ${move.shortDesc}`;
}

function question(position, own) {
  const slot = slotDeciding(own);
  const earlier = own.chosen.map((choice) => choice.name);
  if (position.phase === "teampreview") {
    const role = slot < position.rules.slots ? "starts on the field" : "starts in reserve";
    const picked = earlier.length ? `So far you chose to ${listed(earlier)}. ` : "";
    return [`${picked}Make pick ${slot + 1} of ${own.picks}, which ${role}.`];
  }
  const nameIn = (place) => own.request.side.pokemon[place].ident.slice("p1: ".length);
  const before = own.chosen.map((choice) => `For ${nameIn(choice.slot)} you chose to ${choice.name}.`);
  if (own.request.side.pokemon[slot].reviving) return [...before, "Choose a fainted Pokémon to revive."];
  if (position.phase === "switch") return [...before, `Choose who replaces ${nameIn(slot)}.`];
  const { moves, trapped } = own.request.active[slot];
  const asking = `Choose for ${nameIn(slot)}${trapped ? ", which cannot switch" : ""}. Its moves:`;
  return [...before, asking, ...moves.map((move) => moveLine(move, position.rules.slots > 1))];
}

function heading({ phase, turn, rules, field }) {
  if (phase === "teampreview") return "Team preview.";
  const effects = Object.entries(field).map(([name, since]) => `${name} since turn ${Math.max(since, 1)}`);
  return `Turn ${Math.min(turn, rules.turns)} of at most ${rules.turns}.${effects.length ? ` ${listed(effects)}.` : ""}`;
}

export function situation(position, seat) {
  const [own, foe] = [position.sides[seat], position.sides[1 - seat]];
  const lines = narrate(position.events, (owner) => (owner === seat ? "your" : "the foe's"));
  const history = lines.flatMap(({ turn, text }, number) =>
    lines[number - 1]?.turn === turn ? [text] : [turn ? `In turn ${turn}:` : "At the start:", text],
  );
  const parts = [
    [heading(position)],
    history,
    sideLines(position, own, "Your team"),
    sideLines(position, foe, "The foe's team"),
    slotDeciding(own) === undefined ? [] : question(position, own),
  ];
  return parts
    .filter((part) => part.length)
    .map((part) => part.join("\n"))
    .join("\n\n");
}

function card(member) {
  const { name, types, status, slot, brought, terastallized, effects } = member;
  const shown = { name, types, hp: percent(member.hp), status, slot, brought, terastallized, effects };
  const { item, ability, teraType: tera_type, moves } = member;
  return {
    ...shown,
    form: member.form.forme,
    boosts: Object.fromEntries(changes(member)),
    item,
    ability,
    tera_type,
    moves,
  };
}

export function frame(position) {
  const { phase, field, winner, events, rules } = position;
  const player = (seat) => `Player ${seat + 1}`;
  const lines = narrate(events, (seat) => `P${seat + 1}'s`);
  const summaries = position.sides.map((side, seat) => {
    const members = phase === "teampreview" ? side.team : present(side.active);
    const names = listed(members.map((member) => `${member.name} ${percent(member.hp)}%`));
    return `${player(seat)} has ${side.left} left${names && `: ${names}`}.`;
  });
  const ending = winner === undefined ? [] : [winner === null ? "It is a draw." : `${player(winner)} wins.`];
  return {
    phase,
    turn: Math.min(position.turn, rules.turns),
    slots: rules.slots,
    field: Object.keys(field),
    sides: position.sides.map((side) => ({
      team: side.team.map(card),
      left: side.left,
      conditions: conditionsOf(side),
      deciding: slotDeciding(side) ?? null,
      chosen: side.chosen.map((choice) => choice.name),
    })),
    events: lines.filter((line) => line.turn === lines.at(-1).turn).map(({ seat, text }) => ({ seat, text })),
    text: [heading(position), ...summaries, ...ending].join("\n"),
  };
}
