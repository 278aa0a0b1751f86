"""Plays Diplomacy by hand, in its free-text form."""

from arena.games.catalog.diplomacy.board import POWERS
from arena.games.contract import ONLY, blank_actions
from tests.support.dialogues import TextEpisode


class Table(TextEpisode):
    def __init__(self, parameters="years=5"):
        super().__init__(f"diplomacy(orders=text,{parameters})")

    def write(self, **replies):
        """By power. The others pass."""
        speech = {(0, POWERS.index(power)): reply for power, reply in replies.items()}
        for (_, seat), reply in speech.items():
            assert seat in self.movers
            assert self.batch.objection(0, seat, reply) is None
        self.batch.step(ONLY, blank_actions(self.game, self.game.seats)[None], speech)
        return self

    def objection(self, power, reply):
        return self.batch.objection(0, POWERS.index(power), reply)

    def situation(self, power):
        return self.turn(POWERS.index(power)).situation

    def units(self, power):
        return self.batch.frame(0, [])["units"][POWERS.index(power)]
