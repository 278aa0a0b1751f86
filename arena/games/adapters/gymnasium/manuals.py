"""What well-known environments do not declare: their rules, and what their numbers mean.

The facts are from each environment's docstring and source.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from arena.games.contract import Kind

OWN = {"hidden_information": False, "check_bounds": False}
"""Gymnasium's renderings keep no secrets, and its bounds are not all kept."""


@dataclass(frozen=True)
class Manual:
    traits: Mapping[str, Any] = field(default_factory=dict)
    moves: Sequence[str] = ()
    parts: Sequence[str] = ()
    """A name for each number of an observation."""
    mask_is_advice: bool = False
    """The actions that its mask leaves out are legal, and trained agents do play them."""
    prepare: Callable[[Any], None] = lambda inner: None
    draw: Callable[[Any], str] | None = None
    """The position as text, where the environment's own has only colours, or needs a window."""
    pictures: bool = True


def manual_of(env: Any) -> Manual:
    """Only of the very class: a subclass may have other rules."""
    kind = type(env.unwrapped)
    package = kind.__module__.partition(".")[0]
    write = _MANUALS.get((package, kind.__name__))
    return write(env) if write else Manual(OWN if package == "gymnasium" else {})


def _own(env: Any, rules: str, moves: str, parts: str = "", **more: Any) -> Manual:
    steps = env.spec.max_episode_steps
    limit = f" An episode lasts {steps:,} steps at most." if steps else ""
    traits = {**OWN, "rules": rules + limit, **more.pop("traits", {})}
    return Manual(traits, _listed(moves), _listed(parts), **more)


def _listed(names: str) -> list[str]:
    return names.split(", ") if names else []


def _between(low: float | None, high: float | None) -> dict[str, float]:
    return {} if low is None or high is None else {"min_return": low, "max_return": high}


def _cart_pole(env: Any) -> Manual:
    plain = not env.unwrapped._sutton_barto_reward
    return _own(
        env,
        "Push a cart to keep a pole upright on it. The episode ends when the pole leans by over "
        "0.2095 radians, or the cart is over 2.4 from the centre. Positive numbers are to the "
        f"right. {'Each step earns 1' if plain else 'Such an end costs 1'}.",
        "left, right",
        "cart position, cart velocity, pole angle, pole angular velocity",
        traits=_between(0, env.spec.max_episode_steps) if plain else _between(-1, 0),
    )


def _costs_each_step(env: Any) -> dict[str, float]:
    steps = env.spec.max_episode_steps
    return _between(steps and -steps, 0)


def _mountain_car(env: Any) -> Manual:
    return _own(
        env,
        "Drive a weak car out of a valley, whose bottom is near -0.5, to the flag at 0.5 on the "
        "right. It must swing to gain speed. Each step costs 1.",
        "left, coast, right",
        "position, velocity",
        traits=_costs_each_step(env),
    )


def _acrobot(env: Any) -> Manual:
    return _own(
        env,
        "Two links hang from a pivot. Apply torque to the joint between them, to swing the free "
        "end a link's length above the pivot. Each step until then costs 1.",
        "negative, none, positive",
        "cosine of the first angle, its sine, cosine of the second angle, its sine, "
        "first angular velocity, second angular velocity",
        traits=_costs_each_step(env),
    )


def _lunar_lander(env: Any) -> Manual:
    return _own(
        env,
        "Land gently and upright on the pad at (0, 0). Coming to rest earns 100, a crash costs "
        "100, and firing an engine costs a little. Being near, slow and level earns more.",
        "nothing, left engine, main engine, right engine",
        "x, y, x velocity, y velocity, angle, angular velocity, left leg down, right leg down",
    )


def _blackjack(env: Any) -> Manual:
    return _own(
        env,
        "Blackjack against a dealer who draws to 17, from an endless deck. Get nearer to 21 "
        "without going over. A win earns 1, and a loss costs 1.",
        "stick, hit",
        "your sum, the dealer's open card (1 is an ace), usable ace",
        traits=_between(-1, 1.5 if env.unwrapped.natural and not env.unwrapped.sab else 1),
    )


def _frozen_lake(env: Any) -> Manual:
    slips = any(len(outcomes) > 1 for outcomes in env.unwrapped.P[0].values())
    return _own(
        env,
        "Walk from the start (S) over frozen ground (F) to the goal (G). A hole (H) ends the "
        f"episode.{' A move may slip to either side.' * slips} Your square is in brackets.",
        "left, down, right, up",
        draw=_draw_lake,
    )


def _draw_lake(inner: Any) -> str:
    cells = [[f" {mark} " for mark in line] for line in inner.desc.astype(str).tolist()]
    row, column = divmod(int(inner.s), inner.ncol)
    cells[row][column] = f"[{cells[row][column][1]}]"
    return "\n".join("".join(line).rstrip() for line in cells)


def _cliff_walking(env: Any) -> Manual:
    return _own(
        env,
        "Walk (x) to the goal (T). Each step costs 1. The cliff (C) costs 100, and sends you "
        "back to the start.",
        "up, right, down, left",
    )


def _taxi(env: Any) -> Manual:
    return _own(
        env,
        "Drive a taxi, which is in brackets, to pick up a passenger and drop them at their "
        "destination, for 20. A bar is a wall. Any other step costs 1, and a wrong pickup or "
        "drop-off costs 10.",
        "south, north, east, west, pickup, dropoff",
        mask_is_advice=True,
        draw=_draw_taxi,
    )


def _draw_taxi(inner: Any) -> str:
    row, column, passenger, destination = inner.decode(inner.s)
    cells = [[f" {mark} " for mark in line] for line in inner.desc.astype(str).tolist()]
    cells[1 + row][2 * column + 1] = f"[{cells[1 + row][2 * column + 1][1]}]"
    streets = "\n".join("".join(line)[1:].rstrip() for line in cells[1:-1])
    place = ("at R", "at G", "at Y", "at B", "in the taxi")[passenger]
    return f"{streets}\nThe passenger is {place}, and is going to {'RGYB'[destination]}."


def _foraging(env: Any) -> Manual:
    inner = env.unwrapped
    traits = {
        "kind": Kind.COOPERATIVE if inner.force_coop else Kind.MIXED_MOTIVE,
        "hidden_information": inner.sight < max(inner.field_size),
        "rules": "Level-based foraging. Those who stand beside food and load it at once share it "
        "by their levels, if those add up to its level. You see each food's row, column and "
        "level, and then each player's, yourself first; -1 is out of sight or gone.",
        **(_between(0, 1) if inner._normalize_reward and not inner.penalty else {}),
    }
    moves = _listed("wait, north, south, west, east, load")
    return Manual(traits, moves, prepare=_order_foragers, draw=_draw_foraging, pictures=False)


def _order_foragers(inner: Any) -> None:
    """It takes those who load from a set, whose order would follow their addresses."""
    for seat, player in enumerate(inner.players):
        base: Any = type(player)
        player.__class__ = _hashed_as(base, seat)


@cache
def _hashed_as(base: type, seat: int) -> type:
    return type(base.__name__, (base,), {"__hash__": lambda self: seat})


def _draw_foraging(inner: Any) -> str:
    cells = [[f"*{level}" if level else "." for level in row] for row in inner.field.tolist()]
    for seat, player in enumerate(inner.players):
        row, column = player.position
        cells[row][column] = f"P{seat}"
    levels = ", ".join(f"P{seat} {player.level}" for seat, player in enumerate(inner.players))
    return f"{_grid(cells)}\n*N is food of level N. The players' levels: {levels}."


def _warehouse(env: Any) -> Manual:
    traits = {
        "kind": Kind.COOPERATIVE,
        "rules": "Robots carry requested shelves to the goals, for 1 each, and must put a shelf "
        "back before they take another.",
    }
    moves = [] if env.unwrapped.msg_bits else _listed("wait, forward, left, right, toggle load")
    return Manual(traits, moves, draw=_draw_warehouse, pictures=False)


def _draw_warehouse(inner: Any) -> str:
    cells = [["."] * inner.grid_size[1] for _ in range(inner.grid_size[0])]
    for x, y in inner.goals:
        cells[y][x] = "G"
    for shelf in inner.shelfs:
        cells[shelf.y][shelf.x] = "R" if shelf in inner.request_queue else "#"
    for seat, robot in enumerate(inner.agents):
        load = cells[robot.y][robot.x] if robot.carrying_shelf else ""
        cells[robot.y][robot.x] = f"{seat}{'^v<>'[robot.dir.value]}{load}"
    return f"{_grid(cells)}\n# is a shelf, R a requested one, and G a goal. Robots have numbers."


def _grid(cells: list[list[str]]) -> str:
    width = max(len(cell) for row in cells for cell in row)
    return "\n".join(" ".join(cell.ljust(max(width, 2)) for cell in row).rstrip() for row in cells)


_MANUALS: dict[tuple[str, str], Callable[[Any], Manual]] = {
    ("gymnasium", "CartPoleEnv"): _cart_pole,
    ("gymnasium", "MountainCarEnv"): _mountain_car,
    ("gymnasium", "AcrobotEnv"): _acrobot,
    ("gymnasium", "LunarLander"): _lunar_lander,
    ("gymnasium", "BlackjackEnv"): _blackjack,
    ("gymnasium", "FrozenLakeEnv"): _frozen_lake,
    ("gymnasium", "CliffWalkingEnv"): _cliff_walking,
    ("gymnasium", "TaxiEnv"): _taxi,
    ("lbforaging", "ForagingEnv"): _foraging,
    ("rware", "Warehouse"): _warehouse,
}
