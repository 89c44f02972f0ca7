"""What organisers do with files: adding, listing and removing them."""

import hashlib
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scorer.client.downloads import NAME_RULE, is_file_name, size_text
from scorer.reading.problems import InputError
from scorer.reading.unicode import normalised
from server import times
from server.errors import NotFound, Unavailable
from server.event import audit
from server.event.event import Event
from server.event.rules import Rules
from server.files.chunks import CHUNK_BYTES, GONE, discard, write_chunks
from server.files.screening import check_file
from server.gold.versions import current_ids, current_versions, loaded_gold
from server.store.disk import require_room
from server.store.models import FileChunk, ReleasedFile


@dataclass(frozen=True)
class NewFile:
    task: str
    phase: str | None
    name: str
    content: IO[bytes]
    allow_gold: bool = False
    allow_unchecked: bool = False


def add_file(
    event: Event, actor: str, new: NewFile, advance: Callable[[int], object] = lambda _bytes: None
) -> ReleasedFile:
    """Teams see the file only once all of it is stored. Adding the same one again changes nothing."""
    name = _checked_name(event.rules, new)
    with event.database.read() as session:
        earlier, checked = _named(session, new.task, name), current_ids(session)
        golds = {
            each.name: loaded_gold(event, each, session).gold for each in current_versions(session).values()
        }
    if earlier and earlier.added_at:
        return _repeated(earlier, new)
    if earlier:
        discard(event.database, earlier.key)
    require_room(event.database, new.content.seek(0, 2))
    confirmed = check_file(
        new.content, name, golds, allow_gold=new.allow_gold, allow_unchecked=new.allow_unchecked
    )
    key = secrets.token_hex(16)
    with event.database.write(changes_boards=False) as session:
        if _named(session, new.task, name):
            raise InputError(f"Someone else is adding {name} just now.")
        session.add(ReleasedFile(key=key, task=new.task, phase=new.phase, name=name, size=0, sha256=""))
    try:
        new.content.seek(0)
        size, digest = write_chunks(event.database, key, new.content, advance)
        with event.database.write(changes_boards=False) as session:
            chunks = session.scalar(select(func.count()).where(FileChunk.file_key == key))
            if not (file := session.get(ReleasedFile, key)) or chunks != -(-size // CHUNK_BYTES):
                raise NotFound(GONE)
            if current_ids(session) != checked:
                raise InputError(f"The gold changed while {name} was being added; add it again to check it.")
            file.size, file.sha256, file.added_at = size, digest, times.now()
            although = f"; confirmed although {confirmed}" if confirmed else ""
            audit.record(session, actor, "add file", describe_file(file) + although)
    except Exception:
        with suppress(Unavailable):
            discard(event.database, key)
        raise
    return file


def remove_file(event: Event, actor: str, key: str) -> ReleasedFile:
    with event.database.write(changes_boards=False) as session:
        if not (file := next((each for each in all_files(session) if each.key == key), None)):
            raise NotFound("That file has already been removed.")
        if file.added_at:
            audit.record(session, actor, "remove file", describe_file(file))
            file.added_at = None
    discard(event.database, key)
    return file


def all_files(session: Session) -> list[ReleasedFile]:
    """Unfinished ones too."""
    return sorted(session.scalars(select(ReleasedFile)), key=lambda file: (file.task, file.name))


def find_file(session: Session, task: str | None, name: str) -> ReleasedFile:
    """The task may be left out where only one has a file of this name."""
    found = [
        file
        for file in all_files(session)
        if _folded(file.name) == _folded(name) and task in (None, file.task)
    ]
    if len(found) > 1:
        raise InputError(
            f"Several tasks have {name}; name one with --task: {', '.join(file.task for file in found)}"
        )
    if not found:
        raise NotFound("No such file; see `leaderboard file list`.")
    return found[0]


def place_of(file: ReleasedFile) -> str:
    return f"{file.task}/{file.phase}" if file.phase else file.task


def places(rules: Rules) -> list[str]:
    """Each task, followed by its phases."""
    return [
        place
        for name, task in rules.tasks.items()
        for place in (name, *(phase.key for phase in task.phases.values()))
    ]


def describe_file(file: ReleasedFile) -> str:
    return f"{file.name} for {place_of(file)} ({size_text(file.size)}, SHA-256 {file.sha256})"


def availability(rules: Rules, file: ReleasedFile) -> str:
    if not file.added_at:
        return "unfinished"
    if place_of(file) not in places(rules):
        return "hidden"
    return release_time(rules, place_of(file))


def release_time(rules: Rules, place: str) -> str:
    """When teams can download the files of a task or a phase: "now", or from when."""
    task, _, name = place.partition("/")
    phase = rules.phase(task, name) if name else None
    if phase and phase.opens and not phase.has_begun(times.now()):
        return f"from {times.deadline_text(phase.opens)}"
    return "now"


def file_warnings(session: Session, rules: Rules) -> Iterator[str]:
    for file in all_files(session):
        if not file.added_at:
            yield f"the file {file.name} is unfinished; if it was interrupted, add it again or remove it"
        elif place_of(file) not in places(rules):
            yield f"the file {file.name} is for {place_of(file)}, which is not in the rules, so it is hidden"


def _checked_name(rules: Rules, new: NewFile) -> str:
    rules.phase(new.task, new.phase) if new.phase else rules.task(new.task)
    if not is_file_name(new.name):
        raise InputError(f"Give the file another name: {NAME_RULE}.")
    if not new.content.seekable():
        raise InputError(f"{new.name} is a pipe; save it as a file first.")
    if not new.content.seek(0, 2):
        raise InputError(f"{new.name} is empty.")
    return normalised(new.name, what="The name")


def _repeated(earlier: ReleasedFile, new: NewFile) -> ReleasedFile:
    new.content.seek(0)
    digest = hashlib.file_digest(new.content, "sha256")  # type: ignore[call-overload]
    if (earlier.sha256, earlier.phase) != (digest.hexdigest(), new.phase):
        raise InputError(
            f"{place_of(earlier)} already has {earlier.name}; remove it, or give this file another name."
        )
    return earlier


def _named(session: Session, task: str, name: str) -> ReleasedFile | None:
    return next(
        (file for file in all_files(session) if (file.task, _folded(file.name)) == (task, _folded(name))),
        None,
    )


def _folded(name: str) -> str:
    # On Windows and macOS, names that differ only in case are one file.
    return normalised(name, what="The name").casefold()
