// A schematic map of square tiles. Two provinces share an edge here exactly when they are neighbours in the game.

const TILES = `
NAO NAO NAO NAO NWG NWG NWG NWG NWG NWG NWG NWG NWG BAR BAR BAR BAR BAR BAR BAR BAR BAR BAR BAR
NAO NAO CLY CLY CLY EDI EDI NWG NWG NWY NWY NWY NWY NWY NWY NWY NWY STP STP STP STP STP BAR BAR
NAO NAO CLY CLY CLY EDI EDI NWG NWG NWY NWY NWY NWY NWY NWY NWY FIN FIN FIN FIN STP STP STP STP
NAO LVP LVP LVP LVP EDI EDI NTH NTH NTH SKA SKA SKA SWE SWE SWE FIN FIN FIN FIN STP STP STP STP
NAO LVP LVP LVP LVP YOR YOR NTH NTH NTH SKA SKA SKA SWE SWE SWE BOT BOT BOT BOT STP STP STP STP
NAO LVP LVP WAL WAL YOR YOR NTH NTH NTH DEN DEN DEN SWE SWE SWE BOT BOT BOT BOT LVN MOS MOS MOS
NAO IRI IRI WAL WAL LON LON NTH HEL HEL DEN DEN DEN BAL BAL BAL BAL LVN LVN LVN LVN MOS MOS MOS
NAO IRI IRI WAL WAL LON LON NTH HEL HEL KIE KIE KIE BAL BAL BAL BAL LVN LVN LVN LVN MOS MOS MOS
MAO IRI IRI ENG ENG ENG ENG NTH HOL HOL KIE KIE KIE BER BER PRU PRU PRU WAR WAR WAR MOS MOS MOS
MAO ENG ENG ENG ENG ENG ENG BEL HOL HOL KIE KIE KIE BER BER PRU PRU PRU WAR WAR UKR UKR SEV SEV
MAO BRE BRE BRE BRE PIC PIC BEL BEL RUH RUH MUN MUN MUN SIL SIL SIL SIL WAR WAR UKR UKR SEV SEV
MAO BRE BRE PAR PAR PIC PIC BEL BEL RUH RUH MUN BOH BOH SIL SIL GAL GAL GAL GAL UKR UKR SEV SEV
MAO MAO BRE PAR PAR BUR BUR BUR BUR BUR MUN MUN BOH BOH GAL GAL GAL GAL GAL GAL UKR UKR SEV SEV
MAO MAO GAS GAS GAS BUR BUR BUR BUR BUR MUN MUN BOH VIE VIE BUD BUD RUM RUM RUM RUM RUM SEV SEV
MAO MAO GAS GAS GAS MAR MAR MAR SWI SWI TYR TYR TYR VIE VIE BUD BUD RUM RUM RUM BLA BLA BLA ARM
MAO MAO SPA SPA SPA MAR MAR MAR PIE PIE TYR TYR TYR TRI TRI TRI SER SER BUL BUL BLA BLA ARM ARM
MAO POR POR SPA SPA LYO LYO LYO PIE PIE VEN VEN VEN TRI TRI TRI SER SER BUL BUL BLA BLA ARM ARM
MAO POR POR SPA SPA LYO LYO LYO TUS TUS VEN VEN VEN ADR ADR ALB SER SER BUL CON CON ANK ANK ARM
MAO SPA SPA SPA SPA LYO LYO LYO TUS TUS ROM APU APU ADR ADR ALB GRE GRE BUL CON CON ANK ANK ARM
MAO WES WES WES WES WES WES TYS TYS ROM ROM APU APU ION ALB ALB GRE GRE AEG AEG SMY SMY SMY ARM
NAF NAF WES WES WES WES WES TYS TYS ROM ROM NAP NAP ION ALB ALB GRE GRE AEG AEG SMY SMY SMY SYR
NAF NAF NAF NAF NAF TUN TUN TYS TYS TYS TYS NAP NAP ION ION ION ION ION AEG AEG EAS EAS SYR SYR
NAF NAF NAF NAF NAF TUN TUN TUN TUN TUN ION ION ION ION ION ION ION ION EAS EAS EAS EAS SYR SYR
`
  .trim()
  .split("\n")
  .map((row) => row.split(" "));

const TILE = 30;
export const [WIDTH, HEIGHT] = [TILES[0].length * TILE, TILES.length * TILE];
export const IMPASSABLE = "SWI";

const tileAt = (x, y) => TILES[y]?.[x];

/** The corners of the border round these tiles, clockwise. */
function outline(code, tiles) {
  const next = new Map();
  for (const [x, y] of tiles) {
    if (tileAt(x, y - 1) !== code) next.set(`${x},${y}`, [x + 1, y]);
    if (tileAt(x + 1, y) !== code) next.set(`${x + 1},${y}`, [x + 1, y + 1]);
    if (tileAt(x, y + 1) !== code) next.set(`${x + 1},${y + 1}`, [x, y + 1]);
    if (tileAt(x - 1, y) !== code) next.set(`${x},${y + 1}`, [x, y]);
  }
  const corners = [tiles[0]];
  while (corners.length < next.size) corners.push(next.get(String(corners.at(-1))));
  return corners.map(([x, y]) => `${x * TILE},${y * TILE}`).join(" ");
}

/** Of the points with the province's tiles on all four sides, the most central. */
function middle(code, tiles) {
  const inner = tiles.filter(([x, y]) =>
    [tileAt(x - 1, y), tileAt(x, y - 1), tileAt(x - 1, y - 1)].every((each) => each === code),
  );
  const spread = ([x, y]) => tiles.reduce((total, [u, v]) => total + (u + 0.5 - x) ** 2 + (v + 0.5 - y) ** 2, 0);
  const [x, y] = inner.toSorted((one, other) => spread(one) - spread(other))[0] ?? tiles[0];
  return { x: x * TILE, y: y * TILE };
}

const everyTile = TILES.flatMap((row, y) => row.map((_, x) => [x, y]));

/** By code: the polygon's `points`, and an `x` and `y` with room for a name and a unit. */
export const PROVINCES = Object.fromEntries(
  [...new Set(TILES.flat())].map((code) => {
    const tiles = everyTile.filter(([x, y]) => tileAt(x, y) === code);
    return [code, { points: outline(code, tiles), ...middle(code, tiles) }];
  }),
);

export const SEAS = "ADR AEG BAL BAR BLA BOT EAS ENG HEL ION IRI LYO MAO NAO NTH NWG SKA TYS WES".split(" ");
export const NEUTRAL_AT_FIRST = "BEL BUL DEN GRE HOL NWY POR RUM SER SPA SWE TUN".split(" ");
