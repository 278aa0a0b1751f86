"""One competition on a server: for its members, and for its organiser."""

import io
import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

from arena.client.client import Client
from arena.client.documents import Submission
from arena.client.listing import listed
from arena.errors import BadInput, NotFound
from arena.local.agents import AgentLike
from arena.local.starter_kit.files import StarterKit, read_kit, write_kit

LONGEST_FILE = 2**20
Moment = datetime | str
Terms = str | os.PathLike[str] | Mapping[str, Any]


class Competition:
    """A phase or a team is given by its name. `document` is as of the last `refresh()`."""

    def __init__(self, client: Client, document: dict[str, Any]) -> None:
        self.client, self.document = client, document
        self.id: str = document["id"]
        self.name: str = document["name"]
        self.page = f"{client.url}/competitions/{self.id}"

    @classmethod
    def create(cls, client: Client, terms: Terms) -> Self:
        """Announce one, from a TOML file or a mapping of the same fields."""
        return cls(client, client.request("POST", "/competitions", _read_terms(terms)))

    @classmethod
    def all(cls, client: Client) -> list[Self]:
        """Newest first."""
        return [cls(client, each) for each in listed(client, "/competitions")]

    @classmethod
    def find(cls, client: Client, reference: str) -> Self:
        """The one with that id or name."""
        found = [each for each in cls.all(client) if reference in (each.id, each.name)]
        if not found:
            raise NotFound(f"There is no competition {reference!r}. See `arena competition list`.")
        if len(found) > 1:
            ids = ", ".join(each.id for each in found)
            raise BadInput(f"Several competitions are named {reference!r}. Give one's id: {ids}.")
        found[0].refresh()
        return found[0]

    def __repr__(self) -> str:
        return f"Competition(id={self.id!r}, name={self.name!r})"

    def refresh(self) -> dict[str, Any]:
        """Its terms, phases and teams as they stand now."""
        self.document = self._call("GET")
        return self.document

    def submit(
        self,
        agent: AgentLike,
        *,
        name: str | None = None,
        files: Sequence[str | os.PathLike[str]] = (),
        opponent_in: str | None = None,
    ) -> Submission:
        """Upload for your team; or, as the organiser, an opponent for that phase."""
        return self.client.submit(
            [], agent, name=name, files=files, competition=self.id, opponent_in=opponent_in
        )

    def starter_kit(
        self, out: str | os.PathLike[str] | None = None, game: str | None = None
    ) -> StarterKit:
        """With the competition's packages and time bank; by default, for its first game."""
        game = game or self.document["games"][0]
        self.client.download(self._path("starter-kit"), data := io.BytesIO(), game=game)
        return write_kit(game, read_kit(data.getvalue()), out)

    def standings(self, phase: str | None = None) -> dict[str, Any]:
        """`items` has a row for each team; `final` says whether they can still change."""
        query = urlencode({"phase": phase or ""})
        return dict(self.client.request("GET", f"{self._path('standings')}?{query}"))

    def export(self, path: str | os.PathLike[str], phase: str | None = None) -> None:
        """Write the standings as CSV. A refusal leaves the file as it was."""
        table = io.BytesIO()
        self.client.download(self._path("standings"), table, phase=phase or "", format="csv")
        try:
            Path(path).expanduser().write_bytes(table.getvalue())
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}. Give another path.") from None

    def create_team(self, name: str) -> dict[str, Any]:
        return self._call("POST", "teams", name=name)

    def invite(self, member: str) -> dict[str, Any]:
        return self._call("POST", "teams", self._own_team(), "invitations", member=member)

    def join(self, team: str) -> dict[str, Any]:
        """Accept its invitation."""
        return self._call("POST", "teams", team, "join")

    def leave(self, team: str | None = None, member: str | None = None) -> None:
        """Leave your team, or decline that team's invitation. With `member`, remove them."""
        member = member or self.client.request("GET", "/account")["name"]
        self._call("POST", "teams", team or self._own_team(), "remove", member=member)

    def choose(self, agent: Submission | str | None) -> dict[str, Any]:
        """Make an upload your team's entry. None goes back to the newest."""
        chosen = agent and self.client.agent_id(agent)
        return self._call("POST", "teams", self._own_team(), "entry", agent=chosen)

    def change(self, *, name: str | None = None, rules: str | None = None) -> dict[str, Any]:
        return self._call("PATCH", name=name, rules=rules)

    def change_phase(self, phase: str, **changes: Moment | int | None) -> dict[str, Any]:
        """Give it new `opens`, `closes` or `per_day`, for every team."""
        return self._call("PATCH", "phases", phase, **changes)

    def close(self, phase: str) -> dict[str, Any]:
        """Close a phase now."""
        return self._call("POST", "phases", phase, "close")

    def extend(
        self, phase: str, team: str, closes: Moment, *, reason: str = "", replay: bool = False
    ) -> dict[str, Any]:
        """Give one team a later deadline. Once the final has begun, that needs `replay`."""
        terms = {"team": team, "closes": closes, "reason": reason, "replay": replay}
        return self._call("POST", "phases", phase, "extensions", **terms)

    def replay(self, phase: str, reason: str) -> dict[str, Any]:
        return self._call("POST", "phases", phase, "replay", reason=reason)

    def publish(self, phase: str) -> dict[str, Any]:
        return self._call("POST", "phases", phase, "publish")

    def disqualify(self, team: str, reason: str) -> dict[str, Any]:
        return self._call("POST", "teams", team, "disqualify", reason=reason)

    def reinstate(self, team: str, reason: str) -> dict[str, Any]:
        return self._call("POST", "teams", team, "reinstate", reason=reason)

    def record(self) -> list[dict[str, Any]]:
        """What its organisers did, newest first."""
        return list(listed(self.client, self._path("record")))

    def duplicates(self) -> list[dict[str, Any]]:
        """Files that more than one team has uploaded."""
        return list(self._call("GET", "duplicates")["items"])

    def delete(self) -> None:
        """Only while it has no uploads."""
        self._call("DELETE")

    def _own_team(self) -> str:
        for team in self.refresh()["teams"]:
            if team["mine"]:
                return str(team["id"])
        raise NotFound(f"You have no team in {self.name}. Found one, or join one that invites you.")

    def _path(self, *parts: str) -> str:
        if any(not part.strip(".") or "/" in part for part in parts):
            raise BadInput(f"No phase or team is named so. See {self.page}.")
        return "/".join(["/competitions", *(quote(part, safe="") for part in (self.id, *parts))])

    def _call(self, method: str, /, *parts: str, **body: object) -> dict[str, Any]:
        answer = self.client.request(method, self._path(*parts), _plain(body) if body else None)
        return dict(answer or {})


def _read_terms(terms: Terms) -> object:
    """The body of `POST /competitions`, from a mapping or a TOML file."""
    if isinstance(terms, Mapping):
        return _plain(terms)
    try:
        with Path(terms).expanduser().open("rb") as file:
            content = file.read(LONGEST_FILE + 1)
        if len(content) > LONGEST_FILE:
            raise BadInput(f"{terms} has over {LONGEST_FILE:,} bytes. Give a competition's file.")
        return _plain(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise BadInput(f"Cannot read {terms}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{terms} is not valid TOML: {error}. Correct it.") from None


def _plain(terms: Mapping[str, object]) -> object:
    def written(value: object) -> str:
        if isinstance(value, datetime):
            return value.isoformat()
        # A deadline of a bare date would fall at the day's start, which nobody means.
        advice = "with its time, like 2030-03-01T18:00:00" if isinstance(value, date) else "as text"
        raise BadInput(f"Write {value} {advice}.")

    try:
        return json.loads(json.dumps(dict(terms), default=written, allow_nan=False))
    except ValueError:
        raise BadInput("The terms hold NaN or an infinity. Leave that out.") from None
