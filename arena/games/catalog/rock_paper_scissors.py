"""Repeated rock, paper, scissors. Action ids agree with PettingZoo's and OpenSpiel's."""

from collections.abc import Callable, Collection, Mapping

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import Decisions, TextTurn
from arena.games.history import first_told
from arena.games.house import RANDOM, HouseAgent
from arena.games.options import Options
from arena.games.spaces import PETTINGZOO_VIEW, VECTOR_VIEW, Discrete, Role, View

THROWS = ("rock", "paper", "scissors")
UNPLAYED = 3
PAYOFFS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])  # By own throw, then the other's.
REMEMBERED_ROUNDS = 5
FRAME_ROUNDS = 15
HISTORY_VIEW = "history"
"""Every round, newest first: the seat's own throw and the opponent's."""
HABIT = 0.8


class RockPaperScissorsParameters(Options):
    rounds: int = Field(15, ge=1, le=1000, description="How many rounds; the players know it.")


class RockPaperScissors(Game):
    id = "rock_paper_scissors"
    version = 1
    title = "Rock, paper, scissors"
    kind = Kind.COMPETITIVE
    move_notation = 'A move is "rock", "paper" or "scissors".'
    Parameters = RockPaperScissorsParameters
    variants = ({"rounds": 3},)
    zero_sum = simultaneous = for_chips = True
    unit = "rounds"
    drawing = "rock_paper_scissors"

    def __init__(self, parameters: RockPaperScissorsParameters) -> None:
        super().__init__(parameters)
        self.rounds = parameters.rounds
        self.min_return, self.max_return = -float(self.rounds), float(self.rounds)
        views = {
            VECTOR_VIEW: View(
                (REMEMBERED_ROUNDS, 2, 3),
                f"The last {REMEMBERED_ROUNDS} rounds, newest first: the seat's own throw and "
                "the opponent's, one-hot.",
            ),
            PETTINGZOO_VIEW: View(
                (4,), "The opponent's last throw, one-hot; the fourth is for none."
            ),
        }
        self.roles = (Role("player", Discrete(3), views),) * 2
        self.rules = (
            f"Two players play {self.rounds} rounds. In each round both choose rock, paper or "
            "scissors at the same time, in secret; then the choices are shown. Paper beats rock, "
            "scissors beat paper, and rock beats scissors. You score 1 for a round that you win, "
            "-1 for one that you lose and 0 for equal choices. Score as much as you can. Your "
            "opponent may have habits that you can use, and may use yours."
        )

    def start(self, deals: Keys) -> "RockPaperScissorsBatch":
        return RockPaperScissorsBatch(
            self, np.full((len(deals), self.rounds, 2), UNPLAYED, dtype=np.int8)
        )

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            **{throw: _habit(action) for action, throw in enumerate(THROWS)},
            "cycle": _best_responder("Throws whatever beats its own last throw.", _cycle),
            "copy": _best_responder("Repeats the opponent's last throw.", _copy),
            "counter": _best_responder(
                "Throws whatever beats the opponent's last throw.", _counter
            ),
            "frequency": _best_responder(
                "Answers the opponent's throws so far as a mix.", _frequency
            ),
            "predictor": _best_responder(
                "Learns how the opponent follows the last round.", _predictor
            ),
        }


class RockPaperScissorsBatch(ArrayBatch):
    def __init__(self, game: RockPaperScissors, throws: Ints) -> None:
        self.game, self.throws = game, throws
        self.played = np.zeros(len(throws), dtype=np.int64)
        self.lead = np.zeros(len(throws), dtype=np.int64)

    def movers(self, episodes: Ints) -> Bools:
        return np.repeat(self.played[episodes, None] < self.game.rounds, 2, axis=1)

    def truncated(self, episodes: Ints) -> Bools:
        """As in PettingZoo's, whose view cannot tell one round from another."""
        return np.ones((len(episodes), 2), dtype=np.bool_)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), len(THROWS)), dtype=np.bool_)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.throws[episodes, self.played[episodes]] = actions
        self.lead[episodes] += PAYOFFS[actions[:, 0], actions[:, 1]]
        self.played[episodes] += 1

    def returns(self, episodes: Ints) -> Floats:
        return np.outer(self.lead[episodes], (1, -1)).astype(np.float64)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        depth = {PETTINGZOO_VIEW: 1, VECTOR_VIEW: REMEMBERED_ROUNDS}.get(view, self.game.rounds)
        rounds = self.played[episodes, None, None] - 1 - np.arange(depth)[:, None]
        players = seats[:, None, None] ^ np.arange(2)
        recalled = self.throws[episodes[:, None, None], np.maximum(rounds, 0), players]
        history = np.where(rounds >= 0, recalled, np.int8(UNPLAYED))
        if view == HISTORY_VIEW:
            return history
        one_hot = np.eye(4, dtype=np.float32)
        return one_hot[history[:, 0, 1]] if view == PETTINGZOO_VIEW else one_hot[:, :3][history]

    def text(self, episode: int, seat: int) -> TextTurn:
        situation = (
            f"You are {self.game.seat_name(seat)}. "
            f"This is round {self.played[episode] + 1} of {self.game.rounds}.\n"
            f"{self._story(episode)}"
        )
        return TextTurn(situation, dict(enumerate(THROWS)))

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return THROWS[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        played, rounds = int(self.played[episode]), self.game.rounds
        first = first_told(played, FRAME_ROUNDS, over=played == rounds)
        throws = self.throws[episode, first:played].tolist()
        return {
            "text": self._story(episode, first),
            "rounds": rounds,
            "first": first,
            "throws": throws,
        }

    def _story(self, episode: int, first: int = 0) -> str:
        throws = self.throws[episode, first : self.played[episode]].tolist()
        lines = [
            f"Round {number}: Player 1 threw {THROWS[one]}, Player 2 threw {THROWS[other]}."
            for number, (one, other) in enumerate(throws, first + 1)
        ]
        lead = int(self.lead[episode])
        return "\n".join([*lines, f"Score: Player 1 has {lead}, Player 2 has {-lead}."])


def _habit(action: int) -> HouseAgent:
    weights = np.where(np.arange(3) == action, HABIT, (1 - HABIT) / 2)
    return HouseAgent(
        f"Throws {THROWS[action]} {HABIT:.0%} of the time.",
        lambda game, options: lambda decisions: np.tile(weights, (len(decisions), 1)),
    )


def _best_responder(description: str, expect: Callable[[Floats, Floats], Floats]) -> HouseAgent:
    """`expect` weighs the opponent's next throws, from one-hot histories of both players."""

    def weigh(decisions: Decisions) -> Floats:
        own, other = np.eye(4)[:, :3][decisions.observations.transpose(2, 0, 1)]
        gains = expect(own, other) @ PAYOFFS.T
        return np.asarray(np.isclose(gains, gains.max(axis=1, keepdims=True)), dtype=np.float32)

    return HouseAgent(description, lambda game, options: weigh, HISTORY_VIEW)


def _cycle(own: Floats, other: Floats) -> Floats:
    return own[:, 0]


def _copy(own: Floats, other: Floats) -> Floats:
    return np.roll(other[:, 0], -1, axis=1)


def _counter(own: Floats, other: Floats) -> Floats:
    return other[:, 0]


def _frequency(own: Floats, other: Floats) -> Floats:
    return np.asarray(other.sum(axis=1))


def _predictor(own: Floats, other: Floats) -> Floats:
    """Follows the best of nine theories: the opponent's throw is rock, our last or its own last,
    shifted by 0, 1 or 2."""
    rock = np.broadcast_to(np.eye(3)[0], own.shape)
    theories = np.stack(
        [np.roll(cue, shift, axis=2) for cue in (rock, own, other) for shift in range(3)]
    )
    hits = (theories[:, :, 1:] * other[:, :-1]).sum(axis=(2, 3))
    trust = np.exp(hits - hits.max(axis=0))
    return np.asarray((trust[..., None] * theories[:, :, 0]).sum(axis=0))


GAME = RockPaperScissors
