"""Exports episodes for training, from files or from a running arena."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Literal
from urllib.parse import quote

from arena.client.client import Client
from arena.client.listing import listed
from arena.errors import BadInput, Conflict, NotFound
from arena.games.arrays import Json
from arena.games.files import by_content
from arena.games.registry import load_game
from arena.local.publishing import tables
from arena.local.publishing.chat import chat_lines, llms_of
from arena.local.publishing.sources import Wanted, kept_episodes
from arena.reports.published import Dataset

MINARI_NAME = re.compile(r"[-\w]+-v\d+")


def dataset(
    source: str | os.PathLike[str] | Client | None,
    out: str | os.PathLike[str],
    *,
    game: str | None = None,
    agents: Sequence[str] = (),
    matches: Sequence[str] = (),
    view: str | None = None,
    role: str | None = None,
    llms: Sequence[str] = (),
) -> Dataset:
    """Write episodes for training to `out`: NAME.jsonl (chat), NAME.parquet or NAME-v0 (Minari).

    `source` is a folder of matches, a file from `play(save=...)`, or a `Client`; None is the arena
    at ARENA_URL. `agents` keeps only their moves. `llms` are the agents as they were written, or
    their study's file, where a system prompt is needed to rebuild their messages.
    """
    path = Path(out).expanduser()
    report = Dataset(path=str(path), format=_format(path), episodes=0, rows=0)
    agents, matches, llms = ([n] if isinstance(n, str) else n for n in (agents, matches, llms))
    chat = report.format == "chat"
    if chat and (view or role):
        raise BadInput("--view and --role are for Parquet and Minari. Leave them out of a .jsonl.")
    if not chat:
        tables.library("minari" if report.format == "minari" else "pyarrow", report.format)
    if os.path.lexists(path):
        raise Conflict(f"{path} exists already. Remove it, or name another with --out.")
    pieces: Iterable[Any]
    try:
        with ExitStack() as stack:
            drafts = tempfile.TemporaryDirectory(prefix=".arena-draft-", dir=path.parent)
            draft = Path(stack.enter_context(drafts)) / path.name
            if source is None or isinstance(source, Client):
                client = source or stack.enter_context(Client())
                query = {"view": view, "role": role}
                game = game and by_content(game)
                files = _downloads(client, game, agents, matches, query, chat, draft.parent)
                pieces = (p for file in files for p in (file if chat else tables.read_tables(file)))
            else:
                kept, wanted = Path(source).expanduser(), load_game(game) if game else None
                episodes = kept_episodes(kept, Wanted(wanted, agents, matches), to_replay=not chat)
                if chat:
                    known = llms_of(kept, llms)
                    pieces = (line for played in episodes for line in chat_lines(played, known))
                else:
                    pieces = tables.tables_of(episodes, role, view)
            _write(pieces, draft, report)
            draft.rename(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error}. Mend that, and try again.") from None
    return report


def _format(path: Path) -> Literal["chat", "parquet", "minari"]:
    if path.suffix.lower() in (".jsonl", ".parquet"):
        return "chat" if path.suffix.lower() == ".jsonl" else "parquet"
    if MINARI_NAME.fullmatch(path.name):
        return "minari"
    raise BadInput(
        f"{path.name!r} names no kind of dataset. End --out in .jsonl for LLMs' messages, in "
        ".parquet for a table of moves, or in -v0 for a Minari folder."
    )


def _write(pieces: Iterable[Any], draft: Path, report: Dataset) -> None:
    if report.format == "minari":
        draft.mkdir()
        tables.write_minari(_counted_tables(pieces, report), draft, draft.name)
    elif report.format == "parquet":
        with draft.open("wb") as file:
            file.writelines(tables.as_parquet(_counted_tables(pieces, report)))
    else:
        with draft.open("wb") as file:
            file.writelines(_counted_lines(pieces, report))
    if not report.rows:
        hint = (
            " Only LLMs have messages, and a server gives them only to their owner (ARENA_TOKEN)."
        )
        raise NotFound(
            "No finished episode has such moves. Check --game, --agent and --match."
            + hint * (report.format == "chat")
        )


def _counted_lines(lines: Iterable[bytes], report: Dataset) -> Iterator[bytes]:
    before = None
    for line in lines:
        fields = json.loads(line)
        report.episodes += before != (before := (fields["match"], fields["episode"]))
        report.rows += 1
        yield line


def _counted_tables(pieces: Iterable[tables.Table], report: Dataset) -> Iterator[tables.Table]:
    first: Json = {}
    for table in pieces:
        facts = tables.facts_of(table)
        if facts != (first := first or facts):
            raise BadInput(
                f"The episodes are of {first['game']} and {facts['game']}, whose observations "
                "differ. Choose one with --game."
            )
        report.episodes += len(table.group_by(["match", "episode"]).aggregate([]))
        report.rows, report.view = report.rows + len(table), facts["view"]
        yield table


def _downloads(
    client: Client,
    game: str | None,
    agents: Sequence[str],
    matches: Sequence[str],
    query: Json,
    chat: bool,
    scratch: Path,
) -> Iterator[IO[bytes]]:
    """Each match's dataset, which the server builds, since only it knows the deals."""
    ids = [client.agent_id(name) for name in agents]
    for match in _match_ids(client, game, ids, matches):
        route = f"/matches/{quote(match, safe='')}/dataset.{'jsonl' if chat else 'parquet'}"
        with tempfile.TemporaryFile(dir=scratch) as file:
            client.download(route, file, agent=ids, **{k: v for k, v in query.items() if v})
            if file.tell():
                file.seek(0)
                yield file


def _match_ids(
    client: Client, game: str | None, agents: Sequence[str], matches: Sequence[str]
) -> Iterator[str]:
    if matches:
        name = game and client.request("GET", f"/games/{quote(game, safe='')}")["name"]
        named = (client.request("GET", f"/matches/{quote(n, safe='')}") for n in matches)
        yield from dict.fromkeys(each["id"] for each in named if name in (None, each["game"]))
        return
    seen = set()
    for agent in [[each] for each in agents] or [[]]:
        # A dataset is made to be shared, so a hidden phase's matches must be named.
        with client._connection.without_hidden():
            found = list(listed(client, "/matches", game=game or "", agent=agent, limit=100))
        for each in found:
            if each["episodes_done"] and each["id"] not in seen:
                seen.add(each["id"])
                yield each["id"]
