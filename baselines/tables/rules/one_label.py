"""The rule for tasks that give each row one label."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from baselines.runs.cross_fitting import Tuned
from baselines.tables.data import Classes, LabelData, Labelled, Rows
from baselines.tables.held_out import HeldOut
from baselines.tables.rules.rule import Assessment, Decided, Decision, LabelLists, Rule
from baselines.tables.rules.thresholds import (
    Judge,
    Thresholds,
    balancing,
    with_tau,
    with_temperature,
    with_thresholds,
)
from baselines.tables.settings import Data, Tuning
from baselines.tables.sources import open_table, read_people, with_columns
from scorer.core.answers import majority
from scorer.core.counts import Floats, Ints
from scorer.core.metrics import MACRO_F1
from scorer.core.scores import score_rows
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.rows import read_examples
from scorer.kinds.labels.submission import LabelInputs, LabelPredictions, label_submission
from scorer.kinds.table_task import TableTask
from scorer.reading.problems import InputError
from scorer.reading.tables import table_text
from scorer.tasks.evaluation import Report, read_predictions


class OneLabelRule(Rule):
    decision_type = Thresholds
    one_label = True
    tuning: Tuning
    metric_columns = ("coverage", "accuracy", "macro_f1", "weighted_f1", "ece", "brier")
    mistake_columns = ("gold", "predicted", "confidence")

    def __init__(self, task: TableTask, tuning: Tuning) -> None:
        self.task, self.tuning = task, tuning

    def read_table(self, source: str, settings: Data, split: str) -> Labelled:
        task = with_columns(self.task, settings.text_column, settings.label_column)
        table = open_table(source, task, split, one_label=True)
        found = read_examples(table, task, labelled=True)
        classes = np.array([task.positions[label] for label in found.labels])
        patients, subgroups = read_people(table, task) or ([""] * len(classes), {})
        return Labelled(found.ids, found.texts, [*found.labels], classes, found.labels, patients, subgroups)

    def check(self, data: LabelData, source: str, folds: int) -> None:
        if len(set(data.first_training_rows().classes.tolist())) < 2:
            advice = "raise train_fraction" if len(set(data.strata)) > 1 else "check the label column"
            raise InputError(f"{source}: training needs rows of at least two labels; {advice}")

    def counts(self, rows: Rows) -> Ints:
        return np.bincount(rows.classes, minlength=len(self.task.labels))

    def judge(self, rows: Rows | HeldOut) -> Judge:
        return Judge(self.task, rows.classes, rows.subgroups, self.tuning.balanced)

    def untuned_score(self, rows: Rows | HeldOut, logits: Floats, counts: Ints) -> float:
        return self.judge(rows).score(Thresholds.raw(counts).classes(logits))

    def calibration(self, held: HeldOut) -> Thresholds:
        if not self.tuning.temperature:
            return Thresholds.raw(held.counts)
        return with_temperature(held.logits, held.classes, held.counts)

    def fit(self, held: HeldOut, dropped: Collection[str] | None = None) -> Tuned[Decision]:
        def tau(decision: Thresholds, rows: HeldOut) -> Thresholds:
            return with_tau(decision, rows.logits, self.judge(rows), self.tuning.lowest_tau)

        def thresholds(decision: Thresholds, rows: HeldOut) -> Thresholds:
            # The least number of rows is meant for all the held-out rows, of which a fit may see a share.
            least = self.tuning.threshold_rows * len(rows.ids) // len(held.ids)
            return with_thresholds(decision, rows.logits, self.judge(rows), least)

        each = {"logit_adjustment": tau, "thresholds": thresholds}
        asked = {name: step for name, step in each.items() if getattr(self.tuning, name)}
        return self._cross_fit(held, self.calibration, asked, dropped)

    def reweighting(self, held: HeldOut) -> Floats | None:
        """A test set for macro-F1 often has another mix of classes, so no gain may rest on this one."""
        plain_macro = self.task.metric == MACRO_F1.name and not self.tuning.balanced
        return balancing(held.classes) if plain_macro else None

    def describe(self, held: HeldOut, classes: Classes) -> str:
        plain = f"validation score {Judge(self.task, held.classes, held.subgroups).score(classes):.4f}"
        return f"{plain} ({self.judge(held).score(classes):.4f} balanced)" if self.tuning.balanced else plain

    def assess(self, rows: Rows | HeldOut, raw: Decided, tuned: Decided) -> Assessment:
        judge = Judge(self.task, rows.classes, rows.subgroups)
        report, figures = report_of(judge, tuned)
        confident = abstaining(report, self.tuning.abstain_below)
        readings = {"raw": report_of(judge, raw)[1], "tuned": figures, "abstaining": confident}
        labels, cells = list(self.task.labels), judge.gold.confusion(report.predictions)
        indices = range(len(labels))
        matrix = ([labels[gold], *(cells[gold, predicted] for predicted in indices)] for gold in indices)
        confusion = table_text(["gold", *map(str, labels)], matrix)
        return Assessment(readings, report.scores.classes, {"confusion.csv": confusion})

    def mistakes(self, held: HeldOut, tuned: Decided) -> Iterator[tuple[int, list[str]]]:
        """The most confident first, since those are where the gold is most often wrong."""
        names, predicted = list(self.task.labels.values()), tuned.classes
        confidence = tuned.confidence()
        for row in np.argsort(-confidence, kind="stable").tolist():
            if predicted[row] != held.classes[row]:
                yield row, [names[held.classes[row]], names[predicted[row]], f"{confidence[row]:.4f}"]

    def for_blend(self, members: Sequence[Rule]) -> Rule:
        """The members' own tuning is in their probabilities, so the blend may lean either way from there."""
        balanced = any(rule.tuning.balanced for rule in members if isinstance(rule, OneLabelRule))
        return OneLabelRule(self.task, Tuning(logit_adjustment=True, lowest_tau=-1, balanced=balanced))

    def vote(self, answers: Sequence[list[int]]) -> list[int]:
        return majority(answers, one_answer=True)

    def label_lists(self, classes: Classes) -> LabelLists:
        labels = list(self.task.labels)
        return [[labels[index]] for index in classes.tolist()]

    def read_submission(self, ids: list[str], path: Path) -> LabelLists:
        return self.label_lists(read_predictions(LabelInputs(self.task, ids), path).classes)

    def submission(self, ids: Sequence[str], labels: LabelLists, confidence: Sequence[float] = ()) -> str:
        return label_submission(ids, [self.task.written(label) for (label,) in labels], confidence or None)


def report_of(judge: Judge, decided: Decided) -> tuple[Report, dict[str, float]]:
    """The scorer's report of the labels, and its figures with those of calibration."""
    predicted, confidence = decided.classes, decided.confidence()
    report = Report(judge.gold, LabelPredictions(predicted, confidence, []))
    errors = decided.chances.copy()
    errors[np.arange(len(errors)), judge.classes] -= 1
    calibration = {
        "ece": expected_calibration_error(confidence, predicted == judge.classes),
        "brier": float((errors**2).sum(axis=1).mean()),
    }
    return report, {"coverage": 1.0, **report.scores.metrics, **calibration, "score": report.score}


def abstaining(report: Report, below: float) -> dict[str, float]:
    """The scores on the confident rows alone, which cannot be compared with scores on all rows."""
    kept = (report.predictions.confidence >= below) & report.gold.scored
    metrics = score_rows(report.gold, report.counts, kept).metrics if kept.any() else {}
    return {"below": below, "coverage": float(kept.sum() / report.gold.scored.sum()), **metrics}
