"""From tag scores to spans, most confident first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import log_softmax

from baselines.spans.repeats import with_repeats
from baselines.spans.settings import Decoding
from baselines.spans.tags import OUTSIDE, Found, Scores, Tagset, runs, viterbi
from scorer.core.counts import Ints
from scorer.kinds.spans.medexact.refine import refine_span
from scorer.kinds.spans.preparing import is_refined
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A note's tokens, as offsets into its original text, with a row of tag logits for each.

    Until its views are combined, a neural tagger's logits have a first axis for them.
    """

    text: str
    starts: Ints
    ends: Ints
    logits: Scores

    @staticmethod
    def mean(models: Iterable[Sequence["Scored"]]) -> list["Scored"]:
        """Each note with the mean logits of several models that share a tokenizer."""
        return [
            replace(same[0], logits=np.mean([note.logits for note in same], axis=0))
            for same in zip(*models, strict=True)
        ]


def decode(notes: Mapping[str, Scored], settings: Decoding, task: SpanTask) -> dict[str, list[Found]]:
    """Spans that reach their category's threshold."""
    tagset = Tagset.of(task, settings.overlaps)
    scores = [log_softmax(note.logits[:, own], axis=1) for note in notes.values() for own in tagset.columns]
    bias = np.zeros(scores[0].shape[1], dtype=np.float32)
    bias[OUTSIDE] = settings.outside_bias
    biased = [rows + bias for rows in scores]
    paths = viterbi(biased) if settings.viterbi else [rows.argmax(axis=1) for rows in biased]
    found: dict[str, list[Found]] = {name: [] for name in notes}
    for (name, categories), tags, rows in zip(product(notes, tagset.layers), paths, scores, strict=True):
        spans = _spans(notes[name], tags, rows, categories)
        found[name] += (
            span for span in spans if span.confidence >= settings.thresholds.get(span.category, 0)
        )
    return (
        {name: with_repeats(notes[name].text, found[name]) for name in found} if settings.repeats else found
    )


def _spans(note: Scored, tags: Ints, scores: Scores, categories: Sequence[int]) -> Iterator[Found]:
    firsts, lasts = runs(tags)
    totals = np.concatenate([[0], np.cumsum(np.exp(scores[np.arange(len(tags)), tags]), dtype=np.float64)])
    confidences = (totals[lasts] - totals[firsts]) / (lasts - firsts)
    columns = note.starts[firsts], note.ends[lasts - 1], (tags[firsts] - 1) // 2, confidences
    for start, end, index, confidence in zip(*(column.tolist() for column in columns), strict=True):
        # Some tokenizers count the space before a word, or a line break, as a token's own.
        piece = note.text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            yield Found(start, start + len(stripped), categories[index], confidence)


def scored_length(text: str, start: int, end: int, task: SpanTask) -> int:
    """After refinement, where the task's metric refines."""
    first, last = refine_span(text, start, end) if is_refined(task) else (start, end)
    return 0 if first is None or last is None else last - first


def within_lengths(text: str, spans: Iterable[Found], settings: Decoding, task: SpanTask) -> Iterator[Found]:
    """Length calibration. The offsets stay as they were decoded."""
    for span in spans:
        shortest, longest = settings.min_length.get(span.category), settings.max_length.get(span.category)
        if shortest or longest:
            length = scored_length(text, span.start, span.end, task)
            if not (shortest or 0) <= length <= (longest or length):
                continue
        yield span


def ranked(spans: Iterable[Found]) -> list[Found]:
    """Most confident first, since the first listed wins a token; each span once."""
    unique: dict[tuple[int, int, int], Found] = {}
    for span in sorted(spans, key=lambda span: (-round(span.confidence, 4), span)):
        unique.setdefault(span[:3], span)
    return list(unique.values())


def check_categories(named: Mapping[str, Iterable[int]], table: str, task: SpanTask) -> None:
    problems = [
        f"{table}.{setting}: {task.name} has no category {category}; use {task.describe_labels()}"
        for setting, categories in named.items()
        for category in categories
        if category not in task.labels
    ]
    if problems:
        raise InputError(problems)
