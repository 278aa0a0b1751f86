"""Plays a policy table, after checking that it is one for this game."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from arena.agents.base import Agent, Profile, answers_from_weights
from arena.agents.checkpoints.choosing import action_weights
from arena.agents.checkpoints.formats import refusing_damage
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.rebuilt import to_bytes
from arena.agents.checkpoints.request import action_size
from arena.agents.limits import parse_json
from arena.agents.survey import survey
from arena.errors import IncompatibleAgent, MissingOption
from arena.games.arrays import Bools, Floats
from arena.games.contract import Game, role_names, view_names
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.spaces import INFORMATION_STATE_VIEW

SURVEY_EPISODES = 2048
SURVEY_STEPS = 64
NOISE = 1e-6
"""A probability that is only rounding."""


class TableAgent(Agent):
    def __init__(self, checkpoint: Checkpoint, game: Game) -> None:
        if INFORMATION_STATE_VIEW not in game.string_views or game.continuous:
            raise IncompatibleAgent(
                f"A policy table is keyed by information-state strings, but {game.name} has none. "
                f"Its views are: {', '.join(view_names(game))}."
            )
        self._checkpoint, self._spec = checkpoint, checkpoint.spec
        with refusing_damage("The policy table"):
            states = parse_json(checkpoint.arrays["states"].tobytes())
            self._rows = {state: row for row, state in enumerate(states)}
            table = checkpoint.arrays["probabilities"].reshape(len(states), -1)
            if self._spec.output != "probabilities" or not (table >= 0).all():
                raise ValueError("it holds no probabilities")
        # The last row, which -1 finds, stands for every state that is missing.
        self._table = np.pad(table, [(0, 1), (0, 0)], constant_values=1).astype(np.float64)
        if table.shape[1] != max(map(action_size, game.roles)):
            raise IncompatibleAgent(
                f"The table has {table.shape[1]} actions, unlike {game.name}. "
                "Enter it in the game it was made for."
            )
        played = "sampled" if self._spec.mode == "sample" else "played greedily"
        self.profile = Profile(
            format="table",
            view=INFORMATION_STATE_VIEW,
            mode=self._spec.mode,
            read_as=f"It is a table of {len(states):,} information states, {played}.",
            assumptions=list(self._spec.assumptions),
            details={"information_states": len(states)},
            roles=[],
            forgetful=True,
            deterministic=self._spec.mode == "greedy",
        )
        self._check_coverage(game)

    def _check_coverage(self, game: Game) -> None:
        seen: dict[str, dict[str, Bools]] = {}
        view = INFORMATION_STATE_VIEW
        for each in survey(game, view, SURVEY_EPISODES, SURVEY_STEPS, role_names(game)):
            states = zip(each.observations.tolist(), each.legal, strict=True)
            seen.setdefault(game.roles[each.seats[0]].name, {}).update(states)
        known = {role: met for role, met in seen.items() if not met.keys().isdisjoint(self._rows)}
        if not known:
            expected = next(state for met in seen.values() for state in reversed(met))
            raise IncompatibleAgent(
                f"The table's keys, such as {str(next(iter(self._rows)))[:200]!r}, are not "
                f"information states of {game.name}, such as {expected[:200]!r}. "
                "Enter it in the game it was made for."
            )
        self.profile.roles = list(known)
        met = {state: legal for each in known.values() for state, legal in each.items()}
        absent = [state for state in met if state not in self._rows]
        if absent and not self._spec.missing:
            raise MissingOption(
                f"The table lacks {len(absent):,} of the {len(met):,} information states met in "
                f"random play of {game.name}, such as {absent[0][:200]!r}. If it is for this game, "
                "set missing=uniform to play at random there, or missing=fault.",
                "missing",
                ("uniform", "fault"),
            )
        if absent:
            self.profile.details["coverage"] = f"{1 - len(absent) / len(met):.1%} of states met"
            self.profile.details["missing"] = self._spec.missing
        for state, legal in met.items():
            if (
                state in self._rows
                and self._table[self._rows[state], : len(legal)] @ ~legal > NOISE
            ):
                self.profile.assumptions.append(
                    f"It gives illegal actions some probability, as at {state[:200]!r}. That is "
                    "shared among the legal ones; where they have none, the move is a fault."
                )
                break

    def _weights(self, decisions: Decisions) -> tuple[Floats, Bools]:
        """With the rows that are faults for lack of an entry."""
        found = map(self._rows.get, decisions.observations.tolist(), repeat(-1))
        rows = np.fromiter(found, np.int64, len(decisions))
        listed = self._table[rows, : decisions.legal.shape[1]]
        weights = action_weights(self._spec, listed, decisions.legal)
        return weights, (rows < 0) & (self._spec.missing != "uniform")

    def act(self, decisions: Decisions) -> Answers:
        weights, lacking = self._weights(decisions)
        answers = answers_from_weights(decisions, weights)
        if not lacking.any():
            return answers
        first = int(lacking.argmax())
        note = {"error": f"The table has no entry for {decisions.observations[first][:200]!r}."}
        faults = np.where(lacking, Fault.EMPTY, 0 if answers.faults is None else answers.faults)
        return replace(answers, faults=faults, notes={int(answers.tickets[first]): note})

    def probabilities(self, decisions: Decisions) -> Floats:
        """All zero where it has no move."""
        weights, lacking = self._weights(decisions)
        total = weights.sum(axis=1, keepdims=True, dtype=np.float64)
        return np.where(lacking[:, None], 0, weights / total)

    def rebuilt(self) -> bytes:
        return to_bytes(self._checkpoint)
