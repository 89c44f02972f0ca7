"""Training, saving and loading the neural classifiers."""

from abc import abstractmethod
from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch

from baselines.neural import engine
from baselines.neural.backbone import (
    HEAD,
    best_device,
    continue_head,
    is_causal,
    load_backbone,
    loading_dtype,
    longest_input,
)
from baselines.neural.inference import ready_to_predict
from baselines.neural.losses import find_loss
from baselines.neural.portable import check_exportable
from baselines.progress import say
from baselines.runs.folder import Run, reading
from baselines.runs.system import Exported, Fitted, Fold
from baselines.tables.data import LabelData, Rows
from baselines.tables.models import Model, before_tuning, fitted, megabytes
from baselines.tables.neural.head import Head
from baselines.tables.neural.jobs import FineTuning, HeadTraining
from baselines.tables.neural.network import Classifier
from baselines.tables.neural.objective import MultilabelObjective, Objective, OneLabelObjective
from baselines.tables.rules.one_label import OneLabelRule
from baselines.tables.rules.several_labels import MultilabelRule
from baselines.tables.settings import ClassifierRecipe, MultilabelNetworkRecipe, NetworkRecipe, NetworkRun
from baselines.tables.system import T, TableSystem
from scorer.kinds.table_task import MultilabelTask, TableTask
from scorer.reading.problems import InputError

R = TypeVar("R", bound=NetworkRecipe)
_BACKBONE = "backbone"


class NetworkSystem(TableSystem[R, T]):
    @abstractmethod
    def objective(self, part: Run[R, T], train: Rows, held_out: Rows) -> Objective: ...

    def check(self, data: LabelData) -> None:
        recipe = self.run.recipe
        model = new_model(recipe, len(self.run.task.labels))
        if set(recipe.model.pooling) == {"first"} and is_causal(model.encoder, model.tokenizer):
            raise InputError(
                f"{recipe.backbone} is a causal decoder, whose first token sees none of the others; "
                """--set 'model.pooling=["last"]'"""
            )

    def fit(self, part: Run[R, T], data: LabelData, fold: Fold) -> Fitted | None:
        recipe = part.recipe
        objective = self.objective(part, data.rows.take(fold.train), data.rows.take(fold.held_out))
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
        # As `predict` will find it, so that the decision is tuned on the same logits.
        stored = before_tuning(part)
        runtime = stored.recipe.prediction
        as_trained = not runtime.int8 and runtime.precision in (None, recipe.training.weights)
        known = job.held_out_logits().numpy() if isinstance(job, HeadTraining) and as_trained else None
        model.cpu()  # A GPU need not hold two copies.
        counts = objective.counts.cpu().numpy()
        result = fitted(
            self.load_model(stored), objective.train_rows, objective.held_out, counts, data.digest, known
        )
        return Fitted({**result.figures, **figures}, result.outputs)

    def load_model(self, part: Run[R, T]) -> Model:
        return load_classifier(part).logits

    def load_models(self) -> Iterable[Model]:
        if not self.run.recipe.model.frozen:
            return super().load_models()
        # Folds on a frozen encoder share it, and their heads' logits are averaged.
        first, *others = self.run.parts()
        model = load_classifier(first)
        return [
            partial(model.logits, other_heads=[_read_head(deepcopy(model.head), each) for each in others])
        ]

    def export(self, folder: Path) -> Exported:
        from baselines.tables.neural.exporting import write_pipeline

        check_exportable(self.run, self.run.recipe.prediction)
        model = load_classifier(self.run).cpu()
        return write_pipeline(self.run, model, folder, self.decision(), one_label=self.rule.one_label)


class NeuralClassifier(NetworkSystem[ClassifierRecipe, TableTask]):
    @property
    def rule(self) -> OneLabelRule:
        return OneLabelRule(self.run.task, self.run.recipe.tuning)

    def check(self, data: LabelData) -> None:
        find_loss(self.run.recipe.loss, len(self.run.task.labels))
        super().check(data)

    def objective(self, part: NetworkRun, train: Rows, held_out: Rows) -> Objective:
        return OneLabelObjective(part, self.rule, train, held_out, self.run.recipe.loss)


class NeuralMultilabel(NetworkSystem[MultilabelNetworkRecipe, MultilabelTask]):
    @property
    def rule(self) -> MultilabelRule:
        return MultilabelRule(self.run.task, self.run.recipe.tuning)

    def objective(self, part: NetworkRun, train: Rows, held_out: Rows) -> Objective:
        return MultilabelObjective(part, self.rule, train, held_out, self.run.recipe.loss)


def save_classifier(model: Classifier, part: Run) -> dict[str, float]:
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
    dropout, dtype = settings.attention_dropout, loading_dtype(recipe.training)
    encoder, tokenizer = load_backbone(recipe.backbone, recipe.seed, dropout, dtype, settings.layers)
    if settings.layers > (layers := encoder.config.num_hidden_layers):
        raise InputError(f"{recipe.backbone} has {layers} layers; set model.layers=0 to keep them all")
    if settings.max_length > (limit := longest_input(encoder, tokenizer)):
        raise InputError(
            f"{recipe.backbone} reads at most {limit} tokens; set model.max_length={limit} or less"
        )
    if settings.frozen_layers >= (layers := encoder.config.num_hidden_layers):
        raise InputError(
            f"{recipe.backbone} has {layers} layers; lower model.frozen_layers, or set model.frozen=true"
        )
    return Classifier(encoder, tokenizer, classes, recipe)


def read_classifier(run: NetworkRun) -> Classifier:
    with reading(run.folder / _BACKBONE) as folder:
        try:
            dtype = loading_dtype(run.recipe.training)
            encoder, tokenizer = load_backbone(str(folder.resolve()), run.recipe.seed, dtype=dtype)
        except InputError as error:
            raise OSError from error
    model = Classifier(encoder, tokenizer, len(run.task.labels), run.recipe)
    _read_head(model.head, run)
    return model


def _read_head(head: Head, part: NetworkRun) -> Head:
    head.load_state_dict({name: torch.tensor(value) for name, value in part.read_arrays(HEAD).items()})
    return head


def load_classifier(run: NetworkRun) -> Classifier:
    model = read_classifier(run)
    ready_to_predict(model, run.recipe.prediction, model.tokenizer)
    return model
