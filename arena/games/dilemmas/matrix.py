"""Repeated games of two moves, one cooperative and one not, which differ only in their payoffs."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import CHANCE, Game, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.house import SUMMARY_VIEW, Populations, population_scenarios, summary
from arena.games.dilemmas.rounds import (
    SPEECH_LIMIT,
    RoundsBatch,
    and_said,
    plural,
    shard_size,
    standings,
    starting_with,
)
from arena.games.dilemmas.strategies import STRATEGIES, house_agent
from arena.games.history import first_told
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.keys import derive, uniform
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

COOPERATE, DEFECT = 0, 1
REMEMBERED_ROUNDS = 5
NARRATED_ROUNDS = 50
"""Earlier ones are only counted, or a long game's prompts would outgrow a model's context."""
FRAME_ROUNDS = 20
OPENING_ROUNDS = 4
NOISE_STREAM = 1
UNDEALT = 0


class MatrixParameters(Options):
    rounds: int = Field(20, ge=1, le=1000, description="How many rounds; the players know it.")
    players: int = Field(2, ge=2, le=12, description="Each earns its mean against the others.")
    talk: bool = Field(False, description="A message may go with each move.")
    noise: float = Field(0, ge=0, le=0.5, description="The chance that a move becomes the other.")
    end_chance: float = Field(
        0, ge=0, lt=1, description="The chance of ending after each round; rounds is the limit."
    )


class MatrixGame(Game):
    kind = Kind.MIXED_MOTIVE
    Parameters = MatrixParameters
    simultaneous = True
    drawing = "rounds"

    moves: ClassVar[tuple[str, str]]
    """The cooperative move, then the other."""
    payoffs: ClassVar[tuple[tuple[int, int], tuple[int, int]]]
    """By own move, then the other player's."""
    premise: ClassVar[str]
    """The payoffs in words."""
    strategies: ClassVar[tuple[str, ...]] = tuple(STRATEGIES)
    reciprocators: ClassVar[Populations]
    mix: ClassVar[tuple[str, ...]]
    defection_dominates: ClassVar[bool] = False

    def __init__(self, parameters: MatrixParameters) -> None:
        super().__init__(parameters)
        self.rounds, self.has_speech = parameters.rounds, parameters.talk
        self.noise, self.end_chance = parameters.noise, parameters.end_chance
        self.hidden_information = self.end_chance > 0 and self.rounds > 1
        self.has_chance = self.hidden_information or self.noise > 0
        reached = (1 - self.end_chance) ** np.arange(self.rounds)
        self.length_chances = reached - np.append(reached[1:], 0)
        self.min_return, self.max_return = 0.0, float(np.max(self.payoffs) * self.rounds)
        self.shard_episodes = shard_size(self.rounds, parameters.players, self.shard_episodes)
        view = View(
            (REMEMBERED_ROUNDS * parameters.players * 2 + 1,),
            f"The last {REMEMBERED_ROUNDS} rounds, newest first: for each player, starting with "
            f"the seat itself, one-hot {' or '.join(self.moves)}. Last, the share of "
            "rounds played.",
            binary=False,
        )
        self.roles = (Role("player", Discrete(2), {VECTOR_VIEW: view}),) * parameters.players
        self.rules = " ".join(self._sentences())

    def _sentences(self) -> list[str]:
        length = f"{'at most ' * self.hidden_information}{plural(self.rounds, 'round')}"
        sentences = [f"{self.seats} players play {length}."]
        if self.hidden_information:
            sentences.append(
                f"After each round the game ends with probability {self.end_chance:g}."
            )
        sentences.append(self.premise)
        if self.seats > 2:
            sentences.append("Your points for a round are your average against the other players.")
        if self.noise:
            sentences.append(
                f"With probability {self.noise:g} a choice slips, and the opposite move is played, "
                "shown and scored instead; only its own player is told that it slipped."
            )
        if self.has_speech:
            sentences.append(
                "You may send a message with your choice; it is shown with the choices."
            )
        return [*sentences, "Earn as many points as you can over all the rounds."]

    def start(self, deals: Keys) -> "MatrixBatch":
        return MatrixBatch(self, deals)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, **{n: house_agent(n, self.moves) for n in self.strategies}}

    def scenarios(self) -> list[Scenario]:
        defectors, mix = {"defectors": ["always_defect"]}, {"a mix": self.mix}
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["always_cooperate"],
                **defectors,
                **self.reciprocators,
                **mix,
            },
            majority={**defectors, **mix},
        )


class MatrixBatch(RoundsBatch):
    def __init__(self, game: MatrixGame, deals: Keys) -> None:
        super().__init__(len(deals))
        self.game = game
        self.noise_keys = derive(deals, NOISE_STREAM)
        self.horizons = np.full(len(deals), UNDEALT if game.hidden_information else game.rounds)
        history = (len(deals), game.rounds, game.seats)
        self.defected = np.zeros(history, dtype=np.bool_)
        """As played, after any slip."""
        self.slipped = np.zeros(history, dtype=np.bool_)
        self.provoked = np.zeros(history, dtype=np.bool_)
        """Whether any other seat defected."""
        self.provocations = np.zeros((len(deals), game.seats), dtype=np.int64)
        self.points = np.zeros((len(deals), game.seats), dtype=np.int64)
        """Summed over the other players."""

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        """The number of rounds, less one, is dealt in secret before the first."""
        waiting = episodes[self.horizons[episodes] == UNDEALT]
        return waiting, np.tile(self.game.length_chances, (len(waiting), 1))

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        self.horizons[episodes] = outcomes + 1

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        return () if seat == CHANCE else None

    def movers(self, episodes: Ints) -> Bools:
        going_on = self.played[episodes] < self.horizons[episodes]
        return np.repeat(going_on[:, None], self.game.seats, axis=1)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), 2), dtype=np.bool_)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.hear(speech)
        now = (episodes, self.played[episodes])
        if self.game.noise:
            keys = derive(self.noise_keys[episodes], self.played[episodes])
            slips = uniform(derive(keys[:, None], np.arange(self.game.seats))) < self.game.noise
            self.slipped[now], actions = slips, actions ^ slips
        defectors = actions.sum(axis=1, keepdims=True) - actions
        self.points[episodes] += self._earnings(actions, defectors)
        self.defected[now], self.provoked[now] = actions, defectors > 0
        self.provocations[episodes] += defectors > 0
        self.played[episodes] += 1

    def _earnings(self, moves: Ints | int, defectors: Ints) -> Ints:
        payoffs, cooperators = np.array(self.game.payoffs), self.game.seats - 1 - defectors
        return np.asarray(
            payoffs[:, COOPERATE].take(moves) * cooperators
            + payoffs[:, DEFECT].take(moves) * defectors
        )

    def returns(self, episodes: Ints) -> Floats:
        return self.points[episodes] / (self.game.seats - 1)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        """A seat is judged on what it chose, against what the others were seen to play."""
        game, rounds = self.game, self.played[episodes]
        played = (np.arange(game.rounds) < rounds[:, None])[..., None]
        seen = self.defected[episodes]
        chosen = seen ^ self.slipped[episodes]
        defectors = seen.sum(axis=2, keepdims=True, dtype=np.int8) - seen
        always_one, always_other, own = (
            (self._earnings(moves, defectors) * played).sum(axis=1) / (game.seats - 1)
            for moves in (COOPERATE, DEFECT, chosen.astype(np.int8))
        )
        returns, cooperation = self.returns(episodes), measures.rate(~chosen, played)
        metrics = {
            "cooperation_rate": cooperation,
            **measures.reciprocity(chosen, self.provoked[episodes], played),
            "external_regret": np.maximum(always_one, always_other) - own,
            "efficiency": returns.mean(axis=1) / (game.payoffs[COOPERATE][COOPERATE] * rounds),
            "equality": measures.equality(returns),
        }
        if game.defection_dominates:
            metrics |= {
                "rationality": 1 - cooperation,
                "top_scorer_rate": measures.top_scorers(returns),
            }
        return metrics

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view == SUMMARY_VIEW:
            return self._summary(episodes, seats)
        rounds = self.played[episodes, None, None] - 1 - np.arange(REMEMBERED_ROUNDS)[:, None]
        players = starting_with(seats, self.game.seats)[:, None]
        recent = self.defected[episodes[:, None, None], np.maximum(rounds, 0), players]
        one_hot = (recent[..., None] == np.arange(2)) & (rounds >= 0)[..., None]
        progress = self.played[episodes, None] / self.game.rounds
        return np.hstack([one_hot.reshape(len(episodes), -1), progress], dtype=np.float32)

    def _summary(self, episodes: Ints, seats: Ints) -> Array:
        played = self.played[episodes]

        def ago(history: Bools, rounds: int) -> Bools:
            return np.asarray(
                history[episodes, np.maximum(played - rounds, 0), seats] & (played >= rounds)
            )

        opening = self.provoked[episodes, :OPENING_ROUNDS, seats]
        return summary(
            played=played,
            defected=ago(self.defected, 1),
            provoked=ago(self.provoked, 1),
            provoked_before=ago(self.provoked, 2),
            provocations=self.provocations[episodes, seats],
            provoked_in_opening=opening.any(axis=1),
            answered_probe=opening[:, 1:3].any(axis=1),
        )

    def speech_limit(self, episode: int, seat: int) -> int:
        return SPEECH_LIMIT if self.game.has_speech else 0

    def text(self, episode: int, seat: int) -> TextTurn:
        game = self.game
        situation = (
            f"You are {game.seat_name(seat)}. This is round {self.played[episode] + 1} of "
            f"{'at most ' * game.hidden_information}{game.rounds}.\n"
            f"{self._story(episode, [seat])}"
        )
        moves = dict(enumerate(game.moves))
        return TextTurn(situation, moves, speech_limit=self.speech_limit(episode, seat))

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.game.moves[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        played = int(self.played[episode])
        over = played == self.horizons[episode]
        first = first_told(played, FRAME_ROUNDS, over=over)
        slips = np.argwhere(self.slipped[episode, first:played]).tolist()
        return {
            "text": self._story(episode, informed)
            if over
            else self._since(episode, informed, first),
            "rounds": self.game.rounds,
            "labels": list(self.game.moves),
            "first": first,
            "choices": self.defected[episode, first:played].astype(int).tolist(),
            "slips": [[first + past, seat] for past, seat in slips if seat in informed],
            "points": self.returns(np.array([episode]))[0].tolist(),
            "payoffs": [list(row) for row in self.game.payoffs],
        }

    def _story(self, episode: int, informed: Collection[int]) -> str:
        game, first = self.game, max(int(self.played[episode]) - NARRATED_ROUNDS, 0)
        tally = "; ".join(
            f"{game.seat_name(seat)} chose {game.moves[DEFECT]} {plural(count, 'time')}"
            for seat, count in enumerate(self.defected[episode, :first].sum(axis=0).tolist())
        )
        earlier = f"Up to round {first}: {tally}.\n" if first else ""
        return earlier + self._since(episode, informed, first)

    def _since(self, episode: int, informed: Collection[int], first: int) -> str:
        game, words = self.game, self.words(episode, first)
        names = [game.seat_name(seat) for seat in range(game.seats)]
        lines = []
        for past in range(first, self.played[episode]):
            slips, deeds = self.slipped[episode, past].tolist(), []
            for seat, move in enumerate(self.defected[episode, past].tolist()):
                deed = f"{'played' if game.noise else 'chose'} {game.moves[move]}"
                slip = " (a slip)" if slips[seat] and seat in informed else ""
                deeds.append(f"{names[seat]} {deed}{slip}{and_said(words.get((past, seat)))}")
            lines.append(f"Round {past + 1}: {'; '.join(deeds)}.")
        points = self.returns(np.array([episode]))[0].tolist()
        return "\n".join([*lines, f"Points: {standings(names, points)}."])
