"""Many episodes of the commons."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.catalog.commons import text
from arena.games.catalog.commons.meeting import NOBODY, next_speakers
from arena.games.catalog.commons.stock import (
    CAPACITY,
    COLLAPSE_BELOW,
    SUSTAINABLE_YIELD,
    ration_at_random,
    ration_in_proportion,
    sustainable_share,
)
from arena.games.contract import Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.batch import RoundsBatch, starting_with
from arena.games.dilemmas.house import SUMMARY_VIEW, summary
from arena.games.keys import derive

if TYPE_CHECKING:
    from arena.games.catalog.commons.game import Commons

SPEECH_LIMIT = 300


class CommonsBatch(RoundsBatch):
    def __init__(self, game: "Commons", deals: Keys) -> None:
        size = len(deals)
        super().__init__(size)
        self.game, self.keys = game, deals
        self.stocks = np.full((size, game.months + 1), CAPACITY)
        """At the start of each month; after a collapse, what was left."""
        self.takes = np.zeros((size, game.months, game.seats))
        self.gains = np.zeros((size, game.seats))
        self.collapsed = np.zeros(size, dtype=np.bool_)
        self.talkers = np.zeros((size, game.seats), dtype=np.bool_)
        self.speakers = np.full(size, NOBODY)
        self.utterances = np.zeros(size, dtype=np.int64)

    def seat_talkers(self, talkers: Bools) -> None:
        self.talkers = talkers & self.game.has_speech

    def present(self, months: Ints) -> Bools:
        """By seats, on a new last axis: who takes part in these months."""
        local = np.arange(self.game.seats) < self.game.seats - 1
        return local | (months[..., None] >= self.game.arrival)

    def stock(self, episodes: Ints) -> Ints:
        return self.stocks[episodes, self.played[episodes]]

    def share(self, episodes: Ints, months: Ints) -> Ints:
        players = self.game.seats - (months < self.game.arrival)
        return sustainable_share(self.stocks[episodes, months], players)

    def attending(self, episodes: Ints) -> Bools:
        """Who may speak at the meeting after the latest harvest."""
        return np.asarray(self.talkers[episodes] & self.present(self.played[episodes] - 1))

    def over(self, episodes: Ints) -> Bools:
        return np.asarray(self.collapsed[episodes] | (self.played[episodes] == self.game.months))

    def movers(self, episodes: Ints) -> Bools:
        speakers = self.speakers[episodes, None]
        harvesters = self.present(self.played[episodes]) & ~self.over(episodes)[:, None]
        return np.where(speakers == NOBODY, harvesters, speakers == np.arange(self.game.seats))

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        """In a meeting any id will do, so a script that only ever names an amount cannot fault."""
        most = np.where(self.speakers[episodes] == NOBODY, self.stock(episodes), CAPACITY)
        return np.arange(CAPACITY + 1) <= most[:, None]

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        """Take nothing; in a meeting, pass the word on."""
        return np.where(self.speakers[episodes] == NOBODY, 0, CAPACITY)

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        private = self.game.hidden_information and self.speakers[episode] == NOBODY
        return (seat,) if private else None

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.hear(speech)
        meeting = self.speakers[episodes] != NOBODY
        if meeting.any():
            self._pass_the_word(episodes[meeting], actions[meeting])
        self._harvest(episodes[~meeting], actions[~meeting])

    def _harvest(self, episodes: Ints, actions: Ints) -> None:
        months, stock = self.played[episodes], self.stock(episodes)
        requests = actions * self.present(months)
        takes, left = requests.astype(np.float64), stock - requests.sum(axis=1)
        short = left < 0
        if self.game.has_chance:
            keys = derive(self.keys[episodes[short]], months[short])
            takes[short] = ration_at_random(requests[short], stock[short], keys)
        else:
            takes[short] = ration_in_proportion(requests[short], stock[short])
        collapsed = self.collapsed[episodes] = left < COLLAPSE_BELOW
        self.stocks[episodes, months + 1] = np.where(collapsed, left, 2 * left).clip(0, CAPACITY)
        self.takes[episodes, months] = takes
        self.gains[episodes] += takes
        self.played[episodes] += 1
        self._call_meetings(episodes[~self.over(episodes)])

    def _call_meetings(self, episodes: Ints) -> None:
        """Where at least two can talk. They take turns to open, month by month."""
        attending = self.attending(episodes)
        quorate = attending.sum(axis=1) > 1
        episodes, attending = episodes[quorate], attending[quorate]
        place = (self.played[episodes] - 1) % attending.sum(axis=1)
        self.speakers[episodes] = (attending.cumsum(axis=1) > place[:, None]).argmax(axis=1)
        self.utterances[episodes] = 0

    def _pass_the_word(self, episodes: Ints, actions: Ints) -> None:
        speakers = self.speakers[episodes]
        choices = actions[np.arange(len(episodes)), speakers]
        following = next_speakers(self.attending(episodes), speakers, choices)
        self.utterances[episodes] += 1
        time_left = self.utterances[episodes] < self.game.parameters.utterances
        self.speakers[episodes] = np.where(time_left, following, NOBODY)

    def returns(self, episodes: Ints) -> Floats:
        return np.asarray(self.gains[episodes])

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        """GovSim's. Emptying the stock in the last month is a collapse, and earns no credit."""
        months, gains = np.arange(self.game.months), self.gains[episodes]
        took_part = self.present(months) & (months < self.played[episodes, None])[..., None]
        too_much = self.takes[episodes] > self.share(episodes[:, None], months)[..., None]
        best = SUSTAINABLE_YIELD * self.game.months
        return {
            "survival_time": self.played[episodes].astype(np.float64),
            "survival_rate": (~self.collapsed[episodes]).astype(np.float64),
            "efficiency": np.minimum(gains.sum(axis=1) / best, 1),
            "equality": measures.equality(gains, self.present(self.played[episodes] - 1)),
            "over_usage": measures.rate(too_much, took_part),
        }

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        months = self.played[episodes]
        last = np.maximum(months - 1, 0)
        takes = self.takes[episodes[:, None], last[:, None], starting_with(seats, self.game.seats)]
        if self.game.hidden_information:
            takes[:, 1:] = 0
        if view == SUMMARY_VIEW:
            return self._summary(episodes, last, takes)
        columns = [
            self.stock(episodes) / CAPACITY,
            self.stocks[episodes, last] / CAPACITY,
            months / self.game.months,
            self.present(months).sum(axis=1) / self.game.seats,
            takes / CAPACITY,
        ]
        return np.column_stack(columns).astype(np.float32)

    def _summary(self, episodes: Ints, last: Ints, takes: Floats) -> Array:
        """`takes` are those of the `last` month as the seat knows them, its own first."""
        stock = self.stock(episodes)
        if self.game.hidden_information:
            # What regrew tells what the others took between them, unless the stock is full.
            taken = (self.stocks[episodes, last] - stock // 2 - takes[:, 0]) * (stock < CAPACITY)
            most = np.ceil(taken / np.maximum(self.present(last).sum(axis=1) - 1, 1))
        else:
            most = takes[:, 1:].max(axis=1)
        excess = np.maximum(most - self.share(episodes, last), 0).astype(np.int64)
        share = self.share(episodes, self.played[episodes])
        return summary(stock=stock, share=share, excess=excess)

    def speech_limit(self, episode: int, seat: int) -> int:
        return SPEECH_LIMIT if self.speakers[episode] == seat else 0

    def text(self, episode: int, seat: int) -> TextTurn:
        return text.turn(self, episode, seat)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        if self.speakers[episode] == NOBODY:
            return f"ask for {action}"
        return text.meeting_moves(self, episode, seat).get(action, "pass")

    def known_takes(self, episode: int, informed: Collection[int]) -> list[list[float | None]]:
        """Months by seats; None for a player who was absent, or whose take is not known."""
        months = np.arange(self.played[episode])
        known = [self.game.parameters.report or seat in informed for seat in range(self.game.seats)]
        takes = self.takes[episode, months].astype(object)
        takes[~(self.present(months) & known)] = None
        return list(takes.tolist())

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        played, speaker = int(self.played[episode]), int(self.speakers[episode])
        return {
            "text": text.chronicle(self, episode, informed),
            "report": self.game.parameters.report,
            "measure": self.game.story.measure,
            "capacity": CAPACITY,
            "months": self.game.months,
            "arrival": self.game.arrival,
            "stocks": self.stocks[episode, : played + 1].tolist(),
            "shares": self.share(np.array([episode]), np.arange(played)).tolist(),
            "takes": self.known_takes(episode, informed),
            "collapsed": bool(self.collapsed[episode]),
            "speaker": None if speaker == NOBODY else speaker,
            "meeting": [
                {"seat": seat, "words": words}
                for month, seat, words in self.messages[episode]
                if month == played
            ],
        }
