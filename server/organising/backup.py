"""Backups, and the move to PostgreSQL. A backup is a zip of the event's folder and a SQLite snapshot."""

import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import update

from scorer.reading.files import new_folder, replacing
from scorer.reading.problems import InputError
from scorer.reading.protection import protect_other_files
from server.event import audit
from server.event.event import Event, configured_postgres, open_database
from server.event.folder import (
    BACKUP_MANIFEST,
    DATABASE_FILE,
    DATABASE_FILES,
    organisers_files,
    protect_event,
    require_event,
)
from server.event.rules import read_rules
from server.organising.creation import new_sqlite
from server.store.database import Database
from server.store.models import State
from server.store.schema import copy_tables, holds_event, upgrade

BACKUP_FORMAT = "medtask-kit event backup"
BACKUP_VERSION = 1
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    NotImplementedError,
    json.JSONDecodeError,
    UnicodeError,
)


def back_up(folder: Path, output: Path) -> list[str]:
    """Returns a warning for each file left out. Uploads go on meanwhile: the copy is of one snapshot.

    The rules are copied but not read, so no mistake in them can stop a backup.
    """
    require_event(folder)
    protect_event(folder, output)
    protect_other_files(output, is_backup, "a backup")
    with (
        closing(open_database(folder)) as database,
        replacing(output, private=True) as scratch,
        tempfile.TemporaryDirectory(".part", ".", scratch.parent) as holder,
        zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.writestr(BACKUP_MANIFEST, json.dumps({"format": BACKUP_FORMAT, "version": BACKUP_VERSION}))
        # Rules first: gold is always stored before they name it.
        warnings = list(_add_files(archive, folder))
        with closing(new_sqlite(Path(holder))) as copy, database.read() as session:
            copy_tables(session.connection(), copy)
        archive.write(Path(holder) / DATABASE_FILE, DATABASE_FILE)
    return warnings


def _add_files(archive: zipfile.ZipFile, folder: Path) -> Iterator[str]:
    for path in organisers_files(folder):
        name = path.relative_to(folder).as_posix()
        try:
            name.encode()
            path.open("rb").close()
        except (OSError, UnicodeError):
            yield f"{name!r} cannot be read, and is left out"
            continue
        if is_backup(path):
            continue  # Or each backup kept in the folder would hold all those before it.
        if name == BACKUP_MANIFEST:
            yield f"{name} is left out, since backups use that name themselves; rename it"
        else:
            archive.write(path, name)


def is_backup(path: Path) -> bool:
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return {BACKUP_MANIFEST, DATABASE_FILE} <= set(archive.namelist())
    return False


def restore(backup: Path, folder: Path) -> list[str]:
    """Into a new folder, and into PostgreSQL if a database URL is set. Returns the rules' mistakes."""
    with new_folder(folder) as scratch:
        _unpack(backup, scratch)
        with closing(Database.sqlite(scratch / DATABASE_FILE)) as local:
            if not holds_event(local):
                raise InputError(f"{backup}: its database holds no event")
            upgrade(local)
            if remote := configured_postgres():
                with closing(remote), local.read() as session:
                    copy_tables(session.connection(), remote)
        if remote:
            (scratch / DATABASE_FILE).unlink()
    try:
        read_rules(folder)
    except InputError as error:
        return error.problems
    return []


def move(event: Event, actor: str, address: str) -> None:
    """The old database is locked during the copy and refuses writes after, so no upload is left behind."""
    if event.database.is_postgres:
        raise InputError("This event is on PostgreSQL already; to change servers, back up and restore.")
    with closing(Database.postgres(address)) as target, event.database.write() as session:
        audit.record(session, actor, "move", "to PostgreSQL")
        session.flush()
        copy_tables(session.connection(), target)
        session.execute(update(State).values(moved=True))


def _unpack(backup: Path, folder: Path) -> None:
    if not backup.is_file():
        raise InputError(f"{backup}: no such file")
    try:
        with zipfile.ZipFile(backup) as archive:
            manifest = json.loads(archive.read(BACKUP_MANIFEST))
            if manifest["format"] != BACKUP_FORMAT:
                raise KeyError
            if manifest["version"] > BACKUP_VERSION:
                raise InputError(
                    f"{backup}: backup format {manifest['version']} is newer than this release reads "
                    f"({BACKUP_VERSION}); upgrade medtask-kit"
                )
            for member in archive.infolist():
                if not member.is_dir() and member.filename not in (BACKUP_MANIFEST, *DATABASE_FILES):
                    # A pack that was kept in the folder stays its owner's only.
                    Path(archive.extract(member, folder)).chmod(member.external_attr >> 16 & 0o755 | 0o600)
            (folder / DATABASE_FILE).touch(0o600)
            with archive.open(DATABASE_FILE) as packed, (folder / DATABASE_FILE).open("wb") as file:
                shutil.copyfileobj(packed, file)
    except _DAMAGE:
        raise InputError(f"{backup}: not an event backup, or a damaged one") from None
