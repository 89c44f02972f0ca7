"""Replacing a gold. Every upload is scored on the new one too; one commit then switches the boards."""

from dataclasses import dataclass, replace
from itertools import takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural
from scorer.tasks.packs import read_pack
from server import times
from server.boards.standings import Standing, standings
from server.boards.statistics import refresh_statistics
from server.boards.visibility import view_of
from server.event import audit
from server.event.deadlines import published_phases
from server.event.event import Event
from server.files.screening import check_gold, released_keys
from server.gold.private_part import (
    Sides,
    SplitChoice,
    carried_over,
    change_warnings,
    sides_of,
    split_warnings,
)
from server.gold.rescoring import rescore, unscored
from server.gold.versions import (
    FINAL,
    current_version,
    describe_version,
    is_same_task,
    load_version,
    loaded_gold,
    new_version,
    outline_of,
)
from server.organising.warnings import replacement_warnings
from server.store.models import GoldVersion, Scoring


@dataclass(frozen=True)
class RankChange:
    team: str
    before: Standing | None
    after: Standing | None


@dataclass(frozen=True)
class Proposal:
    version: GoldVersion
    warnings: list[str]
    # The keys of the released files that were checked for its answers.
    checked: set[str]


def propose(
    event: Event, name: str, pack: Source, choice: SplitChoice, *, allow_gold: bool = False
) -> Proposal:
    """Store a corrected gold without using it yet. The same pack again finds the work already done."""
    gold = read_pack(pack)
    with event.database.read() as session:
        current, checked = current_version(session, name), released_keys(session)
    old = loaded_gold(event, current)
    if not is_same_task(gold.task, old.gold.task):
        raise InputError(f"{pack.name}: this pack is for the task {gold.task.name}, not {old.gold.task.name}")
    sides, choice = _sides(event, current), choice.seeded(event.database.state().secret, name)
    split = choice.apply(gold) if choice.given else carried_over(gold, sides)
    version = new_version(name, pack, gold, split)
    warnings = [
        *gold.warnings,
        *split_warnings(gold, split),
        *change_warnings(gold, split, sides),
        *replacement_warnings(event, name, old.gold, gold),
        *check_gold(event, name, gold, allow_gold=allow_gold, replaced=old.gold),
    ]
    with event.database.write(changes_boards=False) as session:
        if known := session.scalar(select(GoldVersion).filter_by(name=name, fingerprint=version.fingerprint)):
            return Proposal(known, warnings, checked)
        session.add(version)
    return Proposal(version, warnings, checked)


def _sides(event: Event, current: GoldVersion) -> Sides:
    """Earlier versions count for as long as the split was made in the same way."""
    query = select(GoldVersion).filter_by(name=current.name, current=False)
    query = query.where(GoldVersion.current_since.is_not(None)).order_by(GoldVersion.current_since.desc())
    history = [loaded_gold(event, current)]
    with event.database.read() as session:
        earlier = takewhile(lambda version: version.split == current.split, session.scalars(query).all())
        history += [load_version(session, version.id) for version in earlier]
    return sides_of([(each.gold, each.split) for each in history])


def preview(event: Event, version: GoldVersion) -> dict[str, list[RankChange]]:
    """For each board on this gold, every team's entry now and after the switch."""
    rules = event.rules
    changes = {}
    with event.database.read() as session:
        for phase in (phase for phase in rules.phases() if phase.gold == version.name):
            old = view_of(session, rules, phase, organiser=True)
            new = replace(old, version=version, outline=outline_of(session, version))
            for part in new.parts:
                before, after = (
                    standings(session, view, part if part in view.parts else FINAL).entries
                    for view in (old, new)
                )
                was, will = (
                    {each.team: each for each in side if not each.baseline} for side in (before, after)
                )
                changes[f"{phase.key}, {part} board"] = [
                    RankChange(team, was.get(team), will.get(team)) for team in will | was
                ]
    return changes


def published_on(event: Event, version: GoldVersion) -> list[str]:
    """The phases whose published results would change with this gold."""
    rules = event.rules
    with event.database.read() as session:
        published = published_phases(session)
    return [phase.key for phase in rules.phases() if phase.gold == version.name and phase.key in published]


def newly_invalid(session: Session, version: GoldVersion) -> dict[int, list[str]]:
    """The problems of each upload that has a score now and would have none."""
    now = current_version(session, version.name)
    scored = select(Scoring.submission_id).where(Scoring.version_id == now.id, Scoring.score.is_not(None))
    failed = select(Scoring.submission_id, Scoring.problems).filter_by(version_id=version.id, score=None)
    rows = session.execute(failed.where(Scoring.submission_id.in_(scored)).order_by(Scoring.submission_id))
    return dict(rows.all())


def switch(event: Event, actor: str, proposal: Proposal, *, drop_invalid: bool = False) -> None:
    while not _try_switch(event, actor, proposal, drop_invalid):
        rescore(event, proposal.version)
    refresh_statistics(event)


def _try_switch(event: Event, actor: str, proposal: Proposal, drop_invalid: bool) -> bool:
    version = proposal.version
    with event.database.write() as session:
        old = current_version(session, version.name)
        if old.id == version.id:
            return True
        if released_keys(session) - proposal.checked:
            raise InputError(
                "A file was released meanwhile, so nothing was changed. Run this again to check it."
            )
        if session.scalar(unscored(version).limit(1)):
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
