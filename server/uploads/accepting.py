"""Accepting an upload: check, score outside any transaction, then check again and store in one."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import IO

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from scorer.reading.files import Source
from scorer.reading.problems import InputError
from server import text, times
from server.errors import TooLarge
from server.event.deadlines import check_approved, check_open, current_phase, status_of
from server.event.event import Event
from server.event.rules import Phase, Rules
from server.gold.scoring import score_file
from server.gold.versions import current_version, loaded_gold
from server.store.models import Scoring, Submission, Upload
from server.teams.throttle import Throttle
from server.uploads.describing import describe
from server.uploads.lanes import turn_for
from server.uploads.quotas import participation_of, quota_of


@dataclass(frozen=True)
class Incoming:
    team_id: int
    file: IO[bytes]
    file_name: str
    received_at: datetime
    system: str = ""
    description: str = ""


@dataclass(frozen=True)
class Accepted:
    submission_id: int
    repeat: bool
    # Which of its system name and description a repeat has changed.
    updated: list[str] = field(default_factory=list)


def phase_for_upload(event: Event, task: str, name: str | None, team_id: int, moment: datetime) -> Phase:
    rules = event.rules
    if name:
        return rules.phase(task, name)
    phases = rules.task(task).phases
    with event.database.read() as session:
        statuses = {name: status_of(session, phase, moment, team_id) for name, phase in phases.items()}
    if len(names := [name for name in phases if statuses[name] == "open"]) > 1:
        raise InputError(f"Several phases are open; name one as the phase: {', '.join(names)}.")
    return phases[current_phase(statuses)]


def accept(event: Event, phase: Phase, incoming: Incoming) -> Accepted:
    """Store and score a file, or raise. Only a stored file costs quota, and the same bytes never twice."""
    labels = {
        "system": text.line(incoming.system, "system name", text.MAX_NAME),
        "description": text.paragraphs(incoming.description, "description", text.MAX_DESCRIPTION),
    }
    accepted = _accept_file(event, phase, incoming, labels)
    if accepted.repeat and (given := {name: value for name, value in labels.items() if value}):
        return replace(accepted, updated=describe(event, incoming.team_id, accepted.submission_id, given))
    return accepted


def _accept_file(event: Event, phase: Phase, incoming: Incoming, labels: dict[str, str]) -> Accepted:
    rules = event.rules
    throttle = Throttle("invalid uploads", str(incoming.team_id), rules.throttles.invalid_uploads)
    if incoming.file.seek(0, 2) > rules.max_bytes:
        raise too_large(rules)
    while True:
        with event.database.read() as session:
            version = current_version(session, phase.gold)
        loaded = loaded_gold(event, version)
        with turn_for(incoming.file, loaded) as process:
            incoming.file.seek(0)
            source = Source(text.file_name(incoming.file_name), incoming.file.read())
            digest = hashlib.sha256(source.data).hexdigest()
            with event.database.read() as session:
                if earlier := _admit(session, phase, incoming, digest):
                    return Accepted(earlier, repeat=True)
                throttle.check(session)
            score = process.score if process else score_file
            try:
                scoring = score(loaded, source, rules.max_bytes, strict=True)
            except InputError:
                with event.database.write(changes_boards=False) as session:
                    throttle.count(session)
                raise
        with event.database.write() as session:
            if earlier := _admit(session, phase, incoming, digest):
                return Accepted(earlier, repeat=True)
            # If the gold was replaced while this was scored, go round and score it on the new one.
            if current_version(session, phase.gold).id == version.id:
                submission = Submission(digest=digest, file_name=source.name, **labels)
                _store(session, phase, incoming, submission, source, scoring)
                return Accepted(submission.id, repeat=False)


def too_large(rules: Rules) -> TooLarge:
    return TooLarge(f"The upload is over the limit of {rules.max_upload_mb} MB.")


def _admit(session: Session, phase: Phase, incoming: Incoming, digest: str) -> int | None:
    """The id of the same file if the team has sent it before: a retry works even when nothing else would."""
    check_approved(session, incoming.team_id)
    same = select(Submission.id).filter_by(phase=phase.key, team_id=incoming.team_id, digest=digest)
    if earlier := session.scalar(same):
        return earlier
    check_open(session, phase, incoming.team_id, incoming.received_at)
    quota_of(session, phase, incoming.team_id, incoming.received_at).check()
    return None


def _store(
    session: Session,
    phase: Phase,
    incoming: Incoming,
    submission: Submission,
    source: Source,
    scoring: Scoring,
) -> None:
    submission.extra = quota_of(session, phase, incoming.team_id, incoming.received_at).needs_extra
    submission.gold, submission.received_at = phase.gold, incoming.received_at
    submission.phase = scoring.phase = phase.key
    submission.team_id = scoring.team_id = incoming.team_id
    participation_of(session, phase, incoming.team_id)
    _set_arrival(session, submission)
    session.add(submission)
    session.flush()
    scoring.submission_id = submission.id
    session.add_all([scoring, Upload(submission_id=submission.id, data=source.data)])


def _set_arrival(session: Session, submission: Submission) -> None:
    """Order it among its team's uploads by when it began. Call this in the transaction that adds it.

    It goes last, but for any uploads that overtook it: those that began while it was on its way. One that
    seems to have begun in the future was stored before the clock was set back, and overtook nothing.
    """
    own = (Submission.phase == submission.phase) & (Submission.team_id == submission.team_id)
    overtook = (Submission.received_at > submission.received_at) & (Submission.received_at <= times.now())
    after = session.scalar(select(func.max(Submission.arrival)).where(own, ~overtook)) or 0
    behind = update(Submission).where(own, Submission.arrival > after)
    session.execute(behind.values(arrival=Submission.arrival + 1))
    submission.arrival = after + 1
