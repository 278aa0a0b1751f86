"""Many episodes of the commons."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.catalog.commons.rules import (
    CAPACITY,
    COLLAPSE_BELOW,
    END_MEETING,
    NOBODY,
    STORIES,
    SUSTAINABLE_YIELD,
    CommonsParameters,
    next_speakers,
    ration_at_random,
    ration_in_proportion,
    sustainable_share,
)
from arena.games.contract import Game, Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.house import SUMMARY_VIEW, summary
from arena.games.dilemmas.rounds import RoundsBatch, figure, plural, starting_with
from arena.games.history import first_told
from arena.games.keys import derive
from arena.games.speech import quote

SPEECH_LIMIT = 300
RECALLED_MEETINGS = 2
"""A year of talk would cost more tokens than all the rest of the game."""
FRAME_MONTHS = 12
LOCAL = "You have long lived here, and you want the whole community to do well for years to come."
NEWCOMER = "You are new here. You care about your own profit, and not about the others'."


class CommonsBatch(RoundsBatch):
    def __init__(self, game: Game, settings: CommonsParameters, deals: Keys) -> None:
        size = len(deals)
        super().__init__(size)
        self.game, self.settings, self.keys = game, settings, deals
        self.story, self.arrival = STORIES[settings.story], settings.arrival
        self.months = settings.months + self.arrival
        self.stocks = np.full((size, self.months + 1), CAPACITY)
        """At the start of each month; after a collapse, what was left."""
        self.takes = np.zeros((size, self.months, game.seats))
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
        return local | (months[..., None] >= self.arrival)

    def stock(self, episodes: Ints) -> Ints:
        return self.stocks[episodes, self.played[episodes]]

    def share(self, episodes: Ints, months: Ints) -> Ints:
        players = self.game.seats - (months < self.arrival)
        return sustainable_share(self.stocks[episodes, months], players)

    def attending(self, episodes: Ints) -> Bools:
        """Who may speak at the meeting after the latest harvest."""
        return np.asarray(self.talkers[episodes] & self.present(self.played[episodes] - 1))

    def over(self, episodes: Ints) -> Bools:
        return np.asarray(self.collapsed[episodes] | (self.played[episodes] == self.months))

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
        time_left = self.utterances[episodes] < self.settings.utterances
        self.speakers[episodes] = np.where(time_left, following, NOBODY)

    def returns(self, episodes: Ints) -> Floats:
        return np.asarray(self.gains[episodes])

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        """GovSim's. Emptying the stock in the last month is a collapse, and earns no credit."""
        months, gains = np.arange(self.months), self.gains[episodes]
        took_part = self.present(months) & (months < self.played[episodes, None])[..., None]
        too_much = self.takes[episodes] > self.share(episodes[:, None], months)[..., None]
        best = SUSTAINABLE_YIELD * self.months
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
            months / self.months,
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
        game, one = self.game, np.array([episode])
        month, stock = int(self.played[episode]), int(self.stock(one)[0])
        players = int(self.present(np.array(month)).sum())
        lines = [f"You are {game.seat_name(seat)}, one of {plural(players, 'player')}."]
        if self.arrival:
            lines[0] += f" {NEWCOMER if seat == game.seats - 1 else LOCAL}"
        lines.append(self._chronicle(episode, [seat], 0, month - RECALLED_MEETINGS + 1))
        if self.settings.universalization:
            lines.append(
                f"If every player takes more than {self.share(one, np.array([month]))[0]} in month "
                f"{month + 1}, the {self.story.place} will have less in the month after."
            )
        lines.append(f"Your score so far is {figure(self.gains[episode, seat])}.")
        if self.speakers[episode] == NOBODY:
            lines.append(f"Choose {self.story.request} in month {month + 1}.")
            return TextTurn("\n".join(lines), {amount: str(amount) for amount in range(stock + 1)})
        moves = self._meeting_moves(episode, seat)
        task = "choose who speaks next or end the meeting" if len(moves) > 1 else "end the meeting"
        lines.append(
            f"It is your turn to speak at the meeting before month {month + 1}. Say what you want "
            f"the others to hear, then {task}."
        )
        return TextTurn("\n".join(lines), moves, speech_limit=self.speech_limit(episode, seat))

    def _meeting_moves(self, episode: int, seat: int) -> dict[int, str]:
        last_word = self.utterances[episode] + 1 == self.settings.utterances
        talkers = [] if last_word else np.flatnonzero(self.attending(np.array([episode]))).tolist()
        names = {other + 1: self.game.seat_name(other) for other in talkers if other != seat}
        handovers = {action: f"hand over to {name}" for action, name in names.items()}
        return {**handovers, END_MEETING: "end the meeting"}

    def _chronicle(
        self, episode: int, informed: Collection[int], first: int, first_meeting: int
    ) -> str:
        """From the month `first`. A meeting's number is how many months were played before it."""
        game, story = self.game, self.story
        stocks, played = self.stocks[episode], int(self.played[episode])
        said = defaultdict(list)
        for meeting, speaker, words in self.messages_from(episode, first_meeting):
            said[meeting].append(f"  {game.seat_name(speaker)} said {quote(words)}")
        lines = []
        for month, takes in enumerate(self._known_takes(episode, informed, first), first):
            deeds = "; ".join(
                f"{game.seat_name(seat)} {story.deed.format(figure(take))}"
                for seat, take in enumerate(takes)
                if take is not None
            )
            line = f"Month {month + 1} began with {story.amount(int(stocks[month]))}."
            lines += [f"{line} {deeds}." if deeds else line, *said[month + 1]]
            if month + 1 == self.arrival and not (self.collapsed[episode] and month + 1 == played):
                lines.append(
                    f"{game.seat_name(game.seats - 1)}, a newcomer, joins in month {month + 2}."
                )
        if self.collapsed[episode]:
            lines.append(f"That left {story.amount(int(stocks[played]))}, so {story.ruin}.")
        else:
            lines.append(f"The {story.place} now has {story.amount(int(stocks[played]))}.")
        return "\n".join(lines)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        if self.speakers[episode] == NOBODY:
            return f"ask for {action}"
        return self._meeting_moves(episode, seat).get(action, "pass")

    def _known_takes(
        self, episode: int, informed: Collection[int], first: int
    ) -> list[list[float | None]]:
        """Months by seats; None for a player who was absent, or whose take is not known."""
        months = np.arange(first, self.played[episode])
        known = [self.settings.report or seat in informed for seat in range(self.game.seats)]
        takes = self.takes[episode, months].astype(object)
        takes[~(self.present(months) & known)] = None
        return list(takes.tolist())

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        played, speaker = int(self.played[episode]), int(self.speakers[episode])
        over = bool(self.over(np.array([episode]))[0])
        first = first_told(played, FRAME_MONTHS, over=over)
        return {
            "text": self._chronicle(episode, informed, first, 0 if over else played),
            "first": first,
            "report": self.settings.report,
            "measure": self.story.measure,
            "capacity": CAPACITY,
            "months": self.months,
            "arrival": self.arrival,
            "stocks": self.stocks[episode, first : played + 1].tolist(),
            "shares": self.share(np.array([episode]), np.arange(first, played)).tolist(),
            "takes": self._known_takes(episode, informed, first),
            "collapsed": bool(self.collapsed[episode]),
            "speaker": None if speaker == NOBODY else speaker,
            "meeting": [
                {"seat": seat, "words": words}
                for _, seat, words in self.messages_from(episode, played)
            ],
        }
