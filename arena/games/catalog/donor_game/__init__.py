"""The donor game of indirect reciprocity, after Vallinder and Hughes (2024)."""

from collections.abc import Collection, Mapping
from string import ascii_uppercase

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.catalog.donor_game import deeds
from arena.games.catalog.donor_game.deeds import ENDOWMENT, HAD_NOTHING, MULTIPLIER, STEPS
from arena.games.catalog.donor_game.house import HOUSE_AGENTS
from arena.games.contract import Game, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.dilemmas import measures
from arena.games.dilemmas.house import SUMMARY_VIEW, population_scenarios, summary
from arena.games.dilemmas.rounds import (
    SPEECH_LIMIT,
    RoundsBatch,
    and_said,
    figure,
    plural,
    shard_size,
    standings,
)
from arena.games.house import HouseAgent, Scenario
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

NOBODY = -1
GENEROUS_SHARE = 0.5
"""Less than this counts as a refusal."""


class DonorParameters(Options):
    players: int = Field(12, ge=2, le=12, multiple_of=2, description="In two equal groups.")
    rounds: int = Field(12, ge=1, le=24, description="The players are not told.")
    chain: int = Field(3, ge=0, le=6, description="How many links of reputation a donor sees.")
    punishment: bool = Field(False, description="A donor may spend to make its recipient lose.")
    talk: bool = Field(False, description="A message may go with each deed, and into the chains.")


class DonorGame(Game):
    id = "donor_game"
    version = 1
    title = "Donor game"
    kind = Kind.MIXED_MOTIVE
    move_notation = (
        'A move is "give" and a share in steps of 5%, such as "give 35%". Where the rules allow'
        ' punishment, it may also be like "punish with 35%".'
    )
    Parameters = DonorParameters
    variants = ({"players": 6, "rounds": 4, "punishment": True, "talk": True},)
    unit = "units"
    simultaneous = True
    hidden_information = True
    drawing = "donor_game"
    parameters: DonorParameters

    def __init__(self, parameters: DonorParameters) -> None:
        super().__init__(parameters)
        self.rounds, self.has_speech = parameters.rounds, parameters.talk
        self.action_count = 1 + STEPS * (1 + parameters.punishment)
        self.shard_episodes = shard_size(self.rounds, parameters.players, self.shard_episodes)
        self.recipients = _schedule(parameters.players, self.rounds)
        view = View(
            (4 + 4 * parameters.chain,),
            "Whether the seat is a donor; its holdings and its recipient's, as log(1 + x) over "
            "that of the greatest return; the share of rounds played. Then for each link of the "
            "chain, newest first: whether it is known, whether its donor had nothing, the share "
            "given, and the share spent on punishing. A seat that is no donor sees no recipient.",
            binary=False,
        )
        role = Role("player", Discrete(self.action_count), {VECTOR_VIEW: view})
        self.roles = (role,) * parameters.players
        self.ideal_mean = ENDOWMENT * (1 + MULTIPLIER) * MULTIPLIER ** (self.rounds - 1) / 2
        """When every donor gives everything, which no other play can better."""
        self.min_return, self.max_return = 0.0, self._most_held()
        self.rules = " ".join(self._sentences())

    def _most_held(self) -> float:
        """At best a player keeps all it had, and gets all that the richest donor can have."""
        kept = richest = ENDOWMENT
        for _ in range(self.rounds):
            kept, richest = richest, kept + MULTIPLIER * richest
        return float(min(richest, self.ideal_mean * self.seats))

    def _sentences(self) -> list[str]:
        settings = self.parameters
        sentences = [
            f"{self.seats} players start with {ENDOWMENT} units each. In every round they are "
            "paired anew, and each is by turns a donor and a recipient. The donor gives up any "
            f"share of its units, in steps of {100 // STEPS}%, and the recipient gains "
            f"{MULTIPLIER} units for each one given."
        ]
        if settings.punishment:
            sentences.append(
                "A donor may instead spend a share on punishment: the recipient then loses "
                f"{MULTIPLIER} units for each one spent, down to nothing."
            )
        sentences.append("A donor sees both players' units, but nobody's name.")
        if settings.chain:
            sentences.append(
                f"It also sees a chain of up to {plural(settings.chain, 'deed')}: what its "
                "recipient did as a donor in the last round, what the player on the other end of "
                "that did in the round before, and so on. Your own deeds are shown to later "
                "donors in the same way."
            )
        if settings.talk:
            sentences.append("You may add a message to a deed; it is shown wherever the deed is.")
        return [
            *sentences,
            "Your score is the units you hold after the last round, which is not announced.",
        ]

    def start(self, deals: Keys) -> "DonorBatch":
        return DonorBatch(self, len(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        # Odd in number, so that each kind sits in both groups. Five selfish players would drain
        # any majority to nearly nothing, so the majority meets them only in the mix.
        mix = ["matcher", "standing", "selfish", "generous", "punisher"]
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["generous"],
                "defectors": ["selfish"],
                "discriminators": ["discriminator"],
                "judges": ["standing"],
                "a mix": mix,
            },
            majority={"matchers": ["matcher"], "a mix": mix},
        )


def _schedule(players: int, rounds: int) -> Ints:
    """Rounds by seats: each donor's recipient, and NOBODY for the rest.

    Even seats donate in even rounds, and odd seats in odd ones. In as many rounds as there are
    players, each pair from the two groups meets once in each direction, and its two meetings lie
    about half of that apart. One more round of NOBODY stands for the end of the game.
    """
    group, places = players // 2, np.arange(players // 2)
    table = np.full((rounds + 1, players), NOBODY)
    for number in range(rounds):
        lap, side = divmod(number, 2)
        shift = -(lap + group // 2) if side else lap
        table[number, side::2] = 2 * ((places + shift) % group) + 1 - side
    return table


class DonorBatch(RoundsBatch):
    def __init__(self, game: DonorGame, size: int) -> None:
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


GAME = DonorGame
