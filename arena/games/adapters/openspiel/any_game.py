"""The games that `openspiel:NAME` loads. Their versions differ only in what a prompt says."""

from collections.abc import Mapping
from typing import Any

from arena.games.adapters.openspiel.briefings import find_briefing
from arena.games.adapters.openspiel.game import OpenSpielGame
from arena.games.contract import Kind
from arena.games.options import Options

OPENING_LENGTH = 2


class AnyOpenSpielGame(OpenSpielGame):
    """A game that Arena knows nothing more of than OpenSpiel declares."""

    version = 1

    def __init__(self, parameters: Options, settings: Mapping[str, Any]) -> None:
        self.id = f"openspiel:{settings['name']}"
        super().__init__(parameters, settings)
        self.title = self.traits.long_name
        manner = "at the same time" if self.simultaneous else "in turn"
        players = "You play alone" if self.solo else f"{self.seats} players move {manner}"
        self.rules = (
            f"This is {self.title}, as OpenSpiel implements it ({self.library}). "
            f"{players}. Your return lies between {self.min_return:g} "
            f"and {self.max_return:g}; make it as high as you can."
        )
        is_board = not (self.has_chance or self.hidden_information or self.simultaneous)
        # In a short game, such as tic-tac-toe or nim, random moves would decide the episode.
        if is_board and self.zero_sum and self.turn_limit >= 10 * OPENING_LENGTH:
            self.opening_length = OPENING_LENGTH

    def seat_name(self, seat: int) -> str:
        """Counted from 0, as in the library's own text."""
        return f"Player {seat}"


class BriefedOpenSpielGame(AnyOpenSpielGame):
    """It tells each seat its side and the goal, as far as they are known."""

    version = 2
    earlier_versions = (AnyOpenSpielGame,)

    def __init__(self, parameters: Options, settings: Mapping[str, Any]) -> None:
        super().__init__(parameters, settings)
        values = self.traits.parameter_specification | self.library.get_parameters()
        briefing = find_briefing(settings, values)
        self._sides = briefing.seats if briefing else ()
        first = self.library.new_initial_state().current_player() if self.forkable else -1
        order = "Players are numbered from 0." if first < 0 else f"Player {first} moves first."
        sentences = (
            self.rules,
            self._interests(),
            None if self.solo else order,
            briefing.goal if briefing else None,
        )
        self.rules = " ".join(filter(None, sentences))

    def introduction(self, seat: int) -> str:
        sentences = [super().introduction(seat), *self._sides[seat : seat + 1]]
        for other, team in enumerate(self.teams or ()):
            if self.teams and other != seat and team == self.teams[seat]:
                sentences.append(f"Your partner is {self.seat_name(other)}.")
        return " ".join(sentences)

    def _interests(self) -> str | None:
        if self.kind is Kind.COOPERATIVE:
            return "All players get the same return."
        if not self.zero_sum:
            return None
        if self.seats == 2:
            return "What you gain, your opponent loses, so a return above 0 is a win."
        return "The returns of all players add up to 0."
