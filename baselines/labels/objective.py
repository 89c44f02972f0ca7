"""What a neural classifier minimises, and the score by which its checkpoint is chosen."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from baselines.labels.data import Rows, class_counts
from baselines.labels.decision import Decision, Judge
from baselines.labels.linear import class_weights
from baselines.neural.losses import find_loss
from baselines.runs.folder import Run
from scorer.core.counts import Floats, Ints


class Objective(nn.Module, ABC):
    counts: Tensor

    def __init__(self, run: Run, train: Rows, held_out: Rows, counts: Ints) -> None:
        super().__init__()
        self.run, self.train_rows, self.held_out = run, train, held_out
        self.register_buffer("counts", torch.tensor(counts))

    @abstractmethod
    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The batch's mean loss."""

    @abstractmethod
    def score(self, logits: Floats) -> float:
        """The task's own score on the held-out rows."""

    @abstractmethod
    def probe(self, features: Any) -> tuple[Tensor, Tensor]:
        """The weights and bias of a linear model fitted to the training rows' features."""


class OneLabel(Objective):
    alpha: Tensor

    def __init__(self, run: Run, train: Rows, held_out: Rows) -> None:
        super().__init__(run, train, held_out, class_counts(train, run.task))
        self.settings = run.recipe.loss
        self.loss = find_loss(self.settings, len(self.counts))
        inverse = 1 / self.counts.clamp(min=1)
        alpha = inverse / inverse[self.counts > 0].mean() if self.settings.alpha else torch.ones(len(inverse))
        self.register_buffer("alpha", alpha)

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return (self.alpha[targets] * self.loss(logits.float(), targets, self.counts, self.settings)).mean()

    def score(self, logits: Floats) -> float:
        rows = self.held_out
        judge = Judge(self.run.task, rows.classes, rows.subgroups, self.run.recipe.tuning.balanced)
        return judge.score(Decision.raw(self.counts.tolist()).classes(logits))

    def probe(self, features: Any) -> tuple[Tensor, Tensor]:
        balanced = self.settings.name == "weighted" or self.settings.alpha
        probe = LogisticRegression(
            C=self.run.recipe.model.probe, class_weight="balanced" if balanced else None
        )
        probe.set_params(max_iter=1000).fit(features, self.train_rows.classes)
        weights, bias = map(torch.tensor, class_weights(probe, len(self.counts)))
        # A label without rows must stay within reach of label smoothing.
        return weights, bias.clamp(min=bias[self.counts > 0].min())
