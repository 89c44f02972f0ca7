"""Rows of token ids as a model's batches, for notes' windows and whole texts alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch.utils.checkpoint import checkpoint

T = TypeVar("T")


def by_length(items: Iterable[T], length: Callable[[T], int], tokens: int) -> list[list[T]]:
    """Batches of like length, each within so many tokens, padding included.

    The longest come first, so that a lack of memory shows at once.
    """
    batches: list[list[T]] = []
    for item in sorted(items, key=lambda item: -length(item)):
        if batches and (len(batches[-1]) + 1) * length(batches[-1][0]) <= tokens:
            batches[-1].append(item)
        else:
            batches.append([item])
    return batches


def padded(rows: Sequence[list[int]], tokenizer: Any, width: int = 0) -> dict[str, torch.Tensor]:
    """On the right, whatever side the tokenizer prefers: pooling and tagging count on it."""
    lengths = torch.tensor([len(row) for row in rows])
    width = width or int(lengths.max())
    filler = tokenizer.pad_token_id or 0
    return {
        "input_ids": torch.tensor([row + [filler] * (width - len(row)) for row in rows]),
        "attention_mask": (torch.arange(width) < lengths[:, None]).long(),
    }


def in_micro_batches(network: torch.nn.Module, size: int | None, *inputs: torch.Tensor) -> torch.Tensor:
    """The network's output for a whole batch, with the activations of only `size` rows in memory at once.

    The backward pass computes each piece again, so even a loss that is no mean over rows keeps its gradient.
    """
    if not size or size >= len(inputs[0]):
        return network(*inputs)
    pieces = zip(*(one.split(size) for one in inputs), strict=True)
    return torch.cat([checkpoint(network, *piece, use_reentrant=False) for piece in pieces])
