"""TF-IDF features of words or of the character n-grams in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from baselines.labels.settings import Linear
from scorer.reading.problems import InputError

# The logit of a label that training did not see.
NEVER = -1000.0


@dataclass(frozen=True, repr=False)
class Tfidf:
    settings: Linear
    vocabulary: list[str]
    idf: Any

    def __call__(self, texts: Sequence[str]) -> Any:
        return self._weighted(_count(texts, self.settings, self.vocabulary)[0])

    def _weighted(self, counts: Any) -> Any:
        transformer = TfidfTransformer(sublinear_tf=True)
        transformer.idf_ = self.idf
        return transformer.transform(counts, copy=False)

    @classmethod
    def fit(cls, texts: Sequence[str], settings: Linear) -> tuple["Tfidf", Any]:
        """The features that these texts give, and their own rows of them."""
        try:
            counts, names = _count(texts, settings, None)
        except ValueError:  # No text has any n-gram.
            counts, names = sparse.csr_matrix((len(texts), 0)), np.array([])
        kept = np.flatnonzero(np.bincount(counts.indices, minlength=len(names)) >= settings.min_rows)
        if not len(kept):
            raise InputError(
                f"no n-gram of {settings.ngrams} occurs in {settings.min_rows} or more training rows; "
                "check the text column, or lower model.min_rows"
            )
        totals = np.asarray(counts.sum(axis=0)).ravel()[kept]
        kept = np.sort(kept[np.argsort(-totals, kind="stable")[: settings.max_features]])
        counts = counts[:, kept]
        features = cls(settings, names[kept].tolist(), TfidfTransformer().fit(counts).idf_)
        return features, features._weighted(counts)


def _count(texts: Sequence[str], settings: Linear, vocabulary: list[str] | None) -> tuple[Any, Any]:
    """Texts by n-grams, and the n-grams."""
    ngrams = CountVectorizer(
        analyzer={"words": "word", "characters": "char_wb"}[settings.ngrams],
        ngram_range=(settings.shortest, settings.longest),
        vocabulary=vocabulary,
        dtype=np.float32,
    )
    if settings.ngrams == "words" or not any(texts):
        return ngrams.fit_transform(texts), ngrams.get_feature_names_out()
    # No character n-gram crosses a space, so each distinct word is cut up once, however often it occurs.
    words = CountVectorizer(analyzer=str.split, dtype=np.float32)
    counts = words.fit_transform(texts) @ ngrams.fit_transform(words.get_feature_names_out())
    return counts, ngrams.get_feature_names_out()
