"""Deletes an agent's files, key and transcripts, or a whole account. Results stay."""

import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import selectinload

from arena.engine.record import Record
from arena.engine.tally import Tally
from arena.services import audit
from arena.services.access import Viewer
from arena.services.accounts.users import other_user
from arena.services.agents.change import own_agent, set_status
from arena.services.agents.files import blobs_of, remove_unused
from arena.services.agents.read import PRIVATE_DETAILS
from arena.services.agents.running import remove_unpacked
from arena.services.attempt import Abandoned, Attempt, Commit, nothing
from arena.services.exploits.measure import exploiters_of
from arena.services.exploits.reports import cancel_report
from arena.services.matches.conclude import cancel_match
from arena.services.teams.members import forget_member
from arena.services.teams.uploads import vet_deletion
from arena.store import jobs
from arena.store.blobs import BlobLost
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shapes import NameTag
from arena.store.shares import Priority
from arena.store.statuses import OPEN, AgentStatus, Origin, Status
from arena.store.tables import (
    Agent,
    Event,
    Job,
    JournalMove,
    KeyedRequest,
    Match,
    Participant,
    Report,
    Shard,
    Token,
)

log = logging.getLogger(__name__)

SETTLED = timedelta(seconds=5)
"""A blob that is newer may be of the same upload by someone else, whose row is yet to come."""
FORMER_MEMBER = "a former member"


def delete_agent(db: Transaction, agent_id: str, viewer: Viewer) -> None:
    """Nothing of it can be read or run from now on. A job then removes what is in the blobs."""
    agent = own_agent(db, agent_id, viewer, "delete")
    if agent.deleted:
        return
    vet_deletion(db, agent, viewer)
    if agent.owner_id != viewer.id:
        audit.record(db, viewer, "deleted the agent", agent.name, f"Version {agent.version}")
    agent.deleted, agent.damaged, agent.revision = True, False, agent.revision + 1
    agent.sealed_key, agent.missing_option, agent.options, agent.log = None, None, {}, ""
    if agent.kind == "remote":
        agent.source = ""
    for entry in agent.entries:
        entry.trial = None
        if entry.profile:
            kept = {k: v for k, v in entry.profile.details.items() if k not in PRIVATE_DETAILS}
            entry.profile = entry.profile.model_copy(update={"details": kept})
    set_status(db, agent, AgentStatus.RETIRED, f"Deleted by {viewer.name}.")
    for report in db.scalars(select(Report).filter_by(agent_id=agent.id)).all():
        if report.status in OPEN:
            cancel_report(db, agent.id, report.id, viewer)
        elif report.status == Status.FAILED:
            report.reason = f"Deleted by {viewer.name}."
    for exploiter_id in exploiters_of(db, agent):
        delete_agent(db, exploiter_id, viewer)
    # They run again at once, and then find it gone.
    jobs.interrupt(db, Job.subject.in_(select(Participant.match_id).filter_by(agent_id=agent.id)))
    jobs.withdraw(db, [JobKind.ADMIT], agent.id)
    _queue_purge(db, agent)
    log.info("%s deleted the agent %s.", viewer.name, agent.id)


def delete_user(db: Transaction, user_id: str, viewer: Viewer) -> None:
    """Its agents are deleted and its name is free again. A row without a name keeps their place."""
    viewer.require_admin("delete an account")
    user = other_user(db, user_id, viewer)
    for agent_id in db.scalars(select(Agent.id).filter_by(owner_id=user.id)).all():
        delete_agent(db, agent_id, viewer)
    asked = select(Match).filter_by(requester_id=user.id)
    for match in db.scalars(asked.where(Match.status.in_(OPEN))).all():
        cancel_match(db, match.id, viewer)
    for match in db.scalars(asked.filter_by(origin=Origin.HUMAN)).all():
        match.agents = [NameTag(id=match.agents[0].id, name=FORMER_MEMBER), *match.agents[1:]]
    db.flush()
    for column in (Agent.reason, Match.reason, Report.reason, Event.data):
        old, new = f" by {user.name}.", f" by {FORMER_MEMBER}."
        ending = f'{old}"}}' if column is Event.data else old
        signed = update(column.class_).where(column.endswith(ending, autoescape=True))
        db.execute(signed.values({column: func.replace(column, old, new)}))
    db.execute(delete(Token).filter_by(user_id=user.id))
    db.execute(delete(KeyedRequest).filter_by(user=user.id))
    former = f"{FORMER_MEMBER} ({user.id[-6:]})"
    forget_member(db, user, former)
    audit.rename(db, user.name, former)
    audit.record(db, viewer, "deleted the account of", former)
    user.name, user.password_hash = former, None
    user.deleted, user.disabled, user.admin = True, True, False


def purge(attempt: Attempt) -> Commit:
    site, agent_id = attempt.site, attempt.lease.subject
    matches = select(Participant.match_id).filter_by(agent_id=agent_id)
    with site.database.reading() as db:
        if (agent := db.get(Agent, agent_id, options=[selectinload(Agent.entries)])) is None:
            return nothing
        match_ids = db.scalars(matches).all()
        # A shard that is being played would write more.
        playing = select(Job.id).where(Job.subject.in_(matches), Job.status == Status.RUNNING)
        if db.scalar(playing.limit(1)):
            return partial(_queue_purge, agent=agent, delay=SETTLED)
    remove_unpacked(site, agent_id)
    replaced: set[str] = set()
    try:
        for match_id in match_ids:
            replaced.update(_scrub(attempt, match_id, agent_id))
    finally:
        # Nothing refers to them any more, so another attempt would not find them.
        remove_unused(site, replaced, written_before=now())
    if not remove_unused(site, blobs_of(agent), written_before=now() - SETTLED):
        return partial(_queue_purge, agent=agent, delay=SETTLED)

    def commit(db: Transaction) -> None:
        row = fetch(db, Agent, agent_id, lock=True)
        row.files = []
        for entry in row.entries:
            entry.rebuilt = None

    return commit


def _queue_purge(db: Transaction, agent: Agent, delay: timedelta = timedelta(0)) -> None:
    jobs.enqueue(
        db,
        JobKind.PURGE,
        agent.id,
        priority=Priority.BOOKKEEPING,
        account=agent.owner_id,
        delay=delay.total_seconds(),
    )


def _scrub(attempt: Attempt, match_id: str, agent_id: str) -> list[str]:
    """Takes an agent's prompts, replies and errors out of a match. Gives the records replaced."""
    site = attempt.site
    with site.database.reading() as db:
        match = fetch(db, Match, match_id)
        shards = db.scalars(select(Shard).filter_by(match_id=match_id)).all()
    own, plan = [n for n, tag in enumerate(match.agents) if tag.id == agent_id], match.plan
    replaced: dict[int, tuple[str, str]] = {}
    for shard in shards:
        attempt.check()
        # A file's only notes are on its faults.
        if shard.blob and (match.slow or any(shard.tally.agents[n].faults for n in own)):
            try:
                record = Record.from_bytes(site.blobs.get(shard.blob))
            except BlobLost:
                continue
            seated = plan.occupants(shard.number)
            kept = {at: note for at, note in record.notes.items() if seated[at[::2]] not in own}
            if len(kept) < len(record.notes):
                new = site.blobs.put(replace(record, notes=kept).to_bytes())
                replaced[shard.number] = shard.blob, new

    def write(db: Transaction) -> None:
        row = fetch(db, Match, match_id, lock=True)
        row.tally = _without_errors(row.tally, own)
        for shard in db.scalars(select(Shard).filter_by(match_id=match_id).with_for_update()):
            shard.tally = _without_errors(shard.tally, own)
            if shard.number in replaced:
                if shard.blob not in replaced[shard.number]:
                    raise Abandoned  # Its opponent is being deleted too, and was quicker.
                shard.blob = replaced[shard.number][1]
        for each in db.scalars(select(JournalMove).filter_by(match_id=match_id)):
            if each.move.note and plan.occupants(each.shard).ravel()[each.ticket] in own:
                each.move = replace(each.move, note={"usage": each.move.note.get("usage", {})})
        db.flush()
        db.execute(update(Match).filter_by(id=match_id).values(updated_at=match.updated_at))

    if replaced or match.slow or any(match.tally.agents[n].first_error for n in own):
        attempt.persist(write)
    return [old for old, _ in replaced.values()]


def _without_errors(tally: Tally, own: list[int]) -> Tally:
    tally = tally.model_copy(deep=True)
    for index in own:
        tally.agents[index].first_error = None
    return tally
