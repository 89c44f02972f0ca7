"""Scores over any choice of items: the one aggregate behind overall, subgroup and part scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scorer.core.counts import Counts, Mask, precision_recall_f1
from scorer.core.gold import Gold


@dataclass(frozen=True)
class GroupScores:
    dimension: str
    name: str
    items: int
    support: int
    score: float
    metrics: dict[str, float]


@dataclass(frozen=True)
class ClassScores:
    label: int
    name: str
    support: int
    predicted: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    """`score` ranks. `groups` has those with items; `classes` those in gold or predictions."""

    score: float
    items: int
    metrics: dict[str, float]
    groups: list[GroupScores]
    classes: list[ClassScores]

    @property
    def worst(self) -> GroupScores | None:
        return min(self.groups, key=lambda group: group.score, default=None)


def score_rows(gold: Gold[Any], counts: Counts, rows: Mask | None = None) -> Scores:
    """Score the chosen items, by default all. Items marked Ignored never count."""
    rows = gold.scored if rows is None else rows & gold.scored
    groups = [
        _group_scores(gold, counts, dimension, name, members & rows)
        for dimension, named in gold.groups.items()
        for name, members in named.items()
        if (members & rows).any()
    ]
    total = counts.total(rows)
    metrics = gold.aggregate(total)
    overall = metrics[gold.headline]
    worst = np.array(min((group.score for group in groups), default=overall))
    tp, fp, fn = gold.outcomes(total)
    figures = np.array(precision_recall_f1(tp, fp, fn)).T.tolist()
    classes = [
        ClassScores(label, name, int(tp[index] + fn[index]), int(tp[index] + fp[index]), *figures[index])
        for index, (label, name) in enumerate(gold.counted_labels.items())
        if tp[index] + fp[index] + fn[index]
    ]
    return Scores(
        score=float(gold.ranking_score(overall, worst)),
        items=int(rows.sum()),
        metrics={name: float(value) for name, value in metrics.items()},
        groups=groups,
        classes=classes,
    )


def items_by_label(gold: Gold[Any], counts: Counts, rows: Mask) -> dict[int, int]:
    """In how many of the chosen items the gold has each counted label."""
    labels = len(gold.counted_labels)
    blocks = counts.block("tp"), counts.block("fn")
    cells = np.union1d(*((item * labels + index)[rows[item] & (value > 0)] for item, index, value in blocks))
    return dict(zip(gold.counted_labels, np.bincount(cells % labels, minlength=labels).tolist(), strict=True))


def _group_scores(gold: Gold[Any], counts: Counts, dimension: str, name: str, rows: Mask) -> GroupScores:
    total = counts.total(rows)
    metrics = {metric: float(value) for metric, value in gold.aggregate(total).items()}
    tp, _, fn = gold.outcomes(total)
    return GroupScores(
        dimension, name, int(rows.sum()), int((tp + fn).sum()), metrics[gold.headline], metrics
    )
