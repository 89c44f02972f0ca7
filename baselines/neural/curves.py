"""Training curves, as numbers and as a plot."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from baselines.runs.folder import Run
from scorer.reading.files import replacing

_TITLES = {
    "loss": "Training loss",
    "eval_score": "Validation score",
    "learning_rate": "Highest learning rate",
}


def save_curves(run: Run, history: list[dict[str, Any]]) -> None:
    curves = {key: [(entry["step"], entry[key]) for entry in history if key in entry] for key in _TITLES}
    run.write_json("curves.json", curves)
    figure = Figure(figsize=(12, 3.4), layout="constrained")
    for axes, (key, title) in zip(
        figure.subplots(1, len(_TITLES), sharex=True), _TITLES.items(), strict=True
    ):
        axes.plot(*zip(*curves[key], strict=True), marker="o" if key == "eval_score" else "")
        axes.set(title=title, xlabel="Optimiser step")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.grid(alpha=0.3)
    with replacing(run.folder / "curves.png") as scratch:
        figure.savefig(scratch, format="png", dpi=110)
