"""Notes as tokens, and the windows that are cut from them for training and prediction."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from baselines.neural.batching import by_length, padded
from baselines.spans.preparation import prepare
from baselines.spans.settings import Preparation
from scorer.core.counts import Ints
from scorer.kinds.spans.span import Span


@dataclass(frozen=True, eq=False, repr=False)
class Tokens:
    """A prepared note's token ids, with offsets into the original `text`."""

    text: str
    ids: Ints
    starts: Ints
    ends: Ints

    def __len__(self) -> int:
        return len(self.ids)


class Window(NamedTuple):
    note: int
    first: int
    last: int

    @property
    def length(self) -> int:
        return self.last - self.first


class Reader:
    """Turns notes into tokens, and windows into a model's inputs."""

    def __init__(self, tokenizer: Any, preparation: Preparation) -> None:
        self.tokenizer, self.preparation = tokenizer, preparation
        probe = tokenizer("a", return_special_tokens_mask=True)
        content = np.flatnonzero(np.array(probe["special_tokens_mask"]) == 0)
        self.opening, self.closing = probe["input_ids"][: content[0]], probe["input_ids"][content[-1] + 1 :]

    def room(self, window_size: int) -> int:
        """How many of a note's tokens a window holds."""
        return window_size - len(self.opening) - len(self.closing)

    def read(self, text: str, protected: Iterable[Span] = ()) -> Tokens:
        prepared = prepare(text, self.preparation, protected)
        # A note that says "[SEP]" or "</s>" means those characters.
        encoded = self.tokenizer(
            prepared.text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True
        )
        starts, ends = np.array(encoded["offset_mapping"], dtype=np.int64).reshape(-1, 2).T
        real = starts < ends
        ids = np.array(encoded["input_ids"], dtype=np.int64)[real]
        return Tokens(text, ids, *prepared.to_original(starts[real], ends[real]))

    def inputs(self, notes: Sequence[Tokens], windows: Sequence[Window]) -> dict[str, torch.Tensor]:
        """A batch padded on the right. `content` marks the notes' own tokens."""
        rows = [[*self.opening, *notes[note].ids[a:b].tolist(), *self.closing] for note, a, b in windows]
        batch = padded(rows, self.tokenizer)
        indices, lengths = (
            torch.arange(batch["input_ids"].shape[1]),
            batch["attention_mask"].sum(1, keepdim=True),
        )
        return batch | {"content": (indices >= len(self.opening)) & (indices < lengths - len(self.closing))}


def tile(note: int, length: int, room: int, offset: int) -> list[Window]:
    """Windows that hold each token once. A short one takes the tokens before the offset."""
    cuts = sorted({0, *range(offset % room, length, room), length})
    return [Window(note, first, last) for first, last in pairwise(cuts)]


def tiled_batches(
    lengths: Sequence[int], room: int, size: int, rng: np.random.Generator
) -> list[list[Window]]:
    """Every token once, in batches that hold about as many tokens as `size` full windows."""
    windows = [
        window
        for note, length in enumerate(lengths)
        for window in tile(note, length, room, int(rng.integers(room)) if length > room else 0)
    ]
    shuffled = [windows[index] for index in rng.permutation(len(windows))]
    batches = by_length(shuffled, lambda window: window.length, size * room)
    return [batches[index] for index in rng.permutation(len(batches))]


def biased_batches(
    lengths: Sequence[int],
    anchors: Sequence[Ints],
    bias: float,
    room: int,
    size: int,
    rng: np.random.Generator,
) -> list[list[Window]]:
    """As many windows as would tile the notes. With probability `bias`, one holds a span's first token."""

    def draw() -> Window:
        note = int(rng.choice(readable))
        lowest, highest = 0, max(lengths[note] - room, 0)
        if len(anchors[note]) and rng.random() < bias:
            anchor = int(rng.choice(anchors[note]))
            lowest, highest = max(anchor - room + 1, lowest), min(anchor, highest)
        first = int(rng.integers(lowest, highest, endpoint=True))
        return Window(note, first, min(first + room, lengths[note]))

    readable = np.flatnonzero(lengths)
    count = sum(-(-length // room) for length in lengths)
    return [[draw() for _ in range(size)] for _ in range(0, count, size)]
