"""A Gambit file as a game: `efg:` and the SHA-256 of its content."""

from collections.abc import Collection, Mapping

import numpy as np

from arena.errors import BadInput, UnknownGame
from arena.games import files
from arena.games.adapters.common import shard_size
from arena.games.adapters.efg.compiling import compile_form, has_perfect_recall, tidy
from arena.games.adapters.efg.parser import InformationSet, parse
from arena.games.arrays import Json, Keys
from arena.games.contract import CHANCE, Kind
from arena.games.decisions import TextTurn
from arena.games.house import RANDOM, HouseAgent
from arena.games.names import GameName
from arena.games.options import Options
from arena.games.spaces import OPENSPIEL_VIEW, Discrete, Role, View
from arena.games.trees.game import PlainTreeBatch, TreeBatch, TreeGame
from arena.games.trees.tree import TERMINAL, Tree

MOST_LISTED_ENDINGS, MOST_LISTED_POSITIONS, LONGEST_COMMENT = 64, 8, 2000
ROUNDING = 1e-9


def adapt(name: GameName) -> "EfgGame":
    if name.arguments or not (digest := files.digest_in(files.PREFIX + name.id)):
        raise UnknownGame("Write efg: and the path of a Gambit file. It takes no parameters.")
    return EfgGame(files.content_of(digest), "The game's file")


class EfgGame(TreeGame):
    version = 1

    def __init__(self, content: bytes, subject: str) -> None:
        super().__init__(Options())
        self.id = self.tree_name = files.name_for(content)
        self.form = form = parse(content, subject)
        self.title = tidy(form.title) or f"Gambit game {self.id.removeprefix(files.PREFIX)[:8]}"
        payoffs = np.array([node.payoffs for node in form.nodes if node.mover == TERMINAL])
        slack, seats = ROUNDING * abs(payoffs).max(), len(form.players)
        if np.ptp(payoffs, axis=0).max() <= slack:
            raise BadInput(f"{subject} pays the same at every ending, so it cannot rate agents.")
        self.zero_sum = bool(seats > 1 and np.ptp(payoffs.sum(axis=1)) <= slack)
        self.kind = Kind.COMPETITIVE if self.zero_sum else Kind.MIXED_MOTIVE
        if np.ptp(payoffs, axis=1).max() <= slack:
            self.kind = Kind.COOPERATIVE if seats > 1 else Kind.SOLO
        mean = float(payoffs[0].mean())
        self._offset = mean if self.zero_sum and abs(mean) > slack else 0.0
        returns = payoffs - self._offset
        self.min_return, self.max_return = float(returns.min()), float(returns.max())
        stakes = abs(returns[abs(returns) > slack])
        self.for_chips = bool(self.zero_sum and np.ptp(stakes) > slack)

        self._tree, self._action_names, self._moves = compile_form(form, self._offset, subject)
        self.has_chance = any(each.player == CHANCE for each in self._moves)
        self.hidden_information = any(s.player != CHANCE and s.nodes[1:] for s in self._moves)
        self._recalls = has_perfect_recall(self._tree)
        view = View(
            self._tree.tensors.shape[1:], "One-hot: the seat, twice, and its information set."
        )
        views = {OPENSPIEL_VIEW: view} if view.shape[0] else {}
        self.roles = (Role("player", Discrete(len(self._action_names)), views),) * seats
        self.shard_episodes = shard_size(max(*view.shape, self._tree.children.shape[1]), most=8192)
        self.first_seat = next(node.mover for node in form.nodes if node.mover >= 0)
        self.rules = self._write_rules()

    @property
    def tree(self) -> Tree:
        return self._tree

    def start(self, deals: Keys) -> PlainTreeBatch:
        """Luck is measured by CFR's values, which need a zero-sum game with perfect recall.

        It is kept to a fixed precision, which suits only payoffs of a usual size.
        """
        lucky = self.zero_sum and self.has_chance and self._recalls and 0.5 <= self.max_return < 1e4
        return (_LuckyBatch if lucky else _Batch)(self, np.zeros(len(deals), dtype=np.int64))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return super().house_agents() if self._recalls else {"random": RANDOM}

    def seat_name(self, seat: int) -> str:
        return tidy(self.form.players[seat]) or super().seat_name(seat)

    def describe(self, history: list[int], seat: int) -> TextTurn:
        node = self._node_after(history)
        legal = self._tree.legal[self._tree.information[node, seat]].nonzero()[0].tolist()
        situation = f"You are {self.seat_name(seat)}.\n{self._known_at(node)}"
        return TextTurn(situation, {action: self._action_names[action] for action in legal})

    def picture(self, history: list[int], informed: Collection[int]) -> Json:
        node = self._node_after(history)
        mover = self.form.nodes[node].mover
        sees_all = len(set(informed)) == self.seats and not (self.solo and mover >= 0)
        if sees_all or not self.hidden_information:
            return {"text": "\n".join(self._steps(node)) or "The start."}
        if mover in informed:
            return {"text": self._known_at(node)}
        return {"text": "The position holds secrets, so it is not shown."}

    def circumstances(self, history: list[int], seat: int) -> str:
        own = self._set_at(self._node_after(history))
        return f"at information set {tidy(own.name) or own.number}"

    def _node_after(self, history: list[int]) -> int:
        node = 0
        for move in history:
            node = int(self._tree.children[node, move])
        return node

    def _set_at(self, node: int) -> InformationSet:
        information = self.form.nodes[node].information
        assert information
        return information

    def _steps(self, node: int, *, of: int | None = None) -> list[str]:
        steps = []
        while node:
            node, branch = self.form.nodes[node][:2]
            above = self._set_at(node)
            if of in (None, above.player):
                mover = "Chance" if above.player == CHANCE else self.seat_name(above.player)
                steps.append(f"{mover}: {self._moves[above][branch]}")
        return steps[::-1]

    def _path(self, node: int) -> str:
        return ", ".join(self._steps(node)) or "the start"

    def _known_at(self, node: int) -> str:
        """The same at every node of an information set."""
        own = self._set_at(node)
        if len(own.nodes) == 1:
            return f"So far: {self._path(node)}." if node else "Nobody has moved yet."
        shown = own.nodes[:MOST_LISTED_POSITIONS]
        more = len(own.nodes) - len(shown)
        lines = [
            f"You are at your information set {tidy(own.name) or own.number}. You do not know "
            "which of these has happened:",
            *(f"- {self._path(each)}" for each in shown),
            *[f"- or one of {more:,} more."] * bool(more),
        ]
        if more and self._recalls and (steps := self._steps(node, of=own.player)):
            lines.append(f"Your own moves: {', '.join(steps)}.")
        return "\n".join(lines)

    def _write_rules(self) -> str:
        names = ", ".join(map(self.seat_name, range(self.seats)))
        lines = [
            f"This is {self.title}, a game in extensive form for: {names}. Earn all you can.",
            " ".join(self.form.comment.split())[:LONGEST_COMMENT],
            f"{self._offset:g} is taken off each of the file's payoffs, so that they add up to 0."
            * bool(self._offset),
        ]
        endings = np.flatnonzero(self._tree.mover == TERMINAL).tolist()
        if len(endings) <= MOST_LISTED_ENDINGS:
            lines.append("Each way that it can go, with the players' payoffs in order:")
            for node in endings:
                payoffs = ", ".join(f"{each:g}" for each in self._tree.returns[node])
                lines.append(f"{self._path(node)}{self._odds(node)} → {payoffs}")
        return "\n".join(filter(None, lines))

    def _odds(self, node: int) -> str:
        odds = 1.0
        while node:
            odds, node = odds * self._tree.odds[node], self._tree.parent[node]
        return f" (chance's part: {odds:.4g})" if odds < 1 else ""


class _Batch(PlainTreeBatch):
    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        """The file does not say who sees a move, so a replay shows it to its maker alone."""
        if not self.game.hidden_information:
            return None
        return [] if seat == CHANCE else [seat]


class _LuckyBatch(_Batch, TreeBatch):
    pass
