"""A span head and a boundary refiner on the quick system's features, for `tagger_choices.py` to judge."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines.spans.answers import Predicted
from baselines.spans.decoding import Scored, ranked
from baselines.spans.tags import Found
from scorer.core.counts import Ints
from scorer.kinds.spans.notes import Span

_PASSES, _RATE = 4, 0.05
_NEVER = -1e4
_REACH = 4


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


class Refiner(nn.Module):
    """Moves each end of a span by a few tokens. It learns from the tagger's mistakes on unseen notes."""

    def __init__(
        self, notes: Sequence[Note], scored: Mapping[str, Scored], found: Predicted, categories: Sequence[int]
    ) -> None:
        super().__init__()
        self.categories = categories
        self.tokens = _TokenScores(notes[0].rows.shape[1], 2)
        # For each end: the tagger's O, B and I at the token before, at the token itself and at the next.
        self.tags = nn.Parameter(torch.zeros(2, 9))
        self.shifts = nn.Parameter(torch.zeros(len(categories), 2, 2 * _REACH + 1))
        lessons = {note: pairs for note in notes if (pairs := [*self._lessons(note, found[note.name])])}

        def loss(note: Note) -> Tensor:
            spans, shifts = zip(*lessons[note], strict=True)
            scores = self(note, scored[note.name], spans).flatten(end_dim=1)
            return nn.functional.cross_entropy(
                scores, torch.tensor(shifts).flatten() + _REACH, reduction="sum"
            )

        _learn(self, list(lessons), loss)

    def _lessons(self, note: Note, found: Sequence[Found]) -> Iterator[tuple[Found, list[int]]]:
        gold = [(span.category, np.array(note.tokens(span))) for span in note.spans]
        for span in found:
            ends = np.array(note.tokens(span))
            same = (own for category, own in gold if category == span.category)
            shifts = [own - ends for own in same if own[0] <= ends[1] and ends[0] <= own[1]]
            if shifts and abs(shift := min(shifts, key=lambda one: abs(one).sum())).max() <= _REACH:
                yield span, shift.tolist()

    def forward(self, note: Note, scored: Scored, spans: Sequence[Found]) -> Tensor:
        """Spans by their two ends by shifts."""
        places = torch.tensor([self.categories.index(span.category) for span in spans])
        at = torch.tensor([*map(note.tokens, spans)])[..., None] + torch.arange(-_REACH, _REACH + 1)
        within = at.clamp(0, len(note.starts) - 1)
        around = (within[..., None] + torch.arange(-1, 2)).clamp(0, len(note.starts) - 1)
        columns = torch.stack([0 * places, 2 * places + 1, 2 * places + 2], dim=1)[:, None, None, None]
        tags = torch.from_numpy(scored.logits).float()[around[..., None], columns].flatten(start_dim=3)
        words = self.tokens(note)[within, torch.arange(2)[:, None]]
        scores = words + (tags * self.tags[:, None]).sum(dim=-1) + self.shifts[places]
        return scores.masked_fill(at != within, _NEVER)

    def moved(self, note: Note, scored: Scored, spans: Sequence[Found], margin: float) -> list[Found]:
        """An end moves only to a place whose score is higher by the margin."""
        if not spans:
            return []
        scores = self(note, scored, spans)
        scores[..., _REACH] += margin
        moved = np.array([*map(note.tokens, spans)]) + scores.argmax(dim=-1).numpy() - _REACH
        return ranked(
            note.found(first, last, *span[2:]) if first <= last else span
            for span, (first, last) in zip(spans, moved.tolist(), strict=True)
        )
