"""From tag scores to spans, most confident first."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from baselines.spans.settings import Decoding
from baselines.spans.tags import OUTSIDE, Found, Scores, runs, viterbi
from scorer.core.counts import Ints
from scorer.core.task import Task
from scorer.kinds.spans.refine import refine_span
from scorer.reading.problems import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """A note's tokens, as offsets into its original text, with a row of tag logits for each."""

    text: str
    starts: Ints
    ends: Ints
    logits: Scores


def decode(notes: Mapping[str, Scored], settings: Decoding, task: Task) -> dict[str, list[Found]]:
    """Spans that reach their category's threshold, in the order of the text."""
    scores = [log_softmax(note.logits, axis=1) for note in notes.values()]
    bias = np.zeros(scores[0].shape[1], dtype=np.float32)
    bias[OUTSIDE] = settings.outside_bias
    biased = [rows + bias for rows in scores]
    paths = viterbi(biased) if settings.viterbi else [rows.argmax(axis=1) for rows in biased]
    return {
        name: [
            span
            for span in _spans(note, tags, rows, list(task.labels))
            if span.confidence >= settings.thresholds.get(span.category, 0)
        ]
        for (name, note), tags, rows in zip(notes.items(), paths, scores, strict=True)
    }


def _spans(note: Scored, tags: Ints, scores: Scores, categories: list[int]) -> Iterator[Found]:
    firsts, lasts = runs(tags)
    totals = np.concatenate([[0], np.cumsum(np.exp(scores[np.arange(len(tags)), tags]), dtype=np.float64)])
    confidences = (totals[lasts] - totals[firsts]) / (lasts - firsts)
    columns = note.starts[firsts], note.ends[lasts - 1], (tags[firsts] - 1) // 2, confidences
    for start, end, place, confidence in zip(*(column.tolist() for column in columns), strict=True):
        # Some tokenizers count the space before a word, or a line break, as a token's own.
        piece = note.text[start:end]
        if stripped := piece.strip():
            start += len(piece) - len(piece.lstrip())
            yield Found(start, start + len(stripped), categories[place], confidence)


def refined_length(text: str, start: int, end: int) -> int:
    first, last = refine_span(text, start, end)
    return 0 if first is None or last is None else last - first


def within_lengths(text: str, spans: Iterable[Found], settings: Decoding) -> Iterator[Found]:
    """Length calibration. The refined length decides; the offsets stay as they were decoded."""
    for span in spans:
        shortest, longest = settings.min_length.get(span.category), settings.max_length.get(span.category)
        if shortest or longest:
            length = refined_length(text, span.start, span.end)
            if not (shortest or 0) <= length <= (longest or length):
                continue
        yield span


def ranked(spans: Iterable[Found]) -> list[Found]:
    """Most confident first, since the first listed wins a token; each span once."""
    unique: dict[tuple[int, int, int], Found] = {}
    for span in sorted(spans, key=lambda span: (-round(span.confidence, 4), span)):
        unique.setdefault(span[:3], span)
    return list(unique.values())


def check_categories(named: Mapping[str, Iterable[int]], table: str, task: Task) -> None:
    problems = [
        f"{table}.{setting}: {task.name} has no category {category}; use {task.describe_labels()}"
        for setting, categories in named.items()
        for category in categories
        if category not in task.labels
    ]
    if problems:
        raise InputError(problems)
