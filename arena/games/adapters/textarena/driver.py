"""In a child: TextArena's environments. It imports nothing of Arena's.

The library draws from the global generators, prints, and downloads word lists. In a process with
one thread, each episode can have those generators to itself.
"""

from __future__ import annotations

import copy
import json
import pickle
import random
import re
import runpy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import textarena
from textarena.envs.registration import ENV_REGISTRY

GAME, EVERYONE = textarena.GAME_ID, -1
MOST_STALLS = 3
"""Faults of one seat in a row. A game that still waits for that seat will wait for ever."""
FRAME_LINES = 30
SHARED_FROM = 500
"""A collection with this many items is a word list or a history, whose items never change."""
DIED_OF_IT = "died due to invalid move"
"""How Snake and Surround, which do not call `set_invalid_move`, report one."""
SEAT_COUNTS = (2, 1, *range(3, 16))
PROBED_TURNS = 40
MENDS = runpy.run_path(str(Path(__file__).with_name("mends.py")))["MENDS"]


class Line(NamedTuple):
    sender: int
    to: int
    text: str
    kind: str


class Invalid(BaseException):
    """Ends a trial of a move. It is no `Exception`, since some games catch those."""


_heard: list[Line] = []
_trying = False
_templates: dict[str, Any] = {}


def _listen() -> None:
    """Notes every message in order, and lets a trial see an invalid move before it costs."""
    add_observation = textarena.State.add_observation

    def add(
        state: Any,
        message: Any,
        observation_type: Any = textarena.ObservationType.GAME_MESSAGE,
        from_id: Any = GAME,
        to_id: int = EVERYONE,
    ) -> None:
        """CharacterConclave gives no type, and three games pass a player, a move and a type."""
        if _trying and from_id == GAME and DIED_OF_IT in message:
            raise Invalid("It names no direction.")
        add_observation(state, message, observation_type, from_id, to_id)
        if isinstance(observation_type, str):
            _heard.append(Line(message, to_id, observation_type, from_id.name))
        else:
            _heard.append(Line(from_id, to_id, str(state.logs[-1][1]), observation_type.name))

    def guard(set_invalid_move: Any) -> Any:
        def guarded(state: Any, *arguments: Any, **named: Any) -> Any:
            if _trying:
                # Some games swap the reason and the reward.
                reasons = [each for each in (*arguments, *named.values()) if isinstance(each, str)]
                raise Invalid(reasons[0] if reasons else "")
            return set_invalid_move(state, *arguments, **named)

        return guarded

    textarena.State.add_observation = add
    for kind in textarena.State.__subclasses__():
        kind.set_invalid_move = guard(kind.set_invalid_move)


_listen()


class Position:
    """An environment without its wrappers, and the state of the generators that it draws from."""

    def __init__(self, env: Any, generators: tuple[Any, Any]) -> None:
        self.env, self.generators = env, generators
        self.lines: list[Line] = []
        """The messages of the last call."""

    def after(self, move: str, *, trying: bool, lenient: bool = False) -> Position:
        """Raises `Invalid` if `trying`. Otherwise an invalid move gets the full penalty at once,
        or if `lenient`, the library's second chance."""
        global _trying
        position = Position(_copy(self.env), self.generators)
        state = position.env.state
        allowance, _trying = state.error_allowance, trying
        state.error_allowance = allowance if trying or lenient else 0
        try:
            with position.drawing():
                done, _ = position.env.step(move)
        except Exception:
            # A game that breaks before it changes anything broke on reading the move.
            if trying and _fingerprint(position.env) == _fingerprint(_copy(self.env)):
                raise Invalid("The game cannot read it.") from None
            raise
        finally:
            state.error_allowance, _trying = allowance, False
        state.done = bool(done)
        return position

    @contextmanager
    def drawing(self) -> Iterator[None]:
        _heard.clear()
        random.setstate(self.generators[0])
        if self.generators[1] is not None:
            sys.modules["numpy"].random.set_state(self.generators[1])
        yield
        self.generators, self.lines = _generators(numpy=self.generators[1] is not None), _heard[:]


class Episode:
    _tried: tuple[str, Position | str] | None

    def __init__(self, parameters: dict[str, Any], seed: int) -> None:
        spec, self.seats = ENV_REGISTRY[parameters["id"]], parameters["players"]
        env, uses_numpy = _make(parameters, seed)
        self.position = Position(env, _generators(numpy=uses_numpy))
        with self.position.drawing():
            env.reset(num_players=self.seats, seed=seed)
        if env.state.num_players != self.seats:  # Some games pass over what they are given.
            raise ValueError(f"it has {env.state.num_players} players, not {self.seats}")
        # The wrappers are kept apart, so that a trial does not copy the whole conversation.
        wrappers = [wrapper(env) for wrapper in spec.default_wrappers or ()]
        self.formatters = [w for w in wrappers if isinstance(w, textarena.ActionWrapper)]
        readers = [w for w in wrappers if isinstance(w, textarena.ObservationWrapper)]
        self.reader = readers[0] if readers else textarena.wrappers.LLMObservationWrapper(env)
        self.lines: list[dict[str, Any]] = []
        self.turns, self.stalls, self.limit = 0, 0, parameters["max_turns"]
        self.default_move = parameters.get("default_move")
        self.wrong_answer = parameters.get("wrong_answer")
        self._arrive(self.position)

    def status(self) -> dict[str, Any]:
        if not self._over:
            return {"movers": [self.state.current_player_id], "returns": [0.0] * self.seats}
        rewards = self._rewards()
        metrics = {"reward": rewards, "cut_short": float(not self.state.done)}
        truncated = not self.state.done
        return {"movers": [], "returns": rewards, "metrics": metrics, "truncated": truncated}

    def text(self, seat: int) -> dict[str, Any]:
        self.reader.env = self.position.env
        return {"situation": str(self.reader.observation(seat, [])).strip()}

    def objection(self, seat: int, move: str) -> str | None:
        tried = self._try(move)
        return tried if isinstance(tried, str) else None

    def echoes(self, seat: int, move: str) -> bool:
        """Whether the game repeats this move to everyone."""
        tried = self._try(move)
        lines = [] if isinstance(tried, str) or self.seats == 1 else tried.lines
        return any(
            (line.sender, line.to, line.text) == (seat, EVERYONE, self._formatted(move))
            for line in lines
        )

    def step(self, moves: list[str | None]) -> None:
        mover, [move] = self.state.current_player_id, moves
        position = self._after_fault(mover) if move is None else self._try(move)
        if isinstance(position, str):
            raise ValueError(f"the move {move!r} is not valid: {position}")
        waits = move is None and position.env.state.current_player_id == mover
        self.turns, self.stalls = self.turns + 1, self.stalls + 1 if waits else 0
        self._arrive(position)

    def frame(self, informed: list[int]) -> dict[str, Any]:
        # Who else got a line is a secret too: two seats that are told alike hold the same dice.
        seen = [
            {**line, "to": line["to"] and [seat for seat in line["to"] if seat in informed]}
            for line in self.lines
        ]
        seen = [line for line in seen if line["to"] != []]
        boards = [line for line in seen if line["kind"] == "board"]
        lines = [line for line in seen if line["kind"] != "board"]
        if self._over and (informed or self.seats > 1):
            ending = self.state.game_info[0].get("reason") if self.state.done else None
            ending = ending if isinstance(ending, str) else "The game is over."
            lines.append({"seat": None, "to": None, "kind": "ending", "text": ending})
        first = 0 if self._over else max(len(lines) - FRAME_LINES, 0)
        board = boards[-1] if boards else None
        told = [_sentence(line) for line in [*lines[first:], *boards[-1:]]]
        return {"text": "\n".join(told), "first": first, "lines": lines[first:], "board": board}

    @property
    def state(self) -> Any:
        return self.position.env.state

    @property
    def _over(self) -> bool:
        return bool(self.state.done) or self.turns >= self.limit or self.stalls >= MOST_STALLS

    def _formatted(self, move: str) -> str:
        for formatter in reversed(self.formatters):
            move = formatter.action(move)
        return move

    def _try(self, move: str) -> Position | str:
        """The position after the move, or why there is none. The last is kept for `step`."""
        if self._tried is None or self._tried[0] != move:
            self._tried = move, self._outcome(self._formatted(move))
        return self._tried[1]

    def _after_fault(self, mover: int) -> Position:
        """Some games wait on for a player who says nothing, even one whom they have put out."""
        silent = self.position.after("", trying=False)
        if self.default_move and silent.env.state.current_player_id == mover:
            return self.position.after(self.default_move, trying=False)
        return silent

    def _outcome(self, move: str) -> Position | str:
        # The library takes the players' tags out once, which can join the rest into the game's.
        names = self.state.role_mapping.values()
        stages = accumulate(names, lambda text, name: text.replace(f"[{name}]", ""), initial=move)
        if any("[GAME]" in stage.upper() for stage in stages):
            return "A player may not speak as the game."
        try:
            return self.position.after(move, trying=True)
        except Invalid as invalid:
            if self.wrong_answer and self.wrong_answer in str(invalid):
                return self.position.after(move, trying=False, lenient=True)
            return str(invalid)

    def _arrive(self, position: Position) -> None:
        self.position = position
        self._tried = None
        self.state.logs = []
        self.reader.env = position.env
        for seat, messages in self.state.observations.items():
            self.reader.full_observations.setdefault(seat, []).extend(messages)
            messages.clear()
        self.lines += _merged(position.lines, self.seats)

    def _rewards(self) -> list[float]:
        """Where a game swapped its reason and its reward, the number is in the reason."""
        rewards = []
        for seat in range(self.seats):
            reward = (self.state.rewards or {}).get(seat, 0) if self.state.done else 0
            if isinstance(reward, str):
                number = re.search(r"-?\d[\d.e-]*$", str(self.state.game_info[seat].get("reason")))
                reward = number[0] if number else 0
            rewards.append(float(reward or 0))
        return rewards


def _merged(lines: list[Line], seats: int) -> list[dict[str, Any]]:
    """A message that is sent to one seat after another becomes one line."""
    merged: list[dict[str, Any]] = []
    for line in lines:
        kind = {"PROMPT": "prompt", "GAME_BOARD": "board"}.get(line.kind, "message")
        seat = None if line.sender == GAME else line.sender
        entry = {"seat": seat, "kind": kind, "text": line.text.strip("\n").rstrip()}
        # Agents that play alone get the same deals, so an onlooker is told nothing.
        to = [0] if seats == 1 else None if line.to == EVERYONE else [line.to]
        told = merged[-1]["to"] if merged and entry.items() <= merged[-1].items() else None
        if to and told and to[0] not in told:
            told.extend(to)
        elif entry["text"]:
            merged.append({**entry, "to": to})
    return merged


def _sentence(line: dict[str, Any]) -> str:
    if line["seat"] is None:
        return str(line["text"])
    return f"Player {line['seat']}: {json.dumps(line['text'], ensure_ascii=False)}"


def _generators(*, numpy: bool) -> tuple[Any, Any]:
    return random.getstate(), sys.modules["numpy"].random.get_state() if numpy else None


def _copy(env: Any) -> Any:
    """A word list's items are shared, since copying them takes far longer than a move."""
    copies = {}
    for value in vars(env).values():
        if type(value).__name__ == "EnglishDictionary":
            copies[id(value)] = value
        elif isinstance(value, (list, set, dict)) and len(value) >= SHARED_FROM:
            copies[id(value)] = copy.copy(value)
    return copy.deepcopy(env, copies)


def _fingerprint(env: Any) -> object:
    """Of a copy that is then thrown away. It equals no other if the copy cannot be pickled."""
    env.state.logs = env.state.observations = None
    try:
        return pickle.dumps(env)
    except Exception:
        return object()


def _make(parameters: dict[str, Any], seed: int) -> tuple[Any, bool]:
    """A new environment, and whether it uses NumPy. One that draws nothing is built only once."""
    spec = ENV_REGISTRY[parameters["id"]]
    name = json.dumps([parameters["id"], parameters["options"]], sort_keys=True)
    module_name, _, class_name = spec.entry_point.partition(":")
    module = _import(module_name)
    uses_numpy = hasattr(module, "np")
    random.seed(seed)
    if uses_numpy:
        module.np.random.seed(seed % 2**32)
    if name not in _templates:
        before = random.getstate()
        env = getattr(module, class_name)(**copy.deepcopy({**spec.kwargs, **parameters["options"]}))
        if random.getstate() != before:
            return env, uses_numpy
        _templates[name] = env
    return _copy(_templates[name]), uses_numpy


def _import(module_name: str) -> Any:
    if module_name not in sys.modules:
        import nltk

        nltk.download = lambda *arguments, **named: True
        __import__(module_name)
        for name, mend in MENDS.items():
            if rules := getattr(sys.modules[module_name], name, None):
                mend(rules)
    return sys.modules[module_name]


def registered() -> dict[str, str]:
    """Each id with the module of its rules."""
    return {
        name: str(spec.entry_point).partition(":")[0]
        for name, spec in ENV_REGISTRY.items()
        if not name.endswith("-raw")
    }


def describe(name: str, options: dict[str, Any], players: int | None) -> dict[str, Any]:
    """The seats and the longest move; or the `error` that the game gives, and what it was doing."""
    spec, doing = ENV_REGISTRY[name], "being made"
    parameters = {"id": name, "options": options, "max_turns": PROBED_TURNS}
    try:
        _make(parameters, 0)
        doing = "being reset"
        usual = _usual_seats(parameters, spec.kwargs.get("num_players"))
        episode = Episode({**parameters, "players": players or usual}, 0)
        doing = "being played"
        while movers := episode.status()["movers"]:
            episode.text(movers[0])
            episode.step(["Hello." if episode.objection(movers[0], "Hello.") is None else None])
    except Exception as error:
        return {"error": type(error).__name__, "message": str(error), "doing": doing}
    limits = [getattr(each, "max_num_characters", None) for each in episode.formatters]
    return {
        "usual_seats": usual,
        "max_length": min(filter(None, limits), default=None),
        "defaults": {k: v for k, v in spec.kwargs.items() if isinstance(v, (int, float, str))},
    }


def _usual_seats(parameters: dict[str, Any], registered: int | None) -> int:
    """The library does not declare them, but `reset` refuses the wrong number."""
    errors = []
    for seats in [registered] if registered else SEAT_COUNTS:
        try:
            Episode({**parameters, "players": seats}, 0)
        except Exception as error:
            errors.append(error)
        else:
            return seats
    raise next((e for e in errors if not isinstance(e, (AssertionError, ValueError))), errors[0])
