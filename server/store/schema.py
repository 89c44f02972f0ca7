"""Creating the tables, bringing old ones up to date, and copying them between databases."""

from pathlib import Path

from sqlalchemy import Connection, Table, func, inspect, select, text

from scorer.reading.problems import InputError
from server.store.database import Database, outages_named
from server.store.models import SCHEMA, Base, State

_MIGRATION_LOCK = 0x6D65_6474
_MIGRATION_WAIT_MS = 3_600_000
_BATCH_ROWS = 500
_BATCH_BYTES = 20_000_000


def stored_schema(database: Database) -> str | None:
    with outages_named(), database.engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(text("SELECT version_num FROM alembic_version"))


def upgrade(database: Database) -> None:
    stored = stored_schema(database)
    if stored == SCHEMA:
        return
    if stored and stored > SCHEMA:
        raise InputError(
            f"The database's format {stored} is newer than this release reads ({SCHEMA}); upgrade medtask-kit"
        )
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with outages_named(), database.engine.connect() as connection:
        if not database.is_postgres:
            # SQLite alters a table by dropping and refilling it, which foreign keys would not survive.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
            # Of two commands that open the event at once, one waits and then finds nothing to do.
            connection.connection.cursor().execute(f"PRAGMA busy_timeout = {_MIGRATION_WAIT_MS}")
            connection.execution_options(locking=True)
        with connection.begin():
            if database.is_postgres:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    database.close()


def holds_event(database: Database) -> bool:
    if stored_schema(database) is None:
        return False
    with database.read() as session:
        return session.scalar(select(State.id)) is not None


def prepare_empty(database: Database) -> None:
    if holds_event(database):
        raise InputError("That database already holds an event; give each event an empty database.")
    upgrade(database)


def copy_tables(source: Connection, target: Database) -> None:
    """Copy all that one transaction sees into an empty database: all of it arrives, or none."""
    prepare_empty(target)
    with outages_named(), target.engine.begin() as connection:
        for table in Base.metadata.sorted_tables:
            _copy_table(table, source, connection)
            if target.is_postgres and table.autoincrement_column is not None:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                connection.execute(select(func.setval(sequence, func.max(table.c.id))))


def _copy_table(table: Table, source: Connection, target: Connection) -> None:
    batch, size = [], 0
    # Files and packs can be large, so they are fetched a few at a time.
    fetch = 4 if table.name in ("uploads", "gold_versions", "file_chunks") else _BATCH_ROWS
    for row in source.execute(select(table).execution_options(yield_per=fetch)).mappings():
        batch.append(dict(row))
        size += sum(len(value) for value in row.values() if isinstance(value, bytes))
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            target.execute(table.insert(), batch)
            batch, size = [], 0
    if batch:
        target.execute(table.insert(), batch)
