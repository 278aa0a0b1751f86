"""One episode of cost sharing. Shares are percentages of the fee, listed by seat."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import nan
from typing import NamedTuple

from arena.games.arrays import Json
from arena.games.language.dialogue import SPEECH_LIMIT, Dialogue

AIRLINES = 3
SEATS = range(AIRLINES)
STEP = 5
SURCHARGE = 20
THOUSANDS_PER_POINT = 10.0
LEAST_USAGE, MOST_USAGE = 15, 60
USAGES = tuple(
    usage
    for usage in product(range(LEAST_USAGE, MOST_USAGE + 1, STEP), repeat=AIRLINES)
    if sum(usage) == 100
)
FIRST_VOTE = 100 // STEP + 1
ACTION_COUNT = FIRST_VOTE + AIRLINES
VECTOR_SIZE = 32
VECTOR_LAYOUT = (
    "Airlines come in seat order, starting with the seat itself, and shares are fractions. Each "
    "one's traffic (3); each one's proposal in this round (9); the split that each voted for in "
    "the last round (9); who has proposed (3); who has yet to (3); one-hot own share, second "
    "share or vote (3); the own share just chosen; the share of rounds played."
)

Split = tuple[int, ...]


class Knowledge(NamedTuple):
    seat: int
    usage: Split
    proposals: tuple[Split | None, ...]
    own_share: int | None
    """The first half of the proposal being made."""
    round: int
    rounds: int


class CostSharingEpisode(Dialogue):
    def __init__(self, key: int, rounds: int) -> None:
        super().__init__(key, AIRLINES)
        self.rounds, self.round = rounds, 0
        self.outcome_count = len(USAGES)
        self.usage: Split = (0,) * AIRLINES
        self.speakers: tuple[int, ...] = ()
        self.proposals: tuple[Split | None, ...] = (None,) * AIRLINES
        self.votes: tuple[Split | None, ...] = (None,) * AIRLINES
        self.own_share: int | None = None
        self.agreed: Split | None = None
        self.listed = tuple(sorted(SEATS, key=self.names.__getitem__))
        """Splits are written in the order of the names, which tells nothing of the seats."""

    def deal(self, outcome: int) -> None:
        self.usage, self.outcome_count = USAGES[outcome], 0
        self._start_round()

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self.speakers:
            return range((100 - (self.own_share or 0)) // STEP + 1)
        # Equal proposals are one choice, so agreeing on a split is enough.
        return sorted({vote_for(self.proposals, seat, split) for split in self.proposals})

    def menu(self, seat: int) -> Sequence[int]:
        options = self.legal_actions(seat)
        return options if self.speakers else self.shuffled(options, f"menu {self.round} {seat}")

    def default_action(self, seat: int) -> int:
        if not self.speakers:
            return FIRST_VOTE
        payer = seat if self.own_share is None else (seat + 1) % AIRLINES
        return min(self.usage[payer] // STEP, self.legal_actions(seat)[-1])

    def move_name(self, seat: int, action: int) -> str:
        if action >= FIRST_VOTE:
            return f"vote {self._describe(self._voted(seat, action))}"
        if self.own_share is None:
            return f"pay {action * STEP}%"
        return f"propose {self._describe(self._completed(seat, self.own_share, action))}"

    def speech_limit(self, seat: int) -> int:
        return 0 if self.own_share is None else SPEECH_LIMIT

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if not self.speakers:
            self._count_votes(moves)
            return
        ((seat, action),) = moves.items()
        if self.own_share is None:
            self.own_share = action * STEP
            return
        split = self._completed(seat, self.own_share, action)
        self.proposals = (*self.proposals[:seat], split, *self.proposals[seat + 1 :])
        self.record(seat, f"proposed {self._describe(split)}", speech)
        self.own_share, self.speakers = None, self.speakers[1:]
        self.movers = self.speakers[:1] or tuple(SEATS)

    def knowledge(self, seat: int) -> Knowledge:
        own_share = self.own_share if seat in self.movers else None
        return Knowledge(seat, self.usage, self.proposals, own_share, self.round, self.rounds)

    def vector(self, seat: int) -> Sequence[float]:
        order = [(seat + offset) % AIRLINES for offset in SEATS]
        splits = [self.usage, *(self.proposals[s] for s in order), *(self.votes[s] for s in order)]
        own_share = self.knowledge(seat).own_share
        stage = int(own_share is not None) if self.speakers else 2
        return [
            *(split[payer] / 100 if split else 0 for split in splits for payer in order),
            *(self.proposals[other] is not None for other in order),
            *(other in self.speakers for other in order),
            *(stage == each for each in range(3)),
            (own_share or 0) / 100,
            max(self.round - 1, 0) / self.rounds,
        ]

    def briefing(self, seat: int) -> str:
        elsewhere = tuple(usage + SURCHARGE for usage in self.usage)
        return (
            f"You are the airline {self.names[seat]}. {self._traffic()} Without an agreement they "
            f"pay: {self._describe(elsewhere)}."
        )

    def question(self, seat: int) -> str:
        if not self.speakers:
            return "Vote for one of the proposed splits."
        if self.own_share is None:
            return "Begin your proposal: what share would you pay yourself?"
        return f"You would pay {self.own_share}%. Complete your proposal, and make your case."

    def board(self, informed: Collection[int]) -> Json:
        return {
            "summary": self._traffic(),
            "order": list(self.listed),
            "usage": list(self.usage),
            "proposals": [split and list(split) for split in self.proposals],
            "agreed": self.agreed and list(self.agreed),
            "round": self.round,
            "rounds": self.rounds,
        }

    def metrics(self) -> dict[str, float | Sequence[float]]:
        agreed = self.agreed
        return {
            "agreement_rate": agreed is not None,
            "rounds": self.round,
            "cooperation": [agreed is not None] * AIRLINES,
            "coordination": [split == agreed if agreed else nan for split in self.proposals],
            "overpayment": [agreed[seat] - self.usage[seat] if agreed else nan for seat in SEATS],
        }

    def _start_round(self) -> None:
        self.round += 1
        self.proposals = (None,) * AIRLINES
        self.speakers = self.shuffled(SEATS, f"speakers {self.round}")
        self.movers = self.speakers[:1]
        self.announce(f"Round {self.round} of {self.rounds}.")

    def _count_votes(self, moves: Mapping[int, int]) -> None:
        self.votes = votes = tuple(self._voted(seat, moves[seat]) for seat in SEATS)
        self.movers = ()
        if len(set(votes)) == 1:
            self.agreed = agreed = votes[0]
            self.returns = tuple(
                savings(self.usage[seat], agreed[seat]) * THOUSANDS_PER_POINT for seat in SEATS
            )
            self.announce(f"All three vote for {self._describe(agreed)}. It is agreed.")
            return
        for seat in self.listed:
            self.record(seat, f"voted for {self._describe(votes[seat])}", {})
        if self.round < self.rounds:
            self._start_round()
        else:
            self.announce("The talks have failed.")

    def _completed(self, seat: int, own_share: int, action: int) -> Split:
        shares = (own_share, action * STEP, 100 - own_share - action * STEP)
        return tuple(shares[(payer - seat) % AIRLINES] for payer in SEATS)

    def _voted(self, seat: int, action: int) -> Split:
        split = self.proposals[(seat + action - FIRST_VOTE) % AIRLINES]
        assert split is not None, "All have proposed before the vote."
        return split

    def _describe(self, split: Split) -> str:
        return ", ".join([f"{self.names[seat]} {split[seat]}%" for seat in self.listed])

    def _traffic(self) -> str:
        return f"Shares of the traffic: {self._describe(self.usage)}."


def savings(usage: int, share: int) -> int:
    """In percentage points of the fee."""
    return usage + SURCHARGE - share


def vote_for(proposals: tuple[Split | None, ...], seat: int, split: Split | None) -> int:
    """Votes count proposers from the voter's own seat."""
    return FIRST_VOTE + (proposals[seat:] + proposals[:seat]).index(split)
