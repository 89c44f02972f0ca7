"""The rule for tasks that give a row any number of labels."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from baselines.runs.cross_fitting import Tuned
from baselines.tables.data import Classes, LabelData, Labelled, Rows
from baselines.tables.held_out import HeldOut
from baselines.tables.rules.cuts import (
    LEANS,
    Cuts,
    SetJudge,
    label_lists,
    with_own_cuts,
    with_shared_cut,
    with_slope,
)
from baselines.tables.rules.rule import Assessment, Decided, Decision, LabelLists, Rule
from baselines.tables.settings import CutTuning, Data
from baselines.tables.sources import open_table, people, with_columns
from scorer.core.counts import Floats, Ints
from scorer.core.scores import score_rows
from scorer.kinds.labels.rows import text_columns
from scorer.kinds.multilabel.submission import MultilabelInputs, cells_of, multilabel_submission
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.kinds.table_task import MultilabelTask
from scorer.reading.problems import InputError, Problems
from scorer.tasks.evaluation import read_predictions


class MultilabelRule(Rule):
    decision_type = Cuts
    one_label = False
    tuning: CutTuning
    mistake_columns = ("missed", "spurious")

    def __init__(self, task: MultilabelTask, tuning: CutTuning) -> None:
        self.task, self.tuning = task, tuning

    def read_table(self, source: str, settings: Data, split: str) -> Labelled:
        task = with_columns(self.task, settings.text_column, settings.label_column)
        reader, problems = LabelSetReader(open_table(source, task, split), task, gold=True), Problems()
        columns = reader.cohort_columns(())
        found = reader.read({"text": text_columns(task), **columns.required}, columns.optional, problems)
        problems.raise_any()
        classes = np.zeros((len(found.ids), len(task.labels)), bool)
        classes.flat[cells_of(task, enumerate(found.labels))] = True
        # Most labels are too rare to be shared out, so the split is a plain random one.
        strata = [0] * len(classes)
        texts = found.table.columns["text"]
        return Labelled(
            found.ids, texts, [*found.labels], classes, strata, *people(found.table, columns, task)
        )

    def check(self, data: LabelData, source: str, folds: int) -> None:
        if not data.first_training_rows().classes.any():
            raise InputError(f"{source}: no training row has a label; check the label column")
        if folds == 1 and not data.rows.classes[list(data.validation)].any():
            raise InputError(
                f"{source}: no validation row has a label; raise data.validation_share, or set folds"
            )

    def counts(self, rows: Rows) -> Ints:
        return rows.classes.sum(axis=0)

    def judge(self, rows: Rows | HeldOut) -> SetJudge:
        return SetJudge(self.task, rows.classes, rows.subgroups)

    def untuned_score(self, rows: Rows | HeldOut, logits: Floats, counts: Ints) -> float:
        """At the best cut: early in training no logit is above 0, and every checkpoint would score 0."""
        judge = self.judge(rows)
        start = replace(Cuts.raw(counts), at_least_one=self.tuning.at_least_one)
        return judge.score(with_shared_cut(start, logits, judge).classes(logits))

    def calibration(self, held: HeldOut) -> Cuts:
        return with_slope(held.logits, held.classes, held.counts)

    def fit(self, held: HeldOut, dropped: Collection[str] | None = None) -> Tuned[Decision]:
        def shared(cuts: Cuts, rows: HeldOut) -> Cuts:
            return with_shared_cut(cuts, rows.logits, self.judge(rows))

        def leaning(cuts: Cuts, rows: HeldOut) -> Cuts:
            return with_shared_cut(cuts, rows.logits, self.judge(rows), LEANS)

        def own(cuts: Cuts, rows: HeldOut) -> Cuts:
            # The least number of rows is meant for all the held-out rows, of which a fit may see a share.
            least = self.tuning.threshold_rows * len(rows.ids) // len(held.ids)
            return with_own_cuts(cuts, rows.logits, self.judge(rows), least)

        # The shared cut comes first: against a cut that is too high, any step that gives more labels wins.
        asked: dict[str, Callable[[Cuts, HeldOut], Cuts]] = {"shared cut": shared}
        if self.tuning.at_least_one:
            asked["at_least_one"] = lambda cuts, rows: shared(replace(cuts, at_least_one=True), rows)
        if self.tuning.logit_adjustment:
            asked["logit_adjustment"] = leaning
        return self._cross_fit(held, self.calibration, asked | {"own cuts": own}, dropped)

    def assess(self, rows: Rows | HeldOut, raw: Decided, tuned: Decided) -> Assessment:
        judge, decided = self.judge(rows), {"raw": raw, "tuned": tuned}
        scores = {name: score_rows(judge.gold, judge.count(one.classes)) for name, one in decided.items()}
        readings = {name: own.metrics | {"score": own.score} for name, own in scores.items()}
        return Assessment(readings, scores["tuned"].classes, {})

    def mistakes(self, held: HeldOut, tuned: Decided) -> Iterator[tuple[int, list[str]]]:
        """The rows with the most wrong labels first."""
        names, chosen = np.array(list(self.task.labels.values())), tuned.classes
        wrong = chosen != held.classes
        for row in np.argsort(-wrong.sum(axis=1), kind="stable").tolist():
            if wrong[row].any():
                yield row, [";".join(names[wrong[row] & side[row]]) for side in (held.classes, chosen)]

    def vote(self, answers: Sequence[list[int]]) -> list[int]:
        """The labels that at least half of the members give."""
        votes = Counter(label for labels in answers for label in labels)
        return sorted(label for label in votes if 2 * votes[label] >= len(answers))

    def label_lists(self, classes: Classes) -> LabelLists:
        return label_lists(self.task, classes)

    def read_submission(self, ids: list[str], path: Path) -> LabelLists:
        labels, cells = list(self.task.labels), read_predictions(MultilabelInputs(self.task, ids), path).cells
        lists: LabelLists = [[] for _ in ids]
        for cell in cells.tolist():
            row, index = divmod(cell, len(labels))
            lists[row].append(labels[index])
        return lists

    def submission(self, ids: Sequence[str], labels: LabelLists, confidence: Sequence[float] = ()) -> str:
        return multilabel_submission(ids, [[*map(self.task.written, own)] for own in labels])
