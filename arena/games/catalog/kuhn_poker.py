"""Kuhn poker, with OpenSpiel's rules, action ids and information states."""

from pydantic import Field

from arena.games.options import Options
from arena.games.trees.poker import ANTE, Hand, Poker

DECKS = {
    2: ("Jack", "Queen", "King"),
    3: ("Jack", "Queen", "King", "Ace"),
    4: ("Ten", "Jack", "Queen", "King", "Ace"),
}
BET = 1


class KuhnParameters(Options):
    players: int = Field(2, ge=2, le=4, description="How many play; the deck has one card more.")


class KuhnPoker(Poker):
    id = "kuhn_poker"
    version = 1
    title = "Kuhn poker"
    move_notation = 'A move is "check", "bet", "call" or "fold".'
    Parameters = KuhnParameters
    variants = ({"players": 3},)

    def __init__(self, parameters: KuhnParameters) -> None:
        super().__init__(parameters, f"kuhn_poker(players={parameters.players})")
        self.deck = DECKS[parameters.players]
        self.rules = (
            f"{parameters.players} players each put 1 chip in the pot and get one private card "
            f"from a deck of {len(self.deck)}: {', '.join(self.deck)}, from lowest to highest. "
            "In turn, starting with Player 1, each may check or bet 1 chip. Once someone bets, "
            "every other player in turn must call with 1 chip or fold; nobody may raise. "
            "The highest card among those who have not folded takes the pot. "
            "Win as many chips as you can."
        )

    def read_hand(self, history: list[int]) -> Hand:
        cards, actions = history[: self.seats], history[self.seats :]
        hand = Hand([self.deck[card] for card in cards], [ANTE] * self.seats)
        for turn, action in enumerate(actions):
            seat = turn % self.seats
            hand.play(seat, _moves(hand, seat)[action], BET)
        first_bet = actions.index(1) if 1 in actions else 0
        if len(actions) < first_bet + self.seats:
            hand.moves = _moves(hand, len(actions) % self.seats)
        return hand


def _moves(hand: Hand, seat: int) -> dict[int, str]:
    return {0: "fold", 1: "call"} if hand.owed(seat) else {0: "check", 1: "bet"}


GAME = KuhnPoker
