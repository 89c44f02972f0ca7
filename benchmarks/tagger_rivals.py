"""A span head on the quick system's features, for `tagger_choices.py` to judge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines.spans.tags import Found
from scorer.core.counts import Ints
from scorer.kinds.spans.notes import Span

_PASSES, _RATE = 4, 0.05
_NEVER = -1e4


@dataclass(frozen=True, eq=False, repr=False)
class Note:
    name: str
    text: str
    starts: Ints
    ends: Ints
    # Tokens by features.
    rows: Any
    spans: list[Span]

    def tokens(self, span: Span | Found) -> tuple[int, int]:
        """The span's first and last."""
        first = int(np.searchsorted(self.ends, span.start, side="right"))
        return first, int(np.searchsorted(self.starts, span.end)) - 1

    def found(self, first: int, last: int, category: int, confidence: float) -> Found:
        return Found(int(self.starts[first]), int(self.ends[last]), category, confidence)


class _TokenScores(nn.Module):
    def __init__(self, features: int, outputs: int) -> None:
        super().__init__()
        self.weights = nn.Embedding.from_pretrained(torch.zeros(features, outputs), freeze=False, sparse=True)

    def forward(self, note: Note) -> Tensor:
        used, places = map(torch.from_numpy, np.unique(note.rows.indices, return_inverse=True))
        firsts = torch.from_numpy(note.rows.indptr[:-1]).long()
        return nn.functional.embedding_bag(places, self.weights(used), firsts, mode="sum")


def _learn(model: nn.Module, notes: Sequence[Note], loss: Callable[[Note], Tensor]) -> None:
    torch.sparse.check_sparse_tensor_invariants.disable()
    optimiser = torch.optim.Adagrad(model.parameters(), _RATE, initial_accumulator_value=0.1)
    rng = np.random.default_rng(0)
    for place in np.concatenate([rng.permutation(len(notes)) for _ in range(_PASSES)]):
        optimiser.zero_grad()
        loss(notes[place]).backward()
        optimiser.step()
    model.requires_grad_(False)


class SpanHead(nn.Module):
    """For each category and first token, a choice among no span and a span of each width."""

    def __init__(self, notes: Sequence[Note], categories: Sequence[int]) -> None:
        super().__init__()
        widths = [last - first for note in notes for first, last in map(note.tokens, note.spans)]
        self.categories, self.widest = categories, int(np.percentile(widths, 99)) + 1
        self.tokens = _TokenScores(notes[0].rows.shape[1], 3 * len(categories))
        self.widths = nn.Parameter(torch.full((len(categories), self.widest), -4.0))
        _learn(self, notes, self._loss)

    def forward(self, note: Note) -> Tensor:
        """First tokens by categories by widths. Width 0 is no span."""
        first, last, inside = self.tokens(note).chunk(3, dim=1)
        totals = inside.cumsum(dim=0)
        lasts = nn.functional.pad(last + totals, (0, 0, 0, self.widest - 1), value=_NEVER)
        spans = (first + inside - totals)[..., None] + lasts.unfold(0, self.widest, 1) + self.widths
        return nn.functional.pad(spans, (1, 0))

    def _loss(self, note: Note) -> Tensor:
        widths = torch.zeros(len(note.starts), len(self.categories), dtype=torch.long)
        for span in note.spans:
            first, last = note.tokens(span)
            if 0 <= last - first < self.widest:
                widths[first, self.categories.index(span.category)] = last - first + 1
        return nn.functional.cross_entropy(self(note).flatten(end_dim=1), widths.flatten(), reduction="sum")

    def spans(self, note: Note, least: float) -> list[Found]:
        """The most probable first. Only spans of different categories may overlap."""
        chances = self(note).softmax(dim=-1)[..., 1:].numpy()
        taken, found = np.zeros(chances.shape[:2], dtype=bool), []
        for first, place, more in sorted(np.argwhere(chances >= least), key=lambda at: -chances[*at]):
            if not (own := taken[first : first + more + 1, place]).any():
                own[:] = True
                chance = float(chances[first, place, more])
                found.append(note.found(first, first + more, self.categories[place], chance))
        return found
