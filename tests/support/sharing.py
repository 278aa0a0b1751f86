"""What all the arenas of a test run share, since making it anew would outlast most tests."""

import shutil
from contextlib import closing

from arena.services.site import Site
from arena.settings import Settings
from arena.store.database import Database
from arena.store.engines import SQLITE_FILE
from arena.store.migrate import upgrade


class Shared:
    """An empty SQLite schema, compiled SQL statements, and an event loop for requests."""

    def __init__(self, folder, portal):
        self.schema, self.portal, self.statements = folder / SQLITE_FILE, portal, {}
        with closing(Database(Settings(data_dir=folder, database_url=None))) as database:
            with database.writing() as db:
                upgrade(db)
            self.dialect = database.engine.dialect

    def open(self, settings):
        if settings.database_url:
            return Site.open(settings)
        if not settings.data_dir.exists():
            settings.data_dir.mkdir(parents=True, mode=0o700)
            shutil.copyfile(self.schema, settings.data_dir / SQLITE_FILE)
        site = Site.open(settings)
        # SQLAlchemy keeps a compiled statement for one instance of a dialect.
        for engine in (site.database.engine, site.database._writer):
            engine.dialect = self.dialect
            engine.update_execution_options(compiled_cache=self.statements)
        return site
