"""A board's entries across subgroups or classes. It holds only what their own pages show."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from scorer.stats.ranks import hardest_first_key, ranks_of
from server.boards.standings import Board, Standing
from server.boards.visibility import Breakdown, GroupFigure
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

    @cached_property
    def slug(self) -> str:
        """Its part of an address. The name itself could be too long for a file's, or hold a slash."""
        return hashlib.sha256(f"{self.dimension or ''}\n{self.name}".encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Facets:
    groups: list[Facet]
    classes: list[Facet]

    def table(self, name: str) -> list[Facet]:
        return self.groups if name == "groups" else self.classes


@dataclass(frozen=True)
class Spread:
    """How the teams did on one subgroup or class. `leaders` have the highest score."""

    highest: float
    median: float
    lowest: float
    leaders: list[Standing]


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
    """In the order first met. Each has the size that it has in the first breakdown that holds it."""

    def gathered(figures: dict[int | str, list[GroupFigure]]) -> list[Facet]:
        facets: dict[tuple[str | None, str | None], Facet] = {}
        for key, own in figures.items():
            for each in own:
                if (each.dimension, each.name) not in facets:
                    facets[each.dimension, each.name] = Facet(each.name or "", {}, each.dimension, each.items)
                facets[each.dimension, each.name].scores[key] = each.score or 0.0
        return [*facets.values()]

    return Facets(
        gathered({key: each.groups for key, each in breakdowns.items()}),
        gathered({key: each.classes for key, each in breakdowns.items()}),
    )


def board_facets(session: Session, board: Board) -> Facets:
    """The classes come hardest first, as in the overview."""
    facets = facets_of(breakdowns_of(session, board))
    facets.classes.sort(
        key=lambda facet: hardest_first_key(facet.name, [score for _, score in _contest(board, facet)])
    )
    return facets


def weakest_first(facets: list[Facet], key: int | str) -> list[Facet]:
    """By the score under one key. Those without such a score come last."""
    return sorted(facets, key=lambda facet: facet.scores.get(key, math.inf))


def order_on(board: Board, facet: Facet) -> list[tuple[int | None, Standing]]:
    """The entries by their score on one facet, each team with its rank there."""
    entries = [entry for entry in board.entries if entry.id in facet.scores]
    teams = [entry.id for entry in entries if not entry.baseline]
    ranks = dict(zip(teams, ranks_of([facet.scores[number] for number in teams]), strict=True))
    return [(ranks.get(each.id), each) for each in sorted(entries, key=lambda each: -facet.scores[each.id])]


def spread_of(board: Board, facet: Facet) -> Spread:
    contest = _contest(board, facet)
    scores = [score for _, score in contest]
    highest = max(scores)
    return Spread(highest, median(scores), min(scores), [each for each, score in contest if score == highest])


def _contest(board: Board, facet: Facet) -> list[tuple[Standing, float]]:
    """The teams' scores. The baselines' count only while no team has one."""
    scored = [(entry, facet.scores[entry.id]) for entry in board.entries if entry.id in facet.scores]
    return [(entry, score) for entry, score in scored if not entry.baseline] or scored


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


def rivals(board: Board, entry: Standing) -> dict[str, list[Standing]]:
    """The other teams, by this entry's verdict against each."""
    found: dict[str, list[Standing]] = {}
    for other in board.ranked:
        if other.id != entry.id:
            found.setdefault(verdict(board, entry, other), []).append(other)
    return found


def side_by_side(board: Board, facets: list[Facet]) -> list[dict[str, object]]:
    """All that the static site's script needs to compare any two entries. A verdict is its first letter."""
    return [
        {
            "name": entry.name,
            "scores": [facet.scores.get(entry.id) for facet in facets],
            "verdicts": "".join(verdict(board, entry, other)[0] for other in board.entries),
        }
        for entry in board.entries
    ]
