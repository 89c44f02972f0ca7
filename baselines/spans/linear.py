"""The quick span system: a linear support vector machine on each token's features."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from baselines.progress import tracked
from baselines.runs.folder import Arrays
from baselines.runs.system import Fitted, Fold, Metrics
from baselines.spans.answers import Finder, Predicted
from baselines.spans.data import SpanData
from baselines.spans.decoding import Scored, check_categories, decode, ranked, within_lengths
from baselines.spans.features import FEATURES, Tokenised, token_features, tokenise
from baselines.spans.held_out import as_outputs, from_outputs
from baselines.spans.refiner import TAG_FEATURES, fit_refiner, moved, with_boundary_scores
from baselines.spans.settings import Decoding, LinearRecipe, LinearTaggerRun
from baselines.spans.svm import fit_machines
from baselines.spans.system import SpanSystem
from baselines.spans.tags import OUTSIDE, Scores, Tagset
from baselines.spans.tuning import check_tuning, tune_run
from scorer.core.counts import Mask
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.task import SpanTask

WEIGHTS = "model.safetensors"
# Margins times this behave roughly as logits do.
SHARPNESS = 3.0
_NEVER = -1e4
_REFINER_FOLDS, _WIDEST_MARGIN = 3, 5.0
_CHARACTERS_AT_ONCE = 500_000


class LinearTagger(SpanSystem[LinearRecipe]):
    def fit(self, part: LinearTaggerRun, data: SpanData, fold: Fold) -> Fitted:
        notes = [tokenise(data.texts[item]) for item in fold.train]
        rows = sparse.vstack(
            [token_features(some) for some in tracked([*_portions(notes)], "Reading")], "csr"
        )
        present = np.zeros(FEATURES, dtype=bool)
        present[rows.indices] = True
        features = np.flatnonzero(present).astype(np.int32)
        rows = _narrowed(rows, _columns(features), len(features) + 1)
        tagset = Tagset.of(part.task, per_category=True)
        gold = [data.targets[item] for item in fold.train]
        targets = np.concatenate([tag_targets(tagset, *note) for note in zip(notes, gold, strict=True)])
        weights, bias = _machines(part, rows, targets)
        model: Arrays = {"features": features, "weights": weights[:-1].astype(np.float16), "bias": bias}
        if part.recipe.refiner:
            unseen = _scored_unseen(part, notes, rows, targets)
            found = decode(
                dict(zip(map(str, fold.train), unseen, strict=True)), Decoding(), part.task
            ).values()
            model["refiner"] = fit_refiner(
                rows, unseen, [*zip(found, gold, strict=True)], [*tagset.categories]
            )
        part.write_arrays(WEIGHTS, model)
        scored = _scorer(model)([tokenise(data.texts[item]) for item in fold.held_out])
        return Fitted({"parameters": weights[:-1].size}, as_outputs(fold.held_out, scored) if scored else {})

    def tune(self, dataset: Callable[[], SpanData]) -> Metrics:
        run = self.run
        check_tuning(run)
        data, decoder = dataset(), partial(linear_spans, refined=run.recipe.refiner)
        return tune_run(run, data, from_outputs(run.held_out(), data), run.recipe.prediction, decoder)

    def finder(self) -> Finder:
        run = self.run
        check_categories(run.recipe.prediction.categories(), "prediction", run.task)
        scorers = [_scorer(part.read_arrays(WEIGHTS)) for part in run.parts()]

        def find(notes: Mapping[str, str]) -> Predicted:
            tokenised = [*map(tokenise, notes.values())]
            scored = Scored.mean(score(tokenised) for score in scorers)
            named = dict(zip(notes, scored, strict=True))
            return linear_spans(named, run.recipe.prediction, run.task, run.recipe.refiner)

        return find


def tag_targets(tagset: Tagset, note: Tokenised, spans: Sequence[Span]) -> Mask:
    """Tokens by tags. A token in spans of two categories has a tag of each."""
    tags = tagset.encode(note.starts, note.ends, spans)
    targets = np.zeros((len(tags), tagset.size), dtype=bool)
    np.put_along_axis(targets, tagset.columns[np.arange(tags.shape[1]), tags], True, axis=1)
    targets[:, OUTSIDE] = ~tags.any(axis=1)
    return targets


def _machines(part: LinearTaggerRun, rows: sparse.csr_matrix, targets: Mask) -> tuple[Scores, Scores]:
    weights, bias = fit_machines(rows, targets, part.recipe.model.c, part.recipe.seed)
    bias[~targets.any(axis=0)] = _NEVER
    return weights, bias


def _scored_unseen(
    part: LinearTaggerRun, notes: Sequence[Tokenised], rows: sparse.csr_matrix, targets: Mask
) -> list[Scored]:
    """Each training note as a model sees it that was trained on other notes."""
    folds = np.repeat(np.arange(len(notes)) % _REFINER_FOLDS, [len(note.starts) for note in notes])
    margins = np.zeros(targets.shape, dtype=np.float32)
    for own in (folds == fold for fold in np.unique(folds)):
        if not own.all():
            weights, bias = _machines(part, rows[~own], targets[~own])
            margins[own] = rows[own] @ weights + bias
    # A tag that no other note has would swamp the refiner's features.
    return _by_note(notes, SHARPNESS * margins.clip(min=-_WIDEST_MARGIN))


def _by_note(notes: Sequence[Tokenised], values: Scores) -> list[Scored]:
    pieces = np.split(values, np.cumsum([len(note.starts) for note in notes])[:-1])
    return [Scored(note.text, note.starts, note.ends, rows) for note, rows in zip(notes, pieces, strict=True)]


def _portions(notes: Sequence[Tokenised]) -> Iterator[Sequence[Tokenised]]:
    """Enough notes to share the work on their words, and few enough to keep memory small."""
    first = size = 0
    for last, note in enumerate(notes, 1):
        size += len(note.text)
        if size >= _CHARACTERS_AT_ONCE or last == len(notes):
            yield notes[first:last]
            first, size = last, 0


def _columns(features: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each hash's index among the features. All others share one index, after the last."""
    columns = np.full(FEATURES, len(features), dtype=np.int32)
    columns[features] = np.arange(len(features))
    return columns


def _narrowed(rows: sparse.csr_matrix, columns: NDArray[np.int32], width: int) -> sparse.csr_matrix:
    return sparse.csr_matrix((rows.data, columns[rows.indices], rows.indptr), shape=(rows.shape[0], width))


def _scorer(model: Arrays) -> Callable[[Sequence[Tokenised]], list[Scored]]:
    columns, weights = (
        _columns(model["features"]),
        np.pad(model["weights"].astype(np.float32), ((0, 1), (0, 0))),
    )

    def score(notes: Sequence[Tokenised]) -> list[Scored]:
        scored: list[Scored] = []
        for some in tracked([*_portions(notes)], "Predicting"):
            rows = _narrowed(token_features(some), columns, len(weights))
            tagged = _by_note(some, SHARPNESS * (rows @ weights + model["bias"]))
            scored += _with_boundaries(tagged, rows, model["refiner"]) if "refiner" in model else tagged
        return scored

    return score


def _with_boundaries(notes: Sequence[Scored], rows: sparse.csr_matrix, refiner: Scores) -> Iterator[Scored]:
    words, first = rows @ refiner[:-TAG_FEATURES], 0
    for note in notes:
        own = words[first : first + len(note.starts)]
        first += len(note.starts)
        yield replace(note, logits=with_boundary_scores(note.logits, own, refiner[-TAG_FEATURES:]))


def linear_spans(
    scored: Mapping[str, Scored], settings: Decoding, task: SpanTask, refined: bool = False
) -> Predicted:
    """If `refined`, the notes' logits end in the refiner's columns."""
    if settings.overlaps:
        # The machine for O speaks of all categories. For one alone, a margin of zero divides in from out.
        counted = np.arange(next(iter(scored.values())).logits.shape[1]) != OUTSIDE
        scored = {name: replace(note, logits=note.logits * counted) for name, note in scored.items()}
    decoded = decode(scored, settings, task)
    if refined:
        categories = [*Tagset.of(task).categories]
        decoded = {
            name: [moved(scored[name], span, categories) for span in decoded[name]] for name in decoded
        }
    return {
        name: ranked(within_lengths(scored[name].text, decoded[name], settings, task)) for name in decoded
    }
