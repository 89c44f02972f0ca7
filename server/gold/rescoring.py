"""Replacing a gold. Every upload is scored on the new one too; one commit then switches the boards."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from scorer.packs import read_pack
from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural
from server import times
from server.boards.publication import refresh_statistics
from server.boards.standings import Entry, standings
from server.boards.visibility import view_of
from server.event import audit
from server.event.event import Event
from server.event.warnings import replacement_warnings
from server.gold.private_part import SplitChoice, carried_over, split_warnings
from server.gold.scoring import failed_scoring, score_file
from server.gold.versions import FINAL, current_version, describe_version, new_version
from server.store.models import GoldVersion, Scoring, Submission, Upload

Progress = Callable[[Sequence[int]], Iterable[int]]
# These files passed the size limit of their day, which may since have been lowered.
_ANY_SIZE = 500_000_000


@dataclass(frozen=True)
class Change:
    team: str
    before: Entry | None
    after: Entry | None


def propose(event: Event, name: str, pack: Source, choice: SplitChoice) -> tuple[GoldVersion, list[str]]:
    """Store a corrected gold without using it yet. The same pack again finds the work already done."""
    gold = read_pack(pack)
    with event.database.read() as session:
        current = current_version(session, name)
    old = event.gold(current)
    if (gold.task.name, gold.task.kind) != (old.gold.task.name, old.gold.task.kind):
        raise InputError(f"{pack.name}: this pack is for the task {gold.task.name}, not {old.gold.task.name}")
    split = choice.apply(gold) if choice.given else carried_over(gold, old.gold, old.split)
    version = new_version(name, pack, gold, split)
    warnings = [
        *gold.warnings,
        *split_warnings(gold, split),
        *replacement_warnings(event, name, old.gold, gold),
    ]
    was_private = {item for item, private in zip(old.gold.ids, old.split.private, strict=True) if private}
    public = (item for item, shown in zip(gold.ids, gold.scored & ~split.private, strict=True) if shown)
    if exposed := was_private.intersection(public):
        warnings.append(f"{plural(len(exposed), 'private item')} will become public")
    with event.database.write(changes_boards=False) as session:
        if known := session.scalar(select(GoldVersion).filter_by(name=name, fingerprint=version.fingerprint)):
            return known, warnings
        session.add(version)
    return version, warnings


def rescore(event: Event, version: GoldVersion, progress: Progress = iter) -> None:
    """Each scoring is committed alone, so an interruption loses at most one."""
    loaded = event.gold(version)
    with event.database.read() as session:
        waiting = session.scalars(_unscored(version)).all()
    for number in progress(waiting):
        with event.database.read() as session:
            submission = session.get_one(Submission, number)
            source = Source(submission.file_name, session.get_one(Upload, number).data)
        try:
            scoring = score_file(loaded, source, _ANY_SIZE)
        except InputError as error:
            scoring = failed_scoring(loaded, error)
        scoring.submission_id, scoring.phase, scoring.team_id = number, submission.phase, submission.team_id
        with event.database.write(changes_boards=False) as session:
            if not session.get(Scoring, (number, version.id)):
                session.add(scoring)


def preview(event: Event, version: GoldVersion) -> dict[str, list[Change]]:
    """For each board on this gold, every team's entry now and after the switch."""
    rules = event.rules
    changes = {}
    with event.database.read() as session:
        for phase in (phase for phase in rules.phases() if phase.gold == version.name):
            old = view_of(session, rules, phase, organiser=True)
            new = replace(old, version=version)
            for part in new.parts:
                before, after = (
                    standings(session, view, part if part in view.parts else FINAL).entries
                    for view in (old, new)
                )
                was, will = (
                    {each.team: each for each in side if not each.baseline} for side in (before, after)
                )
                changes[f"{phase.key}, {part} board"] = [
                    Change(team, was.get(team), will.get(team)) for team in will | was
                ]
    return changes


def newly_invalid(session: Session, version: GoldVersion) -> dict[int, list[str]]:
    """The problems of each upload that has a score now and would have none."""
    now = current_version(session, version.name)
    scored = select(Scoring.submission_id).where(Scoring.version_id == now.id, Scoring.score.is_not(None))
    failed = select(Scoring.submission_id, Scoring.problems).filter_by(version_id=version.id, score=None)
    rows = session.execute(failed.where(Scoring.submission_id.in_(scored)).order_by(Scoring.submission_id))
    return dict(rows.all())


def switch(event: Event, actor: str, version: GoldVersion, *, drop_invalid: bool = False) -> None:
    while not _try_switch(event, actor, version, drop_invalid):
        rescore(event, version)
    refresh_statistics(event)


def _try_switch(event: Event, actor: str, version: GoldVersion, drop_invalid: bool) -> bool:
    with event.database.write() as session:
        old = current_version(session, version.name)
        if old.id == version.id:
            return True
        if session.scalar(_unscored(version).limit(1)):
            return False
        if (invalid := newly_invalid(session, version)) and not drop_invalid:
            raise InputError(
                f"The new gold does not accept {plural(len(invalid), 'earlier upload')}, so nothing "
                "was changed. Keep the same ids (a row's Usage can be Ignored), or add --drop_invalid "
                "to unrank those uploads."
            )
        new = session.get_one(GoldVersion, version.id)
        old.current, new.current, new.current_since = False, True, times.now()
        audit.record(session, actor, "replace gold", f"{describe_version(new)}; was {old.digest[:12]}")
        return True


def _unscored(version: GoldVersion) -> Select[int]:
    scoring = select(Scoring.submission_id).filter_by(submission_id=Submission.id, version_id=version.id)
    return (
        select(Submission.id)
        .where(Submission.gold == version.name, ~scoring.exists())
        .order_by(Submission.id)
    )
