"""JaxMARL's two Overcooked environments. Returns are the deliveries', without the shaping."""

from collections.abc import Collection

from arena.games.adapters.jax.batch import Snapshot
from arena.games.adapters.jaxmarl.game import JaxMarlGame
from arena.games.arrays import Json
from arena.games.contract import Kind

TILES = {2: "X", 3: "X", 4: "O", 5: "X", 6: "D", 7: "S", 8: "P", 9: "X"}
ITEMS = {3: 1, 5: 2, 9: 3}
"""From JaxMARL's objects to the tiles and items of the catalog's `kitchen`, which draws them."""
ITEM_NAMES = ("nothing", "an onion", "a dish", "a soup")
FACINGS = ("up", "down", "right", "left")
EMPTY_POT, COOKING_STEPS, FULL_POT = 23, 20, 3
"""A pot's status counts down from empty: by one for each onion, and then for each step."""
V2_TILES = ".X..SPRB.D"
GOOD_RETURN_PER_STEP = 0.5


class Overcooked(JaxMarlGame):
    kind = Kind.COOPERATIVE
    drawing = "kitchen"
    hidden_information = False
    has_words = True
    action_names = (*FACINGS, "stay", "interact")
    summary = (
        "Put three onions (O) in a pot (P), wait for it to cook, fetch the soup with a dish (D) "
        "and serve it (S) for 20 points. X is a counter. You interact with the tile that you face."
    )

    def read_traits(self) -> None:
        self.known_range = (0.0, GOOD_RETURN_PER_STEP * self.env.max_steps)

    def seat_name(self, seat: int) -> str:
        return f"Cook {seat + 1}"

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        state = now.state
        margin = (len(state.maze_map) - self.env.height) // 2
        cells = state.maze_map[margin:-margin, margin:-margin].astype(int).tolist()
        tiles = ["".join(TILES.get(thing, ".") for thing, _, _ in row) for row in cells]
        hands = zip(state.agent_pos.tolist(), state.agent_dir_idx, state.agent_inv, strict=True)
        cooks = [[y, x, int(facing), ITEMS.get(int(held), 0)] for (x, y), facing, held in hands]
        pots, items = [], []
        for y, row in enumerate(cells):
            for x, (thing, _, status) in enumerate(row):
                if TILES.get(thing) == "P":
                    onions = min(EMPTY_POT - status, FULL_POT)
                    pots.append([y, x, onions, max(COOKING_STEPS - status, 0)])
                elif thing in ITEMS:
                    items.append([y, x, ITEMS[thing]])
        lines = [f"Steps played: {turn} of {self.env.max_steps}. Places are (row, column).", *tiles]
        lines += [
            f"{self.seat_name(seat)} is at ({y}, {x}), faces {FACINGS[facing]} and holds "
            f"{ITEM_NAMES[held]}."
            for seat, (y, x, facing, held) in enumerate(cooks)
        ]
        lines += [
            f"The pot at ({y}, {x}) has {onions} onions, cooked {steps} of {COOKING_STEPS} steps."
            for y, x, onions, steps in pots
        ]
        lines += [f"At ({y}, {x}) lies {ITEM_NAMES[item]}." for y, x, item in items]
        shown = {"tiles": tiles, "cooks": cooks, "pots": pots, "items": items}
        return {"text": "\n".join(lines), "clock": [turn, self.env.max_steps], **shown}

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        return str(self.frame(now, turn, [seat])["text"])


class OvercookedV2(JaxMarlGame):
    kind = Kind.COOPERATIVE
    action_names = ("right", "down", "left", "up", "stay", "interact")

    def read_traits(self) -> None:
        """Even with a full view, the recipe may show only at an indicator."""
        self.good_return = GOOD_RETURN_PER_STEP * self.env.max_steps

    def position(self, now: Snapshot) -> str:
        fixed = now.state.grid[..., 0].tolist()
        rows = [[V2_TILES[t] if t < len(V2_TILES) else "O" for t in row] for row in fixed]
        cooks = now.state.agents.pos
        for seat, (x, y) in enumerate(zip(cooks.x, cooks.y, strict=True)):
            rows[y][x] = str(seat)
        key = "O ingredients, P pot, D dishes, S serving, R recipe, B button, X counter"
        return "\n".join([*map(" ".join, rows), key, super().position(now)])
