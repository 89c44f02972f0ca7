"""The neural span system, from "Sparse Category Routing and Fairness-Aware Optimization for Medical
Decision Extraction"."""

from collections.abc import Mapping
from typing import Any

from baselines.backbone import load_backbone, longest_input, ready_to_predict
from baselines.engine import fit
from baselines.progress import say
from baselines.run import Run
from baselines.spans.data import Predicted, SpanData, read_data, read_input, submission, validation_metrics
from baselines.spans.decoding import check_categories
from baselines.spans.inference import route, view_notes
from baselines.spans.network import TaggerNetwork, load_network, save_network
from baselines.spans.preparation import count_lost
from baselines.spans.settings import Preparation, TaggerRecipe
from baselines.spans.tags import tag_count
from baselines.spans.training import TaggerJob
from baselines.spans.tuning import check_tuning, tune
from baselines.spans.windows import Reader
from baselines.systems import Request
from scorer.reading.problems import InputError

MODEL = "model"


def train(run: Run, data: str) -> dict[str, Any] | None:
    recipe: TaggerRecipe = run.recipe
    check_tuning(run)
    corpus = read_data(run, data)
    network, reader = _new_network(run)
    job = TaggerJob(network, reader, corpus, recipe)
    run.begin(corpus.identity())
    lost = _lost_share(corpus, recipe.preparation)
    say(f"The line filter loses {lost:.2%} of the validation spans")
    figures = fit(job, recipe.training, run)
    if figures is None:
        return None
    save_network(network, reader.tokenizer, run.folder / MODEL)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    ready_to_predict(network, recipe.prediction.int8)
    viewed = view_notes(network, reader, corpus.validation_notes, recipe.prediction)
    tuned = tune(recipe.prediction, recipe.tuning, corpus, lambda new: route(viewed, new, run.task))
    run.keep_tuned(tuned)
    metrics = validation_metrics(corpus.validation, route(viewed, tuned, run.task))
    return metrics | figures | {"parameters": parameters, "spans_lost_to_filter": lost}


def predict(run: Run, request: Request) -> str:
    return submission(find_spans(run, read_input(request)))


def find_spans(run: Run, notes: Mapping[str, str]) -> Predicted:
    settings = run.recipe.prediction
    check_categories(settings.categories(), "prediction", run.task)
    return route(view_notes(*open_network(run), notes, settings), settings, run.task)


def open_network(run: Run) -> tuple[TaggerNetwork, Reader]:
    network, tokenizer = load_network(run.folder / MODEL, tag_count(len(run.task.labels)), run.recipe.network)
    _check_fit(run.recipe, network.encoder, tokenizer)
    ready_to_predict(network, run.recipe.prediction.int8)
    return network, Reader(tokenizer, run.recipe.preparation)


def _new_network(run: Run) -> tuple[TaggerNetwork, Reader]:
    recipe: TaggerRecipe = run.recipe
    encoder, tokenizer = load_backbone(recipe.backbone, recipe.seed, recipe.network.attention_dropout)
    _check_fit(recipe, encoder, tokenizer)
    network = TaggerNetwork(encoder, tag_count(len(run.task.labels)), recipe.network)
    return network, Reader(tokenizer, recipe.preparation)


def _check_fit(recipe: TaggerRecipe, encoder: Any, tokenizer: Any) -> None:
    if encoder.config.is_encoder_decoder or not tokenizer.is_fast:
        raise InputError(
            f"{recipe.backbone}: tagging needs an encoder whose tokenizer gives offsets, like BERT"
        )
    if recipe.network.token_dropout and tokenizer.mask_token_id is None:
        raise InputError(f"{recipe.backbone}: has no mask token; set network.token_dropout=0")
    longest = longest_input(encoder.config, tokenizer)
    sizes = {
        "windows.size": recipe.windows.size,
        "prediction.views": max(v.size for v in recipe.prediction.views),
    }
    if too_long := [setting for setting, size in sizes.items() if size > longest]:
        raise InputError(
            f"{recipe.backbone}: reads at most {longest} tokens; shorten {' and '.join(too_long)}"
        )


def _lost_share(corpus: SpanData, settings: Preparation) -> float:
    documents = corpus.validation.documents.values()
    lost = sum(count_lost(document.text, document.markup.spans, settings) for document in documents)
    return lost / max(1, sum(len(document.markup.spans) for document in documents))
