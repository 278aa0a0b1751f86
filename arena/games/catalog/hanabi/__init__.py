"""Hanabi, on OpenSpiel's wrapping of the Hanabi Learning Environment, as PettingZoo's is.

The Mini and Simple variants are those of MARS (thu-nics/MARS).
"""

from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from arena.games.adapters.openspiel.game import OpenSpielBatch, OpenSpielGame
from arena.games.arrays import Array, Floats, Ints, Json, Keys, objects
from arena.games.catalog.hanabi import house, text
from arena.games.catalog.hanabi.state import COLOURS, LETTERS, LIVES, HanabiState, Setup
from arena.games.contract import CHANCE
from arena.games.decisions import TextTurn
from arena.games.house import HouseAgent, Scenario
from arena.games.options import Options

SMALL_VARIANTS = {
    "mini": Setup(players=2, colours=2, ranks=2, hand_size=3, hints=3),
    "simple": Setup(players=2, colours=3, ranks=2, hand_size=5, hints=8),
}
PARTNERS = ("novice", "cautious", "newest", "oldest")
"""`random` is left out: with it every team loses its lives, so it tells entrants nothing."""


class HanabiParameters(Options):
    players: int = Field(2, ge=2, le=5, description="How many players.")
    variant: Literal["full", "mini", "simple"] = Field("full", description="The size of the deck.")

    @model_validator(mode="after")
    def _deck_suffices(self) -> Self:
        if self.variant != "full" and self.players != 2:
            raise ValueError(f"the {self.variant} variant has cards for two players only")
        return self


class Hanabi(OpenSpielGame):
    id = "hanabi"
    version = 1
    title = "Hanabi"
    move_notation = (
        'A move is written like "play 2", "discard 2", "hint player 2 red" or "hint player 2 '
        'rank 3".'
    )
    Parameters = HanabiParameters
    variants = ({"players": 5}, {"variant": "mini"}, {"variant": "simple"})
    drawing = "hanabi"
    binary_tensors = True

    def __init__(self, parameters: HanabiParameters) -> None:
        players = parameters.players
        full = Setup(players, colours=5, ranks=5, hand_size=5 if players < 4 else 4, hints=8)
        self.setup = setup = SMALL_VARIANTS.get(parameters.variant, full)
        settings = {
            "name": "hanabi",
            "players": players,
            "colors": setup.colours,
            "ranks": setup.ranks,
            "hand_size": setup.hand_size,
            "max_information_tokens": setup.hints,
            "max_life_tokens": LIVES,
        }
        super().__init__(parameters, settings)
        colours = ", ".join(f"{COLOURS[n]} ({LETTERS[n]})" for n in range(setup.colours))
        ranks = [str(rank + 1) for rank in range(setup.ranks) for _ in range(setup.copies[rank])]
        self.rules = (
            f"{players} players work together to build a pile for each colour, from rank 1 up to "
            f"{setup.ranks}. The colours are {colours}; each has the ranks {', '.join(ranks)}. "
            f"You hold {setup.hand_size} cards, and see every hand but your own. The team has "
            f"{setup.hints} hint tokens and {LIVES} lives. On your turn do one of three things. "
            "Hint: spend a token to point out all the cards of one colour or one rank in another "
            "player's hand; at least one must match. Discard a card and regain a token, unless "
            "the team has them all. Play a card: if it is the next of its pile it is placed, and "
            "completing a pile regains a token; otherwise it is discarded and costs a life. After "
            "playing or discarding you draw, and the new card goes last in your hand. Once the "
            "deck is empty, everyone has one more turn. The score is the number of cards placed, "
            f"at most {self.max_return:g}, but 0 if the last life is lost. In a move such as "
            "'play 2', the number is the card's place in your hand."
        )

    def start(self, deals: Keys) -> "HanabiBatch":
        return HanabiBatch(self, self.new_states(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.house_agents()

    def scenarios(self) -> list[Scenario]:
        alone = [Scenario.alone_among(name, self.seats) for name in PARTNERS]
        return [*alone, Scenario.self_play(self.seats)]


class HanabiBatch(OpenSpielBatch):
    game: Hanabi

    def __init__(self, game: Hanabi, states: list[Any]) -> None:
        super().__init__(game, states)
        self._tracked: dict[int, HanabiState] = {}

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view != house.KNOWLEDGE_VIEW:
            return super().observe(view, episodes, seats)
        pairs = zip(episodes.tolist(), seats.tolist(), strict=True)
        return objects([self._state(episode).seen_by([seat]) for episode, seat in pairs])

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        if seat != CHANCE:
            return None
        return set(range(self.game.seats)) - {self._state(episode).receiver}

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        """Discard the oldest card, or else give a hint: a misplay could cost the whole score."""
        kinds = [move.kind for move in self.game.setup.moves]
        liking = [{"discard": 3, "play": 1}.get(kind, 2) for kind in kinds]
        return np.asarray((self.legal(episodes, seats) * liking).argmax(axis=1))

    def text(self, episode: int, seat: int) -> TextTurn:
        seen = text.describe(self.game.setup, self._state(episode).seen_by([seat]), seat=seat)
        legal = self.states[episode].legal_actions()
        moves = {action: self.move_name(episode, seat, action) for action in legal}
        return TextTurn(f"You are {self.game.seat_name(seat)} of {self.game.seats}.\n{seen}", moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return text.move_name(self.game.setup, seat, self.game.setup.moves[action])

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        return text.picture(self.game.setup, self._state(episode).seen_by(informed))

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        states = [self._state(episode) for episode in episodes.tolist()]
        placed = np.array([sum(state.piles) for state in states], dtype=np.float64)
        return {
            "cards_placed": placed,
            "perfect_games": (placed == self.game.max_return).astype(np.float64),
            "lives_lost": np.array([LIVES - state.lives for state in states], dtype=np.float64),
        }

    def fork(self, episodes: Ints) -> Self:
        twin = super().fork(episodes)
        twin._tracked = {}
        return twin

    def _state(self, episode: int) -> HanabiState:
        if episode not in self._tracked:
            self._tracked[episode] = HanabiState(self.game.setup)
        self._tracked[episode].follow(self.states[episode].history())
        return self._tracked[episode]


GAME = Hanabi
