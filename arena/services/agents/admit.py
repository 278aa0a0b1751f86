"""Admission: load the agent confined, and play a trial in each of its games."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import joinedload

from arena.agents import gpus
from arena.agents.base import CODE_FORMATS, Profile
from arena.agents.spec import AgentSpec
from arena.errors import (
    AgentUnavailable,
    ArenaError,
    GameFailed,
    MissingExtra,
    MissingOption,
    StoreUnavailable,
    UnreadableAgent,
)
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.local.author_outputs import OPTIONS as AUTHOR_OPTIONS
from arena.local.check import check_agent, require_playable
from arena.local.readings import open_agent
from arena.preemption import OutOfTime, TimeLimit
from arena.reports.check import MOST_LISTED, ReadingScore, option_text
from arena.reports.result import Result
from arena.services.agents.change import set_status
from arena.services.agents.names import take_over
from arena.services.agents.running import (
    asks_for_gpu,
    load_stored,
    packages_folder,
    stored_spec,
    with_members,
)
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.site import Site
from arena.store.database import Transaction, fetch
from arena.store.shapes import AskedOption
from arena.store.statuses import AgentStatus
from arena.store.tables import Agent, Entry


@dataclass(frozen=True)
class _Admitted:
    profile: Profile
    trial: Result | None
    rebuilt: str | None
    spec: AgentSpec
    """With the options that the author's own outputs led to."""


def admit(attempt: Attempt) -> Commit:
    with attempt.site.database.reading() as db:
        loads = [joinedload(Agent.owner), joinedload(Agent.entries).joinedload(Entry.agent)]
        checked = db.get_one(Agent, attempt.lease.subject, options=loads)
    if checked.status != AgentStatus.CHECKING:
        return nothing
    admitted: dict[str, _Admitted] = {}
    log: list[str] = []
    refusal: ArenaError | None = None
    gpu = asks_for_gpu(checked) and bool(gpus.device_nodes())
    try:
        spec = stored_spec(attempt.site, checked)
        packages_folder(attempt.site, checked)  # Building it is not on the agent's time.
        for entry in checked.entries:
            attempt.check()
            with _in_time(attempt.site, checked):
                admitted[entry.game] = _try_out(attempt.site, entry, spec, log, gpu=gpu)
            spec = admitted[entry.game].spec
    except (StoreUnavailable, GameFailed, MissingExtra):
        raise
    except ArenaError as error:
        if isinstance(error, AgentUnavailable) and checked.kind == "file":
            # No process could be started for it, which is this machine's trouble.
            raise
        refusal = error
        # A child that failed to load leaves what it printed in the error's notes.
        log += [*getattr(error, "__notes__", []), f"Not admitted: {error}"]

    files = with_members(attempt.site, checked) if checked.files and not refusal else []

    def commit(db: Transaction) -> None:
        agent = fetch(db, Agent, checked.id, lock=True)
        if (agent.status, agent.revision) != (AgentStatus.CHECKING, checked.revision):
            return
        agent.log = "\n".join(log)
        if refusal:
            _refuse(agent, refusal)
            return
        if agent.kind == "file":
            agent.options, agent.files = dict(spec.options), files
        for entry in agent.entries:
            outcome = admitted[entry.game]
            entry.profile, entry.trial = outcome.profile, outcome.trial
            entry.rebuilt = outcome.rebuilt
        set_status(db, agent, AgentStatus.ACTIVE, None)
        take_over(db, agent)

    return commit


def admission_failed(db: Transaction, agent_id: str, reason: str) -> None:
    agent = fetch(db, Agent, agent_id, lock=True)
    if agent.status == AgentStatus.CHECKING:
        agent.status = AgentStatus.REJECTED
        agent.reason = f"It could not be checked: {reason} Resume it to try again."


@contextmanager
def _in_time(site: Site, agent: Agent) -> Iterator[None]:
    """An endpoint's trial takes no turn on a worker, and has its own budget and timeouts."""
    seconds = site.settings.admission_seconds if agent.kind == "file" else math.inf
    try:
        with TimeLimit(seconds).in_charge():
            yield
    except OutOfTime:
        raise UnreadableAgent(
            f"Checking it took longer than {seconds:g} s (ARENA_ADMISSION_SECONDS). If it is a "
            "network, give the options that `arena check` finds for it, so that no readings need "
            "trying. Otherwise make it quicker, set device=cuda if this arena has a GPU, or ask "
            "the operator for more time."
        ) from None


def _try_out(site: Site, entry: Entry, spec: AgentSpec, log: list[str], *, gpu: bool) -> _Admitted:
    game = load_game(entry.game)
    log.append(f"Loading it for {game.name}.")
    load = partial(load_stored, site, entry.agent, game=game, admitting=not entry.profile, gpu=gpu)
    with open_agent(spec, game, load) as opened:
        player = opened.agent
        log.append(f"Read as {player.profile.format}, with the {player.profile.view} view.")
        log.extend(
            f"Tried {option_text(each.options)}: mean return {each.mean_return:.2f}."
            for each in opened.readings[:MOST_LISTED]
        )
        try:
            found = check_agent(game, player, entry.agent.name)
        finally:
            log.extend(f"Assumed: {assumption}" for assumption in player.profile.assumptions)
            log.extend(filter(None, [player.log()]))
        trial, profile = found.trial, player.profile
        if gpu:
            details = {"device": "cuda"} | profile.details
            profile = profile.model_copy(update={"needs_gpu": True, "details": details})
        if profile.format in CODE_FORMATS and found.probabilities is None:
            # It gives only moves, so no exact report can be made of it.
            profile = profile.model_copy(update={"mode": None})
        log.append(
            _judge(game, trial) if trial else "Its trial ran out of time, with no crash so far."
        )
        rebuilt = player.rebuilt()
    return _Admitted(
        profile=profile,
        trial=trial,
        rebuilt=site.blobs.put(rebuilt) if rebuilt else None,
        spec=opened.spec,
    )


def _judge(game: Game, trial: Result) -> str:
    require_playable(trial)
    own = trial.agents[0]
    faults = ", ".join(f"{count} {kind}" for kind, count in own.faults.items() if count) or "no"
    return (
        f"Trial against {game.baseline}: mean return {own.mean_return:.3f} in {trial.episodes} "
        f"episodes, with {faults} faults."
    )


def _refuse(agent: Agent, refusal: ArenaError) -> None:
    """An outage is not the agent's fault, so it waits to be resumed."""
    away = isinstance(refusal, AgentUnavailable)
    agent.status, agent.reason = AgentStatus.PAUSED if away else AgentStatus.REJECTED, str(refusal)
    if isinstance(refusal, MissingOption):
        readings = [ReadingScore(**each) for each in refusal.readings]
        agent.missing_option = AskedOption(
            name=refusal.option, choices=list(refusal.choices), readings=readings
        )
    if agent.kind == "file" and not isinstance(refusal, MissingOption):
        # Outputs that no reading gives must not stand in the way of the next try.
        agent.options = {n: value for n, value in agent.options.items() if n not in AUTHOR_OPTIONS}
