"""Rewrites the sizes of the well-known games' spaces, by which a refusal names the right game."""

import json
import math
from pathlib import Path

import mpe2  # noqa: F401
import pettingzoo

import arena.games
from arena.agents.checkpoints.request import action_size, distinct
from arena.errors import ArenaError
from arena.games.registry import game_ids, load_game

PATH = Path(arena.games.__file__).with_name("known_spaces.json")
VARIANTS = (
    *(f"simple_spread(N={count})" for count in (2, 4, 5, 6)),
    *("kuhn_poker(players=3)", "hanabi(variant=mini)"),
    *(f"hanabi(players={count})" for count in (3, 4, 5)),
)


def known_spaces() -> dict[str, list[list[int]]]:
    """For each game, the numbers of inputs and of actions of each role's views."""
    specs = [
        each for each in pettingzoo.aec_registry.values() if each.namespace in ("classic", "mpe")
    ]
    names = [*game_ids(), *VARIANTS, *sorted({f"pettingzoo:{each.name}" for each in specs})]
    known: dict[str, list[list[int]]] = {}
    for name in names:
        try:
            roles = distinct(load_game(name).roles)
        except ArenaError:
            continue
        sizes = {(math.prod(v.shape), action_size(r)) for r in roles for v in r.views.values()}
        known[name] = [list(each) for each in sorted(sizes)]
    return {name: sizes for name, sizes in known.items() if sizes}


if __name__ == "__main__":
    lines = [f"  {json.dumps(name)}: {sizes}" for name, sizes in known_spaces().items()]
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
