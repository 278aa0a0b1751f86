"""Submits agents to a server, sets them to play, and fetches what came of it."""

import io
import os
from collections.abc import Mapping, Sequence
from time import monotonic, sleep
from typing import IO, Any, Generic, Literal, Self, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from arena.client.connection import Connection
from arena.client.documents import Document, Match, Schedule, Submission, Tournament, Work
from arena.client.uploads import agent_form, portable_options
from arena.errors import (
    AgentUnavailable,
    ArenaError,
    BadInput,
    MissingOption,
    NotFound,
    ServerUnavailable,
    UnreadableAgent,
)
from arena.games.files import by_content, file_in, read_file
from arena.local.agents import Agent, AgentLike, only_one, specs_of
from arena.local.starter_kit.files import StarterKit, read_kit, write_kit
from arena.matchmaking.formats import FormatName
from arena.reports.curve import Curve
from arena.reports.leaderboard import Leaderboard

Entrant = Submission | str
"""A submission, its id, its name (for the newest active version), or a house agent's name."""

ModelT = TypeVar("ModelT", bound=BaseModel)
DocumentT = TypeVar("DocumentT", bound=Document)
WorkT = TypeVar("WorkT", bound=Work)

UNDER_WAY = ("checking", "queued", "running")
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.1, 2.0


class Client:
    """`url` and `token` default to the variables ARENA_URL and ARENA_TOKEN.

    A call that meets a broken connection or a busy server is tried `retries` more times, and
    never creates anything twice. `timeout` is the seconds of silence that count as broken.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        retries: int = 4,
    ) -> None:
        self._connection = Connection(url, token, timeout=timeout, retries=retries)
        self.url = self._connection.url

    def submit(
        self,
        game: str | Sequence[str],
        agent: AgentLike,
        *,
        name: str | None = None,
        description: str = "",
        files: Sequence[str | os.PathLike[str]] = (),
        on_request: bool = False,
        competition: str | None = None,
        opponent_in: str | None = None,
    ) -> Submission:
        """Enter a file, a folder, an endpoint or a Stable-Baselines3 model in one game or more.

        A name that you have used before gets a new version. `files` are uploaded beside it.
        With `on_request`, it plays only the matches and tournaments that name it.
        `competition` is the id of one to upload it to, in place of the ladder.
        """
        games = [*map(by_content, [game] if isinstance(game, str) else game)]
        beside = [files] if isinstance(files, str | os.PathLike) else files
        named = Agent(agent, name=name)
        terms = {"game": games, "description": description, "on_request": on_request}
        terms |= {"competition": competition or "", "opponent_in": opponent_in or ""}
        with specs_of([named]) as specs:
            spec = only_one(specs, "Submit each of arena.expand(pattern).")
            with agent_form(spec, beside) as (fields, uploads):
                data = fields | terms
                return self._fetch(Submission, "POST", "/agents", data=data, files=uploads or None)

    def submissions(self, *, game: str | None = None, owner: str | None = None) -> list[Submission]:
        """Every version of every submitted agent, newest first."""
        return self._list(Submission, house=False, game=by_content(game or ""), owner=owner or "")

    def change_agent(
        self,
        agent: Submission | str,
        *,
        status: Literal["active", "paused", "retired"] | None = None,
        options: Mapping[str, object] | None = None,
        description: str | None = None,
        on_request: bool | None = None,
        chosen: bool = False,
    ) -> Submission:
        """Change a submission, or the newest version of a name. What is not given stays.

        `options` may supply what admission asked for, or an endpoint's key, address or budget.
        `chosen` puts this version on the leaderboards in place of its name's newer ones.
        """
        found = agent if isinstance(agent, Submission) else self._submission(agent)
        change = {
            "status": status,
            "options": options and portable_options(options),
            "description": description,
            "on_request": on_request,
            **({"chosen": True} if chosen else {}),
        }
        return self._fetch(Submission, "PATCH", _path(Submission.route, found), json=change)

    def delete_agent(self, agent: Submission | str) -> Submission:
        """Remove a submission's files, key and transcripts for good. Its results stay."""
        found = agent if isinstance(agent, Submission) else self._submission(agent)
        self._connection.call("DELETE", _path(Submission.route, found))
        return self.refresh(found)

    def add_game(self, game: str) -> str:
        """Open the ladder of a variant, or of a library's or your own game. Gives its name.

        `efg:FILE` uploads that file.
        """
        if path := file_in(game):
            upload = [("file", (path.name, io.BytesIO(read_file(path))))]
            return self._fetch(_Game, "POST", "/game-files", files=upload).name
        return self._fetch(_Game, "POST", "/games", json={"game": game}).name

    def starter_kit(self, game: str, out: str | os.PathLike[str] | None = None) -> StarterKit:
        """As `arena.starter_kit`, with this arena's limits and packages."""
        self.download(_path("/games", by_content(game)) + "/starter-kit", data := io.BytesIO())
        return write_kit(game, read_kit(data.getvalue()), out)

    def wait(self, work: WorkT, *, timeout: float | None = None) -> WorkT:
        """A submission once it is admitted, or a match or tournament once it has finished.

        A match that is `waiting` for its agent is given with its result so far. Raises an
        `ArenaError` with the reason if it has none, is not admitted, fails or is cancelled.
        """
        started, pause = monotonic(), FIRST_POLL_SECONDS
        while (work := self.refresh(work)).status in UNDER_WAY:
            left = pause if timeout is None else timeout - (monotonic() - started)
            if left <= 0:
                raise ServerUnavailable(
                    f"{self.page(work)} is still {work.status} after {timeout:g} seconds, and "
                    f"goes on. {work.reason or 'Wait longer, or check that a worker is running.'}"
                )
            sleep(min(pause, left))
            pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
        if isinstance(work, Submission) and not work.admitted:
            raise _why_not_admitted(work)
        endings = {"failed": "failed", "cancelled": "was cancelled", "waiting": "has to wait"}
        has_result = work.status == "waiting" and isinstance(work, Match) and work.episodes_done
        if (ending := endings.get(work.status)) and not has_result:
            raise ArenaError(f"{self.page(work)} {ending}. {work.reason or ''}".strip())
        return work

    def refresh(self, work: WorkT) -> WorkT:
        """A submission, match or tournament as it stands now."""
        if not isinstance(work, Work):
            raise BadInput(
                f"A {type(work).__name__} cannot be followed. Give what submit, start_match or "
                "start_tournament returned."
            )
        return self._fetch(type(work), "GET", _path(work.route, work))

    def page(self, work: Work) -> str:
        """The address of its page."""
        return self.url + _path(work.route, work)

    def leaderboard(self, game: str) -> Leaderboard:
        """The game's ladder. A new agent has no rating until its first matches are played."""
        return self._fetch(Leaderboard, "GET", _path("/leaderboards", by_content(game)))

    def curve(
        self, agent: Submission | str, *, game: str | None = None, play: bool = False
    ) -> Curve:
        """Its versions' ratings. `play` has the matches that they lack played, and waits."""
        found = agent if isinstance(agent, Submission) else self._submission(agent)
        path = f"{_path(Submission.route, found)}/curve"
        which = {"game": by_content(game)} if game else {}
        if play:
            self._connection.call("POST", path, json=which)
        while (curve := self._fetch(Curve, "GET", path, params=which)).playing and play:
            sleep(LONGEST_POLL_SECONDS / 2)
        return curve

    def start_match(
        self, game: str, *agents: Entrant, episodes: int = 100, seed: int | None = None
    ) -> Match:
        """Queue a match. Too few agents are repeated to fill the seats."""
        named = {"game": by_content(game)}
        terms = {"agents": self._ids(agents), "episodes": episodes, "seed": seed}
        return self._fetch(Match, "POST", "/matches", json=_plain(terms) | named)

    def episodes(self, match: Match | str) -> list[dict[str, Any]]:
        """The finished episodes of a match, or of its id, with your own LLMs' transcripts."""
        return self._connection.lines(f"{_path(Match.route, match)}/episodes.jsonl")

    def start_tournament(
        self,
        game: str,
        *agents: Entrant,
        name: str,
        format: FormatName = "round_robin",
        episodes: int = 100,
        seed: int | None = None,
    ) -> Tournament:
        """Queue a tournament, with `episodes` for each pairing; with no agents, of the ladder's."""
        terms = self._terms(
            agents, game=game, name=name, format=format, episodes=episodes, seed=seed
        )
        return self._fetch(Tournament, "POST", "/tournaments", json=terms)

    def standings(self, tournament: Tournament | str) -> list[dict[str, Any]]:
        """A row for each entrant of a tournament, or of its id: place, name, owner and points."""
        path = f"{_path(Tournament.route, tournament)}/standings"
        return list(self._connection.call("GET", path)["items"])

    def resume(self, match: Match | str) -> Match:
        """Go on with a tournament's match that Arena failed to play, or that was cancelled."""
        return self._fetch(Match, "POST", f"{_path(Match.route, match)}/resume")

    def cancel(self, work: Match | Tournament) -> None:
        """Stop a match or a tournament."""
        self._connection.call("POST", f"{_path(work.route, work)}/cancel")

    def add_schedule(
        self,
        game: str,
        *agents: Entrant,
        name: str,
        cron: str,
        timezone: str = "UTC",
        format: FormatName = "round_robin",
        episodes: int = 100,
        seed: int | None = None,
    ) -> Schedule:
        """Start a tournament at each time of `cron`; with no agents, of the ladder's then."""
        terms = self._terms(
            agents, game=game, name=name, format=format, episodes=episodes, seed=seed
        )
        timing = {"cron": cron, "timezone": timezone}
        return self._fetch(Schedule, "POST", "/schedules", json=terms | timing)

    def schedules(self) -> list[Schedule]:
        """All of them, newest first."""
        return self._list(Schedule)

    def change_schedule(self, schedule: Schedule | str, **changes: Any) -> Schedule:
        """Change a schedule, or that of an id: `paused`, or any argument of `add_schedule`."""
        if "agents" in changes:
            changes["agents"] = self._ids(changes["agents"] or []) or None
        return self._fetch(Schedule, "PATCH", _path("/schedules", schedule), json=_plain(changes))

    def delete_schedule(self, schedule: Schedule | str) -> None:
        """Its tournaments stay."""
        self._connection.call("DELETE", _path("/schedules", schedule))

    def request(self, method: str, path: str, json: object = None) -> Any:
        """Call any other route under /api/v1, such as `request("GET", "/matches?limit=5")`."""
        return self._connection.call(method.upper(), _route(path), json=json)

    def download(self, path: str, file: IO[bytes], **query: object) -> None:
        """Write what a route gives to a binary file, in place of its content, piece by piece."""
        self._connection.download(_route(path), file, params=query or None)

    def agent_id(self, agent: Entrant) -> str:
        """What the routes call a submission, a name or a house agent."""
        return self._ids([agent])[0]

    def close(self) -> None:
        """Let go of its connections, as leaving a `with` block does."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _fetch(self, model: type[ModelT], method: str, path: str, **arguments: Any) -> ModelT:
        try:
            return model.model_validate(self._connection.call(method, path, **arguments))
        except ValidationError:
            raise ServerUnavailable(
                f"The answer of {self.url} to {path} is not one that this client can read. "
                "Check the address, or install the version of Arena that runs there."
            ) from None

    def _list(self, kind: type[DocumentT], **filters: object) -> list[DocumentT]:
        found, query = list[DocumentT](), {**filters, "limit": 500}
        while True:
            page = self._fetch(_Page[kind], "GET", kind.route, params=query)  # type: ignore[valid-type]
            found += page.items
            if page.next is None:
                return found
            query["cursor"] = page.next

    def _terms(self, agents: Sequence[Entrant], game: str, **terms: object) -> dict[str, object]:
        return _plain(terms) | {"game": by_content(game), "agents": self._ids(agents) or None}

    def _ids(self, agents: Sequence[Entrant]) -> list[str]:
        return [agent.id if isinstance(agent, Submission) else self._id(agent) for agent in agents]

    def _id(self, reference: object) -> str:
        if not isinstance(reference, str) or not reference:
            raise BadInput("An agent on a server is a submission, its id or its name. Submit it.")
        if reference.startswith("house/"):
            return reference
        try:
            # If none is active, the server says what is wrong with the newest.
            return self._submission(reference, prefer="active").id
        except NotFound:
            return f"house/{reference}"

    def _submission(self, reference: str, *, prefer: str | None = None) -> Submission:
        """The newest version of that name, with the preferred status if any has it; or that id."""
        path = _path(Submission.route, reference)
        query = {"name": reference, "house": False, "limit": 100 if prefer else 1}
        for wanted in [query | {"status": prefer}, query] if prefer else [query]:
            if named := self._fetch(_Page[Submission], "GET", "/agents", params=wanted).items:
                return next((each for each in named if each.chosen), named[0])
        try:
            return self._fetch(Submission, "GET", path)
        except NotFound:
            raise NotFound(
                f"No agent has the name or the id {reference!r}. `arena agents list` shows them."
            ) from None


class _Page(BaseModel, Generic[DocumentT]):
    items: list[DocumentT]
    next: str | None


class _Game(BaseModel):
    name: str


def _why_not_admitted(entry: Submission) -> ArenaError:
    if entry.status != "rejected":
        return AgentUnavailable(
            f"{entry.name} could not finish its trial, and is {entry.status}. {entry.reason}"
        )
    reason = f"{entry.name} was rejected. {entry.reason}"
    if asked := entry.missing_option:
        return MissingOption(reason, asked.name, tuple(asked.choices), tuple(asked.readings))
    return UnreadableAgent(reason)


def _route(path: str) -> str:
    if not path.startswith("/") or path.startswith("//"):
        raise BadInput(f"{path!r} is not a route. Write it like /matches.")
    return path


def _path(route: str, subject: Document | str) -> str:
    key = subject.id if isinstance(subject, Document) else subject
    if not key.strip("./ "):
        raise BadInput(f"{key!r} names nothing in {route}. Give a name or an id.")
    return f"{route}/{quote(key, safe='')}"


def _plain(terms: dict[str, Any]) -> dict[str, object]:
    """NumPy's numbers, as JSON can hold them."""
    return {name: v.item() if hasattr(v, "item") else v for name, v in terms.items()}
