"""A network as an agent: one pipeline that encodes the view, runs the model and decodes it.

`search.py` is the optional fourth step.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from arena.agents.base import (
    Agent,
    AgentFault,
    Profile,
    Readings,
    answers_from_weights,
    merged_answers,
)
from arena.agents.checkpoints import choosing
from arena.agents.checkpoints.describing import describe
from arena.agents.checkpoints.evaluations import FEWEST_MULTIPLY_ADDS, Evaluations
from arena.agents.checkpoints.feeding import Encoder, Feeder
from arena.agents.checkpoints.model_spec import ModelSpec
from arena.agents.checkpoints.models import Model, input_feed
from arena.agents.checkpoints.request import Fit
from arena.agents.checkpoints.validation import check_statistics, fitting_roles
from arena.agents.gpus import wants_gpu
from arena.agents.survey import survey
from arena.games.arrays import Array, Floats
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.spaces import Continuous, Discrete
from arena.games.trees.game import INDEX_VIEW, TreeGame
from arena.games.trees.tree import Tree

SURVEY_EPISODES, SURVEY_STEPS = 16, 24
VARIED = ("feed", "factored", "action_order", "squash", "built_with")


class LookUp(Agent):
    """Plays a network in a compiled tree, asking it once about each information state.

    Only for a policy that is known to depend on its seat's tensor and nothing else.
    """

    def __init__(self, profile: Profile, tree: Tree, weigh: Callable[[Decisions], Floats]) -> None:
        self.profile = profile.model_copy(update={"view": INDEX_VIEW})
        self._tree, self._weigh = tree, weigh
        self._weights = np.zeros(tree.legal.shape, np.float32)
        self._known = np.zeros(len(tree.legal), np.bool_)

    def act(self, decisions: Decisions) -> Answers:
        states = decisions.observations
        if not (known := self._known.take(states)).all():
            self._fill_in(decisions.select(~known))
        return answers_from_weights(decisions, self._weights.take(states, axis=0))

    def _fill_in(self, decisions: Decisions) -> None:
        states, firsts = np.unique(decisions.observations, return_index=True)
        asked = replace(decisions.select(firsts), observations=self._tree.tensors[states])
        # In this order, so that another thread never reads a row before it is written.
        self._weights[states] = self._weigh(asked)
        self._known[states] = True


class NetworkAgent(Agent):
    def __init__(
        self,
        model: Model,
        game: Game,
        encoder: Encoder | None = None,
        spec: ModelSpec | None = None,
    ) -> None:
        """`spec` replaces the one that came with the model."""
        self.model, self._game, self._encoder = model, game, encoder
        self.spec = spec = spec or model.checkpoint.spec
        feed, arrays = input_feed(spec), model.checkpoint.arrays
        seats = encoder.roles if encoder else game.roles
        roles = fitting_roles(spec, feed, game.name, seats)
        check_statistics(feed, arrays)
        self._feeder = Feeder(feed, roles[0].views[feed.view], arrays, seats)
        # In half precision, the size of a batch can decide between two close moves.
        repeatable = spec.repeatable and spec.precision == "single"
        self.profile = Profile(
            format=spec.format,
            view=feed.view,
            mode=spec.mode,
            read_as=describe(
                spec,
                Fit(roles[0], feed),
                normalised="mean" in arrays,
                encoder=encoder.name if encoder else None,
            ),
            assumptions=spec.assumptions,
            details={"output": spec.output, **spec.details, **model.details},
            roles=[role.name for role in roles],
            forgetful=model.rebuilt and not encoder,
            deterministic=spec.mode == "greedy" and repeatable and not encoder,
            queue="gpu" if wants_gpu(spec.device, model.multiply_adds) else "cpu",
        )

    @property
    def remembers(self) -> bool:
        """Whether its answer depends on the seat's earlier turns."""
        return self._feeder.remembers or self.model.state_size > 0

    def outputs(self, decisions: Decisions) -> Array:
        """As the model gives them."""
        inputs = self._inputs(decisions)
        if not self._keeps_outputs:
            return self.model(inputs, decisions)
        # Readings share a memory, and may give one model the same numbers in another shape.
        if (name := f"evaluations {id(self.model)} {inputs.shape[1:]}") not in decisions.memory:
            decisions.memory[name] = Evaluations(self.model)
        return np.asarray(decisions.memory[name](inputs, decisions))

    @cached_property
    def _keeps_outputs(self) -> bool:
        """Positions recur where all is in view and seats take turns. A GPU is quicker still."""
        game, model = self._game, self.model
        costly = model.multiply_adds >= FEWEST_MULTIPLY_ADDS * math.prod(
            input_feed(self.spec).shape
        )
        pure = self.spec.repeatable and not model.state_size
        on_cpu = self.profile.details.get("device") != "cuda"
        return costly and pure and on_cpu and not (game.hidden_information or game.simultaneous)

    def _inputs(self, decisions: Decisions) -> Array:
        inputs = self._feeder(self._encoder(decisions) if self._encoder else decisions)
        travels = not self.model.rebuilt or self.profile.details["device"] == "cuda"
        packed = self._feeder.keeps_bits and travels
        return inputs.astype(np.uint8) if packed else inputs

    def policy_outputs(self, decisions: Decisions) -> Array:
        return self.outputs(decisions)[:, : self.spec.policy_width]

    def scores(self, outputs: Array, decisions: Decisions) -> Floats:
        """A score for each of the game's actions."""
        space = self._game.roles[decisions.seats[0]].actions
        assert isinstance(space, Discrete)
        return choosing.action_scores(self.spec, outputs, space, decisions.legal)

    def _weights(self, decisions: Decisions, outputs: Array | None = None) -> Floats:
        scores = self.scores(self.outputs(decisions) if outputs is None else outputs, decisions)
        return choosing.action_weights(self.spec, scores, decisions.legal)

    def act(self, decisions: Decisions) -> Answers:
        return self._answer(decisions, self.outputs(decisions))

    @classmethod
    def act_together(
        cls, readings: Sequence[Self], decisions: Decisions, rows: Sequence[slice]
    ) -> Answers:
        parts = [decisions.select(own) for own in rows]
        inputs = [each._inputs(part) for each, part in zip(readings, parts, strict=True)]
        answers = []
        # A convolution may take the board either way round, so shapes can differ.
        kinds = [(each.model, own.shape[1:]) for each, own in zip(readings, inputs, strict=True)]
        for (model, _), run in groupby(range(len(parts)), key=kinds.__getitem__):
            alike = list(run)
            together = decisions.select(slice(rows[alike[0]].start, rows[alike[-1]].stop))
            outputs = model(np.concatenate([inputs[n] for n in alike]), together)
            for n in alike:
                answers.append(readings[n]._answer(parts[n], outputs[: len(parts[n])]))
                outputs = outputs[len(parts[n]) :]
        return merged_answers(answers)

    def _answer(self, decisions: Decisions, outputs: Array) -> Answers:
        spec, space = self.spec, self._game.roles[decisions.seats[0]].actions
        if isinstance(space, Continuous):
            noise = self.model.checkpoint.arrays.get("noise")
            actions = choosing.continuous_actions(spec, outputs, space, decisions, noise)
            answers = Answers(decisions.tickets, actions)
        elif spec.output == "action":
            broken = ~np.isfinite(outputs[:, 0])
            faults = np.where(broken, Fault.NAN, 0) if broken.any() else None
            answers = Answers(decisions.tickets, choosing.indices(spec, outputs, space), faults)
        else:
            answers = answers_from_weights(decisions, self._weights(decisions, outputs))
        self.played(decisions, answers.actions)
        return answers

    def probabilities(self, decisions: Decisions) -> Floats | None:
        space = self._game.roles[decisions.seats[0]].actions
        if isinstance(space, Continuous):
            return None
        if self.spec.output == "action":
            outputs = self.outputs(decisions)
            chosen = choosing.indices(self.spec, outputs, space)[:, None] == np.arange(space.count)
            return np.where(np.isfinite(outputs), chosen, np.nan)
        weights = self._weights(decisions)
        with np.errstate(invalid="ignore"):
            return np.asarray(weights / weights.sum(axis=1, keepdims=True, dtype=np.float64))

    def watch(self, decisions: Decisions) -> None:
        # The move is not its own, so neither is a fault; the next call will meet the trouble.
        with suppress(AgentFault):
            if self.remembers:
                self.outputs(decisions)

    def played(self, decisions: Decisions, actions: Array) -> None:
        self._feeder.played(decisions, actions)

    def readings(self) -> Sequence[Readings]:
        spec = self.spec
        keys = [tuple(each.activations.items()) for each in spec.variants]
        models = {key: self.model.with_activations(dict(key)) for key in dict.fromkeys(keys)}
        found: list[tuple[dict[str, str], dict[str, Any]]] = [
            (each.options, {name: getattr(each, name) for name in VARIED} | {"model": models[key]})
            for each, key in zip(spec.variants, keys, strict=True)
        ] or [({}, {})]
        if spec.may_be_values and self._moves_like_values():
            meanings = {"logits": "sample", "q_values": "greedy"}
            # Where output= is needed for the grouping, the mode says how the scores are played.
            grouped = "output" in found[0][0]
            found = [
                (
                    options | ({"mode": mode} if grouped else {"output": output}),
                    changes | {"output": output, "mode": mode},
                )
                for output, mode in meanings.items()
                for options, changes in found
            ]
        if len(found) == 1:
            return []
        is_policy = spec.output in ("logits", "probabilities") and not spec.guessed
        if is_policy and spec.mode == "greedy" and not self._moves_like_values():
            # Played greedily, even an untrained policy is far better under some reading, by luck.
            found = [(options, changes | {"mode": "sample"}) for options, changes in found]
        agents = [(options, self.read_as(**changes)) for options, changes in found]
        return [Readings(agents, guessed=spec.guessed, defaults=spec.defaults)]

    def read_as(self, model: Model | None = None, **changes: object) -> Self:
        """The same weights under another reading. Closing either closes both."""
        model = model or self.model
        settled = {"variants": [], "defaults": {}, "guessed": False, "may_be_values": False}
        changes = settled | {"networks": model.checkpoint.spec.networks} | changes
        return type(self)(model, self._game, self._encoder, self.spec.model_copy(update=changes))

    def _moves_like_values(self) -> bool:
        seen = survey(
            self._game, self.profile.view, SURVEY_EPISODES, SURVEY_STEPS, self.profile.roles
        )
        outputs = [self.policy_outputs(each) for each in seen]
        return bool(outputs) and choosing.look_like_values(np.concatenate(outputs))

    def quickest(self) -> Agent:
        return self._look_up or self

    @cached_property
    def _look_up(self) -> LookUp | None:
        by_tensor = not self.remembers and self.spec.output != "action"
        pure = self.spec.repeatable and not self._encoder
        if isinstance(self._game, TreeGame) and pure and by_tensor:
            return LookUp(self.profile, self._game.tree, self._weights)
        return None

    def rebuilt(self) -> bytes | None:
        from arena.agents.checkpoints.rebuilt import to_bytes

        if not self.profile.forgetful:
            return None
        # It holds this actor alone, even if its file held a team.
        return to_bytes(replace(self.model.checkpoint, spec=self.read_as(members=1).spec))

    def log(self) -> str:
        return self.model.log() + (self._encoder.log() if self._encoder else "")

    def close(self) -> None:
        self.model.close()
        if self._encoder:
            self._encoder.close()
