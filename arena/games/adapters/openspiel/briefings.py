"""What the library's text leaves unsaid about its best-known games: whose pieces, and the goal.

These words are in prompts, so changing one is a new version of the adapted games. Each statement
follows the source of OpenSpiel 2.0, and `test_openspiel_prompts.py` holds them against its play.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Briefing:
    goal: str
    """With the game's parameters in braces."""
    seats: tuple[str, ...] = ()
    """What each seat is told of its own side."""
    free: str = ""
    """The parameters for which it holds whatever their values. Others must have their defaults."""


def _pieces(
    noun: str, first: str, second: str, more: tuple[str, str] = ("", "")
) -> tuple[str, ...]:
    return tuple(
        f"Your {noun} are shown as {own}, and your opponent's as {other}. {extra}".rstrip()
        for own, other, extra in ((first, second, more[0]), (second, first, more[1]))
    )


_IN_A_LINE = "in a line, across, down or diagonally"
_LAST_MOVE = "A player who cannot move loses."
_CASES = ("upper-case letters", "lower-case letters")

BRIEFINGS = {
    "amazons": Briefing(
        "A turn is three moves: choose an amazon, move it like a chess queen, and from there shoot "
        f"an arrow in the same way. The arrow's square, #, is blocked for good. {_LAST_MOVE}",
        _pieces("amazons", "X", "O"),
        "board_size",
    ),
    "backgammon": Briefing(
        "The first to bear off all 15 checkers wins. There is no doubling cube.",
        _pieces("checkers", "x", "o"),
    ),
    "breakthrough": Briefing(
        "Pieces step forward, straight or diagonally, and capture only diagonally. You win by "
        "reaching the far row, or by capturing all your opponent's pieces.",
        _pieces("pieces", "b", "w", ("You move down the board.", "You move up the board.")),
        "rows columns",
    ),
    "checkers": Briefing(
        f"Capturing is compulsory. {_LAST_MOVE} After 40 moves without a capture, it is a draw.",
        _pieces(
            "men and kings",
            "o and 8",
            "+ and *",
            ("Your men move up the board.", "Your men move down the board."),
        ),
    ),
    "chess": Briefing(
        "You win by checkmate. The position is written in FEN.",
        _pieces("pieces", _CASES[1], _CASES[0], ("You play Black.", "You play White.")),
        "chess960",
    ),
    "clobber": Briefing(
        "Move one of your pieces onto an opposing piece next to it, across or down, which removes "
        f"that piece. {_LAST_MOVE}",
        _pieces("pieces", "o", "x"),
        "rows columns",
    ),
    "connect_four": Briefing(
        "A disc falls to the lowest free cell of its column, and columns are numbered from 0 on "
        f"the left. The first to have {{x_in_row}} discs {_IN_A_LINE}, wins.",
        _pieces("discs", "x", "o"),
        "rows columns x_in_row egocentric_obs_tensor",
    ),
    "dots_and_boxes": Briefing(
        "Draw a line. Whoever completes a box takes it and moves again. The one with more boxes "
        "at the end wins.",
        _pieces("boxes", "1", "2", ("Your moves begin with P1.", "Your moves begin with P2.")),
        "num_rows num_cols",
    ),
    "go": Briefing(
        "After two passes in a row, each side scores its stones and the empty points, shown as +, "
        "that only its stones enclose. No stone is removed as dead. White adds {komi:g}, and the "
        "higher score wins.",
        _pieces("stones", "X", "O", ("You play Black.", "You play White.")),
        "board_size komi",
    ),
    "gomoku": Briefing(
        f"The first to have {{connect}} stones {_IN_A_LINE}, wins. A move is a row and a column, "
        "counted from 0 at the top left.",
        _pieces("stones", "b", "w"),
        "size connect",
    ),
    "goofspiel": Briefing(
        "In each round, everyone bids a card from their hand for the point card. The highest bid "
        "scores that card's value, and after a tie nobody does. The most points wins.",
        free="num_cards players points_order imp_info",
    ),
    "havannah": Briefing(
        "You win with a chain of your stones that joins two corners, or joins three sides (corners "
        "belong to no side), or forms a ring. The last move is in brackets.",
        _pieces("stones", "O", "@"),
        "board_size",
    ),
    "hearts": Briefing(
        "In the tricks that you take, each heart costs 1 point and the queen of spades 13. If one "
        "player takes them all, each of the others gets the 26 points instead. Your return is 26 "
        "less your points.",
        tuple(
            f"You sit {side}, shown as {side[0]}." for side in ("North", "East", "South", "West")
        ),
    ),
    "hex": Briefing(
        "The first to join their two sides of the board with a chain of their stones wins.",
        _pieces(
            "stones", "x", "o", ("Join the top and the bottom.", "Join the left and the right.")
        ),
        "board_size num_rows num_cols plain_obs_tensor",
    ),
    "kuhn_poker": Briefing(
        "Each player antes 1 chip and gets one of the cards 0, 1 and 2. Bet puts in 1 more, also "
        "to call. Pass checks, or folds after a bet. At a showdown the higher card takes the pot. "
        "You see your card, and then the moves so far: p for Pass and b for Bet."
    ),
    "leduc_poker": Briefing(
        "Each player antes 1 chip and gets a private card. Cards 0 and 1 are jacks, 2 and 3 "
        "queens, and 4 and 5 kings. A raise is 2 chips in the first round, and 4 in the second, "
        "which has a public card. At a showdown a pair with the public card takes the pot, or "
        "else the higher rank. In the lists of moves, 0 is Fold, 1 is Call and 2 is Raise."
    ),
    "liars_dice": Briefing(
        "A bid such as 2-3 claims that at least two of all the dice show a 3; a {dice_sides} "
        "counts as any face. Bid higher, or call Liar: the bidder then wins if the claim is true, "
        "and otherwise the caller does. You see your dice, and then the bids so far.",
        free="numdice dice_sides",
    ),
    "lines_of_action": Briefing(
        "A piece moves in a straight line, as many squares as there are pieces on that whole line. "
        "You win by bringing all your pieces into one group, in which diagonal neighbours count.",
        _pieces("pieces", "x", "o"),
    ),
    "mancala": Briefing(
        "These are the rules of Kalah. It ends when one row is empty, and the player with more "
        "seeds in their store and their row wins.",
        (
            "Your pits are the bottom row, 1 to 6 from the left. Your store is on the right.",
            "Your pits are the top row, 8 to 13 from the right. Your store is on the left.",
        ),
    ),
    "mnk": Briefing(
        f"The first to have {{k}} marks {_IN_A_LINE}, wins.", _pieces("marks", "x", "o"), "m n k"
    ),
    "nim": Briefing(
        "Take any number of objects from one pile. Whoever takes the last object {last_taker}. You "
        "see the player to move, in brackets, and then the size of each pile, from pile 1.",
        free="pile_sizes is_misere",
    ),
    "nine_mens_morris": Briefing(
        "Three of your men in a line make a mill, which removes an opposing man. A player with "
        "only two men left, or with no move, loses.",
        _pieces("men", "W", "B"),
    ),
    "othello": Briefing(
        "A disc flips each line of opposing discs that it closes against another of yours. When "
        "neither player can move, the one with more discs wins.",
        _pieces("discs", "x", "o", ("You play Black.", "You play White.")),
    ),
    "oware": Briefing(
        "The player who captures more seeds wins. You see the player to move, then each player's "
        "captured seeds, and then the seeds in each house.",
        (
            "The first score is yours, and so are the first six houses, A to F.",
            "The second score is yours, and so are the last six houses, a to f.",
        ),
    ),
    "pentago": Briefing(
        "Place a marble, and turn a quarter of the board as the arrow with that letter shows. Five "
        f"marbles {_IN_A_LINE}, win; if both players then have five, it is a draw.",
        _pieces("marbles", "O", "@"),
    ),
    "pig": Briefing(
        "Each roll adds to the turn's total, but a 1 ends the turn with nothing. Stopping adds the "
        "total to your score. The first to score {winscore} wins. Scores are listed from Player 0.",
        free="players winscore",
    ),
    "shogi": Briefing(
        "You win by checkmate. The position is written in SFEN.",
        _pieces("pieces", *_CASES, ("You play Black.", "You play White.")),
    ),
    "tic_tac_toe": Briefing(
        f"The first to have 3 marks {_IN_A_LINE}, wins. A move gives a row and a column, counted "
        "from 0 at the top left.",
        _pieces("marks", "x", "o"),
    ),
    "ultimate_tic_tac_toe": Briefing(
        "Three marks in a line win a local board, and three local boards in a line win the game. "
        "The cell that you mark names the board in which your opponent must play, unless that "
        "board is finished.",
        _pieces("marks", "x", "o"),
    ),
    "xiangqi": Briefing(
        "You win by trapping or capturing the opposing general, G or g.",
        _pieces("pieces", *_CASES, ("You play Red.", "You play Black.")),
    ),
    "y": Briefing(
        "The first to join all three sides of the board with one chain of their stones wins. The "
        "last move is in brackets.",
        _pieces("stones", "O", "@"),
        "board_size",
    ),
}


def find_briefing(settings: Mapping[str, Any], parameters: Mapping[str, Any]) -> Briefing | None:
    """`settings` has the name and the parameters that were changed, and `parameters` has all."""
    found = BRIEFINGS.get(settings["name"])
    if found is None or not settings.keys() <= {"name", *found.free.split()}:
        return None
    last_taker = "loses" if parameters.get("is_misere") else "wins"
    return Briefing(found.goal.format(**parameters, last_taker=last_taker), found.seats)
