"""A static copy of a running arena, made from what its API answers."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from arena.client.client import Client
from arena.client.listing import listed
from arena.errors import BadInput, Unauthorized
from arena.games.arrays import Json
from arena.games.files import by_content
from arena.local.publishing.site import (
    BoardPage,
    MatchPage,
    Replay,
    digest,
    game_stem,
    writing_site,
)
from arena.reports.leaderboard import Leaderboard
from arena.reports.published import Site
from arena.reports.result import Result
from arena.reports.tournament import Place, standing_columns

MOST_TOURNAMENTS, MOST_MATCHES, MOST_EPISODES = 50, 500, 500


def site(
    out: str | os.PathLike[str],
    client: Client | None = None,
    *,
    title: str = "Results",
    games: Sequence[str] = (),
    matches: int = 50,
    episodes: int | None = None,
    private_prompts: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Site:
    """Write a static copy of a running arena to the folder `out`, for any file host.

    It holds what a signed-out visitor sees; with `private_prompts`, also the transcripts and system
    prompts that the client's token may read. `matches` is for each game and each tournament, and
    `episodes` for each match. `progress` is called with the matches done and in all.
    """
    if not (0 <= matches <= MOST_MATCHES and 0 <= (episodes or 0) <= MOST_EPISODES):
        raise BadInput(
            f"A site shows up to {MOST_MATCHES} matches of a game, and {MOST_EPISODES} episodes of "
            "a match. Change --matches or --episodes."
        )
    folder = Path(out).expanduser()
    with ExitStack() as stack:
        client = client or stack.enter_context(Client())
        if not private_prompts:
            client = stack.enter_context(Client(client.url, token=""))
        stack.enter_context(client._connection.without_hidden())
        reader = _Reader(client, matches, private_prompts)
        names = reader.game_names([games] if isinstance(games, str) else games)
        with writing_site(folder, title, private_prompts=private_prompts) as writer:
            boards = [page for name in names if (page := reader.game(name))]
            tournaments = reader.tournaments(names)
            overall = reader.overall(list(names) if games else [])
            if overall.entries:
                writer.file("overall.svg", overall.export("svg"))
            writer.page(
                "index.html",
                "arena.html",
                overall=overall,
                games=boards,
                tournaments=tournaments,
                copied=datetime.now(UTC),
            )
            writer.boards([*boards, *tournaments], episodes=episodes, progress=progress)
    return writer.report.model_copy(update={"path": str(folder)})


class _Reader:
    def __init__(self, client: Client, most_matches: int, private_prompts: bool) -> None:
        self._client, self._most, self._private = client, most_matches, private_prompts
        self._matches: dict[str, MatchPage] = {}
        self._system_prompts: dict[str, str | None] = {}
        self._not_ready: set[str] = set()

    def game_names(self, wanted: Sequence[str]) -> list[str]:
        try:
            if self._private:
                self._get("account")
            found = [self._get("games", by_content(name)) for name in wanted]
            found = found or self._get("games")["items"]
        except Unauthorized:
            if self._private:
                raise
            raise Unauthorized(
                f"{self._client.url} is private: a signed-out visitor sees nothing of it. To "
                "publish what you see, your LLMs' transcripts included, add --private-prompts."
            ) from None
        self._not_ready = {game["name"] for game in found if game.get("missing")}
        return list(dict.fromkeys(game["name"] for game in found))

    def game(self, name: str) -> BoardPage | None:
        """None if nothing has been played in it."""
        board, matches = self._client.leaderboard(name).reranked(), self._finished(game=name)
        if not (matches or any(entry.episodes for entry in board.entries)):
            return None
        return BoardPage(game_stem(name), name, "", board, matches)

    def overall(self, games: list[str]) -> Leaderboard:
        query = "&".join(f"game={quote(name, safe='')}" for name in games)
        return Leaderboard.model_validate(self._client.request("GET", f"/overall?{query}"))

    def tournaments(self, games: Sequence[str]) -> list[BoardPage]:
        newest = listed(self._client, "/tournaments")
        begun = (each for each in newest if each["game"] in games and each["matches_done"])
        return [self._tournament(each["id"]) for each in islice(begun, MOST_TOURNAMENTS)]

    def _tournament(self, key: str) -> BoardPage:
        found = self._get("tournaments", key)
        board = found["leaderboard"] and Leaderboard.model_validate(found["leaderboard"])
        standings = standing_columns([Place(**row) for row in self._client.standings(key)])
        about = (
            f"{found['game']}, {found['format'].replace('_', ' ')}: {found['status']}, with "
            f"{found['matches_done']:,} of {found['matches_planned']:,} matches played."
        )
        matches = self._finished(tournament=key)
        stem = f"tournament-{digest(key)}"
        return BoardPage(stem, found["name"], about, board, matches, [standings])

    def _finished(self, **filters: str) -> list[MatchPage]:
        """Any other match may yet be played on, or played again on the same deals."""
        found = listed(
            self._client, "/matches", status="finished", limit=self._most or 1, **filters
        )
        played = (each for each in found if each["result"] and each["episodes_done"])
        return [self._match(each) for each in islice(played, self._most)]

    def _match(self, found: Json) -> MatchPage:
        if (key := found["id"]) not in self._matches:
            result = Result.model_validate(found["result"])
            llms = [t for t, a in zip(found["agents"], result.agents, strict=True) if a.usage]
            prompts = {tag["name"]: self._system_prompt(tag["id"]) for tag in llms}
            self._matches[key] = MatchPage(
                stem=digest(key),
                game=found["game"],
                scenario=found["scenario"],
                result=result,
                ending=found["ending"],
                slow=bool(llms),
                replays=partial(self._replays, key, found["game"]),
                system_prompts={name: text for name, text in prompts.items() if text},
            )
        return self._matches[key]

    def _system_prompt(self, agent: str) -> str | None:
        if self._private and agent not in self._system_prompts:
            found = self._get("agents", agent)
            self._system_prompts[agent] = found["editable"] and found["options"].get("system")
        return self._system_prompts.get(agent)

    def _replays(self, match: str, game: str, most: int) -> Iterator[Replay]:
        if game in self._not_ready:
            return
        for each in listed(self._client, f"/matches/{quote(match, safe='')}/episodes", limit=most):
            found = self._get("matches", match, "episodes", each["episode"])
            names = [tag["name"] for tag in found["seats"]]
            said = {
                "names": names,
                "seat_names": found["player_names"],
                "ending": found["headline"],
            }
            yield Replay.model_validate({"drawing": None, **found, **said})

    def _get(self, *parts: object) -> Any:
        return self._client.request("GET", "".join(f"/{quote(str(p), safe='')}" for p in parts))
