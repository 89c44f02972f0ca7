"""Who may see which figures. Every score that leaves the server comes through a `View`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from scorer.core.task import LABEL_METRICS
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, PUBLIC, current_version
from server.store.models import GoldVersion, Publication, Scoring

# Span precision and recall are left out: together they give away how many spans the gold has.
METRIC_TITLES = {"base_score": "Base", "span_f1": "Span F1", "token_f1": "Token F1", **LABEL_METRICS}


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


@dataclass(frozen=True)
class View:
    """One phase on one version of its gold, as the public or an organiser may see it."""

    rules: Rules
    phase: Phase
    version: GoldVersion
    published_at: datetime | None
    organiser: bool
    entry_rule: EntryRule

    @property
    def parts(self) -> tuple[str, ...]:
        """The parts whose scores may be shown, the one that matters most first."""
        if self.published_at or self.organiser:
            return (FINAL, PUBLIC) if self.version.private_items else (FINAL,)
        return (PUBLIC,) if self.phase.scores == "live" else ()

    @property
    def part(self) -> str | None:
        return self.parts[0] if self.parts else None

    def rounded(self, value: float) -> float:
        return value if self.organiser else round(value, self.rules.decimals)

    def figures(self, scoring: Scoring, part: str | None) -> Figures | None:
        if part not in self.parts or scoring.score is None:
            return None
        stored = scoring.summary[part]
        metrics = stored["metrics"]
        names = metrics if self.organiser else [name for name in METRIC_TITLES if name in metrics]
        worst = stored["worst"]
        return Figures(
            self.rounded(stored["score"]),
            {name: self.rounded(metrics[name]) for name in names},
            worst and (self._group(worst) if self._large(worst) else GroupFigure()),
        )

    def breakdown(self, scoring: Scoring, part: str) -> Breakdown | None:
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
    rule = EntryRule(**publication.entry_rule) if publication else EntryRule(phase.scores, rules.decimals)
    return View(rules, phase, current_version(session, phase.gold), published_at, organiser, rule)
