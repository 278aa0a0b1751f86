// Puts the public log into English.

import { bare, effectName, identify, WEATHERS } from "./tracker.mjs";

export const STATUS_NAMES = {
  brn: "burned",
  par: "paralysed",
  slp: "asleep",
  frz: "frozen",
  psn: "poisoned",
  tox: "badly poisoned",
};
export const STAT_NAMES = {
  atk: "Attack",
  def: "Defence",
  spa: "Special Attack",
  spd: "Special Defence",
  spe: "Speed",
  accuracy: "accuracy",
  evasion: "evasion",
};
const CAUSES = { brn: "burn", psn: "poison", tox: "poison", lockedmove: "" };
const OBSTACLES = { ...STATUS_NAMES, flinch: "it flinched", recharge: "recharging", nopp: "no PP" };

const health = (condition) => `${Number.parseInt(condition, 10)}%`;
const staged =
  (verb) =>
  (who, [stat, stages]) =>
    stages === "0" ? null : `${who} ${verb} ${stages} ${stages === "1" ? "stage" : "stages"} of ${STAT_NAMES[stat]}`;

// Each takes the name of its subject, and the rest of the line's values with any Pokémon named.
const ABOUT_A_POKEMON = {
  switch: (who) => `${who} came in`,
  drag: (who) => `${who} was dragged in`,
  swap: (who) => `${who} changed places with its ally`,
  move: (who, [move, target]) => `${who} used ${move}${target && target !== who ? ` on ${target}` : ""}`,
  cant: (who, [reason]) => `${who} could not move (${OBSTACLES[reason] ?? bare(reason)})`,
  faint: (who) => `${who} fainted`,
  detailschange: (who, [details]) => `${who} became ${details.split(",")[0]}`,
  "-formechange": (who, [species]) => `${who} became ${species}`,
  "-terastallize": (who, [type]) => `${who} terastallized into the ${type} type`,
  "-damage": (who, [condition]) => `${who} fell to ${health(condition)}`,
  "-heal": (who, [condition]) => `${who} rose to ${health(condition)}`,
  "-sethp": (who, [condition]) => `${who} now has ${health(condition)}`,
  "-status": (who, [status]) => `${who} is now ${STATUS_NAMES[status]}`,
  "-curestatus": (who, [status]) => `${who} is no longer ${STATUS_NAMES[status]}`,
  "-boost": staged("gained"),
  "-unboost": staged("lost"),
  "-setboost": (who, [stat]) => `${who} raised its ${STAT_NAMES[stat]} to the highest stage`,
  "-clearboost": (who) => `${who} lost its stat changes`,
  "-copyboost": (who, [model]) => `${who} copied the stat changes of ${model}`,
  "-crit": (who) => `${who} took a critical hit`,
  "-supereffective": (who) => `${who} was weak to it`,
  "-resisted": (who) => `${who} resisted it`,
  "-immune": (who) => `${who} was immune`,
  "-miss": (who) => `${who} missed`,
  "-fail": (who) => `it failed for ${who}`,
  "-prepare": (who, [move]) => `${who} is preparing ${move}`,
  "-mustrecharge": (who) => `${who} must recharge`,
  "-item": (who, [item]) => `${who} holds ${item}`,
  "-enditem": (who, [item]) => `${who} no longer holds ${item}`,
  "-ability": (who, [ability]) => `${who} showed the ability ${ability}`,
  "-activate": (who, [effect]) => `${bare(effect)} took effect for ${who}`,
  "-block": (who, [effect]) => `${bare(effect)} shielded ${who}`,
  "-start": (who, [effect, types]) =>
    effect === "typechange" ? `${who} became the ${types} type` : `${effectName(effect)} began for ${who}`,
  "-end": (who, [effect]) => `${effectName(effect)} ended for ${who}`,
};

// Each takes the line's values, and what names a seat's side.
const ABOUT_THE_FIELD = {
  "-weather": ([weather]) => (weather === "none" ? "the weather cleared" : `${WEATHERS[weather]} began`),
  "-fieldstart": ([effect]) => `${bare(effect)} began`,
  "-fieldend": ([effect]) => `${bare(effect)} ended`,
  "-sidestart": ([side, effect], whose) => `${bare(effect)} began on ${whose(side[1] - 1)} side`,
  "-sideend": ([side, effect], whose) => `${bare(effect)} ended on ${whose(side[1] - 1)} side`,
  "-swapsideconditions": () => "the sides' conditions were swapped",
  "-clearallboost": () => "all stat changes were cleared",
};

function sentence({ kind, values, tags }, whose) {
  if ("silent" in tags || "upkeep" in tags) return null;
  const named = (text) => {
    const who = identify(text);
    return who ? `${whose(who.seat)} ${who.name}` : text;
  };
  // A spread move names only one of its targets.
  const rest = values.slice(1, "spread" in tags ? 2 : undefined).map(named);
  const words = ABOUT_A_POKEMON[kind]?.(named(values[0]), rest) ?? ABOUT_THE_FIELD[kind]?.(values, whose);
  const cause = CAUSES[tags.from] ?? bare(tags.from ?? "");
  return words ? `${words[0].toUpperCase()}${words.slice(1)}${cause ? ` (${cause})` : ""}.` : null;
}

/** A line for each move or switch, with what followed from it. `whose` gives a seat's possessive, such as "your". */
export function narrate(events, whose) {
  const lines = [];
  let open = false;
  for (const event of events) {
    // An empty line of the log ends an action's consequences.
    if (["", "move", "switch", "cant", "turn"].includes(event.kind)) open = false;
    const text = sentence(event, whose);
    if (!text) continue;
    if (open) lines.at(-1).text += ` ${text}`;
    else lines.push({ turn: event.turn, seat: identify(event.values[0])?.seat ?? null, text });
    open = true;
  }
  return lines;
}
