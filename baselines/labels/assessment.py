"""The last step of training: tune the decision on validation, and record how the system does."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from baselines.labels.data import LabelData, read_labels, read_test
from baselines.labels.decision import Decision, Judge, fit_decision
from baselines.labels.held_out import DECISION, HeldOut
from baselines.labels.reports import headline_scores, stored_test_logits, write_per_class, write_readings
from baselines.labels.safety import settled_held_out
from baselines.runs.folder import Run
from scorer.core.counts import Floats
from scorer.core.scores import score_rows
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.submission import LabelPredictions
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import write_file
from scorer.reading.tables import table_text
from scorer.tasks.evaluation import Report

_COLUMNS = ("coverage", "accuracy", "macro_f1", "weighted_f1", "ece", "brier")


@dataclass(frozen=True)
class Reading:
    """One way to turn a split's logits into labels, and how it does."""

    report: Report
    confidence: Floats
    correct: Any
    figures: dict[str, float]


def tune(run: Run, dataset: Callable[[], LabelData]) -> dict[str, Any]:
    def argmax_score(held: HeldOut) -> float:
        judge = Judge(run.task, held.classes, held.subgroups)
        return judge.score(Decision.raw(held.counts).classes(held.logits))

    run, held = settled_held_out(run, dataset, argmax_score)
    tuning_judge = Judge(run.task, held.classes, held.subgroups, run.recipe.tuning.balanced)
    decision = fit_decision(tuning_judge, held.logits, held.counts, run.recipe.tuning)
    run.write_json(DECISION, asdict(decision))
    _list_mistakes(run, held, decision)
    judge = Judge(run.task, held.classes, held.subgroups)
    splits = {"validation": _record(run, "validation", decision, held.logits, judge)}
    if test := read_test(run, read_labels):
        judge = Judge(run.task, test.classes, test.subgroups)
        splits["test"] = _record(run, "test", decision, stored_test_logits(run, test.texts), judge)
    write_readings(run, splits, _COLUMNS)
    return headline_scores(splits) | splits


def _list_mistakes(run: Run, held: HeldOut, decision: Decision) -> None:
    """The most confident first, since those are where the gold is most often wrong. It holds no text."""
    predicted = decision.classes(held.logits)
    confidence = decision.confidence(held.logits, predicted)
    names = [spreadsheet_text(name) for name in run.task.labels.values()]
    rows = (
        [
            held.numbers[row],
            spreadsheet_text(held.ids[row]),
            names[held.classes[row]],
            names[predicted[row]],
            f"{confidence[row]:.4f}",
        ]
        for row in np.argsort(-confidence, kind="stable")
        if predicted[row] != held.classes[row]
    )
    header = ["row", "id", "gold", "predicted", "confidence"]
    write_file(run.folder / "validation" / "misclassified.csv", table_text(header, rows))


def read(judge: Judge, decision: Decision, logits: Floats) -> Reading:
    classes = judge.classes
    predicted = decision.classes(logits)
    confidence, correct = decision.confidence(logits, predicted), predicted == classes
    report = Report(judge.gold, LabelPredictions(predicted, confidence, []))
    errors = decision.probabilities(logits)
    errors[np.arange(len(classes)), classes] -= 1
    calibration = {
        "ece": expected_calibration_error(confidence, correct),
        "brier": float((errors**2).sum(axis=1).mean()),
    }
    figures = {"coverage": 1.0, **report.scores.metrics, **calibration, "score": report.score}
    return Reading(report, confidence, correct, figures)


def abstaining(report: Report, below: float) -> dict[str, float]:
    """The scores on the confident rows alone, which cannot be compared with scores on all rows."""
    kept = (report.predictions.confidence >= below) & report.gold.scored
    metrics = score_rows(report.gold, report.counts, kept).metrics if kept.any() else {}
    return {"below": below, "coverage": float(kept.sum() / report.gold.scored.sum()), **metrics}


def _record(run: Run, split: str, decision: Decision, logits: Floats, judge: Judge) -> dict[str, Any]:
    raw = read(judge, Decision.raw(decision.counts), logits)
    tuned = read(judge, decision, logits)
    labels, places = list(run.task.labels), range(len(run.task.labels))
    cells = judge.gold.confusion(tuned.report.predictions)
    confusion = [[cells[gold, predicted] for predicted in places] for gold in places]
    matrix = ([label, *row] for label, row in zip(labels, confusion, strict=True))
    write_file(run.folder / split / "confusion.csv", table_text(["gold", *map(str, labels)], matrix))
    write_per_class(run, split, tuned.report.scores.classes)
    # The quick recipes work without the `neural` extra, which brings matplotlib.
    if find_spec("matplotlib"):
        from baselines.labels import plots

        plots.confusion(run.folder / split / "confusion.png", run.task, np.array(confusion))
        plots.per_class(run.folder / split / "per_class.png", run.task, tuned.report.scores.classes)
        curves = {name: (one.confidence, one.correct) for name, one in (("raw", raw), ("tuned", tuned))}
        plots.calibration(run.folder / split / "reliability.png", curves)
    return {
        "rows": len(logits),
        "raw": raw.figures,
        "tuned": tuned.figures,
        "abstaining": abstaining(tuned.report, run.recipe.tuning.abstain_below),
    }
