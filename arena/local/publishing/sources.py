"""Reads back the episodes that a folder of matches, or a file from `play --save`, keeps."""

import json
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.engine.record import Episode, Record
from arena.errors import BadInput, NotFound
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.local.episode_files import JSON_LINES, episode_from_json
from arena.local.kept.match import ABOUT, records_in

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, EOFError)


@dataclass(frozen=True)
class Played:
    """A finished episode, and the seats whose moves are wanted."""

    game: Game
    match: str
    number: int
    names: list[str]
    """By seat."""
    episode: Episode
    seats: list[int]


@dataclass(frozen=True)
class Wanted:
    """What is left empty selects everything."""

    game: Game | None = None
    agents: Collection[str] = ()
    matches: Collection[str] = ()

    def admits(self, game_key: str, match: str, names: Sequence[str]) -> bool:
        return (
            (self.game is None or self.game.key == game_key)
            and (not self.matches or match in self.matches)
            and bool(self.seats(names))
        )

    def seats(self, names: Sequence[str]) -> list[int]:
        return [seat for seat, name in enumerate(names) if not self.agents or name in self.agents]


def played_in(record: Record, match: str, names: Sequence[str], wanted: Wanted) -> Iterator[Played]:
    """Those that count: the others of a match that stopped early would favour short games."""
    game = load_game(record.plan.game)
    for number, episode in record.counted_episodes():
        seated = [names[agent] for agent in episode.occupants]
        if seats := wanted.seats(seated):
            yield Played(game, match, number, seated, episode, seats)


def kept_episodes(source: Path, wanted: Wanted, *, to_replay: bool) -> Iterator[Played]:
    if (source / "matches").is_dir():
        return _from_folder(source, wanted)
    if source.is_file() and source.suffix.lower() == JSON_LINES:
        return _from_lines(source, wanted, to_replay)
    raise NotFound(
        f"{source} holds no matches. Give the folder that --out named, or a {JSON_LINES} file from "
        "`arena play --save`; or neither, for a running arena."
    )


def _from_folder(source: Path, wanted: Wanted) -> Iterator[Played]:
    for folder in sorted(path.parent for path in source.glob("matches/*/0.npz")):
        try:
            facts = json.loads((folder / ABOUT).read_bytes())
            if not wanted.admits(facts["game"], folder.name, facts["names"]):
                continue
            for record in records_in(folder):
                yield from played_in(record, folder.name, facts["names"], wanted)
        except (*DAMAGE, OSError, zipfile.BadZipFile) as error:
            raise BadInput(
                f"{folder} cannot be read: {error}. Restore it, or run its command again."
            ) from None


def _from_lines(source: Path, wanted: Wanted, to_replay: bool) -> Iterator[Played]:
    with source.open("rb") as file:
        for place, text in enumerate(file, 1):
            try:
                line = json.loads(text)
                match = str(line.get("match") or line.get("match_id") or source.stem)
                names = [str(agent["name"]) for agent in line["seats"]]
                if line["returns"] is None or not wanted.admits(line["game"], match, names):
                    continue
                game, number = load_game(line["game"]), int(line["episode"])
                episode = episode_from_json(game, line)
            except DAMAGE:
                raise BadInput(
                    f"Line {place} of {source} is no episode. Give a file from `arena play --save`."
                ) from None
            if to_replay and "deal" not in line and (game.has_chance or game.has_speech):
                raise BadInput(
                    f"{source} lacks the deals from which {game.name} is replayed. Give the folder "
                    "or the arena that it came from, or save it anew with `arena play --save`."
                )
            yield Played(game, match, number, names, episode, wanted.seats(names))
