"""A grid world in characters: a player's text view, and the onlookers' frame."""

from collections.abc import Callable

import numpy as np

from arena.games.arrays import Array, Ints, Json
from arena.games.decisions import Board
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.terrain import Terrain

GROUND = {at.SITE: "_", at.RIVER: "~", at.POLLUTION: "%", at.APPLE: "a", at.WALL: "#"}
BODIES = {1 << at.PLAYER_BIT + facing: arrow for facing, arrow in enumerate("^>v<")}
DRAWN = (at.FACING, at.APPLES, at.AWAY, at.LAST_ACTION)


def _symbols(by_flag: dict[int, str]) -> Array:
    """A character for each value of a cell. Later flags cover earlier ones."""
    table = np.full(1 << at.FLAG_BITS, ord("."), dtype=np.uint8)
    for flag, symbol in by_flag.items():
        table[np.arange(len(table)) & flag != 0] = ord(symbol)
    return table


MAP_SYMBOLS = _symbols(GROUND)
WINDOW_SYMBOLS = _symbols({at.BEAM: "*", **GROUND, **BODIES, at.MARKED: "!"})


def _lines(symbols: Array) -> str:
    ends = np.full((len(symbols), 1), ord("\n"), dtype=np.uint8)
    return np.concatenate([symbols, ends], axis=1).tobytes().decode()[:-1]


def situation(
    terrain: Terrain, name: str, sight: Ints, apples: int, remark: Callable[[str, int], str]
) -> tuple[str, Board | None]:
    cell, facing, away, zap_wait = sight[at.OWN : at.OWN + at.CLEAN_WAIT].tolist()
    heading = f"You are {name}. Steps played: {sight[at.CLOCK]}. Apples: {apples}."
    if away:
        return f"{heading}\nYou have been zapped. Steps until you return: {away}.", None
    row, column = terrain.place(cell)
    symbols = WINDOW_SYMBOLS[sight[: at.WINDOW]]
    symbols[at.SELF] = ord("@")
    window = _lines(symbols.reshape(at.WINDOW_ROWS, -1))
    others = sum(map(window.count, "^>v<!"))
    zapper = f"Steps until you can zap again: {zap_wait}." if zap_wait else "You can zap."
    words = (
        f"{heading}\nYou are at row {row}, column {column}, facing {at.COMPASS[facing]}. {zapper}\n"
        f"{window}\nApples in view: {window.count('a')}. Other players in view: {others}. "
        f"{remark(window, int(sight[at.CLEANERS]))}"
    )
    return words, Board(window, window.split("\n"))


def frame(terrain: Terrain, cells: Ints, players: list[list[int]], step: int) -> Json:
    """The drawing reads the map from `text`, so that it is sent once."""
    scores = " ".join(str(player[at.APPLES]) for player in players)
    ground = _lines(MAP_SYMBOLS[terrain.unbordered(cells)])
    return {
        "text": f"Step {step}. Apples: {scores}\n{ground}",
        "step": step,
        "players": [
            [*terrain.place(player[at.CELL]), *(player[column] for column in DRAWN)]
            for player in players
        ],
    }
