"""The last step of training: tune the decision on validation, and record how the system does."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from baselines.labels.data import Corpus
from baselines.labels.decision import Decision, Judge, tune
from baselines.run import Run
from scorer.core.counts import Floats, Ints
from scorer.core.scores import score_rows
from scorer.core.task import Task
from scorer.evaluation import Report
from scorer.kinds.labels.calibration import expected_calibration_error
from scorer.kinds.labels.submission import LabelPredictions
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import MEGABYTE, write_file
from scorer.reading.tables import table_text

DECISION, VALIDATION = "decision.json", "validation.safetensors"
_COLUMNS = ("coverage", "accuracy", "macro_f1", "weighted_f1", "ece", "brier")

# Cleaned texts in; a row of logits for each out, with a column for each of the task's labels.
Model = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Reading:
    """One way to turn a split's logits into labels, and how it does."""

    report: Report
    confidence: Floats
    correct: Any
    figures: dict[str, float]


def assess(run: Run, corpus: Corpus, model: Model, held_out_model: Model | None = None) -> dict[str, Any]:
    """`held_out_model` stands in on validation where `model` has been fitted on those rows too."""
    started = time.perf_counter()
    logits = (held_out_model or model)(corpus.validation.texts)
    speed = len(logits) / (time.perf_counter() - started)
    classes = corpus.validation.classes
    decision = tune(run.task, logits, classes, corpus.counts, run.recipe.tuning)
    run.write_json(DECISION, asdict(decision))
    table = np.frombuffer(bytes.fromhex(corpus.digest), np.uint8)
    stored = {"logits": logits.astype(np.float32), "classes": classes, "rows": corpus.validation.numbers}
    run.write_arrays(VALIDATION, stored | {"table": table})
    splits = {"validation": _record(run, "validation", decision, logits, classes)}
    if corpus.test:
        splits["test"] = _record(run, "test", decision, model(corpus.test.texts), corpus.test.classes)
    write_file(run.folder / "metrics.csv", table_text(("split", "reading", *_COLUMNS), _table(splits)))
    metric = run.task.metric
    return {
        "score": splits["validation"]["tuned"][metric],
        "raw_score": splits["validation"]["raw"][metric],
        **({"test_score": splits["test"]["tuned"][metric]} if corpus.test else {}),
        **({"test_raw_score": splits["test"]["raw"][metric]} if corpus.test else {}),
        "training_rows": len(corpus.train),
        "rows_per_second": round(speed, 1),
        **splits,
    }


def megabytes(paths: Any) -> float:
    return round(sum(path.stat().st_size for path in paths) / MEGABYTE, 3)


def read(task: Task, decision: Decision, logits: Floats, classes: Ints) -> Reading:
    predicted = decision.classes(logits)
    confidence, correct = decision.confidence(logits, predicted), predicted == classes
    report = Report(Judge(task, classes).gold, LabelPredictions(predicted, confidence, []))
    errors = decision.probabilities(logits)
    errors[np.arange(len(classes)), classes] -= 1
    calibration = {
        "ece": expected_calibration_error(confidence, correct),
        "brier": float((errors**2).sum(axis=1).mean()),
    }
    return Reading(report, confidence, correct, {"coverage": 1.0, **report.scores.metrics, **calibration})


def abstaining(report: Report, below: float) -> dict[str, float]:
    """The scores on the confident rows alone, which cannot be compared with scores on all rows."""
    kept = (report.predictions.confidence >= below) & report.gold.scored
    metrics = score_rows(report.gold, report.counts, kept).metrics if kept.any() else {}
    return {"below": below, "coverage": float(kept.sum() / report.gold.scored.sum()), **metrics}


def _record(run: Run, split: str, decision: Decision, logits: Floats, classes: Ints) -> dict[str, Any]:
    raw = read(run.task, Decision.raw(decision.counts), logits, classes)
    tuned = read(run.task, decision, logits, classes)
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
        "rows": len(classes),
        "raw": raw.figures,
        "tuned": tuned.figures,
        "abstaining": abstaining(tuned.report, run.recipe.tuning.abstain_below),
    }


def _table(splits: dict[str, dict[str, Any]]) -> Iterator[list[Any]]:
    for split, readings in splits.items():
        for name in ("raw", "tuned", "abstaining"):
            yield [split, name, *(readings[name].get(column, "") for column in _COLUMNS)]
