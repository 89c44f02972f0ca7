"""The sections that compare the teams' answers: agreement, combined systems and the hardest items.

Answers may hold note text, and they are the gold where they are right. They are counted, never shown.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import combinations

import numpy as np

from scorer.core.answers import Marks
from scorer.core.counts import OUTCOMES, Counts, Floats, Ints, ratio
from scorer.core.scores import score_rows
from scorer.results.overview.figures import agreement_figure
from scorer.results.overview.runs import Results
from scorer.results.overview.sections import Cell, Section

_NEARLY_ALL, _FEWEST_VOTERS = 0.8, 3
_HARDEST, _ROWS_SHOWN = 100, 30
_BATCH_CELLS = 8_000_000


class Answers:
    """What each team answered for each chosen item, and how well. Tables are teams by items."""

    def __init__(self, results: Results) -> None:
        self.results, gold = results, results.gold
        self.items = np.flatnonzero(results.rows)
        self.marks = [self._chosen(gold.marks(team.run.predictions)) for team in results.teams]
        self.truth = self._chosen(gold.true_answers.by_item())
        hits, self.extras, misses = (self._per_item(name) for name in OUTCOMES)
        self.errors = self.extras + misses
        self.f1 = np.where(self.errors, ratio(2 * hits, 2 * hits + self.errors), 1.0)

    def _chosen(self, marks: list[Marks[Hashable]]) -> list[Marks[Hashable]]:
        return [marks[item] for item in self.items.tolist()]

    def _per_item(self, outcome: str) -> Floats:
        blocks = (team.run.counts.block(outcome) for team in self.results.teams)
        items = len(self.results.rows)
        return np.array([np.bincount(item, value, items)[self.items] for item, _, value in blocks])


def agreement(answers: Answers) -> Iterator[Section]:
    teams, mark = answers.results.teams, answers.results.gold.mark
    shared = _shared_marks(answers.marks)
    given = np.add.outer(shared.diagonal(), shared.diagonal())
    alike = np.where(given, ratio(2 * shared, given), 1.0)
    pairs = sorted(combinations(range(len(teams)), 2), key=lambda pair: -alike[pair])
    yield Section(
        "agreement",
        "Agreement between systems, the most alike first",
        f"Agreement is the share of two systems' {mark}s that the other gives too, whether right or wrong.",
        ["Team", "Other team", "Agreement"],
        [[teams[a].name, teams[b].name, float(alike[a, b])] for a, b in pairs],
        text_columns=2,
        rows_shown=_ROWS_SHOWN // 2,
        drawing=agreement_figure(answers.results, alike),
    )


def combined(answers: Answers) -> Iterator[Section]:
    results = answers.results
    gold, teams = results.gold, results.teams
    systems = {"The best single system": teams[0].run.counts}
    for voters in sorted({3, 5, len(teams)}):
        if _FEWEST_VOTERS <= voters <= len(teams):
            name = f"Majority vote of {'all' if voters == len(teams) else 'the best'} {voters}"
            systems[name] = gold.count_vote([team.run.predictions for team in teams[:voters]])
    systems["Oracle"] = _oracle(answers)
    note = (
        f"A vote takes each {gold.mark} that most of the systems give. The oracle takes, for each "
        f"{gold.item}, the whole answer of the system with the highest F1 on it. The oracle and the choice "
        "of the best systems both use the gold, so their scores are higher than a real system could expect."
    )
    rows: list[list[Cell]] = [
        [name, *results.figures(score_rows(gold, counts, results.rows))] for name, counts in systems.items()
    ]
    yield Section("combined", "Majority vote and oracle", note, ["System", *results.figure_titles()], rows)


def hardest(answers: Answers) -> Iterator[Section]:
    gold, teams = answers.results.gold, len(answers.marks)
    mean_f1, wrong = answers.f1.mean(axis=0), (answers.errors > 0).sum(axis=0)
    alike = {place: _wrong_alike(answers, place) for place in np.flatnonzero(wrong).tolist()}
    order = sorted(alike, key=lambda place: (round(mean_f1[place], 12), -alike[place]))
    rows: list[list[Cell]] = []
    for number, place in enumerate(order):
        suspect = teams >= _FEWEST_VOTERS and alike[place] >= _NEARLY_ALL * teams
        if number < _HARDEST or suspect:
            name = gold.ids[answers.items[place]]
            rows.append([name, float(mean_f1[place]), int(wrong[place]), alike[place], suspect])
    note = (
        f"Mean F1 is over the {teams:,} teams, on that {gold.item} alone. “Wrong alike” is the most teams "
        f"that share one {gold.mark} that the gold lacks, or share their whole wrong answer. Where that is "
        f"{_NEARLY_ALL:.0%} of three or more teams, the gold itself may be wrong. The list has up to "
        f"{_HARDEST} of the hardest, and all that need a check: {sum(row[-1] is True for row in rows):,}."
    )
    header = ["Id", "Mean F1", "Teams wrong", "Wrong alike", "Check the gold"]
    if rows:
        yield Section("hardest", f"The hardest {gold.item}s", note, header, rows, rows_shown=_ROWS_SHOWN)


def _wrong_alike(answers: Answers, place: int) -> int:
    # Only the counts know what is wrong: under a loose matching rule, a mark unlike the gold's may be right.
    given = [marks[place] for marks in answers.marks]
    wholes = Counter(given[team] for team in np.flatnonzero(answers.errors[:, place]))
    with_extras = np.flatnonzero(answers.extras[:, place])
    extras = Counter(mark for team in with_extras for mark in given[team] - answers.truth[place])
    return max([*wholes.values(), *extras.values()])


def _oracle(answers: Answers) -> Counts:
    # Of answers with the same F1, that with the fewest errors wins, and then the better-ranked team's.
    chosen = np.full(len(answers.results.rows), -1)
    chosen[answers.items] = np.lexsort((answers.errors, -answers.f1), axis=0)[0]
    parts = []
    for place, team in enumerate(answers.results.teams):
        counts = team.run.counts
        kept = chosen[counts.item] == place
        parts.append((counts.item[kept], counts.column[kept], counts.value[kept]))
    item, column, value = map(np.concatenate, zip(*parts, strict=True))
    return Counts.from_entries(item, column, value, answers.results.gold.columns)


def _shared_marks(systems: list[list[Marks[Hashable]]]) -> Floats:
    """For each pair of systems, how many marks both give to the same item."""
    numbers: dict[tuple[int, Hashable], int] = {}
    given: list[Ints] = []
    for marks in systems:
        own = (numbers.setdefault((item, x), len(numbers)) for item, each in enumerate(marks) for x in each)
        given.append(np.sort(np.fromiter(own, dtype=np.int64)))
    shared, step = np.zeros((len(systems), len(systems))), _BATCH_CELLS // len(systems)
    for start in range(0, len(numbers), step):
        gives = np.zeros((len(systems), min(step, len(numbers) - start)), dtype=np.float32)
        for row, numbered in zip(gives, given, strict=True):
            row[numbered[slice(*np.searchsorted(numbered, [start, start + step]))] - start] = 1
        shared += gives @ gives.T
    return shared
