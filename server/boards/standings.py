"""The one function that ranks: pages, the API, exports and previews all call `standings`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.results.overview.runs import baseline_name
from scorer.stats.ranks import METHOD, RankSets
from server.boards.entries import EXACT, entry_ids, led_its_team, run_counts
from server.boards.feedback import ranks_on_feedback
from server.boards.visibility import Figures, View
from server.errors import NotFound
from server.gold.versions import FINAL
from server.store.models import APPROVED, GoldVersion, Publication, Scoring, Submission, Team


@dataclass
class Standing:
    """One row of a board. A baseline has no rank. The fields after `rank` are filled on final boards."""

    id: int
    team_id: int
    team: str
    system: str
    received_at: datetime
    baseline: bool
    figures: Figures
    rank: int | None = None
    # How many uploads this is the best of, where the best counts.
    best_of: int | None = None
    interval: tuple[float, float] | None = None
    shuffled_worst_group: float | None = None
    rank_range: tuple[int, int] | None = None
    tier: int | None = None

    @property
    def name(self) -> str:
        """One team may have several baselines, so theirs name the system too."""
        return baseline_name(self.team, self.system) if self.baseline else self.team


@dataclass
class Board:
    """With no `part`, scores are hidden and there are no entries."""

    view: View
    part: str | None
    teams: int
    corrected_at: datetime | None = None
    entries: list[Standing] = field(default_factory=list)
    resampling: dict[str, Any] | None = None
    # Which team is clearly ahead of which, by the ids of their entries as text.
    ranks: RankSets | None = None
    # Whether these published results are on items that gave teams feedback.
    fed_back: bool = False

    @property
    def basis(self) -> list[int]:
        """All that a final board's statistics depend on. A baseline's id is negated."""
        return [self.view.version.id, *(-each.id if each.baseline else each.id for each in self.entries)]

    @property
    def is_published_final(self) -> bool:
        return self.part == FINAL and self.view.published_at is not None

    @property
    def awaits_statistics(self) -> bool:
        return self.is_published_final and self.ranks is None

    @property
    def ranked(self) -> list[Standing]:
        return [entry for entry in self.entries if not entry.baseline]

    @property
    def could_be_first(self) -> list[Standing]:
        return [entry for entry in self.entries if entry.rank_range and entry.rank_range[0] == 1]

    @property
    def has_tiers(self) -> bool:
        return any(entry.tier and entry.tier > 1 for entry in self.entries)

    @property
    def has_groups(self) -> bool:
        return bool(self.entries and self.entries[0].figures.worst_group)

    @property
    def columns(self) -> dict[str, str]:
        return self.view.columns(*(entry.figures for entry in self.entries)) if self.entries else {}

    @property
    def title(self) -> str:
        if self.part == FINAL:
            return "Final results"
        return "Public board" if self.part and self.view.version.private_items else "Board"

    @property
    def tie_rule(self) -> str:
        if self.part == FINAL:
            return "Ranks use unrounded scores. Equal scores share a rank, the earlier upload listed first."
        decimals = self.view.rules.decimals
        return f"Scores equal to {decimals} decimals share a rank, the earlier upload listed first."

    def clearly_ahead(self, first: Standing, second: Standing) -> bool | None:
        """None where that has not been tested."""
        if self.ranks is None or first.baseline or second.baseline:
            return None
        return first.id != second.id and self.ranks.ahead(str(first.id), str(second.id))


def standings(session: Session, view: View, part: str | None = None) -> Board:
    if part is not None and part not in view.parts:
        raise NotFound("This phase has no such board, or it is not published yet.")
    part = part or view.part
    if part is None:
        return Board(view, None, _teams_taking_part(session, view), _corrected_at(session, view))
    ids = entry_ids(session, view, part).values()
    baselines = session.scalars(select(Submission.id).filter_by(phase=view.phase.key, baseline=True))
    rows = session.execute(
        select(Scoring, Team.name, Submission.system, Submission.received_at, Submission.baseline)
        .where(Scoring.submission_id.in_([*ids, *baselines]), Scoring.version_id == view.version.id)
        .where(Submission.id == Scoring.submission_id, Team.id == Submission.team_id, Team.status == APPROVED)
    ).all()
    board = Board(view, part, sum(not row.baseline for row in rows), _corrected_at(session, view))
    # On a live board, order must not reveal more than the digits shown.
    decimals = EXACT if part == FINAL else view.rules.decimals
    ordered = []
    for scoring, team, system, received_at, baseline in rows:
        if figures := view.figures(scoring, part):
            entry = Standing(
                scoring.submission_id, scoring.team_id, team, system, received_at, baseline, figures
            )
            ordered.append((-round(scoring.summary[part]["score"], decimals), received_at, entry.id, entry))
    ordered.sort()
    runs = run_counts(session, view) if part == FINAL and view.entry_rule.final_entry == "best" else {}
    ranks: dict[float, int] = {}
    for place, (score, _, _, entry) in enumerate((row for row in ordered if not row[-1].baseline), 1):
        entry.rank, entry.best_of = ranks.setdefault(score, place), runs.get(entry.team_id)
    board.entries = [row[-1] for row in ordered]
    if board.is_published_final:
        publication = session.get_one(Publication, view.phase.key)
        board.fed_back = ranks_on_feedback(session, view, publication.published_at)
        _add_statistics(board, publication.statistics)
    return board


def entry_on_board(session: Session, view: View, part: str, submission: Submission) -> bool:
    ranked = entry_ids(session, view, part, submission.team_id).values()
    return submission.team.status == APPROVED and (submission.baseline or submission.id in ranked)


def present_entry(session: Session, board: Board, number: int) -> Standing | None:
    """The entry with that number or, if its team has improved on it since, the team's entry now.

    Whose upload a number is stays hidden unless a board has shown it.
    """
    if entry := next((entry for entry in board.entries if entry.id == number), None):
        return entry
    former = session.get(Submission, number)
    if former and led_its_team(session, board.view, former):
        return next((entry for entry in board.ranked if entry.team_id == former.team_id), None)
    return None


def _teams_taking_part(session: Session, view: View) -> int:
    approved = session.scalars(select(Team.id).filter_by(status=APPROVED))
    return len(run_counts(session, view).keys() & approved)


def _corrected_at(session: Session, view: View) -> datetime | None:
    earlier = select(GoldVersion.id).filter_by(name=view.version.name, current=False)
    replaced = session.scalar(earlier.where(GoldVersion.current_since.is_not(None)).limit(1))
    return view.version.current_since if replaced else None


def _add_statistics(board: Board, statistics: dict[str, Any]) -> None:
    # After a disqualification or a new gold, better no intervals than those of another board.
    if statistics.get("basis") != board.basis:
        return
    rounded = board.view.rounded
    board.resampling = statistics["resampling"]
    for entry in board.entries:
        stored = statistics["entries"][str(entry.id)]
        entry.interval = (rounded(stored["low"]), rounded(stored["high"]))
        if "shuffled_worst_group" in stored:
            entry.shuffled_worst_group = rounded(stored["shuffled_worst_group"])
    # The first release's rank ranges were too narrow, so they are never shown.
    if statistics.get("method") != METHOD:
        return
    ranks = board.ranks = RankSets.from_json(statistics["ranks"])
    for entry in board.ranked:
        entry.rank_range, entry.tier = ranks.range(str(entry.id)), ranks.tier(str(entry.id))
