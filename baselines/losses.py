"""Classification losses, for tokens and texts alike.

Each takes logits (examples by classes), targets, each class's count in the training data, and the
recipe's `loss` table. It returns one loss for each example.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from torch import Tensor
from torch.nn import functional

from baselines.settings import Loss
from scorer.problems import InputError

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


def find_loss(settings: Loss) -> LossFunction:
    try:
        return LOSSES.get(settings.name) or resolve_name(settings.name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"loss.name: cannot import {settings.name} ({error}); put the module's folder on PYTHONPATH"
        ) from None
