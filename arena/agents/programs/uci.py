"""`uci:`, a chess engine that speaks the Universal Chess Interface."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from arena.agents.base import Agent, AgentFault, Profile, merged_answers, roles_with_view
from arena.agents.programs.json_lines import ProgramOptions
from arena.agents.programs.process import lines
from arena.agents.sandbox.child import Deadline, tidy_reason
from arena.agents.sandbox.pool import AgentChildren
from arena.errors import BadInput, IncompatibleAgent
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault

MOVES_VIEW = "moves"
DEFAULT_NODES = 100_000
SHARD_EPISODES = 16
DEADLINE_SHARE = 0.8
DECLARED = re.compile(
    r"option name (.{1,200}?) type (\w+)(?:.*\bmin (-?\d{1,18}) max (-?\d{1,18}))?"
)


class UciOptions(ProgramOptions):
    nodes: int | None = Field(None, ge=1)
    depth: int | None = Field(None, ge=1)
    movetime: int | None = Field(None, ge=1, description="In milliseconds, as in UCI.")


def require_chess(game: Game) -> None:
    if game.id != "chess":
        raise IncompatibleAgent(f"A UCI engine plays only chess, not {game.name}. Enter it there.")


class UciAgent(Agent):
    def __init__(
        self, children: AgentChildren, game: Game, options: UciOptions, deadline: Deadline
    ) -> None:
        self._children, self._deadline = children, deadline
        if options.movetime and options.movetime >= 1000 * deadline.seconds:
            raise BadInput(
                f"movetime={options.movetime} is in milliseconds, and does not fit in "
                f"{deadline.seconds:g} s ({deadline.setting}). Lower it."
            )
        greeting = children.load(lines("uci", until="uciok")).body["lines"]
        settings = _settings(options.model_extra or {}, greeting)
        children.load(lines(*settings, "isready", until="readyok"))
        limits = options.model_dump(include={"nodes", "depth", "movetime"}, exclude_none=True)
        assumptions = []
        if not (limits or deadline.banked):
            limits = {"nodes": DEFAULT_NODES}
            assumptions.append(
                f"It searches {DEFAULT_NODES:,} nodes a move. Set nodes=, depth=, movetime= or "
                "time_bank= to change that."
            )
        if deadline.banked and options.deadline:
            # It shares out the bank as it likes, and knows nothing of the deadline.
            limits.setdefault("movetime", max(int(DEADLINE_SHARE * 1000 * options.deadline), 1))
        self._limits = " ".join(f"{name} {value}" for name, value in limits.items())
        name = next((line[8:] for line in greeting if line.startswith("id name ")), "unnamed")
        details = {"protocol": "UCI", "engine": tidy_reason(name)[:100]}
        self.profile = Profile(
            format="program",
            view=MOVES_VIEW,
            assumptions=assumptions,
            details=details | limits | {"deadline_seconds": deadline.seconds},
            roles=roles_with_view(game, None),
            slow=options.slow,
            shard_episodes=SHARD_EPISODES,
        )

    def act(self, decisions: Decisions) -> Answers:
        parts = []
        for row, (history, legal) in enumerate(decisions.observations):
            ticket = decisions.tickets[row : row + 1]
            try:
                parts.append(Answers(ticket, np.array([self._move(decisions, history, legal)])))
            except AgentFault as failure:
                parts.append(Answers.failed(ticket, failure.fault, str(failure)))
        return merged_answers(parts)

    def _move(self, decisions: Decisions, history: Sequence[str], legal: Mapping[int, str]) -> int:
        position = " ".join(["position startpos", *(["moves", *history] if history else [])])
        # One process serves many episodes, and a move must not depend on which came before.
        commands = ("ucinewgame", "isready", position, f"go {self._clock()}{self._limits}".strip())
        with self._children.playing(decisions.memory) as child:
            reply = child.ask(lines(*commands, until="bestmove"), self._deadline)
            words = reply.body["lines"][-1].split()
            self._children.answered(decisions.memory)
        chosen = " ".join(words[1:2]).lower()
        for action, move in legal.items():
            if move == chosen:
                return action
        raise AgentFault(Fault.ILLEGAL, f"It chose {tidy_reason(chosen)!r:.40}, an illegal move.")

    def _clock(self) -> str:
        """It is not told of its opponent's time, so both sides get its own."""
        left = max(int(1000 * self._deadline.seconds_left()), 1)
        return f"wtime {left} btime {left} " if self._deadline.banked else ""

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()


def _settings(given: Mapping[str, Any], greeting: Sequence[str]) -> list[str]:
    """An engine ignores a name or a value that it does not know, and plays at full strength."""
    declared = {_key(found[1]): found for found in map(DECLARED.match, greeting) if found}
    commands = []
    for name, raw in given.items():
        if (option := declared.get(_key(name))) is None:
            known = ", ".join(each[1].replace(" ", "_") for each in declared.values())
            raise BadInput(
                f"The engine has no option {name!r}. Choose from: "
                f"{', '.join(UciOptions.model_fields)}, {tidy_reason(known)}."
            )
        value = str(raw).lower() if option[2] == "check" else str(raw)
        if remedy := _unfit(option, value):
            raise BadInput(f"The engine's option {name!r} cannot take that value. Give {remedy}.")
        commands.append(f"setoption name {option[1]} value {value}")
    named = {*map(_key, given)}
    if "ucielo" in named and "ucilimitstrength" in declared.keys() - named:
        commands.append("setoption name UCI_LimitStrength value true")  # Or the Elo does nothing.
    return commands


def _unfit(option: re.Match[str], value: str) -> str | None:
    kind, low, high = option[2], option[3], option[4]
    choices = [each.strip().lower() for each in option.string.split(" var ")[1:]]
    if kind == "spin" and low is not None:
        fits = re.fullmatch(r"-?\d{1,18}", value) and int(low) <= int(value) <= int(high)
        return None if fits else f"a whole number from {low} to {high}"
    if kind == "check" and value not in ("true", "false"):
        return "true or false"
    if kind == "combo" and value.lower() not in choices:
        return f"one of {tidy_reason(', '.join(choices))}"
    return None if value.isprintable() else "one line of text"


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
