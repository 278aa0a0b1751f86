"""An agent that was admitted on a GPU is not to blame for what it cannot do without one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np

from arena.agents import gpus
from arena.agents.base import Agent, AgentFault
from arena.errors import AgentUnavailable
from arena.games.arrays import Array, Floats
from arena.games.decisions import Answers, Decisions, Fault

OVERTAXED = (Fault.TIMEOUT, Fault.CRASH)


class GpuBound(Agent):
    """Such a fault becomes an outage before any journal or record can keep it."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self.profile = agent, agent.profile

    def act(self, decisions: Decisions) -> Answers:
        with _excusing() as faults:
            answers = cast(Answers, self._agent.act(decisions))
            faults += [] if answers.faults is None else answers.faults.tolist()
        return answers

    def probabilities(self, decisions: Decisions) -> Floats | None:
        with _excusing():
            return self._agent.probabilities(decisions)

    def policy_outputs(self, decisions: Decisions) -> Array | None:
        return self._agent.policy_outputs(decisions)

    def watch(self, decisions: Decisions) -> None:
        self._agent.watch(decisions)

    def played(self, decisions: Decisions, actions: Array) -> None:
        self._agent.played(decisions, actions)

    def quickest(self) -> Agent:
        return GpuBound(self._agent.quickest())

    def log(self) -> str:
        return self._agent.log()

    def close(self) -> None:
        self._agent.close()


@contextmanager
def _excusing() -> Iterator[list[int]]:
    started, faults = time.monotonic(), list[int]()
    try:
        yield faults
    except AgentFault as failure:
        faults.append(failure.fault)
        raise
    finally:
        if np.isin(faults, OVERTAXED).any() and gpus.was_lacking(started):
            raise AgentUnavailable("It was admitted on a GPU, and could not play without one.")
