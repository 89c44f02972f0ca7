"""What each inference step adds to the one before, from one checkpoint, with paired intervals.

python benchmarks/tagger_ablation.py RUN MEDDEC_FOLDER
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from baselines.run import Run
from baselines.spans.data import Predicted, SpanData, read_data, read_gold, report
from baselines.spans.inference import Viewed, route, view_notes
from baselines.spans.settings import Prediction, TaggerTuning
from baselines.spans.tagger import open_network
from baselines.spans.tuning import tune
from baselines.workflow import plan_run
from scorer.output.tables import TextTable
from scorer.stats.comparison import compare_counts


def steps(run: Run, corpus: SpanData, validation: Mapping[str, Viewed]) -> Iterator[tuple[str, Prediction]]:
    """Each step's settings. All that is searched for is chosen on validation."""
    paper = plan_run("medexact-paper", Path(), None).recipe

    def tuned(settings: Prediction, tuning: TaggerTuning) -> Prediction:
        return tune(settings, tuning, corpus, lambda new: route(validation, new, run.task))

    views = run.recipe.prediction.views
    first_only = [view.model_copy(update={"anchor": float(view is views[0])}) for view in views]
    yield "one view, best tag for each token", (settings := Prediction(views=first_only, viterbi=False))
    yield "Viterbi", (settings := settings.model_copy(update={"viterbi": True}))
    yield "whole words", (settings := settings.model_copy(update={"whole_words": True}))
    weighted = [
        view.model_copy(update={"anchor": papers.anchor, "specialist": papers.specialist})
        for view, papers in zip(views, paper.prediction.views, strict=True)
    ]
    yield "four views", (settings := settings.model_copy(update={"views": weighted}))
    yield (
        "bias against O",
        (settings := tuned(settings, TaggerTuning(outside_bias=run.recipe.tuning.outside_bias))),
    )
    lengths = TaggerTuning(min_length=paper.tuning.min_length, max_length=paper.tuning.max_length)
    yield "length calibration", (settings := tuned(settings, lengths))
    settings = settings.model_copy(update={"routed": paper.prediction.routed})
    yield (
        "routing",
        (settings := tuned(settings, TaggerTuning(specialist_weights=paper.tuning.specialist_weights))),
    )
    yield "per-category thresholds", tuned(settings, TaggerTuning(thresholds=[0.3, 0.4, 0.5, 0.6, 0.7, 0.8]))


@click.command(help=__doc__)
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("data")
@click.option("--split", default="test")
def main(folder: Path, data: str, split: str) -> None:
    run = Run.open(folder)
    corpus = read_data(run, data)
    network = open_network(run)
    gold = read_gold(run.task, data, split, run.recipe.tokenizer)
    validation, scored = (
        view_notes(*network, part.inputs.notes, run.recipe.prediction) for part in (corpus.validation, gold)
    )
    rows = []
    before: Predicted | None = None
    for name, settings in steps(run, corpus, validation):
        after = route(scored, settings, run.task)
        result = report(gold, after)
        change = ["", ""]
        if before is not None:
            (gap,) = compare_counts(
                gold, {"after": result.counts, "before": report(gold, before).counts}
            ).differences
            sign = 1 if gap.first == "after" else -1
            low, high = sorted((sign * gap.interval.low, sign * gap.interval.high))
            change = [f"{sign * gap.difference:+.4f}", f"{low:+.4f} to {high:+.4f}"]
        rows.append([name, f"{result.scores.metrics['base_score']:.4f}", f"{result.score:.4f}", *change])
        before = after
    header = ["Step added", "Base", "Final", "Change", "95% interval"]
    click.echo(TextTable(f"{run.name} on the {split} split", header, rows).markdown())


if __name__ == "__main__":
    main()
