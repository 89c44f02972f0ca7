"""The rule for tasks that give each row one label."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from baselines.runs.ensemble_selection import select
from baselines.tables.data import Classes, LabelData, Labelled, Rows
from baselines.tables.held_out import HeldOut
from baselines.tables.rules.blend import Blend
from baselines.tables.rules.rule import Assessment, Decision, LabelLists, Rule
from baselines.tables.rules.thresholds import Judge, Thresholds, fit_thresholds
from baselines.tables.settings import Data, Tuning
from baselines.tables.sources import open_table, read_people, with_columns
from scorer.core.answers import majority
from scorer.core.counts import Floats, Ints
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

    def _tuning_judge(self, rows: Rows | HeldOut) -> Judge:
        return Judge(self.task, rows.classes, rows.subgroups, self.tuning.balanced)

    def untuned_score(self, rows: Rows | HeldOut, logits: Floats, counts: Ints) -> float:
        return self._tuning_judge(rows).score(Thresholds.raw(counts).classes(logits))

    def fit(self, held: HeldOut) -> Thresholds:
        return fit_thresholds(self._tuning_judge(held), held.logits, held.counts, self.tuning)

    def describe(self, held: HeldOut, decision: Decision) -> str:
        chosen = decision.classes(held.logits)
        plain = f"validation score {Judge(self.task, held.classes, held.subgroups).score(chosen):.4f}"
        if not self.tuning.balanced:
            return plain
        return f"{plain} ({self._tuning_judge(held).score(chosen):.4f} balanced)"

    def assess(self, rows: Rows | HeldOut, logits: Floats, decision: Decision) -> Assessment:
        judge = Judge(self.task, rows.classes, rows.subgroups)
        _, raw = report_of(judge, Thresholds.raw(decision.counts), logits)
        report, tuned = report_of(judge, decision, logits)
        readings = {"raw": raw, "tuned": tuned, "abstaining": abstaining(report, self.tuning.abstain_below)}
        labels, cells = list(self.task.labels), judge.gold.confusion(report.predictions)
        indices = range(len(labels))
        matrix = ([labels[gold], *(cells[gold, predicted] for predicted in indices)] for gold in indices)
        confusion = table_text(["gold", *map(str, labels)], matrix)
        return Assessment(readings, report.scores.classes, {"confusion.csv": confusion})

    def mistakes(self, held: HeldOut, decision: Decision) -> Iterator[tuple[int, list[str]]]:
        """The most confident first, since those are where the gold is most often wrong."""
        names, predicted = list(self.task.labels.values()), decision.classes(held.logits)
        confidence = decision.confidence(held.logits, predicted)
        for row in np.argsort(-confidence, kind="stable").tolist():
            if predicted[row] != held.classes[row]:
                yield row, [names[held.classes[row]], names[predicted[row]], f"{confidence[row]:.4f}"]

    def for_blend(self, members: Sequence[Rule]) -> Rule:
        """The members are calibrated already, so only the logit adjustment is tuned."""
        each = [rule.tuning for rule in members if isinstance(rule, OneLabelRule)]
        tuning = Tuning(
            temperature=False,
            logit_adjustment=True,
            lowest_tau=min(own.lowest_tau for own in each),
            balanced=any(own.balanced for own in each),
        )
        return OneLabelRule(self.task, tuning)

    def blend(self, members: Floats, held: HeldOut, counts: Ints, *, by_score: bool) -> Blend:
        if not by_score:
            return Blend.fit(members, held.classes, counts.min(axis=0))
        judge = self._tuning_judge(held)

        def score(weights: Floats) -> float:
            blend = Blend.weighted(weights, counts)
            logits = blend(members)
            return judge.score(fit_thresholds(judge, logits, blend.counts, self.tuning).classes(logits))

        return Blend.weighted(select(len(members), score), counts)

    def vote(self, answers: Sequence[list[int]]) -> list[int]:
        return majority(answers, one_answer=True)

    def label_lists(self, classes: Classes) -> LabelLists:
        labels = list(self.task.labels)
        return [[labels[index]] for index in classes.tolist()]

    def read_submission(self, ids: list[str], path: Path) -> LabelLists:
        return self.label_lists(read_predictions(LabelInputs(self.task, ids), path).classes)

    def submission(self, ids: Sequence[str], labels: LabelLists, confidence: Sequence[float] = ()) -> str:
        return label_submission(ids, [self.task.written(label) for (label,) in labels], confidence or None)


def report_of(judge: Judge, decision: Decision, logits: Floats) -> tuple[Report, dict[str, float]]:
    """The scorer's report of the decision's labels, and its figures with those of calibration."""
    predicted = decision.classes(logits)
    confidence = decision.confidence(logits, predicted)
    report = Report(judge.gold, LabelPredictions(predicted, confidence, []))
    errors = decision.probabilities(logits)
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
