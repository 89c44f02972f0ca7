"""Backups, and the move to PostgreSQL. A backup is always a zip of the rules and a SQLite snapshot."""

import json
import shutil
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path, PurePosixPath

from sqlalchemy import update

from scorer.reading.files import new_folder, replacing
from scorer.reading.problems import InputError
from server.event import audit
from server.event.creation import new_sqlite
from server.event.event import DATABASE_FILE, Event, configured_postgres
from server.event.rules import RULES_FILE, read_rules
from server.store.database import Database
from server.store.models import State
from server.store.schema import copy_tables, holds_event, upgrade

BACKUP_FORMAT = "medtask-kit event backup"
BACKUP_VERSION = 1
_MANIFEST = "backup.json"


def back_up(event: Event, output: Path) -> None:
    """Uploads go on meanwhile: the copy is of one snapshot."""
    with (
        replacing(output, private=True) as scratch,
        tempfile.TemporaryDirectory(".part", ".", scratch.parent) as holder,
        zipfile.ZipFile(
            scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps({"format": BACKUP_FORMAT, "version": BACKUP_VERSION}))
        # Rules first: gold is always stored before they name it.
        for name in (RULES_FILE, *read_rules(event.folder).files()):
            archive.write(event.folder / name, name)
        with closing(new_sqlite(Path(holder))) as copy, event.database.read() as session:
            copy_tables(session.connection(), copy)
        archive.write(Path(holder) / DATABASE_FILE, DATABASE_FILE)


def restore(backup: Path, folder: Path) -> None:
    """Into a new folder, and into PostgreSQL if a database URL is set."""
    with new_folder(folder) as scratch:
        _unpack(backup, scratch)
        read_rules(scratch)
        with closing(Database.sqlite(scratch / DATABASE_FILE)) as local:
            if not holds_event(local):
                raise InputError(f"{backup}: its database holds no event")
            upgrade(local)
            if remote := configured_postgres():
                with closing(remote), local.read() as session:
                    copy_tables(session.connection(), remote)
        if remote:
            (scratch / DATABASE_FILE).unlink()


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
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != BACKUP_FORMAT:
                raise KeyError
            if manifest["version"] > BACKUP_VERSION:
                raise InputError(
                    f"{backup}: backup format {manifest['version']} is newer than this release reads "
                    f"({BACKUP_VERSION}); upgrade medtask-kit"
                )
            pages = [name for name in archive.namelist() if PurePosixPath(name).suffix == ".md"]
            archive.extractall(folder, [RULES_FILE, *pages])
            (folder / DATABASE_FILE).touch(0o600)
            with archive.open(DATABASE_FILE) as packed, (folder / DATABASE_FILE).open("wb") as file:
                shutil.copyfileobj(packed, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, json.JSONDecodeError):
        raise InputError(f"{backup}: not an event backup, or a damaged one") from None
