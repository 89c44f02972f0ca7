"""What each inference step adds to the one before, from one checkpoint, with paired intervals.

Each step is tuned on validation, kept whether it wins there or not, and scored on another split.

python benchmarks/tagger_ablation.py RUN DATA
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from baselines.neural.inference import ready_to_predict
from baselines.recipes.reading import merged
from baselines.runs.folder import Run
from baselines.runs.training import tune_again
from baselines.spans.answers import report
from baselines.spans.data import read_split_of, stats_in
from baselines.spans.inference import route, view_notes
from baselines.spans.network import open_network
from baselines.spans.settings import TaggerRecipe, TaggerRun
from baselines.spans.windows import Reader
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.task import SpanTask
from scorer.output.tables import TextTable
from scorer.results.comparison import compare_counts
from scorer.tasks.evaluation import Report

_PLAIN = {"viterbi": False, "whole_words": False, "outside_bias": 0, "routed": []}
_NO_LIMITS: dict[str, Any] = {"thresholds": {}, "min_length": {}, "max_length": {}}
_SPECIALISTS = [[0.4, 0.4, 0.1, 0.1], [0.5, 0.5, 0, 0], [0.3, 0.3, 0.2, 0.2], [0.1, 0.1, 0.4, 0.4]]


def steps(run: TaggerRun, routed: list[int]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The paper's four views, scaled to the run's window. Until their step, only the first has weight."""
    full, categories = run.recipe.windows.size, list(run.task.labels)
    views = [{"size": size, "offset": shift} for size in (full, full * 2 // 3) for shift in (0, size // 2)]
    first_only = [view | {"anchor": float(view is views[0])} for view in views]
    start = {"prediction": _PLAIN | _NO_LIMITS | {"views": first_only}, "tuning": {}}
    yield "one view, best tag for each token", start
    yield "Viterbi", {"prediction.viterbi": True, "tuning.keep_all": True}
    yield "whole words", {"prediction.whole_words": True}
    yield "four views", {"prediction.views": views}
    yield "bias for or against O", {"tuning.outside_bias": [1.0, 0.5, -0.5, -1.0]}
    yield "length calibration", {"tuning.min_length": categories, "tuning.max_length": categories}
    yield "routing", {"prediction.routed": routed, "tuning.specialist_weights": _SPECIALISTS}
    yield "per-category thresholds", {"tuning.thresholds": [0.3, 0.4, 0.5, 0.6, 0.7, 0.8]}


def tuned_steps(run: TaggerRun, data: Path, routed: list[int]) -> Iterator[tuple[str, Any]]:
    with TemporaryDirectory() as scratch:
        for number, (name, change) in enumerate(steps(run, routed)):
            step = run.retuned(merged({}, change), Path(scratch, str(number)))
            tune_again(run, step, str(data))
            run = Run.open(step.folder).expecting(TaggerRecipe, SpanTask)
            yield name, run.recipe.prediction


def paired_change(before: Report, after: Report) -> tuple[float, float, float]:
    """The later score less the earlier, and the two ends of its interval."""
    (gap,) = compare_counts(after.gold, {"after": after.counts, "before": before.counts}).differences
    sign = 1 if gap.first == "after" else -1
    low, high = sorted((sign * gap.interval.low, sign * gap.interval.high))
    return sign * gap.difference, low, high


@click.command(help=__doc__)
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--split", default="test")
@click.option("--routed", type=int, multiple=True, default=[4, 7], help="A category for the Specialist.")
def main(folder: Path, data: Path, split: str, routed: tuple[int, ...]) -> None:
    run = Run.open(folder).expecting(TaggerRecipe, SpanTask)
    settings = dict(tuned_steps(run, data, list(routed)))
    gold = prepare_gold(run.task, read_split_of(run.task, data, split), stats_in(data))
    network, tokenizer = open_network(run)
    ready_to_predict(network, run.recipe.prediction, tokenizer)
    reader, texts = Reader(tokenizer, run.recipe.preparation), list(gold.inputs.notes.values())
    viewed = dict(zip(gold.ids, view_notes(network, reader, texts, settings["four views"]), strict=True))
    rows, before = [], None
    for name, step in settings.items():
        result = report(gold, route(viewed, step, run.task))
        change = ["", ""]
        if before is not None:
            gain, low, high = paired_change(before, result)
            change = [f"{gain:+.4f}", f"{low:+.4f} to {high:+.4f}"]
        rows.append([name, f"{result.scores.metrics[gold.headline]:.4f}", f"{result.score:.4f}", *change])
        before = result
    header = ["Step added", gold.scheme.headline.title, "Score", "Change", "95% interval"]
    click.echo(TextTable(f"{run.name} on the {split} split", header, rows).markdown())


if __name__ == "__main__":
    main()
