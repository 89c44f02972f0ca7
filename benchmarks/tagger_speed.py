"""The tagger's prediction beside the transformers pipeline, on the same weights, window and notes.

python benchmarks/tagger_speed.py RUN MEDDEC_FOLDER
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import torch
from transformers import AutoModelForTokenClassification, pipeline

from baselines.run import Run
from baselines.spans.data import Predicted, read_gold, report
from baselines.spans.inference import route, view_notes
from baselines.spans.tagger import MODEL, open_network
from baselines.spans.tags import Found
from scorer.output.tables import TextTable

Predictor = Callable[[dict[str, str]], Predicted]


def stock(run: Run) -> Predictor:
    network, reader = open_network(run)
    tags = ["O", *(f"{kind}-{category}" for category in run.task.labels for kind in "BI")]
    model = AutoModelForTokenClassification.from_pretrained(
        run.folder / MODEL, id2label=dict(enumerate(tags))
    )
    model.classifier.load_state_dict(network.head.classifier.state_dict())
    reader.tokenizer.model_max_length = run.recipe.prediction.views[0].size
    options: dict[str, Any] = {"stride": 0, "aggregation_strategy": "simple"}
    tagger: Any = pipeline("token-classification", model=model, tokenizer=reader.tokenizer, **options)

    def predict(notes: dict[str, str]) -> Predicted:
        return {
            name: [Found(one["start"], one["end"], int(one["entity_group"]), one["score"]) for one in found]
            for name, found in zip(notes, tagger(list(notes.values())), strict=True)
        }

    return predict


def ours(run: Run, views: int, int8: bool) -> Predictor:
    settings = run.recipe.prediction
    settings = settings.model_copy(update={"views": settings.views[:views], "int8": int8})
    view = partial(
        view_notes, *open_network(replace(run, recipe=run.recipe.model_copy(update={"prediction": settings})))
    )
    return lambda notes: route(view(notes, settings), settings, run.task)


@click.command(help=__doc__)
@click.argument("folder", metavar="RUN", type=click.Path(path_type=Path))
@click.argument("data")
@click.option("--split", default="test")
@click.option("--repeats", default=3)
def main(folder: Path, data: str, split: str, repeats: int) -> None:
    run = Run.open(folder)
    gold = read_gold(run.task, data, split, run.recipe.tokenizer)
    notes = gold.inputs.notes
    systems = {"pipeline": stock(run)} | {
        f"{name}, {'int8' if int8 else 'fp32'}": ours(run, views, int8)
        for int8 in (False, True)
        for name, views in (("one view", 1), ("four views", 4))
    }
    for predict in systems.values():
        predict(dict([*notes.items()][:1]))
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    scores = {}
    for _ in range(repeats):
        for name, predict in systems.items():
            started = time.perf_counter()
            predicted = predict(notes)
            seconds[name].append(time.perf_counter() - started)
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
