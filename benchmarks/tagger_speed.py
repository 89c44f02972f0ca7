"""The tagger's prediction beside the transformers pipeline, on the same weights, window and notes.

python benchmarks/tagger_speed.py RUN DATA
"""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import torch
from transformers import AutoModelForTokenClassification, pipeline

from baselines.runs.folder import Run
from baselines.spans.answers import Finder, Predicted, report
from baselines.spans.data import read_split_of, stats_in
from baselines.spans.network import MODEL, open_network
from baselines.spans.settings import TaggerRecipe, TaggerRun
from baselines.spans.tagger import NeuralTagger
from baselines.spans.tags import OUTSIDE, Found, Tagset
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.task import SpanTask
from scorer.output.tables import TextTable
from scorer.reading.problems import plural


def stock(run: TaggerRun) -> Finder:
    """For an architecture whose own tagger is one linear layer, as those of BERT and MPNet are."""
    (part,), settings = run.parts(), run.recipe.prediction
    network, tokenizer = open_network(part)
    tags = ["O", *(f"{kind}-{category}" for category in Tagset.of(run.task).categories for kind in "BI")]
    model = AutoModelForTokenClassification.from_pretrained(
        part.folder / MODEL, id2label=dict(enumerate(tags))
    )
    model.classifier.load_state_dict(network.head.classifier.state_dict())
    model.classifier.bias.data[OUTSIDE] += settings.outside_bias
    tokenizer.model_max_length = settings.views[0].size
    options: dict[str, Any] = {"stride": 0, "aggregation_strategy": "simple"}
    tagger: Any = pipeline("token-classification", model, tokenizer=tokenizer, **options)

    def found(one: dict[str, Any]) -> Found:
        return Found(one["start"], one["end"], int(one["entity_group"]), float(one["score"]))

    def predict(notes: Mapping[str, str]) -> Predicted:
        return {name: [*map(found, own)] for name, own in zip(notes, tagger([*notes.values()]), strict=True)}

    return predict


def ours(run: TaggerRun, views: int, int8: bool) -> Finder:
    settings = run.recipe.prediction
    settings = settings.model_copy(update={"views": settings.views[:views], "int8": int8})
    return NeuralTagger(replace(run, recipe=run.recipe.model_copy(update={"prediction": settings}))).finder()


@click.command(help=__doc__)
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("data", type=click.Path(path_type=Path))
@click.option("--split", default="test")
@click.option("--repeats", default=3)
@click.option("--notes", "limit", type=int, help="Only the split's first so many notes.")
@click.option("--cpu_time", is_flag=True, help="Count CPU-seconds, which a busy machine disturbs less.")
def main(folder: Path, data: Path, split: str, repeats: int, limit: int | None, cpu_time: bool) -> None:
    run, clock = (
        Run.open(folder).expecting(TaggerRecipe, SpanTask),
        time.process_time if cpu_time else time.perf_counter,
    )
    corpus = read_split_of(run.task, data, split)
    notes = dict([*corpus.notes.items()][:limit])
    gold = prepare_gold(run.task, replace(corpus, notes=notes), stats_in(data))
    systems = {"pipeline": stock(run)} | {
        f"{plural(views, 'view')}, {'int8' if int8 else 'fp32'}": ours(run, views, int8)
        for int8 in (False, True)
        for views in sorted({1, len(run.recipe.prediction.views)})
    }
    for predict in systems.values():
        predict(dict([*notes.items()][:1]))
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    scores = {}
    for _ in range(repeats):
        for name, predict in systems.items():
            started = clock()
            predicted = predict(notes)
            seconds[name].append(clock() - started)
            scores[name] = report(gold, predicted).score
    best = {name: min(seconds[name]) for name in systems}
    rows = [
        [name, f"{best[name]:.2f}", f"{best['pipeline'] / best[name]:.2f}", f"{scores[name]:.4f}"]
        for name in best
    ]
    title = f"{len(notes)} notes, {torch.get_num_threads()} threads, best of {repeats}, loading left out"
    click.echo(TextTable(title, ["System", "Seconds", "Speed", "Score"], rows).markdown())


if __name__ == "__main__":
    main()
