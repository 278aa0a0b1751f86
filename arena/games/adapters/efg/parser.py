"""Reads Gambit's .efg format, as "The extensive game (.efg) file format" in its manual gives it.

OpenSpiel has a reader too, but it refuses a quarter of Gambit's own collection.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from arena.errors import BadInput
from arena.games.contract import CHANCE, TABLE_SEATS
from arena.games.files import text_of
from arena.games.trees.tree import TERMINAL

MOST_NODES, DEEPEST = 250_000, 1000
LARGEST_PAYOFF = 1e12
ODDS_SLACK = 1e-3
"""Files round thirds to a few decimals."""
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}"]|[^\s,{}"]++', re.DOTALL)
DECIMAL = r"[-+]?(?:\d{1,60}(?:\.\d{0,60})?|\.\d{1,60})(?:[eE][-+]?\d{1,3})?"
NUMBER = re.compile(rf"({DECIMAL})(?:/(\d{{1,60}}))?", re.ASCII)
WHOLE = re.compile(r"\d{1,18}", re.ASCII)


@dataclass(eq=False)
class InformationSet:
    player: int
    """A seat, or CHANCE."""
    number: int
    name: str
    actions: list[str]
    odds: list[float]
    nodes: list[int] = field(default_factory=list)


class Node(NamedTuple):
    parent: int
    branch: int
    """Which of its parent's actions leads here."""
    information: InformationSet | None
    payoffs: tuple[float, ...]
    """The sum of the outcomes on the way here."""

    @property
    def mover(self) -> int:
        return self.information.player if self.information else TERMINAL


class ExtensiveForm(NamedTuple):
    title: str
    comment: str
    players: list[str]
    nodes: list[Node]
    """Each comes after its parent."""


def parse(content: bytes, subject: str) -> ExtensiveForm:
    return _Parser(text_of(content), subject).game()


class _Parser:
    def __init__(self, text: str, subject: str) -> None:
        self._text, self._subject = text, subject
        self._tokens: Iterator[re.Match[str]] = TOKEN.finditer(text)
        self._next, self._taken = next(self._tokens, None), 0
        self._sets: dict[tuple[int, int], InformationSet] = {}
        self._outcomes: dict[int, tuple[float, ...]] = {}
        self._players: list[str] = []

    def game(self) -> ExtensiveForm:
        if self._peek() != "EFG":
            strategic = " In Gambit, save it as a tree." * (self._peek() == "NFG")
            raise BadInput(
                f"{self._subject} is not a Gambit extensive-form file, which starts with EFG 2 R."
                f"{strategic or ' Name a .efg file.'}"
            )
        self._word("EFG")
        self._word("2")
        self._word("R", "D")
        title = self._string("the title")
        self._word("{")
        while self._peek() != "}" and len(self._players) <= TABLE_SEATS:
            self._players.append(self._string("a player's name"))
        if not 1 <= len(self._players) <= TABLE_SEATS:
            self._fail(f"a game has from 1 to {TABLE_SEATS} players")
        self._word("}")
        comment = self._string("a comment") if self._at_string() else ""
        nodes = self._tree()
        if self._next:
            self._unexpected("the end of the file, since the tree is complete")
        return ExtensiveForm(title, comment, self._players, nodes)

    def _tree(self) -> list[Node]:
        nodes: list[Node] = []
        waiting = [(0, 0, 0)]
        while waiting:
            parent, branch, depth = waiting.pop()
            kind = self._word("c", "p", "t", wanted="a node (c, p or t)")
            self._string("the node's name")
            information = None if kind == "t" else self._information_set(chance=kind == "c")
            earlier = nodes[parent].payoffs if nodes else (0.0,) * len(self._players)
            outcome = self._outcome()
            payoffs = tuple(map(sum, zip(earlier, outcome, strict=True))) if outcome else earlier
            if information:
                information.nodes.append(len(nodes))
                branches = reversed(range(len(information.actions)))
                waiting += [(len(nodes), each, depth + 1) for each in branches]
            nodes.append(Node(parent, branch, information, payoffs))
            if len(nodes) + len(waiting) > MOST_NODES or depth > DEEPEST:
                raise BadInput(
                    f"{self._subject} is too large: a tree has at most {MOST_NODES:,} nodes, and "
                    f"{DEEPEST:,} moves in a row. Add a larger game as a package instead."
                )
        return nodes

    def _information_set(self, *, chance: bool) -> InformationSet:
        player = CHANCE if chance else self._whole("a player's number") - 1
        if not (chance or 0 <= player < len(self._players)):
            self._fail(f"there is no player {player + 1}, only 1 to {len(self._players)}")
        number = self._whole("an information set's number")
        known = self._sets.get((player, number))
        name = self._string("a name") if self._at_string() else ""
        if self._peek() != "{":
            return known or self._fail(f"information set {number} is new, and lists no actions")
        self._word("{")
        actions, odds = list[str](), list[float]()
        while self._peek() != "}" and len(actions) < MOST_NODES:
            actions.append(self._string("an action's name"))
            odds += [self._number("a probability")] if chance else []
        self._word("}")
        if not actions:
            self._fail(f"information set {number} has no actions")
        if chance and (min(odds) < 0 or abs(sum(odds) - 1) > ODDS_SLACK):
            self._fail("chance's probabilities must add up to 1, with none below 0")
        total = sum(odds)
        odds = [each / total for each in odds]
        if known and (known.actions, known.odds) != (actions, odds):
            self._fail(f"information set {number} had other actions before")
        fresh = InformationSet(player, number, name, actions, odds)
        return self._sets.setdefault((player, number), fresh)

    def _outcome(self) -> tuple[float, ...]:
        """Empty for none."""
        number = self._whole("an outcome's number")
        known = self._outcomes.get(number)
        if self._at_string():
            self._string("a name")
        if self._peek() != "{":
            if number and not known:
                self._fail(f"outcome {number} is new, and lists no payoffs")
            return known or ()
        self._word("{")
        payoffs = tuple(self._number("a payoff for each player") for _ in self._players)
        self._word("}", wanted="the end of the payoffs, since each player has one")
        if not number:
            self._fail("outcome 0 stands for none, so it takes no payoffs")
        if self._outcomes.setdefault(number, payoffs) != payoffs:
            self._fail(f"outcome {number} had other payoffs before")
        return payoffs

    def _peek(self) -> str:
        return self._next[0] if self._next else ""

    def _take(self) -> str:
        assert self._next
        token, self._taken = self._next[0], self._next.start()
        self._next = next(self._tokens, None)
        return token

    def _at_string(self) -> bool:
        return len(self._peek()) > 1 and self._peek().startswith('"')

    def _word(self, *allowed: str, wanted: str = "") -> str:
        if self._peek() not in allowed:
            self._unexpected(wanted or " or ".join(allowed))
        return self._take()

    def _string(self, wanted: str) -> str:
        if not self._at_string():
            self._unexpected(f"{wanted} in quotes")
        return re.sub(r'\\(["\\])', r"\1", self._take()[1:-1])

    def _whole(self, wanted: str) -> int:
        return int(self._take()) if WHOLE.fullmatch(self._peek()) else self._unexpected(wanted)

    def _number(self, wanted: str) -> float:
        parts = NUMBER.fullmatch(self._peek()) or self._unexpected(wanted)
        below = float(parts[2] or 1)
        number = float(parts[1]) / below if below else math.inf
        if not abs(number) <= LARGEST_PAYOFF:
            self._unexpected(f"a number between {-LARGEST_PAYOFF:g} and {LARGEST_PAYOFF:g}")
        self._take()
        return number

    def _unexpected(self, wanted: str) -> NoReturn:
        if self._next is None:
            self._fail(f"it ends where it needs {wanted}, so it may have been cut short")
        self._taken = self._next.start()
        self._fail(f"it has {self._peek()[:30]!r} where it needs {wanted}")

    def _fail(self, reason: str) -> NoReturn:
        line = self._text.count("\n", 0, self._taken) + 1
        raise BadInput(
            f"{self._subject}, line {line}: {reason}. Correct it, or save it from Gambit again."
        )
