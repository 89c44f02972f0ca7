"""The plots of a label run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from scorer.core.counts import Floats, Ints, ratio
from scorer.core.scores import ClassScores
from scorer.core.task import Task
from scorer.kinds.labels.calibration import expected_calibration_error, reliability
from scorer.reading.files import replacing

# With more classes than this, cells and names no longer fit.
_FEW = 12


def confusion(path: Path, task: Task, counts: Ints) -> None:
    few = len(counts) <= _FEW
    figure = Figure(figsize=(8, 5) if few else (9, 8), layout="constrained")
    axes = figure.subplots()
    shares = ratio(counts.astype(float), counts.sum(axis=1, keepdims=True))
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="Share of the gold label's rows")
    ticks = range(0, len(counts), 1 if few else len(counts) // _FEW)
    labels = [list(task.labels)[tick] for tick in ticks]
    axes.set_xticks(ticks, list(map(str, labels)))
    axes.set_yticks(ticks, [_name(task, label) for label in labels], parse_math=False)
    axes.set(xlabel="Predicted label", ylabel="Gold label", title="Confusion matrix")
    for (down, across), count in np.ndenumerate(counts) if few else ():
        colour = "white" if shares[down, across] > 0.5 else "black"
        axes.text(across, down, str(count), ha="center", va="center", color=colour)
    _save(figure, path)


def per_class(path: Path, task: Task, classes: Sequence[ClassScores]) -> None:
    rows = sorted(classes, key=lambda row: -row.support)
    figure = Figure(figsize=(8, min(40, 2.5 + 0.16 * len(rows))), layout="constrained")
    axes = figure.subplots()
    places = range(len(rows))
    axes.barh(places, [row.f1 for row in rows], color="#b9d3ea", label="F1")
    axes.plot([row.precision for row in rows], places, "o", ms=5, color="#08519c", label="Precision")
    axes.plot([row.recall for row in rows], places, "x", ms=6, color="#d95f02", label="Recall")
    names = [f"{_name(task, row.label)} ({row.support})" for row in rows]
    axes.set_yticks(places, names, fontsize=8, parse_math=False)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.4, -0.6), ylabel="Label (gold rows)")
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper center", ncols=3)
    _save(figure, path)


def calibration(path: Path, readings: Mapping[str, tuple[Floats, Any]]) -> None:
    """Each reading is its rows' confidence, and whether they are right."""
    figure = Figure(figsize=(5.5, 6.5), layout="constrained")
    curve, histogram = figure.subplots(2, 1, sharex=True, height_ratios=(3, 1))
    curve.plot((0, 1), (0, 1), ":", color="grey")
    for name, (confidence, correct) in readings.items():
        bins = reliability(confidence, correct)
        label = f"{name} (ECE {expected_calibration_error(confidence, correct):.3f})"
        curve.plot([one.confidence for one in bins], [one.accuracy for one in bins], "o-", label=label)
        histogram.hist(confidence, bins=10, range=(0, 1), histtype="step", linewidth=1.5)
    curve.set(title="Reliability", ylabel="Accuracy")
    curve.legend()
    histogram.set(xlabel="Confidence", ylabel="Rows")
    _save(figure, path)


def _name(task: Task, label: int) -> str:
    # The default font lacks most scripts; per_class.csv has every name.
    named = len(task.labels) <= _FEW and task.labels[label].isascii()
    return f"{label}: {shorten(task.labels[label], 34, placeholder='...')}" if named else str(label)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
