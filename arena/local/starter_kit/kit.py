"""Fills in the kit's templates for one game."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from pprint import pformat
from string import Template

from arena.agents.limits import current_limits
from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.files import content_of, digest_in, text_of
from arena.games.registry import load_game
from arena.games.spaces import Continuous, Role
from arena.local.starter_kit.files import StarterKit, write_kit

TEMPLATES = Path(__file__).with_name("templates")
GAME_FILE = "game.efg"
ENTRY_LIMITS = (
    *("move_seconds", "max_time_bank_seconds", "load_seconds", "child_memory_mb", "child_threads"),
    *("child_output_mb", "max_unpacked_mb", "max_archive_members"),
)


def starter_kit(game: str | Game, out: str | os.PathLike[str] | None = None) -> StarterKit:
    """Write a working agent, a training script and a check into a new folder.

    The check has this machine's limits; `Client.starter_kit` gives a server's.
    """
    rules = load_game(game) if isinstance(game, str) else game
    return write_kit(rules.name, kit_files(rules), out)


def kit_files(
    game: Game,
    *,
    packages: Sequence[str] = (),
    options: Mapping[str, object] | None = None,
    competition_id: str | None = None,
) -> dict[str, str]:
    """`packages` are those on offer, and `options` those under which an entry will play."""
    if game.free_text:
        raise BadInput(
            f"A move of {game.name} is free text, so it has no starter kit. An agent is a file "
            "whose act(observation, legal_actions) returns the move as a string."
        )
    limits, roles = current_limits(), {role.name: role for role in game.roles}
    shared = [name for name in game.roles[0].views if all(name in r.views for r in game.roles)]
    view = shared[0] if shared else "text"
    kind = "continuous" if game.continuous else "discrete" if shared else "text"
    if kind == "continuous" and not shared:
        raise BadInput(f"The roles of {game.name} share no view, so it has no starter kit.")
    environment = {
        k: v for k, v in limits.as_environment().items() if k[6:].lower() in ENTRY_LIMITS
    }
    digest = digest_in(game.key)
    local_name = f"efg:{GAME_FILE}" if digest else game.name
    values = {
        "game": repr(local_name),
        "view": repr(view),
        "roles": _literal([role.name for role in game.roles]),
        "actions": _literal({name: _actions(role) for name, role in roles.items()}),
        "opponents": "None" if game.solo else '["random"]',
        "limits": _literal(environment),
        "packages": _literal(list(packages)),
        "options": _literal(dict(options or {})),
        "title": game.title,
        "rules": game.rules,
        "quoted_game": shlex.quote(local_name),
        "submit": f"arena competition submit {competition_id}"
        if competition_id
        else f"arena submit {shlex.quote(game.name)}",
        "page": "the competition's page" if competition_id else 'the server\'s page "Add an agent"',
        "seen": "\n".join(_seen(role, view) for role in roles.values()),
        "move_seconds": f"{limits.move_seconds:g}",
        "memory": f"{limits.child_memory_mb:,}",
        "offered": "".join(f", `{each}`" for each in packages),
    }
    chosen = {
        "README.md": "README.md",
        "agent.py": f"agent_{kind}.py",
        "train.py": "train_text.py" if kind == "text" else "train.py",
        "check.py": "check.py",
    }
    texts = {name: (TEMPLATES / f"{each}.in").read_text("utf-8") for name, each in chosen.items()}
    files = {name: Template(text).substitute(values) for name, text in texts.items()}
    return files | {GAME_FILE: text_of(content_of(digest))} if digest else files


def _literal(value: object) -> str:
    return pformat(value, indent=4, width=88, compact=True, sort_dicts=False)


def _actions(role: Role) -> object:
    space = role.actions
    if not isinstance(space, Continuous):
        return space.count
    # A range without an end gets one, since the kit's agent stretches its outputs over it.
    ends = list(zip(space.low, space.high, strict=True))
    low = [float(a if math.isfinite(a) else min(-1, b - 2)) for a, b in ends]
    return low, [float(b if math.isfinite(b) else max(1, a + 2)) for a, b in ends]


def _seen(role: Role, view: str) -> str:
    if view not in role.views:
        return f"- `{role.name}` reads the situation as text, and returns a move's name."
    seen, space = role.views[view], role.actions
    acts = (
        f"returns {space.size} numbers"
        if isinstance(space, Continuous)
        else f"chooses among {space.count} actions"
    )
    return f"- `{role.name}` {acts}, and sees an array of shape {seen.shape}. {seen.description}"
