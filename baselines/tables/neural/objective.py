"""What a neural classifier minimises, and the score by which its checkpoint is chosen."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from baselines.neural.losses import find_loss
from baselines.tables.data import Rows
from baselines.tables.linear.svm import fit_svms
from baselines.tables.linear.systems import class_weights
from baselines.tables.rules.cuts import positive_weights
from baselines.tables.rules.rule import Rule
from baselines.tables.settings import BinaryLoss, ClassLoss, NetworkRun
from scorer.core.counts import Floats

# A support vector machine's margins times this behave roughly as logits do.
_SHARPNESS = 5.0
_PROBE_VISITS = 50_000


class Objective(nn.Module, ABC):
    counts: Tensor

    def __init__(self, run: NetworkRun, rule: Rule, train: Rows, held_out: Rows) -> None:
        super().__init__()
        self.run, self.rule, self.train_rows, self.held_out = run, rule, train, held_out
        self.register_buffer("counts", torch.tensor(rule.counts(train)))

    @abstractmethod
    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The batch's mean loss."""

    def score(self, logits: Floats) -> float:
        return self.rule.untuned_score(self.held_out, logits, self.counts.cpu().numpy())

    @abstractmethod
    def probe(self, features: np.ndarray) -> tuple[Tensor, Tensor]:
        """The weights and bias of a linear model fitted to the training rows' features."""


class OneLabelObjective(Objective):
    alpha: Tensor

    def __init__(self, run: NetworkRun, rule: Rule, train: Rows, held_out: Rows, loss: ClassLoss) -> None:
        super().__init__(run, rule, train, held_out)
        self.settings = loss
        self.loss = find_loss(self.settings, len(self.counts))
        inverse = 1 / self.counts.clamp(min=1)
        alpha = inverse / inverse[self.counts > 0].mean() if self.settings.alpha else torch.ones(len(inverse))
        self.register_buffer("alpha", alpha)

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (self.alpha[targets] * self.loss(logits.float(), targets, self.counts, self.settings)).mean()

    def probe(self, features: np.ndarray) -> tuple[Tensor, Tensor]:
        balanced = self.settings.name == "weighted" or self.settings.alpha
        probe = LogisticRegression(
            C=self.run.recipe.model.probe, class_weight="balanced" if balanced else None
        )
        probe.set_params(max_iter=1000).fit(features, self.train_rows.classes)
        weights, bias = map(torch.tensor, class_weights(probe, len(self.counts)))
        # A label without rows must stay within reach of label smoothing.
        return weights, bias.clamp(min=bias[self.counts > 0].min())


class MultilabelObjective(Objective):
    own_weight: Tensor

    def __init__(self, run: NetworkRun, rule: Rule, train: Rows, held_out: Rows, loss: BinaryLoss) -> None:
        super().__init__(run, rule, train, held_out)
        weights = positive_weights(self.counts.numpy(), len(train), loss.balance)
        self.register_buffer("own_weight", torch.tensor(weights, dtype=torch.float32))

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        losses = binary_cross_entropy_with_logits(
            logits.float(), targets.float(), pos_weight=self.own_weight, reduction="none"
        )
        # A mean over thousands of labels would leave gradients too small for half precision.
        return losses.sum(dim=1).mean()

    def probe(self, features: np.ndarray) -> tuple[Tensor, Tensor]:
        recipe, classes = self.run.recipe, self.train_rows.classes
        costs = recipe.model.probe * np.where(classes, self.own_weight.cpu().numpy(), 1)
        weights, bias = fit_svms(features, classes, costs, _PROBE_VISITS, recipe.seed)
        return _SHARPNESS * torch.tensor(weights.T), _SHARPNESS * torch.tensor(bias)
