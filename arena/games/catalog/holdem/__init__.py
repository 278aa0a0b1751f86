"""Heads-up limit Texas hold'em, on OpenSpiel's `universal_poker`.

PettingZoo's `texas_holdem` has other action ids and another cap on raises.
"""

from collections.abc import Collection, Mapping

import numpy as np

from arena.games.adapters.openspiel.game import OpenSpielBatch, OpenSpielGame
from arena.games.arrays import Array, Floats, Ints, Json, Keys
from arena.games.catalog.holdem import house
from arena.games.catalog.holdem.hand import (
    BLINDS,
    HOLE_CARDS,
    MOST_RAISES,
    RAISE_SIZES,
    STREETS,
    Hand,
    card_name,
)
from arena.games.catalog.holdem.luck import card_luck
from arena.games.catalog.holdem.strength import CATEGORY_SHIFT, score
from arena.games.contract import CHANCE
from arena.games.decisions import TextTurn
from arena.games.house import HouseAgent
from arena.games.options import Options

CATEGORIES = (
    *("high card", "one pair", "two pair", "three of a kind", "straight", "flush"),
    *("full house", "four of a kind", "straight flush"),
)
SETTINGS = {
    "name": "universal_poker",
    "betting": "limit",
    "bettingAbstraction": "fcpa",
    "numPlayers": 2,
    "numRounds": len(STREETS),
    "numSuits": 4,
    "numRanks": 13,
    "numHoleCards": 2,
    "numBoardCards": "0 3 1 1",
    "firstPlayer": "2 1 1 1",
    "blind": " ".join(map(str, BLINDS)),
    "raiseSize": " ".join(map(str, RAISE_SIZES)),
    "maxRaises": " ".join(map(str, MOST_RAISES)),
}


class Holdem(OpenSpielGame):
    id = "holdem"
    version = 1
    title = "Heads-up limit hold'em"
    move_notation = 'A move is "fold", "check", "call", "bet" or "raise".'
    rules = (
        "One hand of Texas hold'em for two, with fixed bets. Player 1 posts a blind of 2 chips "
        "and Player 2 one of 1, and each gets two private cards. There are four betting rounds: "
        "pre-flop, where Player 2 acts first; then, with Player 1 first, after three public "
        "cards (the flop), after a fourth (the turn) and after a fifth (the river). A bet or "
        "raise is 2 chips in the first two rounds and 4 in the last two. A round has at most "
        "four bets and raises, counting the larger blind, and ends when both have acted and the "
        "stakes are equal. Who folds loses their stake. At the showdown the best five of your "
        f"seven cards count; from weakest to strongest: {', '.join(CATEGORIES)}. Equal hands "
        "split the pot. A card is a rank (2 to 9, T, J, Q, K, A) and a suit (c, d, h, s). "
        "Win as many chips as you can."
    )
    unit = "chips"
    drawing = "holdem"

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters, SETTINGS)

    def start(self, deals: Keys) -> "HoldemBatch":
        return HoldemBatch(self, self.new_states(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.house_agents()


class HoldemBatch(OpenSpielBatch):
    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view != house.SUMMARY_VIEW:
            return super().observe(view, episodes, seats)
        pairs = zip(self.states[episodes], seats.tolist(), strict=True)
        return np.array([house.summarise(Hand.of(state), seat) for state, seat in pairs])

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        dealt = len(self.states[episode].history())
        return [dealt // 2] if seat == CHANCE and dealt < HOLE_CARDS else None

    def text(self, episode: int, seat: int) -> TextTurn:
        state = self.states[episode]
        hand = Hand.of(state)
        lines = [
            f"You are {self.game.seat_name(seat)}. "
            f"Your cards: {' '.join(map(card_name, hand.hole(seat)))}.",
            *hand.story(),
            f"The pot holds {sum(hand.stakes)} chips, of which you put in {hand.stakes[seat]}.",
            *([f"Calling costs {hand.owed(seat)} more."] if hand.owed(seat) else []),
        ]
        moves = {action: hand.move_name(seat, action) for action in state.legal_actions()}
        return TextTurn("\n".join(lines), moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return Hand.of(self.states[episode]).move_name(seat, action)

    def chance_luck(self, histories: Ints, lengths: Ints, deals: Keys) -> Floats:
        return card_luck(histories, lengths, deals)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        folders = [Hand.of(state).folded for state in self.states[episodes]]
        return {"fold_rate": np.array([[who == 0, who == 1] for who in folders], dtype=np.float64)}

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        state = self.states[episode]
        hand = Hand.of(state)
        showdown = state.is_terminal() and hand.folded is None
        holes = [
            list(map(card_name, hand.hole(seat))) if showdown or seat in informed else None
            for seat in range(2)
        ]
        made = [
            CATEGORIES[score(np.array(hand.hole(seat) + hand.board)) >> CATEGORY_SHIFT]
            for seat in range(2 * showdown)
        ]
        lines = [
            f"{self.game.seat_name(seat)}: {' '.join(hole or ['hidden cards'])}, "
            f"{hand.stakes[seat]} in the pot"
            for seat, hole in enumerate(holes)
        ]
        return {
            "text": "\n".join([*lines, *hand.story()]),
            "holes": holes,
            "board": list(map(card_name, hand.board)),
            "street": STREETS[hand.street],
            "stakes": hand.stakes,
            "folded": hand.folded,
            "made": made,
        }


GAME = Holdem
