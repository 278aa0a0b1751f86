"""The house agents. Each plays alike whether orders are given unit by unit or as text."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np

from arena.games.catalog.diplomacy import tactics
from arena.games.catalog.diplomacy.board import POWERS
from arena.games.catalog.diplomacy.knowledge import Knowledge
from arena.games.catalog.diplomacy.orders import PASS, Order
from arena.games.catalog.diplomacy.position import Position
from arena.games.catalog.diplomacy.replies import NOTHING
from arena.games.decisions import Answers, Decisions
from arena.games.house import RANDOM, HouseAgent, HousePolicy
from arena.games.language.dialogue import KNOWLEDGE_VIEW

Script = Callable[[Position, int, Sequence[Order], Random], Order]
"""A seat's next order, after those that it has given."""
Writer = Callable[[Knowledge, Random], str]


def _idle(position: Position, seat: int, given: Sequence[Order], draws: Random) -> Order:
    return position.next_options(seat, given)[0]


def _random(position: Position, seat: int, given: Sequence[Order], draws: Random) -> Order:
    return draws.choice(position.next_options(seat, given))


def _silent(known: Knowledge, draws: Random) -> str:
    return NOTHING


def _chatter(known: Knowledge, draws: Random) -> str:
    options = known.position.next_options(known.seat, ())
    intention = f"I may order {draws.choice(options).text}." if options else "I have no units."
    return f"to {POWERS[draws.choice(known.recipients)]}: {intention}"


def _agent(
    description: str,
    script: Script,
    *,
    write: Writer = _silent,
    view: str | None = KNOWLEDGE_VIEW,
    deterministic: bool = False,
) -> HouseAgent:
    def action(known: Knowledge, draws: Random) -> int:
        if known.round:
            return PASS
        return script(known.position, known.seat, known.given[known.seat], draws).action

    def reply(known: Knowledge, draws: Random) -> str:
        if known.round:
            return write(known, draws)
        orders: list[Order] = []
        while len(orders) < known.position.orders_due[known.seat]:
            orders.append(script(known.position, known.seat, orders, draws))
        return "; ".join(order.text for order in orders)

    def build(game: Any, options: Any) -> HousePolicy:
        def answer(decisions: Decisions) -> Answers:
            pairs = divmod(decisions.tickets, game.seats)
            known = (
                decisions.observations if view else decisions.batch.observe(KNOWLEDGE_VIEW, *pairs)
            )
            asked = zip(known, map(Random, decisions.keys.tolist()), strict=True)
            if not game.free_text:
                return Answers(decisions.tickets, np.array([action(*each) for each in asked]))
            texts = zip(decisions.tickets.tolist(), [reply(*each) for each in asked], strict=True)
            return Answers(
                decisions.tickets, np.zeros(len(decisions), np.int64), speech=dict(texts)
            )

        return answer

    return HouseAgent(
        description, build, view, deterministic=deterministic, gives_moves=not deterministic
    )


HOUSE_AGENTS = {
    "random": RANDOM,
    "idle": _agent("Holds, and never retreats or builds.", _idle, deterministic=True),
    "greedy": _agent(
        "Sends each unit towards the nearest centre that it lacks, with no support.", tactics.greedy
    ),
    "tactician": _agent(
        "Weighs every province, attacks with support, convoys, and guards centres in danger.",
        tactics.tactician,
    ),
}
RANDOM_WRITER = _agent(
    "Gives each unit any legal order, and tells any power of an order that it may give.",
    _random,
    write=_chatter,
    view=None,  # A baseline also stands in for agents that have another view.
)
