"""What a team says about an entry: its name, its description, its links and its use of outside data."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scorer.reading.problems import InputError, Problems
from server import text
from server.errors import Conflict, Forbidden
from server.event import audit
from server.event.deadlines import check_approved, published_phases
from server.event.event import Event
from server.store.models import Submission
from server.uploads.history import find_submission

_OUTSIDE_DATA = {"": None, "yes": True, "no": False}


def _outside_data(answer: str) -> bool | None:
    if answer not in _OUTSIDE_DATA:
        raise InputError("Answer the question on outside data with yes or no, or leave it open.")
    return _OUTSIDE_DATA[answer]


_READERS = {
    "system": lambda typed: text.line(typed, "system name", text.MAX_NAME),
    "description": lambda typed: text.paragraphs(typed, "description", text.MAX_DESCRIPTION),
    "paper_url": lambda typed: text.link(typed, "link to the paper"),
    "code_url": lambda typed: text.link(typed, "link to the code"),
    "outside_data": _outside_data,
}


@dataclass(frozen=True)
class DraftField:
    """A field of the form: what it holds, what is stored, and whether that was changed under the writer."""

    value: str
    stored: str
    conflict: bool


def wording_digests(submission: Submission) -> str:
    """A form sends this back as `seen`, to show which wording each field began from."""
    return " ".join(_digest(_stored(submission, name)) for name in _READERS)


def draft_of(submission: Submission, typed: Mapping[str, str], seen: str | None) -> dict[str, DraftField]:
    """The writer's own changes, laid over what is stored now."""
    fields, began_from = {}, dict(zip(_READERS, (seen or "").split(), strict=False))
    for name in _READERS:
        stored = _stored(submission, name)
        before = began_from.get(name, _digest(stored))
        if _digest(typed.get(name, stored)) in (before, _digest(stored)):
            fields[name] = DraftField(stored, stored, conflict=False)
        else:
            fields[name] = DraftField(typed[name], stored, conflict=before != _digest(stored))
    return fields


def describe(
    event: Event, team_id: int, submission_id: int, typed: Mapping[str, str], seen: str | None = None
) -> list[str]:
    """Write only the fields that the writer changed. Returns their names."""
    with event.database.write() as session:
        submission = find_submission(session, submission_id, team_id)
        check_approved(session, team_id)
        draft = draft_of(submission, typed, seen)
        edited = _read({name: field.value for name, field in draft.items() if field.value != field.stored})
        changes = {name: value for name, value in edited.items() if value != getattr(submission, name)}
        if any(draft[name].conflict for name in changes):
            raise Conflict(
                "A team-mate changed the same field while you were writing, so nothing was saved. "
                "Theirs is shown under yours: save again to replace it."
            )
        if changes and submission.phase in published_phases(session):
            if "system" in changes:
                raise Forbidden("The results are published, so the system's name can no longer be changed.")
            detail = f"entry {submission.id} in {submission.phase}, after publication: {', '.join(changes)}"
            audit.record(session, f"team {submission.team.name}", "describe", detail)
        for name, value in changes.items():
            setattr(submission, name, value)
    return list(changes)


def _stored(submission: Submission, name: str) -> str:
    """As a form holds it."""
    value = getattr(submission, name)
    return value if isinstance(value, str) else {None: "", True: "yes", False: "no"}[value]


def _digest(value: str) -> str:
    # Browsers send every line break as CRLF.
    return hashlib.sha256(value.replace("\r", "").strip().encode(errors="replace")).hexdigest()[:16]


def _read(typed: dict[str, str]) -> dict[str, Any]:
    values, problems = {}, Problems()
    for name, value in typed.items():
        try:
            values[name] = _READERS[name](value)
        except InputError as error:
            problems.include(error)
    problems.raise_any()
    return values
