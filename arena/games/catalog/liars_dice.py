"""Liar's dice with one die each, with OpenSpiel's rules, action ids and information states."""

from collections.abc import Collection

from arena.games.arrays import Json
from arena.games.decisions import TextTurn
from arena.games.options import Options
from arena.games.trees.game import OpenSpielTreeGame

DICE = 2
FACES = 6
WILD = 6
LIAR = DICE * FACES


class LiarsDice(OpenSpielTreeGame):
    id = "liars_dice"
    version = 1
    title = "Liar's dice"
    move_notation = ""
    drawing = "liars_dice"
    rules = (
        "Two players each roll one six-sided die in secret. Starting with Player 1, they take "
        "turns bidding on what the two dice show together. The bid 1x4 claims that at least one "
        "die shows a 4, and 2x4 that both do. A 6 is wild: it counts as any face. Each bid must "
        "be higher than the last, in the order 1x1, 1x2, ... 1x6, 2x1, ... 2x6. Instead of "
        "bidding, you may answer a bid with liar. The dice are then shown: the bidder wins if "
        "the claim is true, and loses if it is false."
    )

    def __init__(self, parameters: Options) -> None:
        super().__init__(parameters, "liars_dice")

    def describe(self, history: list[int], seat: int) -> TextTurn:
        bids = history[DICE:]
        allowed = range(bids[-1] + 1, LIAR + 1) if bids else range(LIAR)
        situation = (
            f"You are {self.seat_name(seat)}. Your die shows {history[seat] + 1}.\n"
            f"So far: {' '.join(self._events(bids)) or 'nobody has bid.'}"
        )
        moves = {action: _name(action) for action in allowed}
        # OpenSpiel writes 2-4 for 2x4.
        aliases = {name.replace("x", "-"): action for action, name in moves.items() if "x" in name}
        return TextTurn(situation, moves, aliases)

    def circumstances(self, history: list[int], seat: int) -> str:
        bids = ", ".join(map(_name, history[DICE:]))
        return f"with a {history[seat] + 1}, {f'after {bids}' if bids else 'opening'}"

    def picture(self, history: list[int], informed: Collection[int]) -> Json:
        moves = history[DICE:]
        called = LIAR in moves
        dice = [
            roll + 1 if called or seat in informed else None
            for seat, roll in enumerate(history[:DICE])
        ]
        lines = [f"{self.seat_name(seat)}: {die or 'hidden die'}" for seat, die in enumerate(dice)]
        lines += self._events(moves)
        if called:
            quantity, face = _claim(moves[-2])
            holds = sum(die in (face, WILD) for die in dice) >= quantity
            lines.append(f"The bid was {'true' if holds else 'false'}.")
        return {
            "text": "\n".join(lines),
            "dice": dice,
            "bids": [list(_claim(move)) for move in moves if move != LIAR],
            "called": called,
        }

    def _events(self, moves: list[int]) -> list[str]:
        return [
            f"{self.seat_name(turn % 2)} {'calls' if move == LIAR else 'bids'} {_name(move)}."
            for turn, move in enumerate(moves)
        ]


def _claim(bid: int) -> tuple[int, int]:
    """The quantity and the face."""
    return bid // FACES + 1, bid % FACES + 1


def _name(action: int) -> str:
    return "liar" if action == LIAR else "{}x{}".format(*_claim(action))


GAME = LiarsDice
