"""Expands a macro action into primitive steps. Prompts and notes call a macro action a goal.

Only the steps reach the record, so a replay needs no planner. The journal keeps the macro action,
and a resumed match takes the same steps again.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arena.games.arrays import Ints
from arena.games.contract import Batch, Game
from arena.games.decisions import Answers, Decisions, TextTurn


class MacroActions:
    def __init__(self, game: Game, batch: Batch) -> None:
        self._batch, self._seats, self._default = batch, game.seats, game.goals[0]
        self._offers: dict[int, TextTurn] = {}
        self._under_way: dict[int, Iterator[int]] = {}

    def offer(self, decisions: Decisions) -> None:
        """Only a seat that was shown the text view may answer with a macro action."""
        self._offers.update(zip(decisions.tickets.tolist(), decisions.observations, strict=True))

    def expand(self, answers: Answers) -> Answers:
        """The answers with each macro action replaced by its first step."""
        if not self._offers:
            return answers
        sound = (
            answers.actions.shape == answers.tickets.shape and answers.actions.dtype.kind in "iu"
        )
        actions, notes = answers.actions.copy(), dict(answers.notes)
        for row, ticket in enumerate(answers.tickets.tolist()):
            if (turn := self._offers.pop(ticket, None)) is None:
                continue
            faulted = not sound or (answers.faults is not None and answers.faults[row])
            choice = -1 if faulted else int(actions[row])
            if choice in turn.moves:
                actions[row] = next(self._begin(ticket, choice))
                notes[ticket] = {**notes.get(ticket, {}), "goal": turn.moves[choice]}
            elif not 0 <= choice < self._default:
                # Otherwise a model that only faults would be paid for at every step.
                self._begin(ticket, self._default)
        return replace(answers, actions=actions, notes=notes)

    def next_steps(self, tickets: Ints) -> tuple[Answers | None, Ints]:
        """The next steps of the macro actions under way, and the tickets that have none."""
        if not self._under_way:
            return None, tickets
        steps = np.full(len(tickets), -1)
        for row, ticket in enumerate(tickets.tolist()):
            if ticket in self._under_way:
                steps[row] = next(self._under_way[ticket], -1)
                if steps[row] < 0:
                    del self._under_way[ticket]
        going = steps >= 0
        return Answers(tickets[going], steps[going]) if going.any() else None, tickets[~going]

    def _begin(self, ticket: int, macro: int) -> Iterator[int]:
        steps = self._under_way[ticket] = self._batch.pursue(*divmod(ticket, self._seats), macro)
        return steps
