"""The last step of training: tune the decision on validation, and record how the system does."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from baselines.labels.data import read_test
from baselines.labels.decision import Decision, Judge, fit_decision
from baselines.labels.held_out import DECISION, HeldOut, read_held_out
from baselines.labels.models import mean_logits
from baselines.run import Run, digest_of
from scorer.core.counts import Floats
from scorer.core.scores import score_rows
from scorer.evaluation import Report
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.submission import LabelPredictions
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import write_file
from scorer.reading.tables import table_text

_TEST = "test.safetensors"
_COLUMNS = ("coverage", "accuracy", "macro_f1", "weighted_f1", "ece", "brier")


@dataclass(frozen=True)
class Reading:
    """One way to turn a split's logits into labels, and how it does."""

    report: Report
    confidence: Floats
    correct: Any
    figures: dict[str, float]


def tune(run: Run, dataset: object) -> dict[str, Any]:
    """The stored logits are all that this needs, so it works where the training data is gone."""
    held, settings = read_held_out(run), run.recipe.tuning
    tuning_judge = Judge(run.task, held.classes, held.subgroups, settings.balanced)
    decision = fit_decision(tuning_judge, held.logits, held.counts, settings)
    run.write_json(DECISION, asdict(decision))
    _list_mistakes(run, held, decision)
    judge = Judge(run.task, held.classes, held.subgroups)
    splits = {"validation": _record(run, "validation", decision, held.logits, judge)}
    if test := read_test(run):
        judge = Judge(run.task, test.classes, test.subgroups)
        splits["test"] = _record(run, "test", decision, _test_logits(run, test.texts), judge)
    columns = list(dict.fromkeys([*_COLUMNS, *splits["validation"]["tuned"]]))
    write_file(
        run.folder / "metrics.csv", table_text(("split", "reading", *columns), _table(splits, columns))
    )
    scores = {
        f"{prefix}{name}": splits[split][reading]["score"]
        for split, prefix in (("validation", ""), ("test", "test_"))
        for reading, name in (("tuned", "score"), ("raw", "raw_score"))
        if split in splits
    }
    return scores | splits


def _test_logits(run: Run, texts: Sequence[str]) -> Floats:
    """Kept, so that tuning again runs no model. They serve while the texts and settings are the same."""
    digest = np.frombuffer(bytes.fromhex(digest_of([texts, run.recipe.prediction.model_dump()])), np.uint8)
    if not (run.folder / _TEST).is_file() or (run.read_arrays(_TEST)["digest"] != digest).any():
        run.write_arrays(_TEST, {"logits": mean_logits(run, texts), "digest": digest})
    return run.read_arrays(_TEST)["logits"]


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
    confusion = tuned.report.to_dict()["confusion_matrix"]["counts"]
    labels = list(run.task.labels)
    matrix = ([label, *row] for label, row in zip(labels, confusion, strict=True))
    write_file(run.folder / split / "confusion.csv", table_text(["gold", *map(str, labels)], matrix))
    per_class = [asdict(row) | {"name": spreadsheet_text(row.name)} for row in tuned.report.scores.classes]
    cells = (list(row.values()) for row in per_class)
    write_file(run.folder / split / "per_class.csv", table_text(list(per_class[0]), cells))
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


def _table(splits: dict[str, dict[str, Any]], columns: Sequence[str]) -> Iterator[list[Any]]:
    for split, readings in splits.items():
        for name in ("raw", "tuned", "abstaining"):
            yield [split, name, *(readings[name].get(column, "") for column in columns)]
