"""A sweep's one table, of validation figures' mean and spread over seeds, and its plot."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

from baselines.sweep import Row, Sweep
from baselines.systems import require
from scorer.commandline import warn
from scorer.output.escaping import spreadsheet_text
from scorer.output.tables import TextTable
from scorer.reading.files import replacing, write_file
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
    grid = TextTable(
        "On validation: mean ± standard deviation over seeds", ["name", "seeds", *columns], shown
    )
    write_file(out / "results.csv", table_text([*map(spreadsheet_text, header)], cells))
    write_file(out / "results.md", grid.markdown() + "\n")
    if sweep.plot:
        _save_plot(rows, sweep.plot, out / "results.png")
    return grid


def summarise(row: Row, key: str) -> Summary:
    values = [value for run in row.runs if (value := _figure(run.metrics, key)) is not None]
    return Summary(mean(values) if values else None, stdev(values) if len(values) > 1 else None)


def _figure(metrics: Any, key: str) -> float | None:
    for part in key.split("."):
        metrics = metrics.get(part) if isinstance(metrics, dict) else None
    return metrics if isinstance(metrics, int | float) else None


def _save_plot(rows: Sequence[Row], key: str, path: Path) -> None:
    require("neural")
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    figure = Figure(figsize=(8, 4.2 + 0.22 * len(rows)), layout="constrained")
    axes = figure.subplots()
    points = [(row.name, summarise(row, key).mean, summarise(row, "score")) for row in rows]
    drawn: dict[str, Any] = {
        name.replace("$", r"\$"): axes.errorbar(x, score.mean, score.sd, fmt="os^Dv"[place % 5], capsize=3)
        for place, (name, x, score) in enumerate(points)
        if x is not None and score.mean is not None
    }
    axes.set(xlabel=key.replace("$", r"\$"), ylabel="Validation score")
    if axes.get_xlim()[1] > 10_000:
        axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)
    figure.legend(list(drawn.values()), list(drawn), loc="outside lower center", frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=110)
