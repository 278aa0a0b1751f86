// A crowd is listed by party: the seats that share an agent, and a name but for its number.

const TABLE_SEATS = 12;

export const isCrowded = (episode) => episode.names.length > TABLE_SEATS;

export function partiesOf({ names, seatNames }) {
  const parties = new Map();
  for (const [seat, name] of names.entries()) {
    const sort = seatNames[seat].replace(/[\W_]*\d+$/, "") || "player";
    const key = JSON.stringify([name, sort]);
    if (!parties.has(key)) parties.set(key, { name, sort, seats: new Set() });
    parties.get(key).seats.add(seat);
  }
  return [...parties.values()];
}
