"""Nearest neighbours, label by label, so that a rare label is not outvoted by a frequent one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from baselines.progress import tracked
from baselines.runs.folder import Arrays
from baselines.tables.linear.ngrams import Tfidf, sparse_arrays
from baselines.tables.models import NEVER
from scorer.core.counts import Floats, Ints

# Cosine similarities times this behave roughly as logits do.
_SHARPNESS = 20.0
_ROWS_AT_ONCE = 256


@dataclass(frozen=True, repr=False)
class Neighbours:
    """A label's logit is the text's mean similarity to that label's nearest training rows."""

    features: Tfidf
    # The training rows, in the order of their labels.
    known: sparse.csr_matrix
    counts: Ints
    nearest_rows: int

    def __call__(self, texts: Sequence[str]) -> Floats:
        rows, known = self.features(texts), self.known.T.tocsr()
        logits = np.full((len(texts), len(self.counts)), NEVER)
        for start in tracked(range(0, len(texts), _ROWS_AT_ONCE), "Searching"):
            some = slice(start, start + _ROWS_AT_ONCE)
            by_label = np.split((rows[some] @ known).toarray(), np.cumsum(self.counts)[:-1], axis=1)
            for index in np.flatnonzero(self.counts):
                nearest = np.sort(by_label[index], axis=1)[:, -self.nearest_rows :]
                logits[some, index] = _SHARPNESS * nearest.mean(axis=1)
        return logits

    def arrays(self) -> Arrays:
        return sparse_arrays(self.known) | {"counts": self.counts}
