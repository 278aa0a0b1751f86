"""What `compare` and `curve` score agents by: each other, the house scenarios or a company."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena.agents.base import Profile
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game, Kind, require_company, role_names
from arena.local.agents import AgentLike
from arena.local.field import Field
from arena.matchmaking.company import company_lineups
from arena.matchmaking.exams import EXAMINED, describe_exam, house_exam
from arena.matchmaking.fixtures import Fixture
from arena.reports.leaderboard import name_some

SELF = "self"
"""As a partner or an opponent: copies of the agent that is being scored."""

Company = AgentLike | Sequence[AgentLike] | None


@dataclass(frozen=True)
class Exam:
    fixtures: list[Fixture]
    description: str


def company_given(game: Game, opponents: Company, partners: Company) -> list[AgentLike]:
    if opponents and partners:
        raise BadInput("Give either opponents or partners: both name who holds the other seats.")
    if opponents or partners:
        require_company(game, f"--{'opponents' if opponents else 'partners'}")
    if opponents and game.kind is Kind.COOPERATIVE:
        raise BadInput(f"{game.name} is cooperative, so it has no opponents. Use --partners.")
    if partners and game.kind is Kind.COMPETITIVE:
        raise BadInput(f"{game.name} is competitive. Name the other agents with --opponents.")
    given = opponents or partners or []
    return [*given] if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def can_meet(game: Game, profiles: Sequence[Profile]) -> bool:
    """Agents of one and the same role in a game of two cannot."""
    roles = {role for each in profiles for role in each.roles}
    return game.head_to_head and roles >= set(role_names(game))


def is_self(spec: AgentSpec) -> bool:
    return spec.kind == "house" and spec.source == SELF


def exam_for(field: Field, roles: list[str], company_keys: Sequence[str]) -> Exam:
    """For agents that fit these roles. With no company, it is the house's."""
    game = field.game
    company = {key: field.specs[key] for key in company_keys}
    if not company:
        fixtures = house_exam(game, roles)
        return Exam(fixtures, describe_exam(fixtures))
    fixtures = []
    for key, spec in company.items():
        if is_self(spec):
            fits = set(roles) >= set(role_names(game))
            found = [Fixture((EXAMINED,), (0,) * game.seats, "self-play")] * fits
        else:
            lineups = company_lineups(game, field.profile(key).roles).values()
            found = [
                Fixture((EXAMINED, key), lineup, f"{key} {lineup}")
                for lineup in lineups
                if all(
                    r.name in roles
                    for r, other in zip(game.roles, lineup, strict=True)
                    if not other
                )
            ]
        if not found:
            raise BadInput(
                f"{spec.name} and these agents cannot fill the seats of {game.name} together. "
                "Name an agent that fits the roles that are left."
            )
        fixtures += found
    names = name_some(["its own copies" if is_self(s) else s.name for s in company.values()], 16)
    return Exam(fixtures, f"mean return {'against' if game.zero_sum else 'with'} {names}")
