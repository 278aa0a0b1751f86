"""Many kitchens, and how one reads as text and as a frame."""

from collections.abc import Collection, Iterator

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json
from arena.games.catalog.kitchen import kernel, macro_actions
from arena.games.catalog.kitchen import state as at
from arena.games.catalog.kitchen.layouts import LEGEND, UNREACHABLE, Layout, members
from arena.games.contract import ArrayBatch, Speech
from arena.games.decisions import TextTurn
from arena.games.spaces import VECTOR_VIEW

STATE_VIEW = "state"
HOLDING = ("nothing", "an onion", "a dish", "a soup")


class KitchenBatch(ArrayBatch):
    def __init__(self, layout: Layout, steps: int, size: int) -> None:
        self.layout, self.steps = layout, steps
        self.states = np.tile(layout.opening, (size, 1))

    def movers(self, episodes: Ints) -> Bools:
        return (self.states[:, at.STEP][episodes] < self.steps).repeat(2).reshape(-1, 2)

    def truncated(self, episodes: Ints) -> Bools:
        """As in Overcooked-AI, no state is terminal: only the horizon ends an episode."""
        return np.ones((len(episodes), 2), dtype=np.bool_)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), len(at.ACTIONS)), dtype=np.bool_)

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        return np.full(len(episodes), at.WAIT)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        kernel.advance(self.states, episodes, actions, self.layout.plan)

    def returns(self, episodes: Ints) -> Floats:
        soups = self.states[episodes, at.SERVED : at.SERVED + 2].sum(axis=1, keepdims=True)
        return np.repeat(soups * float(at.SOUP_POINTS), 2, axis=1)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        states = self.states[episodes].astype(np.float64)
        return {
            "onions_potted": states[:, at.POTTED : at.POTTED + 2],
            "soups_served": states[:, at.SERVED : at.SERVED + 2],
            "collisions": states[:, at.COLLISIONS],
        }

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        layout, asked = self.layout, (self.states, episodes, seats)
        if view == VECTOR_VIEW:
            tables = (layout.surroundings, layout.offsets, layout.counters_by_distance)
            vectors = np.empty((len(episodes), kernel.VECTOR_SIZE), dtype=np.float32)
            kernel.fill_vectors(vectors, *asked, *tables, self.steps)
            return vectors
        if view == "grid":
            return kernel.grids(*asked, layout.scenery, np.array(layout.pots), self.steps)
        return self.states.take(episodes, axis=0)

    def text(self, episode: int, seat: int) -> TextTurn:
        state = self.states[episode].tolist()
        lines = [
            f"You are cook {seat + 1}. {self._summary(state)}",
            f"({LEGEND}; 1 and 2 are the cooks. Places are (row, column), from 0.)",
            self._describe_cook("You are", state, seat),
            self._describe_cook("Your partner is", state, 1 - seat),
        ]
        for pot, cell in enumerate(self.layout.pots):
            where = self._distances(state, seat, [cell])
            lines.append(f"Pot {pot + 1} at {_place(cell)} {_describe_pot(state, pot)}; {where}.")
        for kind, name in (("O", "Onion pile"), ("D", "Dish pile"), ("S", "Serving hatch")):
            lines.append(f"{name}: {self._distances(state, seat, self.layout.cells_of(kind))}.")
        for cell, item in _lying(state):
            where = self._distances(state, seat, [cell])
            lines.append(f"The counter at {_place(cell)} holds {HOLDING[item]}; {where}.")
        return TextTurn(
            "\n".join(lines), macro_actions.offered(self.states[episode], seat, self.layout)
        )

    def pursue(self, episode: int, seat: int, goal: int) -> Iterator[int]:
        return macro_actions.expand(self.states[episode], seat, self.layout, goal)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return at.ACTIONS[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        state = self.states[episode].tolist()
        return {
            "text": self._summary(state),
            "tiles": self.layout.rows,
            "cooks": [
                [*_place(state[at.CELL + cook]), state[at.FACING + cook], state[at.HELD + cook]]
                for cook in range(2)
            ],
            "pots": [
                [*_place(cell), state[at.FILLED + n], min(state[at.TIMER + n], at.COOKING_STEPS)]
                for n, cell in enumerate(self.layout.pots)
            ],
            "items": [[*_place(cell), item] for cell, item in _lying(state)],
            "clock": [state[at.STEP], self.steps],
            "score": _score(state),
        }

    def _summary(self, state: list[int]) -> str:
        rows = [list(row) for row in self.layout.rows]
        for cook in range(2):
            row, column = _place(state[at.CELL + cook])
            rows[row][column] = str(cook + 1)
        heading = f"Steps played: {state[at.STEP]} of {self.steps}. Score: {_score(state)}."
        return "\n".join([heading, *map("".join, rows)])

    def _describe_cook(self, subject: str, state: list[int], cook: int) -> str:
        return (
            f"{subject} at {_place(state[at.CELL + cook])}, facing "
            f"{at.ACTIONS[state[at.FACING + cook]]} and holding {HOLDING[state[at.HELD + cook]]}."
        )

    def _distances(self, state: list[int], seat: int, cells: list[int]) -> str:
        parts = []
        for cook, who in ((seat, "you"), (1 - seat, "your partner")):
            walk = min(self.layout.walks.item(state[at.CELL + cook], cell) for cell in cells)
            parts.append(f"{walk} from {who}" if walk < UNREACHABLE else f"out of reach of {who}")
        return ", ".join(parts)


def _place(cell: int) -> tuple[int, int]:
    return divmod(cell, at.COLUMNS)


def _score(state: list[int]) -> int:
    return at.SOUP_POINTS * (state[at.SERVED] + state[at.SERVED + 1])


def _lying(state: list[int]) -> list[tuple[int, int]]:
    items = (item for item in (at.ONION, at.DISH, at.SOUP) if state[at.LYING + item])
    return sorted((cell, item) for item in items for cell in members(state[at.LYING + item]))


def _describe_pot(state: list[int], pot: int) -> str:
    filled, left = state[at.FILLED + pot], at.COOKING_STEPS - state[at.TIMER + pot]
    if filled < at.RECIPE_ONIONS:
        return f"has {filled} of {at.RECIPE_ONIONS} onions"
    return f"is cooking, with {left} to go" if left > 0 else "has a soup ready"
