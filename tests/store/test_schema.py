from contextlib import closing
from datetime import datetime

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select, text

from arena.errors import Conflict
from arena.settings import Settings
from arena.store.columns import now
from arena.store.database import Database
from arena.store.migrate import upgrade
from arena.store.tables import Agent, Table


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
