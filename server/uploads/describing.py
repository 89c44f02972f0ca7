"""What a team says about an entry: its name, its description, its links and its use of outside data."""

import hashlib
import json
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


def wording_digest(submission: Submission) -> str:
    """A form sends this back, to show which wording it began from."""
    return hashlib.sha256(json.dumps([getattr(submission, name) for name in _READERS]).encode()).hexdigest()


def describe(event: Event, team_id: int, submission_id: int, typed: dict[str, str], seen: str | None) -> None:
    """Fields that are left out of `typed` stay as they are."""
    with event.database.write() as session:
        submission = find_submission(session, submission_id, team_id)
        check_approved(session, team_id)
        changes = {name: value for name, value in _read(typed).items() if value != getattr(submission, name)}
        if changes and seen not in (None, wording_digest(submission)):
            raise Conflict(
                "A team-mate changed this entry while you were writing. Theirs is shown here, and yours is "
                "still in the form: save again to replace theirs."
            )
        if changes and submission.phase in published_phases(session):
            if "system" in changes:
                raise Forbidden("The results are published, so the system's name can no longer be changed.")
            detail = f"entry {submission.id} in {submission.phase}, after publication: {', '.join(changes)}"
            audit.record(session, f"team {submission.team.name}", "describe", detail)
        for name, value in changes.items():
            setattr(submission, name, value)


def _read(typed: dict[str, str]) -> dict[str, Any]:
    values, problems = {}, Problems()
    for name, read in _READERS.items():
        try:
            if name in typed:
                values[name] = read(typed[name])
        except InputError as error:
            problems.include(error)
    problems.raise_any()
    return values
