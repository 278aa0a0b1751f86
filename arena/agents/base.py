"""The contract between an agent and the engine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np
from pydantic import BaseModel

from arena.games.arrays import Array, Floats
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.sampling import sample

Mode = Literal["sample", "greedy"]
Queue = Literal["cpu", "gpu", "llm"]
CODE_FORMATS = ("python", "program")
"""Of agents whose author's code chooses each move."""


class Profile(BaseModel):
    """How an agent was read for one game: all that is needed to plan its matches."""

    format: str
    view: str | None
    mode: Mode | None = None
    read_as: str = ""
    """For a file: what it sees and what it gives, in a line."""
    assumptions: list[str] = []
    """Whatever was inferred, each with the option that sets it."""
    details: dict[str, Any] = {}
    """Facts worth showing, such as the layers. Never a secret."""
    roles: list[str]
    """The names of the roles it fits."""
    forgetful: bool = False
    """Arena's own code runs it, so it cannot remember a deal or read across a batch."""
    deterministic: bool = False
    """Provably gives the same answer to the same history."""
    slow: bool = False
    """A move costs real time or money: shards are small, and each move is stored as it comes."""
    queue: Queue = "cpu"
    needs_gpu: bool = False
    """It was admitted on one, so nothing shows that it can keep its deadlines without."""
    shard_episodes: int | None = None
    """For an agent that works long on each move: the most episodes to step together."""


class AgentFault(Exception):
    """Raised by `Agent.act` to fail every decision of that call."""

    def __init__(self, fault: Fault, reason: str) -> None:
        super().__init__(reason)
        self.fault = fault


class Allowance(NamedTuple):
    decisions: float
    """How many more its budget can probably pay for."""
    refusal: str
    """What to say if that is too few."""


@dataclass(frozen=True)
class Readings:
    """Ways to read one file that its shapes and names cannot tell apart."""

    agents: Sequence[tuple[dict[str, str], "Agent"]]
    """Each with the options that ask for it. The first is how the file was loaded."""
    guessed: bool = False
    """The first is neither a library's own way nor one that the user named."""
    most_episodes: int | None = None
    """Where moves are dear: a bound on each one's trial."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """The options of the first that are a library's defaults."""

    def under_defaults(self) -> "Readings":
        """Those that keep the defaults, which their options then leave open."""
        agents = [
            ({name: options[name] for name in options if name not in self.defaults}, agent)
            for options, agent in self.agents
            if self.defaults.items() <= options.items()
        ]
        return replace(self, agents=agents, defaults={})


class Agent(ABC):
    """Something that chooses actions in one game.

    One agent may serve several shards at once, from several threads, so what it remembers of
    an episode belongs in `Decisions.memory`.
    """

    profile: Profile

    @abstractmethod
    def act(self, decisions: Decisions) -> Answers | Sequence[Future[Answers]]:
        """Answer now, or promise answers to parts of the batch.

        A promise must end by the agent's deadline. It may raise `AgentUnavailable`, as may this
        call. A decision that is neither answered nor promised stays open, as a person's does.
        """

    @classmethod
    def act_together(
        cls, readings: Sequence[Self], decisions: Decisions, rows: Sequence[slice]
    ) -> Answers:
        """For readings of one file, each with its own rows. They may share a call of the model."""
        replies = [
            each.act(decisions.select(own)) for each, own in zip(readings, rows, strict=True)
        ]
        return merged_answers(cast(list[Answers], replies))

    def probabilities(self, decisions: Decisions) -> Floats | None:
        """Rows by actions, in the mode it plays in; None if it only gives moves.

        This counts as the seat's turn, as `act` does.
        """
        return None

    def policy_outputs(self, decisions: Decisions) -> Array | None:
        """A network's outputs before any mask or search; None for other agents."""
        return None

    def watch(self, decisions: Decisions) -> None:  # noqa: B027
        """These turns are played for it, as in an opening; a recurrent policy still steps."""

    def played(self, decisions: Decisions, actions: Array) -> None:  # noqa: B027
        """The moves of turns that it watched, or gave only probabilities for."""

    def allowance(self) -> Allowance | None:
        """None for an agent without a budget."""
        return None

    def readings(self) -> Sequence[Readings]:
        """What a trial has to settle before it plays, in order. They last while it is open."""
        return []

    def quickest(self) -> "Agent":
        """Whom the engine seats: this agent, or one that plays the same from a cheaper view."""
        return self

    def rebuilt(self) -> bytes | None:
        """A checkpoint as validated arrays, with its options applied, if Arena rebuilt it.

        The bytes are a checkpoint file themselves, which is safe to open in any process.
        """
        return None

    def log(self) -> str:
        """The end of what its processes have printed, for its owner's eyes."""
        return ""

    def close(self) -> None:  # noqa: B027
        """Let go of processes and connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def roles_with_view(game: Game, view: str | None) -> list[str]:
    """Only a tensor view can be lacking from a role."""
    everywhere = view is None or view in game.string_views
    return list(dict.fromkeys(role.name for role in game.roles if everywhere or view in role.views))


def answers_from_weights(decisions: Decisions, weights: Floats) -> Answers:
    """Sample each row with its own key; a row without finite weights is a fault."""
    actions = sample(weights, decisions.keys)
    broken = actions < 0
    faults = np.where(broken, Fault.NAN, 0) if broken.any() else None
    return Answers(decisions.tickets, actions, faults, weights=weights)


def merged_answers(parts: list[Answers]) -> Answers:
    if len(parts) == 1:
        return parts[0]
    # The actions of a part that failed whole are only placeholders, of any shape.
    shape = max((part.actions.shape[1:] for part in parts), key=len)
    actions = [
        part.actions if part.actions.shape[1:] == shape else np.zeros((len(part.tickets), *shape))
        for part in parts
    ]
    faults = [np.zeros_like(p.tickets) if p.faults is None else p.faults for p in parts]
    weights = None
    if widths := [part.weights.shape[1] for part in parts if part.weights is not None]:
        weights = np.concatenate(
            [
                np.zeros((len(p.tickets), widths[0]), np.float32)
                if p.weights is None
                else p.weights
                for p in parts
            ]
        )
    return Answers(
        np.concatenate([part.tickets for part in parts]),
        np.concatenate(actions),
        np.concatenate(faults) if any(part.faults is not None for part in parts) else None,
        {ticket: words for part in parts for ticket, words in part.speech.items()},
        {ticket: note for part in parts for ticket, note in part.notes.items()},
        weights,
    )


def remembered(decisions: Decisions, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """The shard's table of that name, with a row for every ticket; a new row is zeros."""
    key = f"{name} {shape} {dtype.char}"  # Readings that play side by side share one memory.
    table: Array = decisions.memory.get(key, np.zeros((0, *shape), dtype))
    needed = int(decisions.tickets.max()) + 1
    if needed > len(table):
        table = np.concatenate([table, np.zeros((needed - len(table), *shape), dtype)])
        decisions.memory[key] = table
    return table
