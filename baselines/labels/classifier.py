"""Training, saving and loading the neural classifier."""

from typing import Any

import torch

from baselines.backbone import best_device, load_backbone, longest_input, ready_to_predict
from baselines.engine import fit
from baselines.labels.assessment import Model, assess, megabytes
from baselines.labels.data import read_corpus
from baselines.labels.jobs import FineTuning, HeadTraining
from baselines.labels.network import Classifier
from baselines.labels.prediction import submit
from baselines.labels.settings import ClassifierRecipe
from baselines.losses import find_loss
from baselines.progress import say
from baselines.run import Run, reading
from baselines.systems import Request
from scorer.reading.problems import InputError

_BACKBONE, _HEAD = "backbone", "head.safetensors"


def train(run: Run, data: str) -> dict[str, Any] | None:
    recipe: ClassifierRecipe = run.recipe
    corpus = read_corpus(run, data)
    loss = find_loss(recipe.loss, len(run.task.labels))
    model = new_model(recipe, len(run.task.labels))
    run.begin(corpus.digest)
    say(f"{len(corpus.train):,} training rows, with {len(corpus.validation):,} held out")
    model.to(best_device())
    if recipe.model.frozen:
        figures = fit(HeadTraining(model, corpus, run, loss), recipe.training, run)
    else:
        job = FineTuning(model, corpus, run, loss)
        with job.training_seen_tokens():
            figures = fit(job, recipe.training, run)
    if figures is None:
        return None
    model.encoder.save_pretrained(run.folder / _BACKBONE)
    model.tokenizer.save_pretrained(run.folder / _BACKBONE)
    run.write_arrays(_HEAD, {name: value.cpu().numpy() for name, value in model.head.state_dict().items()})
    figures["parameters"] = sum(parameter.numel() for parameter in model.parameters())
    figures["megabytes"] = megabytes([run.folder / _HEAD, *(run.folder / _BACKBONE).iterdir()])
    model.cpu()  # A GPU need not hold two copies.
    # As `predict` will find it, so that the decision is tuned on the logits that it will be given.
    return assess(run, corpus, load_model(run)) | figures


def predict(run: Run, request: Request) -> str:
    return submit(run, request, load_model)


def new_model(recipe: ClassifierRecipe, classes: int) -> Classifier:
    settings = recipe.model
    config: dict[str, Any] = {"use_cache": False, "attention_dropout": settings.attention_dropout}
    encoder, tokenizer = load_backbone(recipe.backbone, recipe.seed, **config)
    if settings.layers > (layers := encoder.config.num_hidden_layers):
        raise InputError(f"{recipe.backbone} has {layers} layers; set model.layers=0 to keep them all")
    if 0 < settings.layers < layers:
        encoder, _ = load_backbone(recipe.backbone, recipe.seed, num_hidden_layers=settings.layers, **config)
    if settings.max_length > (limit := longest_input(encoder.config, tokenizer)):
        raise InputError(
            f"{recipe.backbone} reads at most {limit} tokens; set model.max_length={limit} or less"
        )
    if settings.frozen_layers >= (layers := encoder.config.num_hidden_layers):
        raise InputError(
            f"{recipe.backbone} has {layers} layers; lower model.frozen_layers, or set model.frozen=true"
        )
    return Classifier(encoder, tokenizer, classes, settings)


def load_classifier(run: Run) -> Classifier:
    with reading(run.folder / _BACKBONE) as folder:
        try:
            encoder, tokenizer = load_backbone(str(folder.resolve()), run.recipe.seed)
        except InputError as error:
            raise OSError from error
    model = Classifier(encoder, tokenizer, len(run.task.labels), run.recipe.model)
    model.head.load_state_dict({name: torch.tensor(value) for name, value in run.read_arrays(_HEAD).items()})
    ready_to_predict(model, run.recipe.prediction.int8)
    return model


def load_model(run: Run) -> Model:
    return load_classifier(run).logits
