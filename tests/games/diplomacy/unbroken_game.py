"""In a child: the engine used as its manual shows, with one game from the first phase to the last.

Arena rebuilds the engine's game for every phase, and the tests compare the two.
"""

from diplomacy import Game


def moves():
    chart = Game().map
    units = [f"{kind} {place.upper()}" for place in chart.locs for kind in "AF"]
    units = [unit for unit in units if chart.is_valid_unit(unit)]
    return {
        "homes": {power: sorted(homes) for power, homes in chart.homes.items()},
        "centres": sorted(chart.scs),
        "moves": {
            unit: sorted(
                other[2:]
                for other in units
                if other[0] == unit[0] and chart.abuts(unit[0], unit[2:], "-", other[2:])
            )
            for unit in units
        },
    }


def play(phases):
    """Takes each phase's orders by power. Gives the state before each, and after the last."""
    game, states = Game(), []
    for orders in [*phases, None]:
        possible, state = game.get_all_possible_orders(), game.get_state()
        places = game.get_orderable_locations()
        state["legal"] = {p: [o for at in places[p] for o in possible[at]] for p in places}
        states.append(state)
        if orders is not None:
            for power, own in orders.items():
                game.set_orders(power, own)
            assert not game.error, game.error
            results = game.process().results
            state["results"] = {unit: [str(r) for r in each] for unit, each in results.items()}
    return states
