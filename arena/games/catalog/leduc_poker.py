"""Leduc poker, with OpenSpiel's rules, action ids and information states.

PettingZoo's `leduc_holdem` has blinds and other bets: it is a different game.
"""

from arena.games.options import Options
from arena.games.trees.poker import ANTE, Hand, Poker

DECK = ("Jack", "Jack", "Queen", "Queen", "King", "King")
RAISE_SIZES = (2, 4)
MAX_RAISES = 2
FOLD, CALL, RAISE = range(3)


class LeducPoker(Poker):
    id = "leduc_poker"
    version = 1
    title = "Leduc poker"
    move_notation = 'A move is "check", "raise", "call" or "fold".'
    rules = (
        "Two players each put 1 chip in the pot and get one private card from a deck of six: "
        "two Jacks, two Queens and two Kings. There is a betting round, then one public card is "
        "turned up, then there is a second betting round. Player 1 acts first in both. A raise "
        "matches the opponent and adds 2 chips in the first round, or 4 in the second; a round "
        "has at most two raises. Facing a raise you may also call or fold. A round ends when "
        "both check or a raise is called. At the showdown a card that pairs the public card "
        "wins; otherwise the higher card wins, and equal cards split the pot. "
        "Win as many chips as you can."
    )

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters, "leduc_poker")

    def read_hand(self, history: list[int]) -> Hand:
        hand = Hand([DECK[card] for card in history[:2]], [ANTE] * 2)
        betting: list[int] = []
        for move in history[2:]:
            if _round_is_over(betting):
                hand.board, betting = DECK[move], []
                hand.events.append(f"The public card is a {hand.board}.")
            else:
                size = RAISE_SIZES[hand.board is not None]
                hand.play(len(betting) % 2, _moves(betting)[move], size)
                betting.append(move)
        if not _round_is_over(betting):
            hand.moves = _moves(betting)
        return hand


def _round_is_over(betting: list[int]) -> bool:
    return len(betting) > 1 and betting[-1] != RAISE


def _moves(betting: list[int]) -> dict[int, str]:
    moves = {FOLD: "fold", CALL: "call"} if RAISE in betting else {CALL: "check"}
    return moves | ({RAISE: "raise"} if betting.count(RAISE) < MAX_RAISES else {})


GAME = LeducPoker
