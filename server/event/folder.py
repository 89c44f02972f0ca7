"""What an event's folder holds: the files that a backup takes, and that no command's output may replace."""

import os
import zipfile
from collections.abc import Iterator
from pathlib import Path

from scorer.reading.problems import InputError
from scorer.reading.protection import protect
from scorer.reading.scratch import is_scratch
from server.event.rules import RULES_FILE

DATABASE_FILE = "event.db"
DATABASE_FILES = tuple(DATABASE_FILE + suffix for suffix in ("", "-wal", "-shm", "-journal"))
BACKUP_MANIFEST = "backup.json"


def require_event(folder: Path) -> None:
    if not any((folder / name).is_file() for name in (RULES_FILE, DATABASE_FILE)):
        raise InputError(f"{folder}: no {RULES_FILE} here; create an event with `leaderboard init`")


def organisers_files(folder: Path) -> Iterator[Path]:
    """Every file but the database and the kit's scratch. Links are followed, as they are for pages."""
    # Opening and closing the database under any name would drop this process's SQLite locks.
    database = [folder / name for name in DATABASE_FILES]
    linked = {*map(_identity, database)}
    paths = _walk(folder, {*folder.resolve().parents})
    return (path for path in paths if path not in database and _identity(path) not in linked)


def protect_event(folder: Path, output: Path) -> None:
    """Stop a command whose output is one of this event's files, or the database or rules of any event."""
    beside = Path(os.path.realpath(output)).parent
    for place in [folder, *([beside] if (beside / RULES_FILE).is_file() else [])]:
        for name in (RULES_FILE, *DATABASE_FILES):
            protect(place / name, "one of an event's own files")
    # An archive may be replaced, so that a nightly backup or export can be kept in the folder.
    if output.is_file() and not zipfile.is_zipfile(output):
        for path in organisers_files(folder):
            protect(path, "one of an event's own files")


def _walk(folder: Path, above: set[Path]) -> Iterator[Path]:
    """A folder that cannot be listed is given as it is, for the caller to report."""
    try:
        paths = [path for path in sorted(folder.iterdir()) if not is_scratch(path.name)]
    except OSError:
        yield folder
        return
    above = above | {folder.resolve()}
    for path in paths:
        if path.is_file():
            yield path
        elif path.is_dir() and path.resolve() not in above:
            yield from _walk(path, above)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_dev, stat.st_ino
