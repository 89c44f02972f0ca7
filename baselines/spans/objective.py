"""The tagger's own loss terms. Logits are tokens by layers by tags, without padding or special tokens."""

import torch
from torch import Tensor, nn

from baselines.spans.tags import BEGIN, INSIDE

_EPSILON = 1e-6


def soft_f1(logits: Tensor, tags: Tensor) -> Tensor:
    """One minus the mean over categories of F1, counted with P(B) + P(I) for hard decisions."""
    probabilities = logits.softmax(dim=-1)
    predicted = probabilities[..., BEGIN] + probabilities[..., INSIDE]
    gold = nn.functional.one_hot((tags + 1) // 2, predicted.shape[-1] + 1)[..., 1:]
    # 2TP + FP + FN is all that is predicted plus all that is gold.
    f1 = (2 * (predicted * gold).sum(dim=0) + _EPSILON) / (predicted.sum(dim=0) + gold.sum(dim=0) + _EPSILON)
    return 1 - f1.mean()


def r_drop(first: Tensor, second: Tensor) -> Tensor:
    """The symmetric Kullback-Leibler divergence of two passes, a mean over tokens."""
    first, second = first.log_softmax(dim=-1), second.log_softmax(dim=-1)
    return ((first.exp() - second.exp()) * (first - second)).flatten(1).sum(dim=1).mean() / 2


class GroupDRO(nn.Module):
    """Weighs each group's mean loss by the exponential of its losses so far."""

    log_weights: Tensor

    def __init__(self, groups: int, step: float) -> None:
        super().__init__()
        self.step = step
        self.register_buffer("log_weights", torch.zeros(groups))

    def forward(self, losses: Tensor, members: Tensor) -> Tensor:
        """`members` is tokens by groups. Groups may overlap, and those not in the batch sit out."""
        sizes = members.sum(dim=0)
        if not sizes.any():
            return losses.mean()
        means = (losses[:, None] * members).sum(dim=0) / sizes.clamp(min=1)
        # One overflow under fp16 must not spoil the weights for good.
        self.log_weights += self.step * means.detach().nan_to_num(0, 0, 0)
        return (self.log_weights.masked_fill(sizes == 0, -torch.inf).softmax(dim=0) * means).sum()
