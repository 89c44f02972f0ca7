"""Classification losses, for tokens and texts alike.

Each takes logits (examples by classes), targets, each class's count in the training data, and the
recipe's `loss` table. It returns one loss for each example.
"""

from collections.abc import Callable
from pkgutil import resolve_name

import torch
from torch import Tensor
from torch.nn import functional

from baselines.recipes.settings import Loss
from scorer.cli.shared import warn
from scorer.reading.problems import InputError

LossFunction = Callable[[Tensor, Tensor, Tensor, Loss], Tensor]


def cross_entropy(logits: Tensor, targets: Tensor, counts: Tensor, settings: Loss) -> Tensor:
    return functional.cross_entropy(logits, targets, reduction="none", label_smoothing=settings.smoothing)


def weighted(logits: Tensor, targets: Tensor, counts: Tensor, settings: Loss) -> Tensor:
    weights = counts.clamp(min=1).float() ** -settings.weight_power
    # The mean weight over the training data is 1, so the learning rate keeps its meaning.
    weights = weights * counts.sum() / (weights * counts).sum()
    return weights[targets] * cross_entropy(logits, targets, counts, settings)


def focal(logits: Tensor, targets: Tensor, counts: Tensor, settings: Loss) -> Tensor:
    miss = -(-functional.cross_entropy(logits, targets, reduction="none")).expm1()
    # At zero, a power below 1 has no finite gradient.
    return miss.clamp(min=1e-12) ** settings.gamma * cross_entropy(logits, targets, counts, settings)


LOSSES: dict[str, LossFunction] = {"cross_entropy": cross_entropy, "weighted": weighted, "focal": focal}
_READ_BY = {"gamma": "focal", "weight_power": "weighted", "options": None}


def find_loss(settings: Loss, classes: int) -> LossFunction:
    """The loss, tried on a small batch so that a faulty one fails before training."""
    warn(
        f"loss.{name} does nothing with loss.name = {settings.name}"
        for name, reader in _READ_BY.items()
        if settings.name in LOSSES.keys() - {reader} and getattr(settings, name) != getattr(Loss(), name)
    )
    try:
        loss: LossFunction = LOSSES.get(settings.name) or resolve_name(settings.name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"loss.name: cannot import {settings.name} ({error}); put the module's folder on PYTHONPATH"
        ) from None
    try:
        shape = loss(
            torch.zeros(3, classes), torch.zeros(3).long(), torch.ones(classes).long(), settings
        ).shape
    except Exception as error:  # The user's code may raise anything.
        raise InputError(
            f"loss.name: {settings.name} fails on (logits, targets, counts, settings): {error!r}"
        ) from None
    if shape != (3,):
        raise InputError(
            f'loss.name: {settings.name} must return a loss for each example, as reduction="none" does'
        )
    return loss
