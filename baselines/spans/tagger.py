"""The neural span system, from "Sparse Category Routing and Fairness-Aware Optimization for Medical
Decision Extraction"."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from baselines.neural import engine
from baselines.neural.backbone import is_causal
from baselines.neural.inference import int8_is_safe, ready_to_predict
from baselines.progress import is_main_process, say
from baselines.runs.folder import Arrays
from baselines.runs.system import Exported, Fitted, Fold, Metrics
from baselines.spans.answers import Finder, Predicted, report
from baselines.spans.data import SpanData
from baselines.spans.decoding import Scored, check_categories
from baselines.spans.exporting import write_pipeline
from baselines.spans.held_out import as_outputs, from_outputs
from baselines.spans.inference import route, view_notes
from baselines.spans.network import TaggerNetwork, new_network, open_network, save_network
from baselines.spans.preparation import count_lost
from baselines.spans.settings import Preparation, TaggerPrediction, TaggerRecipe, TaggerRun
from baselines.spans.system import SpanSystem
from baselines.spans.training import TaggerJob, check_training
from baselines.spans.tuning import check_tuning, tune_run
from baselines.spans.windows import Reader
from scorer.cli.shared import warn
from scorer.kinds.spans.gold import SpanGold


class NeuralTagger(SpanSystem[TaggerRecipe]):
    def check(self, data: SpanData) -> None:
        super().check(data)
        run = self.run
        network, tokenizer = new_network(run)
        check_training(run, data, Reader(tokenizer, run.recipe.preparation))
        if is_main_process() and is_causal(network.encoder, tokenizer):
            warning = (
                f"{run.recipe.backbone} is a causal decoder: its tokens see nothing to their right, so it "
                "must start a span before reading it. Set backbone to an encoder, which sees both sides"
            )
            warn([warning])

    def fit(self, part: TaggerRun, data: SpanData, fold: Fold) -> Fitted | None:
        recipe = part.recipe
        network, tokenizer = new_network(part, continued=True)
        reader = Reader(tokenizer, recipe.preparation)
        job = TaggerJob(network, reader, data, fold, recipe)
        figures = engine.fit(job, recipe.training, part, fold.stop_at)
        if figures is None:
            return None
        save_network(network, tokenizer, part)
        figures["parameters"] = sum(parameter.numel() for parameter in network.parameters())
        if not fold.held_out:
            return Fitted(figures, {})
        figures["spans_lost_to_filter"] = lost = _lost_share(
            data.labelled.gold(fold.held_out), recipe.preparation
        )
        if recipe.preparation.filter_lines:
            say(f"The line filter loses {lost:.2%} of the validation spans")
        settings = _decided(recipe.prediction, recipe.prediction.int8 is True)
        ready_to_predict(network, settings, tokenizer)
        return Fitted(figures, _outputs(part, network, reader, data, fold.held_out, settings))

    def tune(self, dataset: Callable[[], SpanData]) -> Metrics:
        run = self.run
        check_tuning(run)
        data, settings = dataset(), run.recipe.prediction
        if settings.int8 == "auto":
            settings = _decided(settings, _int8_passes(run, data))
        folds = _held_out(run, data, settings)
        return tune_run(run, data, from_outputs(folds, data), settings, route)

    def finder(self) -> Finder:
        run = self.run
        settings = run.recipe.prediction
        check_categories(settings.categories(), "prediction", run.task)
        models = [_ready(part, settings) for part in run.parts()]

        def find(notes: Mapping[str, str]) -> Predicted:
            viewed = Scored.mean(view_notes(*model, list(notes.values()), settings) for model in models)
            return route(dict(zip(notes, viewed, strict=True)), settings, run.task)

        return find

    def export(self, folder: Path) -> Exported:
        return write_pipeline(self.run, folder)


def _ready(part: TaggerRun, settings: TaggerPrediction) -> tuple[TaggerNetwork, Reader]:
    network, tokenizer = open_network(part)
    ready_to_predict(network, settings, tokenizer)
    return network, Reader(tokenizer, part.recipe.preparation)


def _decided(settings: TaggerPrediction, int8: bool) -> TaggerPrediction:
    return settings.model_copy(update={"int8": int8})


def _int8_passes(run: TaggerRun, data: SpanData) -> bool:
    scores = []
    for int8 in (False, True):
        settings = _decided(run.recipe.prediction, int8)
        notes = from_outputs(_held_out(run, data, settings), data)
        gold = data.labelled.gold(list(notes))
        named = dict(zip(gold.ids, notes.values(), strict=True))
        scores.append(report(gold, route(named, settings, run.task)).score)
    return int8_is_safe(*scores)


def _passes(run: TaggerRun, settings: TaggerPrediction) -> list[tuple[int, ...]]:
    """For each view, all that its logits depend on."""
    precision = settings.precision or run.recipe.training.weights
    bits = 8 if settings.int8 else {"fp32": 32, "fp16": 16, "bf16": -16}[precision]
    return [(view.size, view.offset, bits) for view in settings.views]


def _outputs(
    run: TaggerRun,
    network: TaggerNetwork,
    reader: Reader,
    data: SpanData,
    items: Sequence[int],
    settings: TaggerPrediction,
) -> Arrays:
    viewed = view_notes(network, reader, [data.texts[item] for item in items], settings)
    return as_outputs(items, viewed) | {"passes": np.array(_passes(run, settings))}


def _held_out(run: TaggerRun, data: SpanData, settings: TaggerPrediction) -> list[Arrays]:
    """Each fold's logits for these views. Those that the run lacks are computed, and join the stored ones."""
    folds = run.held_out()
    for number, outputs in enumerate(folds, 1):
        stored = [*map(tuple, outputs["passes"].tolist())]
        views = dict(zip(_passes(run, settings), settings.views, strict=True))
        if lacking := [key for key in views if key not in stored]:
            part = run.held_out_model(number, "set prediction.views, int8 and precision when you train")
            others = settings.model_copy(update={"views": [views[key] for key in lacking]})
            more = _outputs(run, *_ready(part, others), data, outputs["items"].tolist(), others)
            outputs |= {key: np.concatenate([outputs[key], more[key]]) for key in ("passes", "logits")}
            run.keep_held_out(number, outputs)
        outputs["logits"] = outputs["logits"][[*map([*stored, *lacking].index, _passes(run, settings))]]
    return folds


def _lost_share(gold: SpanGold, settings: Preparation) -> float:
    documents = gold.documents.values()
    lost = sum(count_lost(document.text, document.markup.spans, settings) for document in documents)
    return lost / max(1, sum(len(document.markup.spans) for document in documents))
