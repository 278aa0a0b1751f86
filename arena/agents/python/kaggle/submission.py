"""Calls a ConnectX submission as Kaggle does.

There a submission has a process for each episode, so many keep a search tree in their globals.
Here many episodes are played at once, so the file is run again for each, in globals of its own.
"""

import ast
import dis
import inspect
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from types import ModuleType
from typing import Any

import numpy as np

from arena.agents.python.kaggle.helpers import Struct
from arena.agents.python.script import Script, Source
from arena.agents.sandbox.wire import Message
from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.arrays import Array, Json
from arena.games.spaces import PETTINGZOO_VIEW

GAMES = ("connect_four", "pettingzoo:classic/connect_four")
ROWS, COLUMNS = 6, 7
ACT_SECONDS, OVERAGE_SECONDS = 2, 60
MOST_EPISODES = 512
"""Beyond this, the globals of the episode that has waited longest are dropped."""
CONFIGURATION = re.compile(r"_*(env_?|game_?)?(conf|config|configs|configuration|cfg)_*", re.I)
LEGAL_ACTIONS = re.compile(r"legal|valid|action|move|mask", re.I)
FIELDS = ({"board", "mark"}, {"columns", "rows", "inarow"})
"""Of Kaggle's two arguments. Neither an array nor a list of actions has any of them."""
TRACES = re.compile(r"""[.'"](inarow|mark)\b|\bkaggle_environments\b""")


@dataclass
class _Episode:
    function: Callable[..., Any]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    """Its own copies of the file's module and of those beside it."""
    board: Array | None = None
    overage: float = OVERAGE_SECONDS

    def leads_to(self, board: Array) -> bool:
        """Whether this is the position after one move of each side."""
        if self.board is None:
            return True
        changed = board != self.board
        return bool(changed.sum() == 2 and not self.board[changed].any())


class Submission(Script):
    def _choose_function(self, names: dict[str, Any]) -> None:
        if self._setup["game"] not in GAMES:
            raise IncompatibleAgent(
                f"{self._name} is read as a Kaggle ConnectX submission, so it plays only "
                f"connect_four, not {self._setup['game']}. If it is act(observation, "
                "legal_actions) under other names, set convention=arena."
            )
        entry = last_callable(names) or ""
        taken = positional(names[entry]) if entry else []
        if not taken:
            raise UnreadableAgent(
                f"{self._name} does not end in a function of (observation, configuration), "
                "which is what Kaggle calls. Define the agent last."
            )
        self._entry, self._function = entry, names[entry]
        self._arity = 2 if taken[0].kind is taken[0].VAR_POSITIONAL else min(len(taken), 2)
        self._bind(skip=self._arity, known=())
        self._separate = self._source is not None and self._setup["globals"] == "episode"
        if self._source is None and self._setup["globals"] == "episode":
            _require_no_globals(self._name, self._function)
        self._episodes: dict[tuple[int, int], _Episode] = {}
        if self._separate:
            self._take_modules()

    def description(self) -> Json:
        return {"kaggle": self._entry, "view": PETTINGZOO_VIEW}

    def decide(self, request: Message) -> Iterator[Message]:
        body, ended = request.body, set(request.body["ended"])
        self._time_left: float = body["time_left"]
        self._episodes = {k: v for k, v in self._episodes.items() if k[0] not in ended}
        rows = zip(request.arrays["observations"], body["seats"], body["episodes"], strict=True)
        for planes, seat, number in rows:
            board = (planes @ [1 + seat, 2 - seat]).astype(int).ravel()
            try:
                answer = self._answer(self._move((body["shard"], number), board, seat + 1), {})
            except (Exception, SystemExit) as error:
                answer = self._crashed(error)
            yield Message({"answers": [answer]})

    def _move(self, key: tuple[int, int], board: Array, mark: int) -> Any:
        episode = self._episodes.pop(key, None)
        if episode is None or not episode.leads_to(board):
            episode = self._start()
        joins_late = episode.board is None and np.count_nonzero(board) > 1
        failed = False
        try:
            move = self._call(episode, board, mark)
        except Exception:
            if not (joins_late and self._separate):
                raise
            failed = True
        if failed:
            # Many set their globals up on their first turn, which a random opening has taken.
            episode = self._start()
            self._call(episode, _first_turn(board, mark), mark)
            move = self._call(episode, board, mark)
        self._episodes[key] = episode
        if len(self._episodes) > MOST_EPISODES:
            del self._episodes[next(iter(self._episodes))]
        return move

    def _start(self) -> _Episode:
        episode = _Episode(self._function)
        if self._source and self._separate:
            with self._modules_of(episode):
                episode.function = vars(self._source.run())[self._entry]
        return episode

    def _call(self, episode: _Episode, board: Array, mark: int) -> Any:
        # It is never promised more time than Arena's deadline leaves it.
        deadline = min(self._setup["deadline"] or ACT_SECONDS + OVERAGE_SECONDS, self._time_left)
        seconds = min(ACT_SECONDS, deadline)
        observation = Struct(
            remainingOverageTime=min(episode.overage, deadline - seconds),
            step=int(np.count_nonzero(board)),
            board=board.tolist(),
            mark=mark,
        )
        configuration = Struct(
            episodeSteps=1000,
            actTimeout=seconds,
            runTimeout=1200,
            columns=COLUMNS,
            rows=ROWS,
            inarow=4,
            agentTimeout=OVERAGE_SECONDS,
            timeout=seconds,
        )
        if self._source:
            configuration["__raw_path__"] = str(self._source.path)
        started = time.monotonic()
        with self._modules_of(episode):
            move = episode.function(*(observation, configuration)[: self._arity], **self._options)
        overrun = max(time.monotonic() - started - seconds, 0)
        episode.board, episode.overage = board, max(episode.overage - overrun, 0)
        return move

    @contextmanager
    def _modules_of(self, episode: _Episode) -> Iterator[None]:
        sys.modules.update(episode.modules)
        try:
            yield
        finally:
            if self._separate:
                episode.modules = self._take_modules()

    def _take_modules(self) -> dict[str, ModuleType]:
        """Removes the submission's own modules from `sys.modules`, and returns them."""
        assert self._source is not None
        own = [name for name in sys.modules if _is_own(name, self._source)]
        return {name: sys.modules.pop(name) for name in own}


def _is_own(name: str, source: Source) -> bool:
    root = name.partition(".")[0]
    if root not in source.neighbours:
        return False
    names = vars(sys.modules[name]) if sys.modules[name] else {}
    place = Path(names.get("__file__") or next(iter(names.get("__path__", ())), ""))
    # A compiled extension cannot be loaded twice.
    return place.is_relative_to(source.path.parent) and place.suffix in ("", ".py")


def _first_turn(board: Array, mark: int) -> Array:
    """A position from which this one can have come, at the seat's first move."""
    first, bottom = np.zeros_like(board), (ROWS - 1) * COLUMNS
    if mark == 2:
        first[bottom + np.argmax(board[bottom:] == 1)] = 1
    return first


def _require_no_globals(name: str, function: Callable[..., Any]) -> None:
    code = getattr(function, "__code__", None)
    if code and any(each.opname == "STORE_GLOBAL" for each in dis.get_instructions(code)):
        raise UnreadableAgent(
            f"{name} assigns to globals, which all the episodes that are played at once would "
            "share. Save it as a file, which gets globals for each episode, or set globals=shared."
        )


def last_callable(names: Mapping[str, Any]) -> str | None:
    """The name of what Kaggle would call."""
    return next((name for name in reversed(list(names)) if callable(names[name])), None)


def positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each for each in parameters if each.kind <= each.VAR_POSITIONAL]


def is_submission(subject: str, names: Mapping[str, Any], source: str) -> bool:
    """`names` are the file's globals. What follows Arena's convention is never taken for one."""
    last, act = last_callable(names), names.get("act")
    if last is None or "VIEW" in names or callable(names.get("act_batch")):
        return False
    if not callable(act):
        traced = TRACES.search(source) and not _takes_actions(names[last])
        return bool(traced) or _takes_kaggles_arguments(names[last])
    if _takes_kaggles_arguments(act):
        return True
    if _takes_actions(act) or not _takes_kaggles_arguments(names[last]):
        return False
    raise MissingOption(
        f"{subject} defines `act`, which Arena would call, and ends in `{last}`, which Kaggle "
        "would call. Say which plays with convention=arena or convention=kaggle.",
        "convention",
        ("arena", "kaggle"),
    )


def _takes_actions(function: Callable[..., Any]) -> bool:
    return any(LEGAL_ACTIONS.search(each.name) for each in positional(function)[1:2])


def _takes_kaggles_arguments(function: Callable[..., Any]) -> bool:
    """By the name of its second parameter, or by the fields that it reads from its first two."""
    names = [each.name for each in positional(function)[:2]]
    if _takes_actions(function):
        return False
    if len(names) == 2 and CONFIGURATION.fullmatch(names[1]):
        return True
    try:
        tree = ast.parse(dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return False
    fields = dict(zip(names, FIELDS, strict=False))
    return any(_reads(node, fields) for node in ast.walk(tree))


def _reads(node: ast.AST, fields: Mapping[str, set[str]]) -> bool:
    match node:
        case (
            ast.Attribute(value=ast.Name(id=name), attr=field)
            | ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(field)))
        ):
            return field in fields.get(name, ())
    return False
