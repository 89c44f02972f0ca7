"""Connections and transactions, the same on SQLite and PostgreSQL."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, exc, make_url, select, text, update
from sqlalchemy.orm import Session

from scorer.cli.shared import require_extra
from scorer.reading.problems import InputError
from server.errors import Unavailable
from server.store.models import State

URL_VARIABLE = "MEDTASK_DATABASE_URL"
MOVED = f"This event has moved to PostgreSQL; set {URL_VARIABLE} and start again."
_WAIT_SECONDS = 30
_SQLITE_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    # Without a limit, the log keeps the largest size that it ever had.
    "journal_size_limit = 16000000",
    # Some builds overwrite all that is deleted, so removing a file from a full disk would need room.
    "secure_delete = FAST",
)
_SQLITE_POOL: dict[str, Any] = {"pool_size": 8, "max_overflow": 8, "pool_timeout": _WAIT_SECONDS}
# PostgreSQL allows 100 connections by default. Two replicas of four workers take at most 64.
_POSTGRES_POOL = _SQLITE_POOL | {"pool_size": 4, "max_overflow": 4}
# A replica that dies inside a write must not keep the others waiting for its lock.
_POSTGRES_LIMITS = text(
    f"SELECT set_config('lock_timeout', '{_WAIT_SECONDS}s', true),"
    " set_config('idle_in_transaction_session_timeout', '15s', true)"
)


class Database:
    def __init__(self, engine: Engine, path: Path | None = None) -> None:
        """Only SQLite has a `path`."""
        self.engine, self.path = engine, path
        self.is_postgres = engine.dialect.name == "postgresql"
        # A SQLite transaction is a snapshot already.
        isolated = self.is_postgres and engine.execution_options(isolation_level="REPEATABLE READ")
        self._snapshots = isolated or engine

    @classmethod
    def sqlite(cls, path: Path) -> "Database":
        """The file must exist: a database that has vanished is never replaced by an empty one."""
        path = path.resolve()
        url = URL.create("sqlite", database=path.as_uri(), query={"mode": "rw", "uri": "true"})
        # Parameters can be uploads or gold, so they stay out of error messages.
        engine = create_engine(
            url, hide_parameters=True, connect_args={"timeout": _WAIT_SECONDS}, **_SQLITE_POOL
        )
        _configure_sqlite(engine, path)
        return cls(engine, path)

    @classmethod
    def postgres(cls, address: str) -> "Database":
        require_extra("postgres", "psycopg")
        try:
            url = make_url(address)
        except (exc.ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
            raise InputError("The database URL must look like postgresql://user:password@host:5432/name")
        defaults = {"connect_timeout": "5", "tcp_user_timeout": "15000", "client_encoding": "utf8"}
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        return cls(create_engine(url, hide_parameters=True, pool_pre_ping=True, **_POSTGRES_POOL))

    @contextmanager
    def read(self) -> Iterator[Session]:
        """One snapshot, so that nothing read in it can mix two states of the event."""
        with outages_named(), Session(self._snapshots) as session:
            yield session

    @contextmanager
    def write(self, *, changes_boards: bool = True) -> Iterator[Session]:
        """One writer at a time across all processes, so a check made in here still holds at the commit."""
        revision = secrets.token_hex(8) if changes_boards else State.revision
        with outages_named(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.is_postgres:
                session.execute(_POSTGRES_LIMITS)
            lock = update(State).where(~State.moved).values(revision=revision)
            if not session.connection().execute(lock).rowcount:
                raise Unavailable(MOVED)
            yield session

    def run_script(self, script: str) -> None:
        """For the SQLite statements that cannot run inside a transaction."""
        with outages_named(), closing(self.engine.raw_connection()) as connection:
            connection.cursor().executescript(script)

    def revision(self) -> str:
        with outages_named(), self.engine.connect() as connection:
            return connection.execute(select(State.revision)).scalar_one()

    def state(self) -> State:
        with self.read() as session:
            return session.scalars(select(State)).one()

    def close(self) -> None:
        """Drop the open connections. Later use opens new ones, so this also prepares for a fork."""
        self.engine.dispose()


@contextmanager
def outages_named() -> Iterator[None]:
    try:
        yield
    except (exc.IntegrityError, exc.DataError):
        raise
    except (exc.DBAPIError, exc.TimeoutError, sqlite3.OperationalError) as error:
        # Later lines of a PostgreSQL message can quote a row.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        raise Unavailable(f"The database is unavailable: {cause}") from None


def _configure_sqlite(engine: Engine, path: Path) -> None:
    def inode() -> int | None:
        return path.stat().st_ino if path.exists() else None

    @event.listens_for(engine, "connect")
    def connect(connection: Any, record: Any) -> None:
        record.info["inode"] = inode()
        # The driver's own transactions would leave reads and schema changes outside.
        connection.isolation_level = None
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "checkout")
    def checkout(_connection: Any, record: Any, _proxy: Any) -> None:
        # SQLite would go on acknowledging writes to a deleted file.
        if record.info["inode"] != inode():
            raise exc.DisconnectionError

    @event.listens_for(engine, "begin")
    def begin(connection: Any) -> None:
        # A transaction that reads before it writes fails at once if another writes, unless it locks first.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("locking") else "BEGIN"
        )
