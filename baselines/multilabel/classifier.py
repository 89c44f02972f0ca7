"""The neural multi-label system: the classifier's network, with a yes or no for each label."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from baselines.labels.classifier import fit_network, load_model, new_model, read_classifier
from baselines.labels.data import LabelData, Rows
from baselines.labels.exporting import write_pipeline
from baselines.labels.objective import Objective
from baselines.labels.svm import fit_svms
from baselines.multilabel.assessment import tune
from baselines.multilabel.data import positive_weights, read
from baselines.multilabel.decision import SetJudge, shared_cut
from baselines.multilabel.prediction import chosen_cuts, load, predict
from baselines.runs.folder import Run
from baselines.runs.system import Fitted, Fold
from scorer.cli.shared import warn
from scorer.core.counts import Floats

__all__ = ["check", "export", "fit", "load", "load_model", "predict", "read", "tune"]

# A support vector machine's margins times this behave roughly as logits do.
_SHARPNESS = 5.0
# The shift of a label without training rows. A lower one would overflow the pipeline's sigmoid.
_NEVER = -50.0
_PROBE_VISITS = 50_000


class ManyLabels(Objective):
    own_weight: Tensor

    def __init__(self, run: Run, train: Rows, held_out: Rows) -> None:
        counts = train.classes.sum(axis=0)
        super().__init__(run, train, held_out, counts)
        weights = positive_weights(counts, len(train), run.recipe.loss.balance)
        self.register_buffer("own_weight", torch.tensor(weights, dtype=torch.float32))

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(
            logits.float(), targets.float(), pos_weight=self.own_weight, reduction="none"
        )
        # A mean over thousands of labels would leave gradients too small for half precision.
        return losses.sum(dim=1).mean()

    def score(self, logits: Floats) -> float:
        """At its best cut: early in training no logit is above 0, and every checkpoint would score 0."""
        judge = SetJudge(self.run.task, self.held_out.classes, self.held_out.subgroups)
        settings = self.run.recipe.tuning.model_copy(update={"logit_adjustment": False})
        return shared_cut(judge, logits, self.counts.cpu().numpy(), settings)[1]

    def probe(self, features: Any) -> tuple[Tensor, Tensor]:
        recipe, classes = self.run.recipe, self.train_rows.classes
        costs = recipe.model.probe * np.where(classes, self.own_weight.cpu().numpy(), 1)
        weights, bias = fit_svms(features, classes, costs, _PROBE_VISITS, recipe.seed)
        return _SHARPNESS * torch.tensor(weights.T), _SHARPNESS * torch.tensor(bias)


def check(run: Run, data: LabelData) -> None:
    new_model(run.recipe, len(run.task.labels))


def fit(part: Run, data: LabelData, fold: Fold) -> Fitted | None:
    objective = ManyLabels(part, data.rows.take(fold.train), data.rows.take(fold.held_out))
    return fit_network(part, data, fold, objective)


def export(run: Run, folder: Path) -> None:
    """The pipeline's score for a label is above 0.5 where the run's logit is above its cut."""
    cuts = chosen_cuts(run)
    shift = (cuts.slope * cuts.margins(np.zeros(len(cuts.cuts)))).clip(min=_NEVER)
    write_pipeline(run, read_classifier(run), folder, cuts.slope, shift, "multi_label_classification")
    if cuts.at_least_one:
        warn(
            ["where no score is above 0.5, this run gives the likeliest label; do the same with the pipeline"]
        )
