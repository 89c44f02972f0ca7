"""TF-IDF features of words or of the character n-grams in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.preprocessing import normalize

from baselines.runs.folder import Arrays
from baselines.tables.settings import Ngrams
from scorer.core.counts import Ints
from scorer.reading.problems import InputError

_SENTENCE_END = re.compile(r"[.?!]\s")


@dataclass(frozen=True, repr=False)
class Tfidf:
    settings: Ngrams
    vocabulary: list[str]
    idf: np.ndarray

    def __call__(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return self._weighted(_count(texts, self.settings, self.vocabulary)[0])

    def _weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        transformer = TfidfTransformer(sublinear_tf=True)
        transformer.idf_ = self.idf
        return transformer.transform(counts, copy=False)

    @classmethod
    def fit(
        cls, counts: sparse.csr_matrix, names: np.ndarray, settings: Ngrams
    ) -> tuple["Tfidf", sparse.csr_matrix]:
        """The features that rows with these n-gram counts give, and their own rows of them."""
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

    def best(self, rows: sparse.csr_matrix, classes: Ints, count: int) -> tuple["Tfidf", sparse.csr_matrix]:
        """Only the n-grams that tell these rows' classes apart best, and the rows with those alone."""
        kept = np.sort(np.argsort(-chi2(rows, classes)[0], kind="stable")[:count])
        fewer = Tfidf(self.settings, [self.vocabulary[index] for index in kept], self.idf[kept])
        return fewer, normalize(rows[:, kept])


def sparse_arrays(matrix: sparse.csr_matrix) -> Arrays:
    return {"weights": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}


def sparse_matrix(arrays: Arrays, width: int) -> sparse.csr_matrix:
    parts = arrays["weights"], arrays["indices"], arrays["indptr"]
    matrix = sparse.csr_matrix(parts, (len(arrays["indptr"]) - 1, width))
    matrix.check_format()
    return matrix


def count_ngrams(texts: Sequence[str], settings: Ngrams) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Texts by n-grams, and all the n-grams that they have."""
    try:
        return _count(texts, settings, None)
    except ValueError:  # They have none.
        return sparse.csr_matrix((len(texts), 0)), np.array([])


def _count(
    texts: Sequence[str], settings: Ngrams, vocabulary: list[str] | None
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Texts by n-grams, and the n-grams."""
    ngrams = CountVectorizer(
        analyzer={"words": "word", "characters": "char_wb"}[settings.ngrams],
        ngram_range=(settings.shortest, settings.longest),
        vocabulary=vocabulary,
        dtype=np.float32,
    )
    if settings.title:
        analyse = ngrams.build_analyzer()

        def with_title(text: str) -> list[str]:
            title = _SENTENCE_END.split(text, maxsplit=1)[0]
            return analyse(text) + [f"title: {ngram}" for ngram in analyse(title)]

        ngrams = CountVectorizer(analyzer=with_title, vocabulary=vocabulary, dtype=np.float32)
    if settings.ngrams == "words" or settings.title or not any(texts):
        return ngrams.fit_transform(texts), ngrams.get_feature_names_out()
    # No character n-gram crosses a space, so each distinct word is cut up once, however often it occurs.
    words = CountVectorizer(analyzer=str.split, dtype=np.float32)
    counts = words.fit_transform(texts) @ ngrams.fit_transform(words.get_feature_names_out())
    return counts, ngrams.get_feature_names_out()
