"""The repeated public goods game, with the figures of Fehr and Gächter (2000, 2002).

Actions up to the endowment are contributions. When it is time to punish, 0 punishes nobody, and
the ids after the endowment spend 1 to 5 points on the next seat, then on the one after, and so on.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from math import ceil
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import Game, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.house import SUMMARY_VIEW, Rule, population_scenarios, rule_agent, summary
from arena.games.dilemmas.rounds import (
    SPEECH_LIMIT,
    RoundsBatch,
    and_said,
    plural,
    shard_size,
    standings,
    starting_with,
)
from arena.games.history import first_told
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

MOST_SPENT = 5
FINE = 3
"""What a point spent on punishment costs its target."""
NO_PUNISHMENT = 0
FRAME_ROUNDS = 10


class PublicGoodsParameters(Options):
    players: int = Field(4, ge=2, le=12, description="How many players.")
    rounds: int = Field(10, ge=1, le=100, description="How many rounds; the players know it.")
    endowment: int = Field(20, ge=1, le=100, description="What each player is given each round.")
    multiplier: float = Field(1.6, gt=1, description="Of the pool; less than the players.")
    sequential: bool = Field(False, description="Each sees what those before it put in.")
    threshold: int = Field(0, ge=0, description="A pool smaller than this is lost.")
    punishment: bool = Field(False, description="After each round, a player may fine another.")
    talk: bool = Field(False, description="A message may go with each contribution.")

    @model_validator(mode="after")
    def _is_a_dilemma(self) -> Self:
        if self.multiplier >= self.players:
            raise ValueError(
                "with a multiplier as large as the number of players, contributing costs nothing "
                f"and there is no dilemma. Choose a multiplier between 1 and {self.players}"
            )
        if self.threshold > (most := self.players * self.endowment):
            raise ValueError(f"no pool can reach that threshold. Choose one of at most {most}")
        return self


class PublicGoods(Game):
    id = "public_goods"
    version = 1
    title = "Public goods"
    kind = Kind.MIXED_MOTIVE
    move_notation = (
        "A contribution is a bare whole number. Where the rules allow punishment, that move is "
        '"punish nobody", or like "spend 2 on Player 3".'
    )
    Parameters = PublicGoodsParameters
    variants = (
        {"players": 3, "rounds": 3, "sequential": True, "threshold": 30, "talk": True},
        {"rounds": 4, "punishment": True},
    )
    drawing = "public_goods"
    parameters: PublicGoodsParameters

    def __init__(self, parameters: PublicGoodsParameters) -> None:
        super().__init__(parameters)
        players, endowment = parameters.players, parameters.endowment
        self.rounds, self.endowment, self.has_speech = parameters.rounds, endowment, parameters.talk
        self.simultaneous = parameters.punishment or not parameters.sequential
        self.shard_episodes = shard_size(self.rounds, players, self.shard_episodes)
        view = View(
            (3 * players + 4,),
            "Three blocks with a number per player, starting with the seat itself: last round's "
            "contribution and this round's so far, over the endowment, and whether this round's "
            "is in. Then whether it is time to punish, whether a round has been played, the fines "
            "that the seat got last round over the most possible, and the share of rounds played.",
            binary=False,
        )
        actions = endowment + 1 + parameters.punishment * (players - 1) * MOST_SPENT
        self.roles = (Role("player", Discrete(actions), {VECTOR_VIEW: view}),) * players
        own = np.arange(endowment + 1)
        best = self.earnings(own, own + endowment * (players - 1)).max()
        self.min_return = float(-MOST_SPENT * self.rounds * parameters.punishment)
        # Summed as returns are, so that rounding cannot carry one past its bound.
        self.max_return = float(np.full(self.rounds, best).cumsum()[-1])
        self.rules = " ".join(self._sentences())

    def earnings(self, own: Ints | int, pool: Ints) -> Floats:
        """In one round, before any punishment. The pool includes the player's own part."""
        paid_out = self.parameters.multiplier * pool * (pool >= self.parameters.threshold)
        return np.asarray(self.endowment - own + paid_out / self.seats)

    def _sentences(self) -> list[str]:
        settings = self.parameters
        order = (
            "Players choose one after another, in seat order, and see the choices before theirs."
            if settings.sequential
            else "All choose at the same time, in secret; then the choices are shown."
        )
        sentences = [
            f"{self.seats} players play {plural(self.rounds, 'round')}. In each round you are "
            f"given {self.endowment} points, put any whole number of them into a common pool, and "
            f"keep the rest. {order} The pool is multiplied by {settings.multiplier:g} and divided "
            "equally among all the players, whatever each put in."
        ]
        if settings.threshold:
            sentences.append(f"But if less than {settings.threshold} was put in, the pool is lost.")
        if settings.punishment:
            sentences.append(
                f"Then all may at the same time spend up to {MOST_SPENT} points to punish one "
                f"other player, who loses {FINE} points for each one spent, but no more than "
                "they made in that round. Everyone sees who punished whom."
            )
        if settings.talk:
            sentences.append("You may send a message with your contribution; it is shown with it.")
        return [*sentences, "Earn as many points as you can over all the rounds."]

    def start(self, deals: Keys) -> "PublicGoodsBatch":
        return PublicGoodsBatch(self, len(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        defectors = {"defectors": ["selfish"]}
        mix = {"a mix": ["conditional", "fair_share", "punisher", "selfish"]}
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["generous"],
                **defectors,
                "copiers": ["tit_for_tat"],
                "grudgers": ["grudger"],
                "punishers": ["punisher"],
                **mix,
            },
            majority={**defectors, **mix},
        )


class PublicGoodsBatch(RoundsBatch):
    def __init__(self, game: PublicGoods, size: int) -> None:
        super().__init__(size)
        self.game = game
        # A spare round lets a finished episode be looked at like any other.
        history = (size, game.rounds + 1, game.seats)
        self.given = np.zeros(history, dtype=np.int16)
        self.spent = np.zeros(history, dtype=np.int16)
        self.targets = np.zeros(history, dtype=np.int16)
        self.contributors = np.zeros(size, dtype=np.int64)
        """How many have contributed in this round. While it is all of them, they punish."""
        self.last_fines = np.zeros((size, game.seats), dtype=np.int64)
        self.least_given = np.full((size, game.seats), game.endowment)
        self.points = np.zeros((size, game.seats))

    def _punishing(self, episodes: Ints | int) -> Bools:
        return np.asarray(self.contributors[episodes] == self.game.seats)

    def movers(self, episodes: Ints) -> Bools:
        in_turn = self.contributors[episodes, None] == np.arange(self.game.seats)
        everyone = self._punishing(episodes) | (not self.game.parameters.sequential)
        going_on = self.played[episodes] < self.game.rounds
        return np.asarray((in_turn | everyone[:, None]) & going_on[:, None])

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        fines = (self.game.seats - 1) * MOST_SPENT * self.game.parameters.punishment
        actions = np.arange(self.game.endowment + 1 + fines)
        fitting = (actions > self.game.endowment) == self._punishing(episodes)[:, None]
        return np.asarray(fitting | (actions == 0))  # To put in nothing, or punish nobody.

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.hear(speech)
        punishing = self._punishing(episodes)
        if punishing.any():
            self._punish(episodes[punishing], actions[punishing])
        self._contribute(episodes[~punishing], actions[~punishing])

    def _contribute(self, episodes: Ints, actions: Ints) -> None:
        movers = self.movers(episodes)
        self.given[episodes, self.played[episodes]] += actions * movers
        self.contributors[episodes] += movers.sum(axis=1)
        complete = episodes[self._punishing(episodes)]
        self.points[complete] += self._earnings(complete)
        if not self.game.parameters.punishment:
            self._end_round(complete)

    def _punish(self, episodes: Ints, actions: Ints) -> None:
        seats = np.arange(self.game.seats)
        targets, spent = self._read_punishment(seats, actions)
        fines = FINE * (spent[:, :, None] * (targets[:, :, None] == seats)).sum(axis=1)
        self.points[episodes] -= spent + np.minimum(fines, self._earnings(episodes))
        now = (episodes, self.played[episodes])
        self.targets[now], self.spent[now], self.last_fines[episodes] = targets, spent, fines
        self._end_round(episodes)

    def _read_punishment(self, seats: Ints, actions: Ints) -> tuple[Ints, Ints]:
        """Whom each seat punishes, and what it spends."""
        offsets, levels = np.divmod(actions - self.game.endowment - 1, MOST_SPENT)
        return (seats + 1 + offsets) % self.game.seats, (levels + 1) * (actions != NO_PUNISHMENT)

    def _earnings(self, episodes: Ints) -> Floats:
        given = self.given[episodes, self.played[episodes]]
        return self.game.earnings(given, given.sum(axis=1, keepdims=True))

    def _end_round(self, episodes: Ints) -> None:
        given = self.given[episodes, self.played[episodes]]
        self.least_given[episodes] = np.minimum(self.least_given[episodes], given)
        self.played[episodes] += 1
        self.contributors[episodes] = 0

    def returns(self, episodes: Ints) -> Floats:
        return np.asarray(self.points[episodes])

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        """Giving under half the endowment is a defection. Regret leaves punishment aside."""
        game, points, given = self.game, self.points[episodes], self.given[episodes, :-1]
        others = given.sum(axis=2, keepdims=True, dtype=np.int16) - given
        best_fixed = np.zeros(points.shape)
        for own in range(game.endowment + 1):
            best_fixed = np.maximum(best_fixed, game.earnings(own, others + own).sum(axis=1))
        defected = 2 * given < game.endowment
        provoked = defected.sum(axis=2, keepdims=True) > defected
        ideal = game.parameters.multiplier * game.endowment * game.rounds
        metrics = {
            "cooperation_rate": given.mean(axis=1) / game.endowment,
            **measures.reciprocity(defected, provoked, np.ones_like(defected)),
            "external_regret": best_fixed - game.earnings(given, others + given).sum(axis=1),
            "rationality": (given == given.min(axis=2, keepdims=True)).mean(axis=1),
            "top_scorer_rate": measures.top_scorers(points),
            "efficiency": points.mean(axis=1) / ideal,
            "equality": measures.equality(points),
        }
        if game.parameters.threshold:
            provided = given.sum(axis=2) >= game.parameters.threshold
            metrics["provision_rate"] = provided.mean(axis=1)
        if game.parameters.punishment:
            metrics["punishment_rate"] = (self.spent[episodes, :-1] > 0).mean(axis=1)
        return metrics

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        game, played = self.game, self.played[episodes]
        rows, table = episodes[:, None], starting_with(seats, game.seats)
        # Before the first round this reads the spare one, which is empty.
        last, now = (self.given[rows, played[:, None] - ago, table] for ago in (1, 0))
        is_in, punishing = table < self.contributors[rows], self._punishing(episodes)
        if view == SUMMARY_VIEW:
            assumed = np.where(played[:, None] > 0, last, game.endowment)
            latest = np.where(is_in, now, assumed)[:, 1:]
            fair = ceil(game.parameters.threshold / game.seats or game.endowment / 2)
            return summary(
                endowment=np.full(len(seats), game.endowment),
                fair_share=np.full(len(seats), fair),
                punishing=punishing,
                given=now[:, 0],
                average=latest.mean(axis=1),
                lowest=latest.min(axis=1),
                seats_before_lowest=latest.argmin(axis=1),
                lowest_ever=self.least_given[rows, table[:, 1:]].min(axis=1),
            )
        fined = self.last_fines[episodes, seats] / (FINE * MOST_SPENT * (game.seats - 1))
        blocks = [last / game.endowment, now / game.endowment, is_in]
        facts = [punishing, played > 0, fined, played / game.rounds]
        return np.column_stack([*blocks, *facts]).astype(np.float32)

    def speech_limit(self, episode: int, seat: int) -> int:
        return SPEECH_LIMIT if self.game.has_speech and not self._punishing(episode) else 0

    def text(self, episode: int, seat: int) -> TextTurn:
        legal = np.flatnonzero(self.legal(np.array([episode]), np.array([seat]))).tolist()
        if self._punishing(episode):
            task = "Choose whom to punish, if anyone, and how many points to spend on it."
            moves = {action: self.move_name(episode, seat, action) for action in legal}
        else:
            task = "Choose how many points to put into the pool."
            moves = {amount: str(amount) for amount in legal}
        situation = (
            f"You are {self.game.seat_name(seat)}. This is round {self.played[episode] + 1} of "
            f"{self.game.rounds}.\n{self._story(episode)}\n{task}"
        )
        return TextTurn(situation, moves, speech_limit=self.speech_limit(episode, seat))

    def move_name(self, episode: int, seat: int, action: int) -> str:
        if not self._punishing(episode):
            return f"put in {action}"
        target, spent = self._read_punishment(np.array(seat), np.array(action))
        return f"spend {spent} on {self.game.seat_name(int(target))}" if spent else "punish nobody"

    def _contributions(self, episode: int, first: int) -> list[list[int]]:
        """By round; the last may be under way, and short of some seats."""
        played, begun = self.played[episode], self.contributors[episode]
        rounds: list[list[int]] = self.given[episode, first:played].tolist()
        return [*rounds, self.given[episode, played, :begun].tolist()] if begun else rounds

    def _punishments(self, episode: int, first: int) -> list[Json]:
        spent = np.argwhere(self.spent[episode, first : self.played[episode]])
        return [
            {
                "round": past,
                "seat": seat,
                "target": int(self.targets[episode, past, seat]),
                "spent": int(self.spent[episode, past, seat]),
            }
            for past, seat in (spent + np.array([first, 0])).tolist()
        ]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        played = int(self.played[episode])
        first = first_told(played, FRAME_ROUNDS, over=played == self.game.rounds)
        return {
            "text": self._story(episode, first),
            "first": first,
            **self.game.parameters.model_dump(
                include={"rounds", "endowment", "multiplier", "threshold", "punishment"}
            ),
            "contributions": self._contributions(episode, first),
            "punishments": self._punishments(episode, first),
            "points": self.points[episode].tolist(),
        }

    def _story(self, episode: int, first: int = 0) -> str:
        game, words, fines = self.game, self.words(episode, first), defaultdict(list)
        for fine in self._punishments(episode, first):
            fines[fine["round"]].append(fine)
        names = [game.seat_name(seat) for seat in range(game.seats)]
        lines = []
        for past, amounts in enumerate(self._contributions(episode, first), first):
            deeds = [
                f"{names[seat]} put in {amount}{and_said(words.get((past, seat)))}"
                for seat, amount in enumerate(amounts)
            ]
            sentences = [f"Round {past + 1}: {'; '.join(deeds)}."]
            if len(amounts) == game.seats and sum(amounts) < game.parameters.threshold:
                sentences.append("The pool was too small, and was lost.")
            sentences += [
                f"{names[fine['seat']]} spent {fine['spent']} to punish {names[fine['target']]}."
                for fine in fines[past]
            ]
            lines.append(" ".join(sentences))
        return "\n".join([*lines, f"Points: {standings(names, self.points[episode].tolist())}."])


def _contributor(description: str, amount: Rule) -> HouseAgent:
    return rule_agent(
        description, lambda seen: np.where(seen.punishing, NO_PUNISHMENT, amount(seen))
    )


def _punisher(seen: Any) -> Array:
    shortfall = (seen.given - seen.lowest) / seen.endowment
    spent = np.ceil(shortfall * MOST_SPENT)
    fine = np.where(
        spent > 0, seen.endowment + seen.seats_before_lowest * MOST_SPENT + spent, NO_PUNISHMENT
    )
    return np.where(seen.punishing, fine, np.ceil(seen.average))


# They go by each other player's latest contribution, and assume the best of one not yet seen.
HOUSE_AGENTS = {
    "random": RANDOM,
    "generous": _contributor("Puts in everything.", lambda seen: seen.endowment),
    "selfish": _contributor("Puts in nothing.", lambda seen: 0),
    "fair_share": _contributor(
        "Puts in an equal part of the threshold, or half its points where there is none.",
        lambda seen: seen.fair_share,
    ),
    "conditional": _contributor(
        "Puts in the others' mean, rounded down.", lambda seen: np.floor(seen.average)
    ),
    "tit_for_tat": _contributor("Puts in as little as any other did.", lambda seen: seen.lowest),
    "grudger": _contributor(
        "Puts in everything until a round in which another holds back, and nothing ever after.",
        lambda seen: seen.endowment * (seen.lowest_ever == seen.endowment),
    ),
    "punisher": rule_agent(
        "Puts in the others' mean, rounded up. Where it may, it fines whoever put in least, in "
        "proportion to how much less than itself.",
        _punisher,
    ),
}

GAME = PublicGoods
