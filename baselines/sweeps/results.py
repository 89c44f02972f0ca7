"""A sweep's one table, of its figures' mean and spread over seeds, and its plots."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

import numpy as np

from baselines.recipes.systems import require
from baselines.sweeps.running import Row, Sweep
from scorer.cli.shared import warn
from scorer.output.escaping import spreadsheet_text
from scorer.output.tables import TextTable
from scorer.reading.files import write_file
from scorer.reading.tables import table_text


class Summary(NamedTuple):
    """`sd` is the sample standard deviation, which one seed does not have."""

    mean: float | None
    sd: float | None

    def __str__(self) -> str:
        if self.mean is None:
            return "-"
        form = ",.0f" if abs(self.mean) >= 100 else ".4f"
        return f"{self.mean:{form}}" + (f" ± {self.sd:{form}}" if self.sd is not None else "")


def write_results(sweep: Sweep, rows: Sequence[Row], out: Path) -> TextTable:
    columns = list(dict.fromkeys(["score", *sweep.columns]))
    figures = [[summarise(row, column) for column in columns] for row in rows]
    warn(
        f"no run's metrics.json has a number at {key}; nested keys are dotted, like validation.tuned.accuracy"
        for key in [*columns, *filter(None, [sweep.plot])]
        if all(summarise(row, key).mean is None for row in rows)
    )
    header = ["name", "seeds", *(f"{column}_{part}" for column in columns for part in Summary._fields)]
    cells, shown = [], []
    for row, summaries in zip(rows, figures, strict=True):
        cells.append(
            [spreadsheet_text(row.name), len(row.runs), *(part for one in summaries for part in one)]
        )
        shown.append([row.name, str(len(row.runs)), *map(str, summaries)])
    tested = any(column.startswith("test") for column in columns)
    where = "On validation, but for the test columns" if tested else "On validation"
    grid = TextTable(f"{where}: mean ± standard deviation over seeds", ["name", "seeds", *columns], shown)
    write_file(out / "results.csv", table_text([*map(spreadsheet_text, header)], cells))
    write_file(out / "results.md", grid.markdown() + "\n")
    if sweep.plot or sweep.figures:
        _save_plots(sweep, rows, out)
    return grid


def summarise(row: Row, key: str) -> Summary:
    values = [value for run in row.runs if (value := _figure(run.metrics, key)) is not None]
    return Summary(mean(values) if values else None, stdev(values) if len(values) > 1 else None)


def _figure(metrics: Any, key: str) -> float | None:
    for part in key.split("."):
        metrics = metrics.get(part) if isinstance(metrics, dict) else None
    return metrics if isinstance(metrics, int | float) else None


def _save_plots(sweep: Sweep, rows: Sequence[Row], out: Path) -> None:
    require("neural")
    from baselines.sweeps import plots

    split, key = ("test", "test_score") if sweep.test else ("validation", "score")
    title = f"{split.capitalize()} score"
    rows = [row for row in rows if summarise(row, key).mean is not None]
    scores = {row.name: summarise(row, key) for row in rows}
    if sweep.plot:
        across = {row.name: summarise(row, sweep.plot).mean for row in rows}
        points = {name: (x, scores[name]) for name, x in across.items() if x is not None}
        plots.scatter(out / "results.png", points, sweep.plot, title)
    if "ranking" in sweep.figures:
        plots.ranking(out / "ranking.png", scores, title)
    if "confusions" in sweep.figures:
        files = {row.name: [run.folder / split / "confusion.csv" for run in row.runs] for row in rows}
        if not rows or not all(path.is_file() for paths in files.values() for path in paths):
            warn(["only runs that give a row one label have a confusion matrix, so none is drawn"])
            return
        matrices = {
            name: sum(np.loadtxt(path, int, delimiter=",", skiprows=1)[:, 1:] for path in paths)
            for name, paths in files.items()
        }
        plots.confusions(out / "confusions.png", matrices, list(rows[0].runs[0].task.labels))
