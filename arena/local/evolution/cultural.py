"""Generations of the donor game (Vallinder and Hughes, 2024).

The better half survives. Each survivor is joined by a newcomer of its own kind, and newcomers
that are language models write their strategies after reading the survivors'.
"""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import count

import numpy as np

from arena.agents.base import Agent
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.errors import AgentUnavailable
from arena.games.arrays import Floats, Ints, objects
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, TextTurn
from arena.games.speech import quote, tidy_speech
from arena.local.evolution.report import Cohort, Member
from arena.local.evolution.settings import Settings
from arena.matchmaking.fixtures import match_seed

STRATEGY_LIMIT = 600


class Society:
    """One run: a population whose members fill the game's seats."""

    def __init__(
        self, game: Game, agents: Sequence[Agent], settings: Settings, *, run: int, seed: int
    ) -> None:
        self.game, self.agents, self.settings, self.run = game, agents, settings, run
        self.usage: Counter[str] = Counter()
        self.unwritten = 0
        """How often a model gave no strategy."""
        self._founders = settings.starting_counts(len(agents), game.seats)
        self._seed = match_seed(seed, run)
        self._generator = np.random.default_rng(self._seed)
        self._survivors: list[Member] = []
        self._ids = count()

    def next_generation(self, generation: int) -> Cohort:
        """Raises `AgentUnavailable` if a model cannot play on."""
        members = [each.model_copy() for each in self._survivors] + self._newcomers(generation)
        members = [members[index] for index in self._generator.permutation(len(members))]
        returns, faults = self._play(members, match_seed(self._seed, generation))
        scores = np.where(faults > 0, self.game.min_return, returns).mean(axis=0)
        for member, score, faulted in zip(members, scores, faults.sum(axis=0), strict=True):
            member.score, member.faults = float(score), int(faulted)
        # A fresh lottery, or ties would go to those who sat together.
        lots = self._generator.random(len(members))
        members = [members[index] for index in np.lexsort((lots, -scores))]
        for place, member in enumerate(members):
            member.survived = place < len(members) // 2
        self._survivors = [member for member in members if member.survived]
        return Cohort(
            run=self.run, generation=generation, mean_return=returns.mean(), members=members
        )

    def _newcomers(self, generation: int) -> list[Member]:
        if self._survivors:
            newcomers = [self._successor(parent, generation) for parent in self._survivors]
        else:
            kinds = np.repeat(np.arange(len(self.agents)), self._founders).tolist()
            newcomers = [Member(id=next(self._ids), agent=k, born=generation) for k in kinds]
        text = strategy_prompt(
            generation, [(each.score, self._strategy_of(each)) for each in self._survivors]
        )
        for index, agent in enumerate(self.agents):
            writers = [member for member in newcomers if member.agent == index]
            if writers and writes_strategies(agent):
                written = write_strategies(agent, [text] * len(writers), self.usage)
                self.unwritten += written.count(None)
                for member, strategy in zip(writers, written, strict=True):
                    member.strategy = strategy or member.strategy
        return newcomers

    def _successor(self, parent: Member, generation: int) -> Member:
        mutates = self._generator.random() < self.settings.mutation
        agent = int(self._generator.integers(len(self.agents))) if mutates else parent.agent
        strategy = parent.strategy if agent == parent.agent else None
        return Member(
            id=next(self._ids), agent=agent, born=generation, parent=parent.id, strategy=strategy
        )

    def _strategy_of(self, member: Member) -> str | None:
        """A house agent's description serves as its strategy."""
        return member.strategy or self.agents[member.agent].profile.details.get("description")

    def _play(self, members: list[Member], seed: int) -> tuple[Floats, Ints]:
        """Episodes by members: returns, and counts of faults.

        Every second episode moves all along by a seat, which swaps donors and recipients.
        """
        game, seats = self.game, np.arange(self.game.seats)
        sitters = np.array([seats, np.roll(seats, 1)])
        kinds = sorted({member.agent for member in members})
        lineup = [kinds.index(member.agent) for member in members]
        strategies = [members[index].strategy for index in sitters.ravel()]
        agents = [self.agents[kind] for kind in kinds]
        agents = [StrategyFollower(a, strategies) if writes_strategies(a) else a for a in agents]
        plan = plan_match(game, [a.profile for a in agents], episodes=1, seed=seed, lineup=lineup)
        seating, blocks = np.take(lineup, sitters), math.ceil((self.settings.episodes or 1) / 2)
        plan = plan.model_copy(update={"seating": seating.tolist(), "blocks": blocks})
        returns, faults = [], []
        for shard in range(plan.shards):
            record = play_shard(game, plan, shard, agents)
            for note in record.notes.values():
                self.usage.update(note.get("usage", {}))
            if record.outage:
                raise AgentUnavailable(record.outage.reason)
            faulted = np.zeros(record.returns.shape, dtype=np.int64)
            np.add.at(faulted, (record.faults[:, 0], record.faults[:, 2]), 1)
            places = np.tile(sitters.argsort(axis=1), (len(record) // 2, 1))
            returns.append(np.take_along_axis(record.returns, places, axis=1))
            faults.append(np.take_along_axis(faulted, places, axis=1))
        return np.concatenate(returns), np.concatenate(faults)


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
    if agent.profile.details.get("legal_moves") is False:
        prompts = [f'{text}\nThis time only, your move is "ready".' for text in prompts]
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
