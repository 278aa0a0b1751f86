"""A game as an environment to train in, alone or among Arena's agents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from pydantic import Field

from arena.errors import BadInput
from arena.games.contract import Game, require_company, role_names
from arena.games.options import Options, parse_options
from arena.local.agents import AgentLike
from arena.local.arguments import find_game
from arena.reports.leaderboard import Leaderboard

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode

    from arena.games.environment import Environment
    from arena.local.training.opponents import Opponents, Weights
    from arena.local.training.seats import SeatsEnv
    from arena.local.training.single import SeatEnv
    from arena.local.training.vector import SeatVectorEnv

MOST_ENVS = 65_536

Company = AgentLike | Sequence[AgentLike] | Leaderboard
RenderMode = Literal["ansi"] | None


class _Terms(Options):
    num_envs: int | None = Field(ge=1, le=MOST_ENVS)
    seat: int | str | None
    seats: list[int] | str | None
    mixed: bool
    openings: bool
    autoreset_mode: Literal["NextStep", "SameStep"]
    render_mode: RenderMode


class _Shared(TypedDict, total=False):
    weights: "Weights"
    mixed: bool
    openings: bool
    view: str | None
    render_mode: RenderMode


@overload
def environment(
    game: str | Game, *, view: str | None = None, render_mode: RenderMode = None
) -> "Environment | SeatEnv": ...
@overload
def environment(
    game: str | Game, *, opponents: Company, seat: int | str | None = None, **rest: Unpack[_Shared]
) -> "SeatEnv": ...
@overload
def environment(
    game: str | Game,
    *,
    opponents: Company | None = None,
    num_envs: int,
    seat: int | str | None = None,
    autoreset_mode: "AutoresetMode | str" = "NextStep",
    **rest: Unpack[_Shared],
) -> "SeatVectorEnv": ...
@overload
def environment(
    game: str | Game, *, opponents: Company, seats: Sequence[int] | str, **rest: Unpack[_Shared]
) -> "SeatsEnv": ...
def environment(
    game: str | Game,
    *,
    opponents: Company | None = None,
    weights: "Weights" = None,
    num_envs: int | None = None,
    seat: int | str | None = None,
    seats: Sequence[int] | str | None = None,
    mixed: bool = False,
    openings: bool = False,
    autoreset_mode: "AutoresetMode | str" = "NextStep",
    view: str | None = None,
    render_mode: RenderMode = None,
) -> Any:
    """An environment with the game's first tensor view, or with `view`.

    Without `opponents`, it is a PettingZoo AEC environment of all seats. With them, it is a
    Gymnasium environment of one seat; with `num_envs` too, a vector environment; and with `seats`,
    a PettingZoo environment of those seats, or of that role's. A game of one seat takes no
    opponents, and is a Gymnasium environment.

    Each episode draws an opponent for the other seats, or with `mixed` one for each. `weights` are
    numbers, numbers by name, or a Leaderboard, whose Nash mixture is taken. `seat` is a number or a
    role; by default each episode draws one of the first role's. `openings` starts a board game from
    a few random moves, as a ladder does.
    """
    from arena.games.environment import Environment
    from arena.local.training.opponents import Opponents

    rules = find_game(game)
    named = {"num_envs": num_envs, "seat": seat, "seats": seats}
    flags = {"mixed": mixed, "openings": openings}
    modes = {"autoreset_mode": getattr(autoreset_mode, "value", autoreset_mode)}
    given = {**named, **flags, **modes, "render_mode": render_mode}
    terms = parse_options(_Terms, given, subject="environment")
    if rules.solo:
        company_asked = (opponents, weights, seats, mixed or None)
        if any(each is not None for each in company_asked):
            require_company(rules, "Each of `opponents`, `weights`, `seats` and `mixed`")
        opponents = ["random"]  # It has no seat to take.
    if opponents is None:
        needy = [
            name for name, value in (named | {"weights": weights}).items() if value is not None
        ]
        if needy := needy or [name for name, value in flags.items() if value]:
            raise BadInput(f"`{needy[0]}` needs opponents. Name some, as in opponents=['random'].")
        return Environment(rules, view, render_mode)
    if isinstance(opponents, Leaderboard):
        weights = opponents if weights is None else weights
        opponents = []
    company = Opponents(
        rules,
        opponents if isinstance(opponents, list | tuple) else [opponents],  # type: ignore[list-item]
        weights,
        places=_places(rules, terms),
        mixed=terms.mixed,
        openings=terms.openings,
        slots=terms.num_envs or 1,
    )
    try:
        return _of_the_kind_asked(company, view, terms)
    except BaseException:
        company.close()
        raise


def _of_the_kind_asked(company: "Opponents", view: str | None, terms: _Terms) -> object:
    from gymnasium.vector import AutoresetMode

    from arena.local.training.seats import SeatsEnv
    from arena.local.training.single import SeatEnv
    from arena.local.training.vector import SeatVectorEnv

    if terms.seats is not None:
        return SeatsEnv(company, view, terms.render_mode)
    if terms.num_envs is None:
        return SeatEnv(company, view, terms.render_mode)
    mode = AutoresetMode(terms.autoreset_mode)
    return SeatVectorEnv(company, view, terms.render_mode, terms.num_envs, mode)


def _places(game: Game, terms: _Terms) -> list[list[int]] | None:
    """The ways to seat the learner, if the caller chose."""
    if terms.seats is None:
        return None if terms.seat is None else [[each] for each in _seats(game, terms.seat)]
    if terms.seat is not None or terms.num_envs:
        raise BadInput(
            "`seats` gives a PettingZoo environment, which takes neither `seat` nor `num_envs`. "
            "Leave those out, or use `seat` for a Gymnasium one."
        )
    return [_seats(game, terms.seats)]


def _seats(game: Game, wanted: int | str | list[int]) -> list[int]:
    if isinstance(wanted, str):
        seats = [seat for seat, role in enumerate(game.roles) if role.name == wanted]
    else:
        seats = sorted(set(wanted if isinstance(wanted, list) else [wanted]))
    if not seats or seats[0] < 0 or seats[-1] >= game.seats:
        raise BadInput(
            f"{game.name} has no seat {wanted!r}. Give a number from 0 to {game.seats - 1}, or a "
            f"role: {', '.join(role_names(game))}."
        )
    return seats
