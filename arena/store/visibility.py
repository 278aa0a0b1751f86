"""The one rule that keeps a hidden phase hidden.

A row that would give it away has the phase's id in `hidden_by`. While the rule is in force, every
query leaves such rows out, so a service needs no check of its own: it finds nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlalchemy import event, select
from sqlalchemy.orm import ORMExecuteState, Session, with_loader_criteria

from arena.store.tables import Agent, Entry, Job, Ladder, Match, Tournament

_in_force: ContextVar[bool] = ContextVar("hiding", default=False)
# As a plain table, or the rule would empty this subquery too.
_tournaments = Tournament.__table__.alias("hidden_tournaments")
_hidden_shares = select(_tournaments.c.id).where(_tournaments.c.hidden_by.is_not(None))
_RULE = (
    *(
        with_loader_criteria(table, table.hidden_by.is_(None), include_aliases=True)
        for table in (Tournament, Match, Entry, Agent, Ladder)
    ),
    with_loader_criteria(Job, Job.account.not_in(_hidden_shares)),
)


@contextmanager
def hiding(in_force: bool = True) -> Iterator[None]:
    """Requests are served within this. Workers and the scheduler are not, and see every row."""
    token = _in_force.set(in_force)
    try:
        yield
    finally:
        _in_force.reset(token)


@event.listens_for(Session, "do_orm_execute")
def _leave_out_hidden(state: ORMExecuteState) -> None:
    if _in_force.get() and state.is_select and not state.is_column_load:
        state.statement = state.statement.options(*_RULE)
