"""Takes in an agent. Nothing here opens its files: that is admission's job, in a child."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

from sqlalchemy import select

from arena.agents.layout import top_folder
from arena.agents.spec import AgentSpec
from arena.errors import BadInput, Conflict
from arena.games.contract import Game
from arena.services.access import Viewer
from arena.services.agents.files import named_uploads
from arena.services.agents.names import (
    LONGEST_NAME,
    free_name,
    next_version,
    reclaim,
    unguessable_name,
    vacate,
)
from arena.services.agents.options import endpoint_spec, offered_packages, set_options
from arena.services.agents.running import asks_for_gpu
from arena.services.entries import open_ladder
from arena.services.games import game_for
from arena.services.quotas import lock_allowance, require_upload_allowance
from arena.services.site import Site
from arena.services.teams.roster import Roster
from arena.services.teams.uploads import enter, games_of_upload, imposed_options
from arena.services.workers import serves
from arena.store import jobs
from arena.store.database import Transaction
from arena.store.jobs import JobKind
from arena.store.shapes import AgentFile
from arena.store.shares import Priority
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry

LONGEST_DESCRIPTION = 2000


@dataclass(frozen=True)
class Submission:
    name: str
    games: Sequence[str]
    files: Sequence[AgentFile] = ()
    """From `store_files`."""
    source: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    description: str = ""
    on_request: bool = False
    competition: str | None = None
    opponent_in: str | None = None
    """A phase of that competition, to which an organiser adds it."""


def store_files(
    site: Site, submission: Submission, uploads: Iterable[tuple[str, BinaryIO]], viewer: Viewer
) -> Submission:
    """Call this before the transaction, since a large file takes a while.

    A submission that will be refused stores nothing, or refusals could fill the disk uncounted.
    """
    files = named_uploads(uploads)
    sized = [AgentFile(name=name, size=_size(content), blob="") for name, content in files.items()]
    with site.database.reading() as db:
        _vet(db, site, replace(submission, files=sized), viewer)
    stored = [file.model_copy(update={"blob": site.blobs.put(files[file.name])}) for file in sized]
    return replace(submission, files=stored)


def _size(content: BinaryIO) -> int:
    size = content.seek(0, io.SEEK_END)
    content.seek(0)
    return size


def _vet(
    db: Transaction, site: Site, submission: Submission, viewer: Viewer
) -> tuple[Agent, list[Game]]:
    """The agent that it would be, and its games. Nothing is written."""
    viewer.require_member("submit an agent")
    require_upload_allowance(db, site, viewer, size=sum(f.size for f in submission.files))
    spec = _spec_of(site, submission)
    # A whole class uploads under one name, and no deadline should be missed for that.
    if submission.competition or not submission.name.strip():
        spec = replace(spec, label=free_name(db, spec.name, viewer.id))
    if submission.competition:
        roster = Roster(db, submission.competition)
        named = games_of_upload(
            roster, viewer, named=submission.games, kind=spec.kind, phase=submission.opponent_in
        )
        spec = replace(spec, options=imposed_options(roster, spec.options, spec.kind))
        if submission.opponent_in and roster.phase(submission.opponent_in).hidden:
            spec = replace(spec, label=unguessable_name(spec.name))
    elif submission.opponent_in:
        raise BadInput("`opponent_in` names a phase of a competition. Give `competition` too.")
    elif not (named := [game_for(db, name, viewer) for name in submission.games]):
        raise BadInput("No game was named. Add game=connect_four, say; the field may repeat.")
    games = {game.key: game for game in named}
    if any(spec.name in game.house_agents() for game in games.values()):
        raise Conflict(f"{spec.name!r} is the name of a house agent. Choose another name.")
    agent = Agent(
        name=spec.name,
        version=next_version(db, spec.name, viewer.id, remedy="Choose another name."),
        description=checked_description(submission.description),
        group=checked_group(spec.options.get("group")),
        owner_id=viewer.id,
        kind=spec.kind,
        source=spec.source,
        files=list(submission.files),
        on_request=submission.on_request,
        status=AgentStatus.CHECKING,
        revision=0,
    )
    options = {name: value for name, value in spec.options.items() if name != "group"}
    set_options(site, agent, options, trusted=viewer.admin)
    return agent, list(games.values())


def submit_agent(
    db: Transaction,
    site: Site,
    submission: Submission,
    viewer: Viewer,
    *,
    priority: Priority = Priority.ADMISSION,
    packages: Sequence[str] = (),
) -> Agent:
    """An upload may import `packages`, and those that the whole arena offers."""
    viewer.require_member("submit an agent")
    lock_allowance(db, viewer)
    if submission.competition:
        # Locked, so that uploads which arrive together are counted and named one after another.
        packages = Roster(db, submission.competition, lock=True).terms.packages
    agent, games = _vet(db, site, submission, viewer)
    agent.packages = offered_packages(site, packages) if agent.kind == "file" else []
    vacate(db, agent.name)
    # The same content, stored again, mends a damaged blob.
    for twin in db.scalars(select(Agent).where(Agent.damaged)).all():
        if {file.blob for file in twin.files} <= {file.blob for file in agent.files}:
            twin.damaged = False
    if submission.competition:
        enter(db, site, agent, games, viewer, submission.competition, submission.opponent_in)
    else:
        for game in games:
            open_ladder(db, game)
            agent.entries.append(Entry(game=game.key))
        db.add(agent)
        db.flush()
    request_admission(db, agent, priority)
    return agent


def request_admission(
    db: Transaction, agent: Agent, priority: Priority = Priority.ADMISSION
) -> None:
    reclaim(db, agent)
    agent.status, agent.reason, agent.missing_option = AgentStatus.CHECKING, None, None
    agent.cleared_at = None
    queue = "cpu" if agent.kind == "file" else "llm"
    if asks_for_gpu(agent) and serves(db, "gpu"):
        queue = "gpu"
    jobs.enqueue(
        db,
        JobKind.ADMIT,
        agent.id,
        priority=priority,
        account=agent.owner_id,
        queue=queue,
        endpoints=[agent.id] if queue == "llm" else [],
    )


def checked_description(description: str) -> str:
    if len(description) > LONGEST_DESCRIPTION:
        raise BadInput(f"A description has at most {LONGEST_DESCRIPTION:,} characters. Shorten it.")
    return description.strip()


def checked_group(given: object) -> str | None:
    group = "" if given is None else " ".join(str(given).split())
    if not group.isprintable() or len(group) > LONGEST_NAME:
        raise BadInput(
            f"A group's name is at most {LONGEST_NAME} printable characters. Shorten it."
        )
    return group or None


def _spec_of(site: Site, submission: Submission) -> AgentSpec:
    name = " ".join(submission.name.split()) or None
    kind, _, members = (submission.source or "").strip().partition(":")
    if kind == "team" and submission.files:
        options = {**submission.options, "team": members}
        submission = replace(submission, source=None, options=options)
    elif kind in ("exec", "uci") and submission.files:
        named = {"model": members.removeprefix("./")} if members else {}
        options = {**submission.options, "program": kind, **named}
        submission = replace(submission, source=None, options=options)
    if bool(submission.files) == bool(submission.source):
        raise BadInput("Give either a file to upload, or a source: llm:MODEL or remote:URL.")
    if submission.source:
        spec = endpoint_spec(submission.source, submission.options, name)
        if spec.kind == "remote" and not name:
            # Its default name would be its address, which is for its owner's eyes.
            spec = replace(spec, label=f"remote-{site.vault.sign('name', spec.source)[:6]}")
    else:
        folder = top_folder(file.name for file in submission.files).partition("/")[0]
        spec = AgentSpec("file", folder or submission.files[0].name, submission.options, name)
    if not spec.name.isprintable() or len(spec.name) > LONGEST_NAME:
        raise BadInput(f"A name is 1 to {LONGEST_NAME} printable characters. Choose another.")
    return spec
