import json
import math
from contextlib import closing
from datetime import datetime

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import select, text
from sqlalchemy.exc import StatementError

from arena.engine.journal import Move
from arena.errors import Conflict
from arena.services.matches.journal import read_moves, write_moves
from arena.services.tournaments.read import get_tournament
from arena.settings import Settings
from arena.store.columns import now
from arena.store.database import Database
from arena.store.migrate import upgrade
from arena.store.tables import Agent, Match, Table


def test_the_migrations_build_the_tables_that_the_code_expects(arena):
    with arena.site.database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db.connection()), Table.metadata) == []


def test_a_database_from_a_newer_release_is_refused(arena, make_arena):
    with arena.site.database.writing() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Arena"):
        make_arena()


def test_agents_of_the_first_schema_stay_on_the_ladder(tmp_path, database_url):
    database = Database(Settings(data_dir=tmp_path, database_url=database_url))
    with closing(database), database.writing() as db:
        upgrade(db, "0001")
        agents = sqlalchemy.Table("agents", sqlalchemy.MetaData(), autoload_with=db.connection())
        blanks = {str: "", int: 0, float: 0.0, object: {}, datetime: now()}
        required = [column for column in agents.columns if not column.nullable]
        db.execute(agents.insert().values({c.name: blanks[c.type.python_type] for c in required}))
        upgrade(db)
        assert db.scalars(select(Agent.on_request)).all() == [False]


@pytest.fixture
def match_id(arena):
    return arena.post("/matches", game="tic_tac_toe", agents=["house/random"], episodes=2)["id"]


def test_a_model_is_stored_as_its_fields_and_none_as_null(arena, match_id):
    with arena.site.database.reading() as db:
        plan = db.get(Match, match_id).plan
        stored = db.execute(text("SELECT CAST(plan AS TEXT), stoppage IS NULL FROM matches")).one()
    assert (json.loads(stored[0]), stored[1]) == (plan.model_dump(), True)


def test_a_model_that_is_changed_and_assigned_back_is_saved(arena, match_id):
    with arena.site.database.writing() as db:
        match = db.get(Match, match_id)
        tally = match.tally
        tally.episodes = 1
        match.tally = tally
    assert arena.get(f"/matches/{match_id}")["episodes_done"] == 1


def test_a_value_of_another_shape_is_not_stored(arena, match_id):
    with pytest.raises(StatementError, match="Tally"), arena.site.database.writing() as db:
        db.get(Match, match_id).tally = {"episodes": 1}


def test_a_journal_keeps_whatever_an_agent_said(arena, match_id):
    said = "half a pair \ud83d, and \0"
    moves = [Move(0, 0, 3, speech=said, note={"reply": said}), Move(0, 1, [1.0, math.pi])]
    with arena.site.database.writing() as db:
        write_moves(db, match_id, 0, moves)
    with arena.site.database.reading() as db:
        assert read_moves(db, match_id, 0) == moves


def test_lists_leave_the_large_documents_unread(arena):
    agents = ["house/random", "house/heuristic"]
    cup = arena.post("/tournaments", name="Cup", game="tic_tac_toe", agents=agents, episodes=2)
    arena.work()
    with arena.site.database.writing() as db:
        unreadable = json.dumps([{"match_id": "m", "decided": True}])
        db.execute(
            text("UPDATE tournaments SET leaderboard = '[]', pairings = :p"), {"p": unreadable}
        )
        db.execute(text("UPDATE entries SET trial = '[]'"))
    assert arena.get("/tournaments")["items"][0]["matches_done"] == 1
    assert arena.get("/agents", house=True)["items"]
    with pytest.raises(ValidationError), arena.site.database.reading() as db:
        get_tournament(db, cup["id"])
