"""Span gold from a corpus, and in and out of a pack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import Cohort
from scorer.core.task import Task
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.cohort_table import read_cohort
from scorer.kinds.spans.gold import NO_SPANS, Document, SpanGold
from scorer.kinds.spans.markup import Markup, is_refined, markup_for
from scorer.kinds.spans.medexact import MedexactGold
from scorer.kinds.spans.notes import Span
from scorer.kinds.spans.positions import PositionGold
from scorer.kinds.spans.tokens import nltk_version, token_ranges
from scorer.reading.files import StrPath
from scorer.reading.problems import plural, some


def prepare_gold(
    task: Task, corpus: Corpus, stats_csv: StrPath | None = None, group_columns: Sequence[str] = ()
) -> SpanGold:
    cohort = read_cohort(task, stats_csv, list(corpus.notes), group_columns) if stats_csv else Cohort()
    documents = {
        name: Document(text, markup_for(task, text, corpus.spans[name]))
        for name, text in corpus.notes.items()
    }
    cohort = replace(
        cohort, warnings=[*corpus.warnings, *_offset_warnings(task, documents), *cohort.warnings]
    )
    if not is_refined(task):
        return PositionGold(task, documents, corpus.split, cohort)
    tokens = [token_ranges(text, task.tokenizer) for text in corpus.notes.values()]
    gold = MedexactGold(task, documents, corpus.split, cohort, tokens, nltk_version())
    gold.warnings += gold.oddities()
    return gold


def pack(gold: SpanGold, kept: Mask) -> dict[str, Any]:
    chosen = [
        document if keep else Document(document.text, NO_SPANS)
        for document, keep in zip(gold.documents.values(), kept, strict=True)
    ]
    documents: list[dict[str, Any]] = [{"text": each.text, "spans": each.markup.spans} for each in chosen]
    split = gold.inputs.split
    stored = {"split": None if split is None else sorted(split), "documents": documents}
    if not isinstance(gold, MedexactGold):
        return stored
    for each, document, tokens in zip(documents, chosen, gold.tokens, strict=True):
        each["refined"] = document.markup.refined
        # The distance from each token boundary to the next: small numbers, which pack well.
        each["token_steps"] = np.diff(tokens.T.ravel(), prepend=0).tolist()
    return stored | {"nltk": gold.tokenized_by}


def unpack(task: Task, stored: dict[str, Any], cohort: Cohort) -> SpanGold:
    documents = {}
    for name, each in zip(stored["ids"], stored["documents"], strict=True):
        spans = [*map(Span._make, each["spans"])]
        refined = [*map(Span._make, each["refined"])] if is_refined(task) else spans
        documents[name] = Document(each["text"], Markup(spans, refined))
    if not is_refined(task):
        return PositionGold(task, documents, stored["split"], cohort)
    steps = (each["token_steps"] for each in stored["documents"])
    tokens = [np.cumsum(each, dtype=np.int64).reshape(-1, 2).T.copy() for each in steps]
    return MedexactGold(task, documents, stored["split"], cohort, tokens, stored["nltk"])


def _offset_warnings(task: Task, documents: dict[str, Document]) -> Iterator[str]:
    if faulty := {name: count for name, document in documents.items() if (count := document.faulty_spans)}:
        treatment = "as the official script would" if is_refined(task) else "as written"
        yield (
            f"{plural(sum(faulty.values()), 'gold span')} out of range, reversed or empty, "
            f"scored {treatment}, in {some(list(faulty))}"
        )
