"""Whether a published board ranks on items on which teams had seen scores."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server.boards.visibility import View
from server.event.rule_changes import turned_blind_since
from server.event.rules import Phase
from server.gold.versions import FINAL, PUBLIC, load_version
from server.store.models import GoldVersion, Publication, Scoring, Submission

FED_BACK = (
    "Teams saw scores on some of these items before the results were published, "
    "so a team could have fitted its entry to them."
)
# By the fingerprints of two golds: whether the first's public part has items of the second's final part.
_OVERLAPS: dict[tuple[str, str], bool] = {}


def ranks_on_feedback(session: Session, view: View, published_at: datetime) -> bool:
    """The feedback may have come from another phase of the task, or from a gold that was since replaced."""
    return any(
        _overlap(session, version, view.version)
        for phase in view.rules.task(view.phase.task).phases.values()
        for version in _shown_versions(session, phase, published_at)
    )


def _shown_versions(session: Session, phase: Phase, until: datetime) -> Iterator[GoldVersion]:
    """The versions of a phase's gold on which it showed live scores before that moment."""
    first_id = select(func.min(Submission.id)).filter_by(phase=phase.key).scalar_subquery()
    scored = select(func.min(Scoring.scored_at)).filter_by(submission_id=first_id)
    first_upload = session.scalar(scored.where(Scoring.scored_at <= until))
    publication = session.get(Publication, phase.key)
    live = (publication.entry_rule["scores"] if publication else phase.scores) == "live"
    if not first_upload or not (live or turned_blind_since(session, phase, first_upload)):
        return
    used = select(GoldVersion).filter_by(name=phase.gold).where(GoldVersion.current_since <= until)
    for version in session.scalars(used.order_by(GoldVersion.current_since.desc())).all():
        yield version
        if version.current_since and version.current_since < first_upload:
            return


def _overlap(session: Session, shown: GoldVersion, final: GoldVersion) -> bool:
    if shown.id == final.id:
        return not final.private_items
    key = shown.fingerprint, final.fingerprint
    if key not in _OVERLAPS:
        one, other = load_version(session, shown.id), load_version(session, final.id)
        seen, ranked = one.rows(PUBLIC), other.rows(FINAL)
        _OVERLAPS[key] = any(seen[a] and ranked[b] for a, b in one.gold.shared_items(other.gold))
    return _OVERLAPS[key]
