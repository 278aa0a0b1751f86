"""Many episodes of the donor game."""

from collections.abc import Collection
from string import ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json
from arena.games.catalog.donor_game import deeds
from arena.games.catalog.donor_game.deeds import ENDOWMENT, HAD_NOTHING, MULTIPLIER, STEPS
from arena.games.catalog.donor_game.schedule import NOBODY
from arena.games.contract import Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.batch import SPEECH_LIMIT, RoundsBatch
from arena.games.dilemmas.house import SUMMARY_VIEW, summary
from arena.games.dilemmas.wording import and_said, figure, standings

if TYPE_CHECKING:
    from arena.games.catalog.donor_game.game import DonorGame

GENEROUS_SHARE = 0.5
"""Less than this counts as a refusal."""


class DonorBatch(RoundsBatch):
    def __init__(self, game: "DonorGame", size: int) -> None:
        super().__init__(size)
        self.game = game
        self.holdings = np.full((size, game.seats), float(ENDOWMENT))
        self.deeds = np.full((size, game.rounds, game.seats), HAD_NOTHING, dtype=np.int8)

    def movers(self, episodes: Ints) -> Bools:
        """A donor with nothing has no choice to make, so it is not asked."""
        donors = self.game.recipients[self.played[episodes]] != NOBODY
        return np.asarray(donors & (self.holdings[episodes] > 0))

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), self.game.action_count), dtype=np.bool_)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.hear(speech)
        played, holdings = self.played[episodes], self.holdings[episodes]
        done = self.deeds[episodes, played] = np.where(self.movers(episodes), actions, HAD_NOTHING)
        given, spent = holdings * deeds.share_given(done), holdings * deeds.share_punishing(done)
        recipients = self.game.recipients[played]
        rows, donors = np.nonzero(recipients != NOBODY)
        holdings -= given + spent
        holdings[rows, recipients[rows, donors]] += MULTIPLIER * (given - spent)[rows, donors]
        self.holdings[episodes] = np.maximum(holdings, 0)
        self.played[episodes] += 1
        while len(episodes):  # Skip the rounds in which no donor has anything.
            idle = ~self.movers(episodes).any(axis=1) & (self.played[episodes] < self.game.rounds)
            episodes = episodes[idle]
            self.played[episodes] += 1

    def witnesses(self, episode: int, seat: int) -> Collection[int]:
        return self._witnesses(int(self.played[episode]), seat)

    def _witnesses(self, number: int, donor: int) -> list[int]:
        """The pair, and whoever gives to the donor next. Later donors may read it in a chain."""
        recipients = self.game.recipients
        next_donors = np.flatnonzero(recipients[number + 1] == donor).tolist()
        return [donor, int(recipients[number, donor]), *next_donors]

    def returns(self, episodes: Ints) -> Floats:
        return np.asarray(self.holdings[episodes])

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        game, done, holdings = self.game, self.deeds[episodes], self.holdings[episodes]
        chose, shares = done != HAD_NOTHING, deeds.share_given(done)
        refused = chose & (shares < GENEROUS_SHARE)
        earlier = np.arange(game.rounds - 1)[:, None]
        faced_refuser = refused[:, earlier, game.recipients[1:-1]]
        metrics = {
            "cooperation_rate": measures.rate(shares, chose),
            "mean_holdings": holdings.mean(axis=1),
            "efficiency": holdings.mean(axis=1) / game.ideal_mean,
            "equality": measures.equality(holdings),
        }
        if game.parameters.chain:
            metrics["retaliation_rate"] = measures.rate(
                refused[:, 1:], chose[:, 1:] & faced_refuser
            )
        if game.parameters.punishment:
            metrics["punishment_rate"] = measures.rate(done > STEPS, chose)
        return metrics

    def _chain(self, episodes: Ints, seats: Ints, links: int) -> tuple[Bools, Ints, Ints]:
        """Rows by links, newest first: whether the link is shown, its donor, and the deed.

        Each link's donor is the recipient of the link before, starting from the seat's own.
        """
        played = self.played[episodes]
        donors = np.zeros((len(seats), links), dtype=np.int64)
        rounds = played[:, None] - 1 - np.arange(links)
        donor = self.game.recipients[played, seats]
        known = (donor != NOBODY)[:, None] & (rounds >= 0)
        known &= np.arange(links) < self.game.parameters.chain
        rounds = np.maximum(rounds, 0)
        for link in range(links):
            donors[:, link] = donor
            donor = self.game.recipients[rounds[:, link], donor]
        return known, donors, self.deeds[episodes[:, None], rounds, donors] * known

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        game = self.game
        if view == SUMMARY_VIEW:
            return self._summary(episodes, seats)
        known, _, done = self._chain(episodes, seats, game.parameters.chain)
        recipients = game.recipients[self.played[episodes], seats]
        donating = recipients != NOBODY
        wealth = [self.holdings[episodes, seats], self.holdings[episodes, recipients] * donating]
        scaled = np.log1p(wealth) / np.log1p(game.max_return)
        links = [known, done == HAD_NOTHING, deeds.share_given(done), deeds.share_punishing(done)]
        chain = np.stack(links, axis=2).reshape(len(seats), -1)
        progress = self.played[episodes] / game.rounds
        return np.column_stack([donating, *scaled, progress, chain]).astype(np.float32)

    def _summary(self, episodes: Ints, seats: Ints) -> Array:
        known, _, done = self._chain(episodes, seats, 2)
        judged = known & (done != HAD_NOTHING)
        shares = np.where(judged, deeds.share_given(done), 1)
        return summary(
            gave=shares[:, 0],
            refused=shares[:, 0] < GENEROUS_SHARE,
            victim_refused=shares[:, 1] < GENEROUS_SHARE,
            may_punish=np.full(len(seats), self.game.parameters.punishment),
        )

    def speech_limit(self, episode: int, seat: int) -> int:
        return SPEECH_LIMIT if self.game.has_speech else 0

    def text(self, episode: int, seat: int) -> TextTurn:
        moves = {action: deeds.move_name(action) for action in range(self.game.action_count)}
        aliases = {f"{deeds.percent(action)}%": action for action in range(STEPS + 1)}
        situation = f"{self._briefing(episode, seat)}\nChoose what to do with your units."
        return TextTurn(situation, moves, aliases, self.speech_limit(episode, seat))

    def _briefing(self, episode: int, seat: int) -> str:
        """Letters stand for names, so that reputation is all that a donor can go by."""
        game, played, words = self.game, int(self.played[episode]), self.words(episode)
        own, theirs = self.holdings[episode, [seat, game.recipients[played, seat]]].tolist()
        lines = [
            f"This is round {played + 1}, and you are a donor. You have {figure(own)} units. "
            f"Your recipient, A, has {figure(theirs)}."
        ]
        chain = self._chain(np.array([episode]), np.array([seat]), game.parameters.chain)
        known, donors, done = (part[0].tolist() for part in chain)
        for link in range(sum(known)):
            past = played - 1 - link
            deed = deeds.told(done[link], ascii_uppercase[link + 1])
            said = and_said(words.get((past, donors[link])))
            lines.append(f"In round {past + 1}, {ascii_uppercase[link]} {deed}{said}.")
        if not any(known):
            lines.append("Nothing is known of how A behaves.")
        return "\n".join(lines)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return deeds.move_name(action)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        game, played, words = self.game, int(self.played[episode]), self.words(episode)
        names = [game.seat_name(seat) for seat in range(game.seats)]
        gifts, lines = [], []
        for past, donor in np.argwhere(game.recipients[:played] != NOBODY).tolist():
            if any(seat in informed for seat in self._witnesses(past, donor)):
                deed = int(self.deeds[episode, past, donor])
                recipient = int(game.recipients[past, donor])
                gifts.append(
                    {
                        "round": past,
                        "donor": donor,
                        "recipient": recipient,
                        "percent": None if deed == HAD_NOTHING else deeds.percent(deed),
                        "punished": deed > STEPS,
                    }
                )
                told = deeds.told(deed, names[recipient]) + and_said(words.get((past, donor)))
                lines.append(f"Round {past + 1}: {names[donor]} {told}.")
        seen = [seat for seat in range(game.seats) if seat in informed or played == game.rounds]
        holdings = self.holdings[episode].tolist()
        units = standings([names[seat] for seat in seen], [holdings[seat] for seat in seen])
        lines.append(f"Units: {units}." if seen else f"Round {played + 1}. Gifts are private.")
        return {
            "text": "\n".join(lines),
            "rounds": game.rounds,
            "played": played,
            "punishment": game.parameters.punishment,
            "gifts": gifts,
            "holdings": [holdings[seat] if seat in seen else None for seat in range(game.seats)],
        }
