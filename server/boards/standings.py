"""The one function that ranks: pages, the API, exports and previews all call `standings`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from server.boards.entries import entry_ids
from server.boards.visibility import METRIC_TITLES, Figures, View, view_of
from server.errors import NotFound
from server.event.event import Event
from server.event.rules import Phase
from server.gold.versions import FINAL
from server.store.models import APPROVED, GoldVersion, Publication, Scoring, Submission, Team

ALPHA = 0.05
# Scores that agree this far differ only by the order of floating-point sums.
_EXACT = 12


@dataclass
class Entry:
    """A baseline has no rank. The fields after `rank` are filled on final boards."""

    id: int
    team_id: int
    team: str
    system: str
    received_at: datetime
    baseline: bool
    figures: Figures
    rank: int | None = None
    interval: tuple[float, float] | None = None
    rank_range: tuple[int, int] | None = None
    p_next: float | None = None
    tied_with_next: bool | None = None
    shuffled_worst_group: float | None = None


@dataclass
class Board:
    """With no `part`, scores are hidden and there are no entries."""

    view: View
    part: str | None
    teams: int
    corrected_at: datetime | None = None
    entries: list[Entry] = field(default_factory=list)
    resampling: dict[str, Any] | None = None

    @property
    def basis(self) -> list[int]:
        """All that a final board's statistics depend on. A baseline's id is negated."""
        return [self.view.version.id, *(-each.id if each.baseline else each.id for each in self.entries)]

    @property
    def has_groups(self) -> bool:
        return bool(self.entries and self.entries[0].figures.worst_group)

    @property
    def score_title(self) -> str:
        return "Score" if self.view.version.kind == "spans" else METRIC_TITLES[self.view.version.headline]

    @property
    def columns(self) -> dict[str, str]:
        """The metrics shown beside the score, leaving out the one that is the score."""
        present = self.entries[0].figures.metrics if self.entries else {}
        same = None if self.view.version.kind == "spans" and self.has_groups else self.view.version.headline
        return {name: title for name, title in METRIC_TITLES.items() if name in present and name != same}

    @property
    def tie_rule(self) -> str:
        if self.part == FINAL:
            return "Ranks use unrounded scores. Equal scores share a rank, the earlier upload listed first."
        decimals = self.view.rules.decimals
        return f"Scores equal to {decimals} decimals share a rank, the earlier upload listed first."


def standings(session: Session, view: View, part: str | None = None) -> Board:
    if part is not None and part not in view.parts:
        raise NotFound("This phase has no such board, or it is not published yet.")
    part = part or view.part
    ids = entry_ids(session, view, part or FINAL).values()
    baselines = session.scalars(select(Submission.id).filter_by(phase=view.phase.key, baseline=True))
    rows = session.execute(
        select(Scoring, Team.name, Submission.system, Submission.received_at, Submission.baseline)
        .where(Scoring.submission_id.in_([*ids, *baselines]), Scoring.version_id == view.version.id)
        .where(Submission.id == Scoring.submission_id, Team.id == Submission.team_id, Team.status == APPROVED)
    ).all()
    board = Board(view, part, sum(not row.baseline for row in rows), _corrected_at(session, view))
    if part is None:
        return board
    # On a live board, order must not reveal more than the digits shown.
    decimals = _EXACT if part == FINAL else view.rules.decimals
    ordered = []
    for scoring, team, system, received_at, baseline in rows:
        if figures := view.figures(scoring, part):
            entry = Entry(
                scoring.submission_id, scoring.team_id, team, system, received_at, baseline, figures
            )
            ordered.append((-round(scoring.summary[part]["score"], decimals), received_at, entry.id, entry))
    ordered.sort()
    ranks: dict[float, int] = {}
    for place, (score, _, _, entry) in enumerate((row for row in ordered if not row[-1].baseline), 1):
        entry.rank = ranks.setdefault(score, place)
    board.entries = [row[-1] for row in ordered]
    if part == FINAL and view.published_at:
        _add_statistics(board, session.get_one(Publication, view.phase.key).statistics)
    return board


def entry_on_board(session: Session, view: View, part: str, submission: Submission) -> bool:
    ranked = entry_ids(session, view, part, submission.team_id).values()
    return submission.team.status == APPROVED and (submission.baseline or submission.id in ranked)


def public_board(event: Event, phase: Phase, part: str | None = None) -> Board:
    """What a visitor sees, rebuilt only after something has changed."""

    def build() -> Board:
        rules = event.rules
        with event.database.read() as session:
            return standings(session, view_of(session, rules, rules.phase_by_key(phase.key)), part)

    return event.cached(("board", phase.key, part), build)


def _corrected_at(session: Session, view: View) -> datetime | None:
    earlier = select(GoldVersion.id).filter_by(name=view.version.name, current=False)
    replaced = session.scalar(earlier.where(GoldVersion.current_since.is_not(None)).limit(1))
    return view.version.current_since if replaced else None


def _add_statistics(board: Board, statistics: dict[str, Any]) -> None:
    # After a disqualification or a new gold, better no intervals than those of another board.
    if statistics["basis"] != board.basis:
        return
    board.resampling = statistics["resampling"]
    for entry in board.entries:
        stored = statistics["entries"][str(entry.id)]
        entry.interval = (board.view.rounded(stored["low"]), board.view.rounded(stored["high"]))
        if not entry.baseline:
            entry.rank_range = (stored["best_rank"], stored["worst_rank"])
        if "shuffled_worst_group" in stored:
            entry.shuffled_worst_group = board.view.rounded(stored["shuffled_worst_group"])
        if "p_next" in stored:
            entry.p_next, entry.tied_with_next = (
                board.view.rounded(stored["p_next"]),
                stored["p_next"] > ALPHA,
            )
