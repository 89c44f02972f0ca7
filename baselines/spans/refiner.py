"""The quick system's boundary refiner, which moves each end of a span by a few tokens.

It learns from the tagger's mistakes on unseen notes which token near a predicted end is the true one.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from baselines.spans.decoding import Scored
from baselines.spans.tags import Found, Scores
from scorer.core.counts import Ints
from scorer.kinds.spans.span import Span

_REACH = 4
_SHIFTS = np.arange(-_REACH, _REACH + 1)
# An end stays where it is unless the evidence outweighs this.
_RELUCTANCE = 1.5 * (_SHIFTS != 0) + 0.25 * abs(_SHIFTS)
_PENALTY = 10.0
_STEPS = 60
# The tagger's O, B and I, at the token before, at the token itself and at the next.
TAG_FEATURES = 9


def fit_refiner(
    rows: Any,
    notes: Sequence[Scored],
    pairs: Sequence[tuple[list[Found], Sequence[Span]]],
    categories: list[int],
) -> Scores:
    """Weights for a start and for an end, on the features in `rows` and then on the tag features.

    `pairs` has each note's predicted and gold spans, and `categories` are in the order of their tags.
    """
    tokens, tags, allowed, answers, offset = [], [], [], [], 0
    for note, (found, gold) in zip(notes, pairs, strict=True):
        for category, ends, shifts in _lessons(note, found, gold):
            near, inside = _candidates(note, ends)
            tokens.append(offset + near)
            tags.append(_tag_features(note.logits, near, categories.index(category)))
            allowed.append(inside)
            answers.append(shifts + _REACH)
        offset += len(note.starts)
    weights = np.zeros((rows.shape[1] + TAG_FEATURES, 2), dtype=np.float32)
    for end in range(2) if answers else ():
        near, around, inside, true = (np.array(each)[:, end] for each in (tokens, tags, allowed, answers))
        features = sparse.hstack([rows[near.ravel()], around.reshape(-1, TAG_FEATURES)], "csr")
        used = np.unique(features.indices)
        weights[used, end] = _fit_choice(features[:, used], inside, true)
    return weights


def with_boundary_scores(logits: Scores, words: Scores, tag_weights: Scores) -> Scores:
    """After the tags' columns, each category gets two: how well the token starts a span, and ends one."""
    tokens, indices = np.arange(len(logits)), range(logits.shape[1] // 2)
    return np.hstack([logits, *(words + _tag_features(logits, tokens, one) @ tag_weights for one in indices)])


def moved(note: Scored, span: Found, categories: list[int]) -> Found:
    """By the columns that `with_boundary_scores` added to the note."""
    near, inside = _candidates(note, _tokens(note, span))
    column = 1 + 2 * (len(categories) + categories.index(span.category))
    scores = np.where(inside, note.logits[near, [[column], [column + 1]]] - _RELUCTANCE, -np.inf)
    first, last = near[[0, 1], scores.argmax(axis=1)]
    return span._replace(start=int(note.starts[first]), end=int(note.ends[last])) if first <= last else span


def _fit_choice(features: Any, allowed: Any, answers: Ints) -> Any:
    """A logistic model of one choice among each lesson's candidates."""
    chosen = np.eye(len(_SHIFTS), dtype=bool)[answers]

    def loss(weights: Any) -> tuple[float, Any]:
        scores = (features @ weights).reshape(chosen.shape) - _RELUCTANCE
        chances = log_softmax(np.where(allowed, scores, -np.inf), axis=1)
        gradient = features.T @ (np.exp(chances) - chosen).ravel() + _PENALTY * weights
        return _PENALTY / 2 * (weights**2).sum() - chances[chosen].sum(), gradient

    start = np.zeros(features.shape[1])
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x


def _lessons(note: Scored, found: list[Found], gold: Sequence[Span]) -> Iterator[tuple[int, Ints, Ints]]:
    """Each predicted span that is near a gold one: its category, its two ends, and the way to the gold's."""
    truth = np.array([[span.category, *_tokens(note, span)] for span in gold], dtype=np.int64).reshape(-1, 3)
    truth = truth[truth[:, 1] <= truth[:, 2]]
    for span in found:
        ends = _tokens(note, span)
        touched = (truth[:, 0] == span.category) & (truth[:, 1] <= ends[1]) & (ends[0] <= truth[:, 2])
        if len(shifts := truth[touched, 1:] - ends):
            nearest = shifts[abs(shifts).sum(axis=1).argmin()]
            if abs(nearest).max() <= _REACH:
                yield span.category, ends, nearest


def _tokens(note: Scored, span: Span | Found) -> Ints:
    """The span's first and last."""
    return np.array([note.ends.searchsorted(span.start, "right"), note.starts.searchsorted(span.end) - 1])


def _candidates(note: Scored, ends: Ints) -> tuple[Ints, Any]:
    """The tokens near each end, and which of them lie within the note."""
    near = ends[:, None] + _SHIFTS
    within = near.clip(0, len(note.starts) - 1)
    return within, within == near


def _tag_features(logits: Scores, tokens: Ints, index: int) -> Scores:
    around = (tokens[..., None] + [-1, 0, 1]).clip(0, len(logits) - 1)
    return logits[around[..., None], [0, 2 * index + 1, 2 * index + 2]].reshape(*tokens.shape, TAG_FEATURES)
