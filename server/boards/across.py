"""A board's entries across subgroups or classes. It holds only what their own pages show."""

import math
from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from server.boards.standings import Board, Standing
from server.boards.visibility import Breakdown
from server.store.models import Scoring


@dataclass(frozen=True)
class Facet:
    """One subgroup, class or metric, with its score under each key: an entry's id, or a part."""

    name: str
    scores: dict[int | str, float]
    dimension: str | None = None
    items: int | None = None

    @property
    def label(self) -> str:
        return f"{self.dimension}: {self.name}" if self.dimension else self.name


@dataclass(frozen=True)
class Facets:
    groups: list[Facet]
    classes: list[Facet]


def breakdowns_of(session: Session, board: Board) -> dict[int | str, Breakdown]:
    """By entry, in the board's order."""
    ids = [entry.id for entry in board.entries]
    query = select(Scoring).filter_by(version_id=board.view.version.id).options(undefer(Scoring.breakdown))
    scorings = {
        each.submission_id: each for each in session.scalars(query.where(Scoring.submission_id.in_(ids)))
    }
    found = {number: board.view.breakdown(scorings[number], board.part) for number in ids}
    return {number: breakdown for number, breakdown in found.items() if breakdown}


def facets_of(breakdowns: dict[int | str, Breakdown]) -> Facets:
    """In the order first met. A subgroup's size is that in the first breakdown that has it."""
    groups: dict[object, Facet] = {}
    classes: dict[object, Facet] = {}
    for key, breakdown in breakdowns.items():
        for group in breakdown.groups:
            new = Facet(group.name or "", {}, group.dimension, group.items)
            groups.setdefault((group.dimension, group.name), new).scores[key] = group.score or 0.0
        for name, score in breakdown.classes.items():
            classes.setdefault(name, Facet(name, {})).scores[key] = score
    return Facets([*groups.values()], [*classes.values()])


def weakest_first(facets: list[Facet], key: int | str | None = None) -> list[Facet]:
    """By the score under one key, or else by the mean. Those without such a score come last."""
    if key is None:
        return sorted(facets, key=lambda facet: fmean(facet.scores.values()))
    return sorted(facets, key=lambda facet: facet.scores.get(key, math.inf))


def metric_facets(board: Board) -> list[Facet]:
    """The score, then the board's other columns."""
    figures = {entry.id: entry.figures for entry in board.entries}
    facets = [Facet(board.view.scheme.score_title, {key: each.score for key, each in figures.items()})]
    for name, title in board.columns.items():
        facets.append(Facet(title, {key: each.metrics[name] for key, each in figures.items()}))
    if board.has_groups:
        worst = {key: each.worst_group.score for key, each in figures.items() if each.worst_group}
        facets.append(Facet("Worst group", {key: score for key, score in worst.items() if score is not None}))
    return facets


def best_of(board: Board, facet: Facet) -> float | None:
    """The highest score of a ranked team, if there is a contest and none of their scores is withheld."""
    scores = [facet.scores[entry.id] for entry in board.ranked if entry.id in facet.scores]
    return max(scores) if len(scores) == len(board.ranked) > 1 else None


def extent(facets: list[Facet]) -> tuple[float, float]:
    scores = [score for facet in facets for score in facet.scores.values()]
    return min(scores), max(scores)


def verdict(board: Board, first: Standing, second: Standing) -> str:
    if board.clearly_ahead(first, second) is None:
        return "untested"
    if board.clearly_ahead(first, second):
        return "ahead"
    return "behind" if board.clearly_ahead(second, first) else "level"


def side_by_side(board: Board, facets: list[Facet]) -> list[dict[str, object]]:
    """All that the static site's script needs to compare any two entries. A verdict is its first letter."""
    return [
        {
            "team": entry.team,
            "scores": [facet.scores.get(entry.id) for facet in facets],
            "verdicts": "".join(verdict(board, entry, other)[0] for other in board.entries),
        }
        for entry in board.entries
    ]
