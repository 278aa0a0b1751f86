"""In a child: adjudicates with the `diplomacy` engine. It imports nothing of Arena's.

It keeps no episodes. Each call brings a position, so Arena can copy one and a lost child costs
nothing.
"""

from __future__ import annotations

from typing import Any

from diplomacy import Game


def opening() -> dict[str, Any]:
    return _position(Game())


def adjudicate(position: dict[str, Any], orders: list[list[str]]) -> dict[str, Any]:
    """The next position, and by unit what went wrong. Lists are by power, from Austria on."""
    game = Game()
    names = sorted(game.powers)
    retreats = dict(zip(names, position["retreats"]))  # noqa: B905 (Python 3.9)
    state: dict[str, Any] = {"name": position["phase"], "retreats": retreats}
    state["centers"] = {name: position["centres"][n] for n, name in enumerate(names)}
    state["units"] = {
        name: [*position["units"][n], *(f"*{unit}" for unit in retreats[name])]
        for n, name in enumerate(names)
    }
    game.set_state(state)
    for n, name in enumerate(names):
        game.set_orders(name, orders[n], expand=False)
    if game.error:
        raise ValueError(f"the engine refused an order that it had offered: {game.error}")
    results = game.process().results
    failures = {unit: [str(r) for r in each if str(r)] for unit, each in results.items()}
    return {"position": _position(game), "failures": failures}


def _position(game: Any) -> dict[str, Any]:
    """Everything is sorted, since the engine takes its lists from sets."""
    powers = [game.powers[name] for name in sorted(game.powers)]
    possible = game.get_all_possible_orders()
    places = [game.get_orderable_locations(power.name) for power in powers]
    return {
        "phase": game.get_current_phase(),
        "units": [sorted(power.units) for power in powers],
        "centres": [sorted(power.centers) for power in powers],
        "retreats": [{u: sorted(to) for u, to in sorted(p.retreats.items())} for p in powers],
        "options": [{at: sorted(possible[at]) for at in each if possible[at]} for each in places],
    }
