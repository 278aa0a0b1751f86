"""Turns `momaland:NAME(PARAMS)` into a game. Its environments are PettingZoo's, with vectors
for rewards."""

from pathlib import Path

import momaland

from arena.games.adapters.common import blaming, parse_values
from arena.games.adapters.pettingzoo.game import PettingZooGame
from arena.games.adapters.pettingzoo.loading import build, defaults_of, find_module, import_module
from arena.games.names import GameName


def adapt(name: GameName) -> PettingZooGame:
    # Its own list imports every environment, and so needs the packages of them all.
    root = Path(momaland.__file__).parent
    paths = {path.stem: path for path in (root / "envs").rglob("*_v[0-9]*.py")}
    found, stem, version = find_module("momaland", name, list(paths))
    subject = f"momaland:{stem}"
    parts = paths[found].relative_to(root.parent).with_suffix("").parts
    module = import_module(".".join(parts), subject)
    factory = getattr(module, "parallel_env", None) or module.env
    values = parse_values(subject, name.arguments)
    with blaming(subject, "being made"):
        defaults = defaults_of(module.raw_env)
    return build(_MomalandGame, subject, version, factory, values, defaults, {})


class _MomalandGame(PettingZooGame):
    library = "MOMAland"

    def _known_traits(self, env: object) -> dict[str, object]:
        """Only Ingenious deals secrets: each player's rack."""
        return {"hidden_information": "ingenious" in self.id}
