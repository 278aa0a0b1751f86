// The house agents. Each scores the legal choices from its own seat's position, and Arena plays one of the best.

import { ACTIONS, ALLY, choicesOf } from "./choices.mjs";
import { accuracy, damage, speed, struck, threat } from "./damage.mjs";
import { present, standing } from "./position.mjs";
import { Dex } from "./showdown.mjs";

const ILLEGAL = -1000;
// The heuristic's worths are in units of one Pokémon's full health.
const KNOCKOUT = 0.5;
const FLINCH = 0.45;
const KEEPING_TERA = 0.15;
const SWITCHING = 0.6;
const AILMENTS = { slp: 0.6, brn: 0.25, par: 0.2, tox: 0.2 };
const IMMUNE_TYPES = { brn: ["Fire"], par: ["Electric", "Ground"], tox: ["Poison", "Steel"], slp: ["Grass"] };
const FIRST_TURN_ONLY = ["fakeout", "firstimpression"];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / (values.length || 1);

function mostDamage(position, seat, choice) {
  if (!choice.move) return -1;
  if (choice.tera || choice.target === ALLY) return -0.5;
  const [user, move] = [position.sides[seat].active[choice.slot], Dex.moves.get(choice.move)];
  const foes = struck(position, seat, choice).filter((target) => target.seat !== seat);
  return accuracy(move) * sum(foes.map((foe) => damage(position, user, foe, move)));
}

function outspeeds(position, member, other) {
  return speed(position, member) > speed(position, other) !== "Trick Room" in position.field;
}

/** From -1 to 1: the health that it would have left after a duel, or less that which the foe would. */
function duel(position, member, foe) {
  const [dealt, taken] = [threat(position, member, foe), threat(position, foe, member)];
  const [needs, lasts] = [foe.hp / (dealt + 0.01), member.hp / (taken + 0.01)].map(Math.ceil);
  const first = outspeeds(position, member, foe);
  return needs < lasts + first ? member.hp - (needs - first) * taken : (lasts - !first) * dealt - foe.hp;
}

function matchup(position, member) {
  const side = position.sides[1 - member.seat];
  const foes = present(side.active).length ? present(side.active) : standing(side);
  return mean(foes.map((foe) => duel(position, member, foe)));
}

/** The chance that one of these foes knocks it out this turn. Each of two may well aim at its ally. */
function peril(position, member, foes) {
  const aimed = present(position.sides[member.seat].active).length > 1 ? 0.65 : 0.95;
  return foes.some((foe) => foe.status !== "slp" && threat(position, foe, member) >= member.hp) ? aimed : 0;
}

function userOf(position, seat, { slot, tera }) {
  const member = position.sides[seat].active[slot];
  const types = member.teraType === "Stellar" ? member.types : [member.teraType];
  return tera ? { ...member, terastallized: true, types } : member;
}

/** What the target will have left after the move that the ally has already chosen. */
function healthLeft(position, seat, target) {
  const [earlier] = position.sides[seat].chosen;
  if (!earlier?.move || !struck(position, seat, earlier).includes(target)) return target.hp;
  return Math.max(
    target.hp - damage(position, userOf(position, seat, earlier), target, Dex.moves.get(earlier.move)),
    0,
  );
}

function attackWorth(position, user, move, targets) {
  if (FIRST_TURN_ONLY.includes(move.id) && user.lastMove !== null) return -0.1;
  const worths = targets.map((target) => {
    const [dealt, left] = [damage(position, user, target, move), healthLeft(position, user.seat, target)];
    const first = move.priority > 0 || outspeeds(position, user, target);
    const knockout = left && dealt >= left ? KNOCKOUT * (first ? 1.5 : 1) : 0;
    const flinch = move.id === "fakeout" && dealt && position.rules.slots > 1 ? FLINCH : 0;
    return (target.seat === user.seat ? -1 : 1) * (Math.min(dealt, left) + knockout + flinch + 0.01 * dealt);
  });
  const slow = move.flags.recharge || move.flags.futuremove || (move.flags.charge && user.item !== "Power Herb");
  return accuracy(move) * sum(worths) * (slow ? 0.5 : 1) - (move.selfdestruct ? user.hp + KNOCKOUT : 0);
}

function statusWorth(position, user, move, [target]) {
  const foes = present(position.sides[1 - user.seat].active);
  const taken = Math.max(...foes.map((foe) => threat(position, foe, user)));
  if (move.stallingMove) {
    const helped = present(position.sides[user.seat].active).length > 1 && user.protectedOn !== position.turn - 1;
    return helped ? peril(position, user, foes) * 0.7 : 0;
  }
  if (move.status in AILMENTS && target.seat !== user.seat && !target.status) {
    const immune = target.types.some((type) => IMMUNE_TYPES[move.status].includes(type));
    return immune ? 0 : accuracy(move) * AILMENTS[move.status] * target.hp;
  }
  if (move.heal && user.hp < 0.5) return 0.5 - taken;
  if (move.target === "self" && move.boosts && 2 * taken < user.hp) {
    const gains = ["atk", "spa"].map((stat) => (user.boosts[stat] > 0 ? 0 : (move.boosts[stat] ?? 0)));
    return (0.5 * Math.max(...gains)) / position.rules.slots;
  }
  return 0;
}

function heuristic(position, seat, choice) {
  const own = position.sides[seat];
  const foes = present(position.sides[1 - seat].active);
  if (!choice.move) {
    const member = own.team[choice.member];
    if (position.phase !== "move") return matchup(position, member);
    // It comes in to a hit.
    const hp = member.hp - mean(foes.map((foe) => threat(position, foe, member)));
    const gain = hp > 0 ? matchup(position, { ...member, hp }) - matchup(position, own.active[choice.slot]) : -1;
    return gain / position.rules.slots - SWITCHING;
  }
  const [user, move] = [userOf(position, seat, choice), Dex.moves.get(choice.move)];
  const worth = (move.category === "Status" ? statusWorth : attackWorth)(
    position,
    user,
    move,
    struck(position, seat, choice),
  );
  const quicker = move.priority > 0 ? [] : foes.filter((foe) => !outspeeds(position, user, foe));
  const expected = worth > 0 ? worth * (1 - peril(position, user, quicker)) : worth;
  if (!choice.tera) return expected;
  const exposure = (member) => mean(foes.map((foe) => Math.min(threat(position, foe, member), member.hp)));
  const spared = move.stallingMove ? 0 : exposure(own.active[choice.slot]) - exposure(user);
  return expected + spared - (own.left > position.rules.slots ? KEEPING_TERA : 0);
}

const scoring = (score) => (position, seat) => {
  const scores = Array(ACTIONS).fill(ILLEGAL);
  for (const choice of choicesOf(position, seat)) scores[choice.action] = score(position, seat, choice);
  return scores;
};

export const HOUSE_VIEWS = { most_damage: scoring(mostDamage), heuristic: scoring(heuristic) };
