"""Turns a stored agent into one that plays, and keeps the most recently used loaded."""

import hashlib
import shutil
import tempfile
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from arena.agents.base import CODE_FORMATS
from arena.agents.base import Agent as Player
from arena.agents.gpu_bound import GpuBound
from arena.agents.hosting import Hosting
from arena.agents.llm.prompt import is_current
from arena.agents.loading import load_agent
from arena.agents.packages import build_packages
from arena.agents.spec import AgentSpec
from arena.agents.unpacking import UNPACKED
from arena.errors import Conflict
from arena.games.contract import Game
from arena.preemption import Unpaused
from arena.services.agents.addresses import address_policy
from arena.services.agents.files import MOST_FILES, review_files
from arena.services.agents.meter import StoredMeter
from arena.services.site import Site
from arena.store.blobs import BlobLost
from arena.store.shapes import AgentFile, ZipMember
from arena.store.tables import Agent, Entry

WARM_AGENTS = 64
WARM_SECONDS = 3600.0
"""Also how long a worker may keep a deleted agent in its memory."""


def options_with_key(site: Site, agent: Agent) -> dict[str, Any]:
    key = {"api_key": site.vault.unseal(agent.sealed_key)} if agent.sealed_key else {}
    return {**agent.options, **key}


def is_trusted(agent: Agent) -> bool:
    return agent.owner is not None and agent.owner.admin and not agent.owner.disabled


def asks_for_gpu(agent: Agent) -> bool:
    """Any other is admitted on a CPU, which shows that it can play on every worker."""
    return agent.kind == "file" and agent.options.get("device") == "cuda"


def hosting_for(site: Site, *, owner_is_admin: bool, agent_id: str | None = None) -> Hosting:
    meter = StoredMeter(site, agent_id) if agent_id else None
    policy = address_policy(site.settings.allowed_endpoints)
    return Hosting(
        isolated=True,
        trusted_owner=owner_is_admin,
        meter=meter,
        on_retry=meter.note_retry if meter else None,
        may_connect=None if owner_is_admin else policy.may_connect,
        max_reply_bytes=site.settings.max_reply_bytes,
    )


def load_entry(site: Site, entry: Entry, game: Game) -> Player:
    """`entry.agent.owner` must be loaded."""
    player = _load_entry(site, entry, game)
    return GpuBound(player) if entry.profile and entry.profile.needs_gpu else player


def _load_entry(site: Site, entry: Entry, game: Game) -> Player:
    agent = entry.agent
    if agent.kind == "house":
        return load_agent(AgentSpec("house", agent.source, agent.options), game)
    wording = entry.profile and entry.profile.details.get("prompt_version")
    if agent.kind == "llm" and wording and not is_current(wording):
        raise Conflict(
            f"Its results are under the prompt {wording}, whose wording has changed since. "
            "Submit it again under the same name, as a new version with a rating of its own."
        )
    try:
        if entry.rebuilt:
            bank = {"time_bank": agent.options.get("time_bank")}
            return load_agent(AgentSpec("file", str(site.blobs.path(entry.rebuilt)), bank), game)
        gpu = entry.profile is not None and entry.profile.queue == "gpu"
        return load_stored(site, agent, stored_spec(site, agent), game, gpu=gpu)
    except BlobLost as lost:
        review_files(site, [agent.id], [lost.digest])
        raise BlobLost(lost.digest, f"The file of {agent.name}") from None


def runs_own_code(entry: Entry) -> bool:
    """Whether its owner's code or endpoint takes part in loading it, and so may be at fault."""
    agent = entry.agent
    if agent.kind != "file":
        return agent.kind != "house"
    if profile := entry.profile:
        # A team lists each member as `name (format)`.
        members = (each.rpartition("(")[2][:-1] for each in profile.details.get("members", []))
        if not {profile.format, *members}.isdisjoint(CODE_FORMATS):
            return True
    return any(file.name.endswith(".py") for file in agent.files) and not entry.rebuilt


def stored_spec(site: Site, agent: Agent) -> AgentSpec:
    options = options_with_key(site, agent)
    if agent.kind == "file":
        return AgentSpec("file", str(_unpacked(site, agent)), options, agent.name)
    return AgentSpec("llm" if agent.kind == "llm" else "remote", agent.source, options)


def load_stored(
    site: Site,
    agent: Agent,
    spec: AgentSpec,
    game: Game,
    *,
    admitting: bool = False,
    gpu: bool = False,
) -> Player:
    """As a stranger's, on the terms that its owner has."""
    hosting = hosting_for(site, owner_is_admin=is_trusted(agent), agent_id=agent.id)
    hosting = replace(
        hosting,
        packages=agent.packages,
        packages_folder=packages_folder(site, agent),
        admitting=admitting,
        gpu=gpu,
        unpack_in=unpacked_agents(site) / agent.id,
    )
    return load_agent(spec, game, hosting)


def packages_folder(site: Site, agent: Agent) -> Path | None:
    """The first call for a list builds it. A failure raises `AgentUnavailable`."""
    return build_packages(agent.packages, site.settings.data_dir.resolve() / "cache" / "packages")


def unpacked_agents(site: Site) -> Path:
    return site.settings.data_dir.resolve() / "cache" / "agents"


def with_members(site: Site, agent: Agent) -> list[AgentFile]:
    """Its files, with what loading has unpacked. Two zips of the same code are never alike."""
    folder = unpacked_agents(site) / agent.id / UNPACKED
    sizes = {path: path.stat().st_size for path in sorted(folder.rglob("*")) if path.is_file()}
    members = []
    for path in sorted(sizes, key=lambda path: -sizes[path])[:MOST_FILES]:
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        name = path.relative_to(folder).as_posix()
        members.append(ZipMember(name=name, size=sizes[path], sha256=digest))
    return [agent.files[0].model_copy(update={"members": tuple(members)}), *agent.files[1:]]


def remove_unpacked(site: Site, agent_id: str) -> None:
    shutil.rmtree(unpacked_agents(site) / agent_id, ignore_errors=True)


def _unpacked(site: Site, agent: Agent) -> Path:
    """The upload's files under their own names, by which one may refer to another."""
    folder = unpacked_agents(site) / agent.id
    if folder.is_dir() and not all(_is_intact(folder, file) for file in agent.files):
        shutil.rmtree(folder, ignore_errors=True)
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "files")
            draft.mkdir()
            for file in agent.files:
                (path := draft / file.name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(site.blobs.path(file.blob), path)
                path.chmod(0o755)  # An upload does not say which of its files are programs.
            with suppress(OSError):  # Another worker was quicker.
                draft.rename(folder)
    return folder


def _is_intact(folder: Path, file: AgentFile) -> bool:
    """A damaged copy would otherwise play, or fail, in the agent's name."""
    with suppress(OSError), (folder / file.name).open("rb") as content:
        return bool(hashlib.file_digest(content, "sha256").hexdigest() == file.blob)
    return False


@dataclass
class _Warm:
    player: Player | None = None
    users: int = 0
    used_at: float = 0.0
    loading: threading.Lock = field(default_factory=threading.Lock)


_warm: OrderedDict[tuple[Site, str, str, int, bool], _Warm] = OrderedDict()
_lock = threading.Lock()


@contextmanager
def borrow(site: Site, entry: Entry, game: Game) -> Iterator[Player]:
    """The agent, loaded once per process for as long as it is among the most recently used."""
    key = (site, entry.agent_id, game.key, entry.agent.revision, is_trusted(entry.agent))
    with _lock:
        warm = _warm.setdefault(key, _Warm())
        _warm.move_to_end(key)
        warm.users += 1
    try:
        # An agent that is slow to load holds up only the jobs that need it.
        with warm.loading, Unpaused().in_charge():
            warm.player = warm.player or load_entry(site, entry, game)
        yield warm.player
    finally:
        with _lock:
            warm.users, warm.used_at = warm.users - 1, time.monotonic()
        unload_idle()


def unload_idle(*, keep: int = WARM_AGENTS) -> None:
    with _lock:
        idle = [key for key, warm in _warm.items() if not warm.users]
        stale = [key for key in idle if time.monotonic() - _warm[key].used_at > WARM_SECONDS]
        leaving = [_warm.pop(key) for key in {*stale, *idle[: max(len(_warm) - keep, 0)]}]
    for warm in leaving:
        if warm.player:
            warm.player.close()
