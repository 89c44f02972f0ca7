"""Who may see which figures. Every score that leaves the server comes through a `View`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from scorer.internal.scoring import Scheme
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, PUBLIC, current_version, scheme_of
from server.store.models import GoldVersion, Publication, Scoring


@dataclass(frozen=True)
class GroupFigure:
    """All None stands for a worst group that is too small to show."""

    dimension: str | None = None
    name: str | None = None
    items: int | None = None
    score: float | None = None


@dataclass(frozen=True)
class Figures:
    score: float
    metrics: dict[str, float]
    worst_group: GroupFigure | None


@dataclass(frozen=True)
class Breakdown:
    groups: list[GroupFigure]
    classes: dict[str, float]


class EntryRule(NamedTuple):
    """The settings that decide which upload stands for a team. Publishing fixes them."""

    scores: str
    decimals: int
    # The first release stored no such key.
    final_entry: str = "chosen"

    @property
    def text(self) -> str:
        if self.final_entry == "best":
            return "Each team is ranked on whichever of its uploads has the best final score."
        fallback = "its latest upload" if self.scores == "blind" else "its upload with the best public score"
        return f"Each team is ranked on the upload that it chose, or else on {fallback}."


@dataclass(frozen=True)
class View:
    """One phase on one version of its gold, as the public or an organiser may see it."""

    rules: Rules
    phase: Phase
    version: GoldVersion
    published_at: datetime | None
    organiser: bool
    entry_rule: EntryRule
    scheme: Scheme

    @property
    def parts(self) -> tuple[str, ...]:
        """The parts whose scores may be shown, the one that matters most first."""
        if self.published_at or self.organiser:
            return (FINAL, PUBLIC) if self.version.private_items else (FINAL,)
        return (PUBLIC,) if self.phase.scores == "live" else ()

    @property
    def part(self) -> str | None:
        return self.parts[0] if self.parts else None

    @property
    def metric_titles(self) -> dict[str, str]:
        """The metrics that participants may see, in the order of a board's columns."""
        return {name: metric.title for name, metric in self.scheme.metrics.items() if metric.public}

    def columns(self, figures: Figures) -> dict[str, str]:
        """The metrics shown beside the score, leaving out the one that is the score."""
        return {name: title for name, title in self.scheme.beside_score.items() if name in figures.metrics}

    def rounded(self, value: float) -> float:
        return value if self.organiser else round(value, self.rules.decimals)

    def figures(self, scoring: Scoring, part: str | None) -> Figures | None:
        if part not in self.parts or scoring.score is None:
            return None
        stored = scoring.summary[part]
        metrics = stored["metrics"]
        names = metrics if self.organiser else [name for name in self.metric_titles if name in metrics]
        worst = stored["worst"]
        return Figures(
            self.rounded(stored["score"]),
            {name: self.rounded(metrics[name]) for name in names},
            worst and (self._group(worst) if self._large(worst) else GroupFigure()),
        )

    def breakdown(self, scoring: Scoring, part: str | None) -> Breakdown | None:
        if part not in self.parts or scoring.score is None:
            return None
        stored = scoring.breakdown[part]
        return Breakdown(
            [self._group(group) for group in stored["groups"] if self._large(group)],
            {each["name"]: self.rounded(each["score"]) for each in stored["classes"] if self._large(each)},
        )

    def _large(self, stored: dict[str, Any]) -> bool:
        return self.organiser or stored["items"] >= self.rules.min_group_size

    def _group(self, stored: dict[str, Any]) -> GroupFigure:
        return GroupFigure(
            stored["dimension"], stored["name"], stored["items"], self.rounded(stored["score"])
        )


def view_of(session: Session, rules: Rules, phase: Phase, *, organiser: bool = False) -> View:
    publication = session.get(Publication, phase.key)
    published_at = publication.published_at if publication else None
    current = EntryRule(phase.scores, rules.decimals, phase.final_entry)
    rule = EntryRule(**publication.entry_rule) if publication else current
    version = current_version(session, phase.gold)
    return View(rules, phase, version, published_at, organiser, rule, scheme_of(session, version))
