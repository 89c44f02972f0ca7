"""Publishing a phase's final results, with intervals that are computed once and stored."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from scorer.core.counts import Counts
from scorer.stats.comparison import compare_counts
from scorer.stats.intervals import uncertainty
from scorer.stats.resampling import LEVEL, RESAMPLES
from server import times
from server.boards.standings import Board, standings
from server.boards.visibility import view_of
from server.errors import Forbidden
from server.event import audit
from server.event.event import Event
from server.event.rules import Phase
from server.gold.overlap import revealed_by_publishing
from server.gold.versions import FINAL
from server.store.models import APPROVED, Participation, Publication, Scoring, Team

SEED = 0
# The least p-value is 1 / resamples, and Holm multiplies it by the number of pairs. With fewer than
# 20 resamples a pair, no two neighbours could ever differ at 0.05.
_RESAMPLES_PER_ENTRY = 25
_SHUFFLES = 200


def publish(event: Event, actor: str, phase: Phase) -> None:
    """Show the final scores to everyone. From then on the phase takes no uploads."""
    rules = event.rules
    with event.database.read() as session:
        _refuse_while_open(session, phase)
        for other in revealed_by_publishing(event, session, rules, phase):
            closes = _last_deadline(session, other)
            if closes is None or closes > times.now():
                raise Forbidden(
                    f"{other.key} keeps the same items hidden, and teams could use these results there; "
                    "publish once it has a deadline and that has passed."
                )
    _store_statistics(event, phase, publisher=actor)


def unpublish(event: Event, actor: str, phase: Phase) -> None:
    with event.database.write() as session:
        if not (publication := session.get(Publication, phase.key)):
            raise Forbidden(f"{phase.key} is not published.")
        session.delete(publication)
        audit.record(session, actor, "unpublish", phase.key)


def refresh_statistics(event: Event) -> None:
    """Call this after anything that can change who is on a published board."""
    rules = event.rules
    for phase in rules.phases():
        with event.database.read() as session:
            view = view_of(session, rules, phase)
            stale = view.published_at and standings(session, view, FINAL).resampling is None
        if stale:
            _store_statistics(event, phase)


def _refuse_while_open(session: Session, phase: Phase) -> None:
    if not phase.has_begun(times.now()):
        raise Forbidden(f"{phase.key} has not opened yet.")
    if (closes := _last_deadline(session, phase)) and closes > times.now():
        whom = "" if closes == phase.closes else " for a team with a late deadline"
        raise Forbidden(f"{phase.key} is open{whom} until {times.deadline_text(closes)}; publish after that.")


def _last_deadline(session: Session, phase: Phase) -> datetime | None:
    latest = select(func.max(Participation.closes)).join(Team).where(Team.status == APPROVED)
    extended = session.scalar(latest.where(Participation.phase == phase.key))
    return phase.closes and max(phase.closes, extended or phase.closes)


def _store_statistics(event: Event, phase: Phase, publisher: str | None = None) -> None:
    rules = event.rules

    def final_board(session: Session) -> Board:
        return standings(session, view_of(session, rules, phase, organiser=True), FINAL)

    # Resampling is too slow to hold the lock for, so it is redone if the board changed meanwhile.
    while True:
        with event.database.read() as session:
            board = final_board(session)
            query = select(Scoring.submission_id, Scoring.counts).filter_by(version_id=board.view.version.id)
            rows = session.execute(
                query.where(Scoring.submission_id.in_([each.id for each in board.entries]))
            )
            counts = {number: Counts.from_bytes(data) for number, data in rows if data}
        statistics = _statistics(event, board, counts)
        with event.database.write() as session:
            if final_board(session).basis != board.basis:
                continue
            if publication := session.get(Publication, phase.key):
                publication.statistics = statistics
            elif publisher:
                _refuse_while_open(session, phase)
                fixed = {"entry_rule": board.view.entry_rule._asdict(), "statistics": statistics}
                session.add(Publication(phase=phase.key, published_at=times.now(), **fixed))
                audit.record(session, publisher, "publish", f"{phase.key}; {board.view.version.signature}")
            return


def _statistics(event: Event, board: Board, counts: dict[int, Counts]) -> dict[str, Any]:
    loaded = event.gold(board.view.version)
    ranked = [entry.id for entry in board.entries if not entry.baseline]
    resamples = max(RESAMPLES, _RESAMPLES_PER_ENTRY * len(ranked))
    entries: dict[str, dict[str, float]] = {}
    # Each baseline is resampled alone, so that it moves no team's rank range or p-value.
    for ids in filter(None, [ranked, *([entry.id] for entry in board.entries if entry.baseline)]):
        systems = {str(number): counts[number] for number in ids}
        comparison = compare_counts(
            loaded.gold,
            systems,
            rows=loaded.rows(FINAL),
            resamples=resamples,
            seed=SEED,
            neighbours_only=True,
        )
        for system in comparison.systems:
            entries[system.name] = {
                "low": system.interval.low,
                "high": system.interval.high,
                "best_rank": system.best_rank,
                "worst_rank": system.worst_rank,
            }
        for difference in comparison.differences:
            entries[difference.first]["p_next"] = difference.p_holm
    for number in counts if board.has_groups else ():
        spread = uncertainty(loaded.gold, counts[number], loaded.rows(FINAL), resamples=_SHUFFLES, seed=SEED)
        if spread.shuffled:
            entries[str(number)]["shuffled_worst_group"] = spread.shuffled.expected
    resampling = {"resamples": resamples, "seed": SEED, "level": LEVEL}
    return {"basis": board.basis, "resampling": resampling, "entries": entries}
