"""Training, saving and loading the neural classifier."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from baselines.labels.assessment import tune
from baselines.labels.data import LabelData, read
from baselines.labels.head import Head
from baselines.labels.jobs import FineTuning, HeadTraining
from baselines.labels.models import Model, before_tuning, fitted, megabytes
from baselines.labels.network import Classifier
from baselines.labels.ngrams import NEVER
from baselines.labels.objective import Objective, OneLabel
from baselines.labels.prediction import chosen_decision, load, predict
from baselines.labels.pseudo import pseudo_labelled
from baselines.labels.settings import NetworkRecipe
from baselines.neural import engine
from baselines.neural.backbone import (
    HEAD,
    best_device,
    continue_head,
    load_backbone,
    loading_dtype,
    longest_input,
)
from baselines.neural.inference import ready_to_predict
from baselines.neural.losses import find_loss
from baselines.progress import say
from baselines.runs.folder import Run, reading
from baselines.runs.system import Fitted, Fold
from scorer.reading.problems import InputError

__all__ = ["check", "export", "fit", "load", "predict", "pseudo_labelled", "read", "tune"]

_BACKBONE = "backbone"


def check(run: Run, data: LabelData) -> None:
    find_loss(run.recipe.loss, len(run.task.labels))
    new_model(run.recipe, len(run.task.labels))


def fit(part: Run, data: LabelData, fold: Fold) -> Fitted | None:
    objective = OneLabel(part, data.rows.take(fold.train), data.rows.take(fold.held_out))
    return fit_network(part, data, fold, objective)


def fit_network(part: Run, data: LabelData, fold: Fold, objective: Objective) -> Fitted | None:
    recipe: NetworkRecipe = part.recipe
    model = new_model(recipe, len(part.task.labels))
    continued = continue_head(model.head, part)
    say(f"{len(fold.train):,} training rows, with {len(fold.held_out):,} held out")
    model.to(best_device())
    job = (HeadTraining if recipe.model.frozen else FineTuning)(model, objective, data.features)
    if recipe.model.probe and not continued:
        job.start_from_probe(model)
    with job.training_seen_tokens():
        figures = engine.fit(job, recipe.training, part, fold.stop_at)
    if figures is None:
        return None
    figures |= save_classifier(model, part)
    if not fold.held_out:
        return Fitted(figures, {})
    # As `predict` will find it, so that the decision is tuned on the logits that it will be given.
    stored = before_tuning(part)
    runtime = stored.recipe.prediction
    as_trained = not runtime.int8 and runtime.precision == recipe.training.weights
    known = job.held_out_logits().numpy() if isinstance(job, HeadTraining) and as_trained else None
    model.cpu()  # A GPU need not hold two copies.
    counts = objective.counts.cpu().numpy()
    result = fitted(load_model(stored), objective.train_rows, objective.held_out, counts, data.digest, known)
    return Fitted(result.figures | figures, result.outputs)


def export(run: Run, folder: Path) -> None:
    from baselines.labels.exporting import write_pipeline

    decision = chosen_decision(run)
    shift = decision.merits(np.zeros((1, len(run.task.labels))))[0].clip(min=NEVER)
    model = read_classifier(run)
    write_pipeline(run, model, folder, 1 / decision.temperature, shift, "single_label_classification")


def save_classifier(model: Classifier, part: Run) -> dict[str, Any]:
    """Returns its size, for the run's metrics."""
    model.encoder.save_pretrained(part.folder / _BACKBONE)
    model.tokenizer.save_pretrained(part.folder / _BACKBONE)
    part.write_arrays(HEAD, {name: value.cpu().numpy() for name, value in model.head.state_dict().items()})
    return {
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "megabytes": megabytes([part.folder / HEAD, *(part.folder / _BACKBONE).iterdir()]),
    }


def new_model(recipe: NetworkRecipe, classes: int) -> Classifier:
    settings = recipe.model
    config: dict[str, Any] = {"use_cache": False, "attention_dropout": settings.attention_dropout}
    config["dtype"] = loading_dtype(recipe.training)
    encoder, tokenizer = load_backbone(recipe.backbone, recipe.seed, layers=settings.layers, **config)
    if settings.layers > (layers := encoder.config.num_hidden_layers):
        raise InputError(f"{recipe.backbone} has {layers} layers; set model.layers=0 to keep them all")
    if settings.max_length > (limit := longest_input(encoder.config, tokenizer)):
        raise InputError(
            f"{recipe.backbone} reads at most {limit} tokens; set model.max_length={limit} or less"
        )
    if settings.frozen_layers >= (layers := encoder.config.num_hidden_layers):
        raise InputError(
            f"{recipe.backbone} has {layers} layers; lower model.frozen_layers, or set model.frozen=true"
        )
    return Classifier(encoder, tokenizer, classes, settings)


def read_classifier(run: Run) -> Classifier:
    with reading(run.folder / _BACKBONE) as folder:
        try:
            dtype = loading_dtype(run.recipe.training)
            encoder, tokenizer = load_backbone(str(folder.resolve()), run.recipe.seed, dtype=dtype)
        except InputError as error:
            raise OSError from error
    model = Classifier(encoder, tokenizer, len(run.task.labels), run.recipe.model)
    _read_head(model.head, run)
    return model


def _read_head(head: Head, part: Run) -> Head:
    head.load_state_dict({name: torch.tensor(value) for name, value in part.read_arrays(HEAD).items()})
    return head


def load_classifier(run: Run) -> Classifier:
    model = read_classifier(run)
    ready_to_predict(model, run.recipe.prediction, model.tokenizer)
    return model


def load_model(run: Run, *siblings: Run) -> Model:
    """`siblings` are other folds on the same frozen encoder, whose logits are averaged with this one's."""
    model = load_classifier(run)
    return partial(model.logits, other_heads=[_read_head(deepcopy(model.head), part) for part in siblings])
