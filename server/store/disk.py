"""The room that a SQLite database has on its disk, and giving back what it no longer uses."""

import shutil
import time
from pathlib import Path

from sqlalchemy import Connection

from scorer.client.downloads import size_text
from scorer.reading.files import MEGABYTE
from scorer.reading.problems import InputError
from server.store.database import Database, outages_named

# Data files leave this much free. On a full disk, SQLite can neither store an upload nor delete a file.
RESERVE = 100 * MEGABYTE
_FEWEST_PAGES, _MOST_PAGES = 50, 2000
# The file shrinks only when the log is copied into it. A long reader, such as a backup, puts that off.
_CHECKPOINT = "PRAGMA wal_checkpoint(PASSIVE)"
# Rewriting a database holds up every upload, so only a small one is rewritten.
_LARGEST_REWRITTEN = 500 * MEGABYTE


def require_room(database: Database, size: int) -> None:
    """PostgreSQL's disk cannot be seen from here, and it reports a full one itself."""
    if database.path:
        with outages_named(), database.engine.connect() as connection:
            unused = _pragma(connection, "freelist_count") * _pragma(connection, "page_size")
        require_free(database.path.parent, size - unused, "the event's disk")


def require_free(folder: Path, size: int, disk: str) -> None:
    if size > 0 and (lacking := size + RESERVE - shutil.disk_usage(folder).free) > 0:
        raise InputError(
            f"There is no room for this file: {disk} needs {size_text(lacking)} more, "
            f"so that {size_text(RESERVE)} stay free for uploads."
        )


def give_back(database: Database) -> None:
    """Shrinks the database after a file was deleted from it. What is not given back is used again."""
    with outages_named(), database.engine.connect() as connection:
        if not database.path:
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM file_chunks")
            return
        used, unused = (_pragma(connection, name) for name in ("page_count", "freelist_count"))
        size = (used - unused) * _pragma(connection, "page_size")
        shrinks = _pragma(connection, "auto_vacuum")
    if shrinks:
        _shrink(database, unused)
    elif size < min(_LARGEST_REWRITTEN, shutil.disk_usage(database.path.parent).free / 3):
        # Earlier releases made databases that can shrink only once they have been rewritten.
        database.run_script(f"PRAGMA auto_vacuum = INCREMENTAL; VACUUM; {_CHECKPOINT}")


def _shrink(database: Database, unused: int) -> None:
    # A step needs room in the log, so on a full disk each must make room for the next.
    pages = _FEWEST_PAGES
    while unused > 0:
        began = time.perf_counter()
        database.run_script(f"{_CHECKPOINT}; PRAGMA incremental_vacuum({pages}); {_CHECKPOINT}")
        unused, pages = unused - pages, min(2 * pages, _MOST_PAGES)
        # Uploads poll for the lock, and must find it free.
        time.sleep(time.perf_counter() - began)


def _pragma(connection: Connection, name: str) -> int:
    return connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
