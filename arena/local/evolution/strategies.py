"""Has language models write strategies, and reminds each of its own while it plays."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from arena.agents.base import Agent
from arena.games.arrays import objects
from arena.games.decisions import Answers, Decisions, TextTurn
from arena.games.speech import quote, tidy_speech

STRATEGY_LIMIT = 600


def writes_strategies(agent: Agent) -> bool:
    return agent.profile.format == "llm"


def strategy_prompt(generation: int, survivors: Sequence[tuple[float, str | None]]) -> str:
    """Takes the score and the strategy of each survivor, best first."""
    lines = [
        f"You are joining generation {generation} of a population that plays this game. After "
        "each generation, the half with the highest scores lives on, and newcomers replace the "
        "rest."
    ]
    if survivors:
        lines.append("These are the survivors of the last generation, best first:")
        lines += [
            f"- Score {score:,.1f}: {quote(strategy) if strategy else 'no written strategy'}"
            for score, strategy in survivors
        ]
    lines.append(
        "Before you play, write your own strategy as your message, in a few sentences: how much "
        "you will give when you know nothing of the recipient, and how you will use what you are "
        f"shown.{' You may borrow from the survivors and improve on them.' * bool(survivors)} You "
        "will be reminded of it at every decision. Nobody sees it during play; if you survive, "
        "the next newcomers read it."
    )
    return "\n".join(lines)


def write_strategies(agent: Agent, prompts: Sequence[str], usage: Counter[str]) -> list[str | None]:
    """A strategy for each prompt, or None where the model gave none.

    Each is asked for as the speech of a decision, so the model's retries, limits and budget
    apply as they do in play.
    """
    count = len(prompts)
    turns = [TextTurn(text, {0: "ready"}, speech_limit=STRATEGY_LIMIT) for text in prompts]
    zeros, legal = np.zeros(count, np.int64), np.ones((count, 1), np.bool_)
    asked = Decisions(np.arange(count), zeros, objects(turns), legal, zeros.astype(np.uint64))
    reply = agent.act(asked)
    written: dict[int, str] = {}
    for answers in [reply] if isinstance(reply, Answers) else (each.result() for each in reply):
        written |= answers.speech
        for note in answers.notes.values():
            usage.update(note.get("usage", {}))
    return [tidy_speech(written.get(row, ""), STRATEGY_LIMIT) or None for row in range(count)]


class StrategyFollower(Agent):
    """A model that plays for several members, each by its own strategy."""

    def __init__(self, agent: Agent, strategies: Sequence[str | None]) -> None:
        """Takes a strategy for each ticket of a block."""
        self.agent, self.profile, self.strategies = agent, agent.profile, strategies

    def act(self, decisions: Decisions) -> Answers | Sequence[Future[Answers]]:
        turns = []
        for ticket, turn in zip(decisions.tickets.tolist(), decisions.observations, strict=True):
            strategy = self.strategies[ticket % len(self.strategies)]
            reminder = f"The strategy that you follow: {quote(strategy)}\n" if strategy else ""
            turns.append(replace(turn, situation=reminder + turn.situation))
        return self.agent.act(replace(decisions, observations=objects(turns)))
