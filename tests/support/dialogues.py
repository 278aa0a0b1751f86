"""Plays a language game by hand, through its text view, as a model would."""

from dataclasses import replace

import numpy as np

from arena.agents.base import Agent
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.games.contract import ONLY, blank_actions
from arena.games.keys import root_key
from arena.games.language.dialogue import KNOWLEDGE_VIEW
from arena.games.registry import load_game


class TextEpisode:
    def __init__(self, game, *deal, seed=0):
        self.game = load_game(game)
        self.batch = self.game.start(root_key(seed))
        for outcome in deal:
            self.batch.deal(ONLY, np.array([outcome]))
        self.names = self.batch.frame(0, []).get("names")

    @property
    def movers(self):
        return self.batch.movers(ONLY)[0].nonzero()[0].tolist()

    @property
    def returns(self):
        assert not self.movers
        return self.batch.returns(ONLY)[0].tolist()

    def turn(self, seat=None):
        return self.batch.text(0, self.movers[0] if seat is None else seat)

    def metric(self, name):
        """With None where it does not apply."""
        values = self.batch.metrics(ONLY)[name][0]
        return np.where(np.isnan(values), None, values).tolist()

    def play(self, *moves, say=""):
        """A move name for each mover, in seat order."""
        joint = blank_actions(self.game, self.game.seats)
        for seat, move in zip(self.movers, moves, strict=True):
            action = self.turn(seat).find(move)
            assert action is not None, (move, self.turn(seat).moves)
            joint[seat] = action
        self.batch.step(ONLY, joint[None], {(0, seat): say for seat in self.movers if say})
        return self

    def give_clues(self, remarks=None):
        """The first clue listed, until the vote."""
        while len(self.movers) == 1:
            say = (remarks or {}).get(self.movers[0], "")
            self.play(next(iter(self.turn().moves.values())), say=say)
        return self

    def vote(self, *accused):
        return self.play(*(f"vote {self.names[seat]}" for seat in accused))

    def shown_to(self, seat):
        """Every view of the seat, in a form that compares."""
        seats = np.array([seat])
        views = [KNOWLEDGE_VIEW, *self.game.roles[seat].views]
        return (
            [self.batch.observe(view, ONLY, seats).tolist() for view in views],
            self.batch.frame(0, [seat]),
            self.turn(seat) if seat in self.movers else None,
        )


class Speaker(Agent):
    """Moves as a house agent, but says what `words` makes of the seat's knowledge."""

    def __init__(self, game, house, words):
        self.inner, self.words = load_agent(parse_spec(house), game), words
        self.profile = self.inner.profile.model_copy(update={"view": KNOWLEDGE_VIEW})

    def act(self, decisions):
        speech = zip(decisions.tickets.tolist(), decisions.observations, strict=True)
        return replace(self.inner.act(decisions), speech={t: self.words(k) for t, k in speech})
