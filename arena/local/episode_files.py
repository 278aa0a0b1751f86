"""A match's episodes as a file: JSON Lines, or the game's own notation, such as PGN."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from arena.engine.record import Episode, Record
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.games.contract import Game, blank_actions
from arena.games.decisions import Fault
from arena.games.optional import HasNotation

JSON_LINES = ".jsonl"


def check_episodes_path(game: Game, path: Path) -> None:
    """Call this before the match, so that no playing is wasted and no file is lost."""
    suffixes = [JSON_LINES, *([game.notation.suffix] if isinstance(game, HasNotation) else [])]
    if path.suffix.lower() not in suffixes:
        raise BadInput(
            f"{game.name} has no notation for a file named {path.name!r}. "
            f"End the name in {' or '.join(suffixes)}."
        )
    try:
        path.touch(exist_ok=False)
        path.unlink()
    except OSError as error:
        raise _unwritable(path, error) from None


def save_episodes(game: Game, records: Sequence[Record], names: Sequence[str], path: Path) -> None:
    """`names` are those of the match's agents, in its order."""
    write = _json_lines if path.suffix.lower() == JSON_LINES else _in_notation
    try:
        with path.open("x", encoding="utf-8") as file:
            for record in records:
                file.writelines(write(game, record, names))
    except OSError as error:
        raise _unwritable(path, error) from None


def episode_json(game: Game, number: int, episode: Episode, agents: Sequence[Json]) -> Json:
    """One line of a JSON Lines file. `agents` describes the match's agents, in its order."""

    def by_moment(field: str, values: Mapping[tuple[int, int], object]) -> list[Json]:
        return [{"turn": at[0], "seat": at[1], field: values[at]} for at in sorted(values)]

    return {
        "game": game.key,
        "episode": number,
        "seats": [agents[agent] for agent in episode.occupants],
        "returns": episode.returns if episode.finished else None,
        "opening_length": episode.opening_length,
        "actions": episode.actions.tolist(),
        "faults": by_moment("fault", {at: fault.label for at, fault in episode.faults.items()}),
        "speech": by_moment("words", episode.speech),
        "notes": by_moment("note", episode.notes),
    }


def episode_from_json(game: Game, line: Json) -> Episode:
    """Of a finished episode, with each seat as an agent of its own."""

    def by_moment(name: str, field: str) -> dict[tuple[int, int], Any]:
        return {(int(at["turn"]), range(game.seats)[at["seat"]]): at[field] for at in line[name]}

    if not len(line["seats"]) == len(line["returns"]) == game.seats:
        raise ValueError("It has another number of seats.")
    blank = blank_actions(game, 0)
    return Episode(
        deal=np.array([int(line.get("deal", "0"), 16)], np.uint64),
        occupants=list(range(game.seats)),
        opening_length=int(line["opening_length"]),
        actions=np.array(line["actions"], blank.dtype).reshape(-1, *blank.shape[1:]),
        returns=[float(each) for each in line["returns"]],
        finished=True,
        faults={at: Fault[label.upper()] for at, label in by_moment("faults", "fault").items()},
        speech=by_moment("speech", "words"),
        notes=by_moment("notes", "note"),
        talkers=list(line.get("text_seats", [])),
    )


def _json_lines(game: Game, record: Record, names: Sequence[str]) -> Iterator[str]:
    """Void episodes too, since what an LLM answered in them has been paid for."""
    agents = [{"name": name} for name in names]
    for index, number in enumerate(record.plan.episodes_of(record.shard)):
        episode = record.episode(index)
        # With these it can be replayed. A server leaves the deal out, since it tells of the seed.
        talkers = [seat for seat, agent in enumerate(episode.occupants) if agent in episode.talkers]
        start = {"deal": f"{int(episode.deal[0]):016x}", "text_seats": talkers}
        yield json.dumps(episode_json(game, number, episode, agents) | start) + "\n"


def _in_notation(game: Game, record: Record, names: Sequence[str]) -> Iterator[str]:
    """Only the episodes that count, so that rating the file agrees with the result."""
    assert isinstance(game, HasNotation)
    day = datetime.now().astimezone().date()
    for number, episode in record.counted_episodes():
        seated = [names[agent] for agent in episode.occupants]
        moves = episode.actions.tolist()
        yield game.notation.write(moves, seated, episode.returns, day, number)


def _unwritable(path: Path, error: OSError) -> BadInput:
    return BadInput(f"The episodes cannot be saved to {path}: {error.strerror}. Name a new file.")
