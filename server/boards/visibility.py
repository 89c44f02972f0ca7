"""Who may see which figures. Every score that leaves the server comes through a `View`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from scorer.core.metrics import Scheme
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, PUBLIC, Outline, current_version, outline_of
from server.store.models import GoldVersion, Publication, Scoring


@dataclass(frozen=True)
class GroupFigure:
    """A subgroup's figure, or a class's, which has no dimension. What is withheld is None."""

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
    classes: list[GroupFigure]


class EntryRule(NamedTuple):
    """The settings that decide which upload stands for a team. Publishing fixes them."""

    scores: str
    decimals: int
    # The first release stored no such key.
    final_entry: str = "chosen"

    @property
    def text(self) -> str:
        if self.final_entry == "best":
            return "Each team is ranked on whichever of its uploads does best in the final results."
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
    outline: Outline

    @property
    def scheme(self) -> Scheme:
        return self.outline.scheme

    @property
    def detailed(self) -> bool:
        """Whether figures for each class and subgroup may be shown."""
        return self.organiser or self.published_at is not None or self.phase.feedback == "detailed"

    @property
    def is_test(self) -> bool:
        """Whether the phase is a contest. Unless its name tells, a contest is one that hides its results."""
        name = self.phase.name.lower()
        hides_results = self.phase.scores == "blind" or self.version.private_items > 0
        return "practice" not in name and ("test" in name or hides_results)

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
        return self.scheme.shown(published=self.published_at is not None)

    def columns(self, *figures: Figures) -> dict[str, str]:
        """The metrics shown beside the score. An earlier release's scoring may lack one."""
        titles = self.scheme.beside_score(published=self.published_at is not None)
        return {name: title for name, title in titles.items() if all(name in x.metrics for x in figures)}

    def rounded(self, value: float) -> float:
        return value if self.organiser else round(value, self.rules.decimals)

    def figures(self, scoring: Scoring, part: str | None) -> Figures | None:
        if part is None or part not in self.parts or scoring.score is None:
            return None
        stored = scoring.summary[part]
        metrics = stored["metrics"]
        allowed = self.scheme.metrics if self.organiser else self.metric_titles
        worst = stored["worst"]
        return Figures(
            self.rounded(stored["score"]),
            {name: self.rounded(metrics[name]) for name in allowed if name in metrics},
            worst and self._worst_group(worst, part),
        )

    def breakdown(self, scoring: Scoring, part: str | None) -> Breakdown | None:
        if not self.detailed or part is None or part not in self.parts or scoring.score is None:
            return None
        groups, classes = (scoring.breakdown[part][key] for key in ("groups", "classes"))
        revealed = self.organiser or self.published_at is not None
        if self.scheme.secret_classes and not revealed:
            classes = []
        sizes = {each["name"]: each["items"] for each in classes}
        shown = self._shown(sizes, sum(sizes.values()))
        return Breakdown(
            [self._group(each) for each in groups if (part, each["dimension"], each["name"]) in self._groups],
            [
                # A class's size is a fact about the answers, so it waits for publication.
                GroupFigure(None, name, each["items"] if revealed else None, self.rounded(each["score"]))
                for each in classes
                if (name := each["name"]) in shown
            ],
        )

    @cached_property
    def _groups(self) -> set[tuple[str, str, str]]:
        """The part, dimension and name of each subgroup that may be shown."""
        public = self.version.public_items
        items = {PUBLIC: public, FINAL: self.version.private_items or public}
        return {
            (part, dimension, name)
            for part, dimensions in self.outline.group_sizes.items()
            for dimension, sizes in dimensions.items()
            for name in self._shown(sizes, items[part])
        }

    def _shown(self, sizes: Mapping[str, int], total: int) -> set[str]:
        """Which of the groups or classes that share `total` items may be shown."""
        if self.organiser:
            return set(sizes)
        least = self.rules.min_group_size
        large = sorted((size, name) for name, size in sizes.items() if size >= least)
        rest = total - sum(size for size, _ in large)
        small = [size for size in sizes.values() if 0 < size < least]
        # The figure of what is left out follows from the overall figure and the others'. If that is too
        # few items, the smallest of the others joins them.
        return {name for _, name in (large[1:] if small and rest < least else large)}

    def _worst_group(self, stored: dict[str, Any], part: str) -> GroupFigure:
        if (part, stored["dimension"], stored["name"]) in self._groups:
            return self._group(stored)
        # Where the worst group has a weight, its score follows from the ranking score in any case.
        return GroupFigure(score=None if self.scheme.score_is_headline else self.rounded(stored["score"]))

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
    return View(rules, phase, version, published_at, organiser, rule, outline_of(session, version))
