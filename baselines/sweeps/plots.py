"""A sweep's plots: the score against a figure, the rows in order of their score, and confusion matrices."""

from collections.abc import Mapping
from math import ceil, sqrt
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from scorer.core.counts import ratio
from scorer.reading.files import replacing

# With more classes than this, the cells have no room for numbers.
_FEW = 12


def scatter(path: Path, points: Mapping[str, tuple[float, Any]], across: str, title: str) -> None:
    """Each row has a figure, and a score with a mean and a spread."""
    figure = Figure(figsize=(8, 4.2 + 0.22 * len(points)), layout="constrained")
    axes = figure.subplots()
    drawn: dict[str, Any] = {
        name.replace("$", r"\$"): axes.errorbar(x, score.mean, score.sd, fmt="os^Dv"[index % 5], capsize=3)
        for index, (name, (x, score)) in enumerate(points.items())
    }
    axes.set(xlabel=across.replace("$", r"\$"), ylabel=title)
    if axes.get_xlim()[1] > 10_000:
        axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    figure.legend(list(drawn.values()), list(drawn), loc="outside lower center", frameon=False)
    _save(figure, path)


def ranking(path: Path, scores: Mapping[str, Any], title: str) -> None:
    names = sorted(scores, key=lambda name: -scores[name].mean)
    figure = Figure(figsize=(9, 1.2 + 0.4 * len(names)), layout="constrained")
    axes = figure.subplots()
    means, spreads = [scores[name].mean for name in names], [scores[name].sd or np.nan for name in names]
    axes.bar_label(axes.barh(range(len(names)), means, xerr=spreads, color="#6baed6"), fmt="%.4f", padding=4)
    axes.set_yticks(range(len(names)), [fill(name, 45) for name in names], parse_math=False)
    axes.set(xlabel=title, xlim=(0, 1.12), xticks=np.arange(6) / 5)
    axes.invert_yaxis()
    _save(figure, path)


def confusions(path: Path, matrices: Mapping[str, Any], labels: list[int]) -> None:
    across = ceil(sqrt(len(matrices)))
    down = ceil(len(matrices) / across)
    figure = Figure(figsize=(3.6 * across + 1, 3.7 * down), layout="constrained")
    ticks = range(0, len(labels), ceil(len(labels) / _FEW))
    for index, (name, counts) in enumerate(matrices.items(), 1):
        axes = figure.add_subplot(down, across, index)
        shares = ratio(counts.astype(float), counts.sum(axis=1, keepdims=True))
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_title(fill(name, 36), fontsize=10, parse_math=False)
        axes.set(xlabel="Predicted label", ylabel="Gold label")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(ticks, [str(labels[tick]) for tick in ticks])
        for (gold, chosen), count in np.ndenumerate(counts) if len(labels) <= _FEW else ():
            colour = "white" if shares[gold, chosen] > 0.5 else "black"
            axes.text(chosen, gold, str(count), ha="center", va="center", color=colour, fontsize=8)
    figure.colorbar(image, ax=figure.axes, shrink=0.6, label="Share of the gold label's rows")
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
