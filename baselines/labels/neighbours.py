"""Nearest neighbours, label by label, so that a rare label is not outvoted by a frequent one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from baselines.labels.ngrams import NEVER, Tfidf
from baselines.progress import tracked
from scorer.core.counts import Floats, Ints

# Cosine similarities times this behave roughly as logits do.
_SHARPNESS = 20.0
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, repr=False)
class Neighbours:
    """A label's logit is the text's mean similarity to that label's nearest training rows."""

    features: Tfidf
    # The training rows, in the order of their labels.
    known: Any
    counts: Ints

    @classmethod
    def fit(cls, features: Tfidf, rows: Any, classes: Ints, labels: int) -> "Neighbours":
        return cls(features, rows[np.argsort(classes, kind="stable")], np.bincount(classes, minlength=labels))

    def __call__(self, texts: Sequence[str]) -> Floats:
        rows, known = self.features(texts), self.known.T.tocsr()
        logits = np.full((len(texts), len(self.counts)), NEVER)
        for start in tracked(range(0, len(texts), _ROWS_AT_ONCE), "Searching"):
            some = slice(start, start + _ROWS_AT_ONCE)
            by_label = np.split((rows[some] @ known).toarray(), np.cumsum(self.counts)[:-1], axis=1)
            for place in np.flatnonzero(self.counts):
                nearest = np.sort(by_label[place], axis=1)[:, -self.features.settings.neighbours :]
                logits[some, place] = _SHARPNESS * nearest.mean(axis=1)
        return logits

    def arrays(self) -> dict[str, Any]:
        rows = self.known
        return {"weights": rows.data, "indices": rows.indices, "indptr": rows.indptr, "counts": self.counts}

    @classmethod
    def from_arrays(cls, features: Tfidf, arrays: dict[str, Any]) -> "Neighbours":
        shape = arrays["counts"].sum(), len(features.vocabulary)
        known = sparse.csr_matrix((arrays["weights"], arrays["indices"], arrays["indptr"]), shape)
        known.check_format()
        return cls(features, known, arrays["counts"])
