"""Span gold from a corpus, and in and out of a pack."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from scorer.core.gold import Cohort
from scorer.core.task import Task
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.demographics import read_groups
from scorer.kinds.spans.gold import Document, SpanGold
from scorer.kinds.spans.markup import Markup
from scorer.kinds.spans.medexact import MedexactGold
from scorer.kinds.spans.notes import Span
from scorer.kinds.spans.tokens import nltk_version, token_ranges
from scorer.reading.files import StrPath
from scorer.reading.problems import plural, some


def prepare_gold(task: Task, corpus: Corpus, stats_csv: StrPath | None = None) -> SpanGold:
    groups, group_warnings = read_groups(stats_csv, list(corpus.notes)) if stats_csv else ({}, [])
    documents = {
        name: Document(text, Markup.of(text, corpus.spans[name])) for name, text in corpus.notes.items()
    }
    cohort = Cohort(groups=groups, warnings=[*corpus.warnings, *_offset_warnings(documents)])
    tokens = [token_ranges(text, task.tokenizer) for text in corpus.notes.values()]
    gold = MedexactGold(task, documents, corpus.split, cohort, tokens, nltk_version())
    gold.warnings += [*gold.oddities(), *group_warnings]
    return gold


def pack(gold: SpanGold) -> dict[str, Any]:
    assert isinstance(gold, MedexactGold)
    documents = [
        {
            "text": document.text,
            "spans": document.markup.spans,
            "refined": document.markup.refined,
            # The distance from each token boundary to the next: small numbers, which pack well.
            "token_steps": np.diff(tokens.T.ravel(), prepend=0).tolist(),
        }
        for document, tokens in zip(gold.documents.values(), gold.tokens, strict=True)
    ]
    split = gold.inputs.split
    return {
        "nltk": gold.tokenized_by,
        "split": None if split is None else sorted(split),
        "documents": documents,
    }


def unpack(task: Task, stored: dict[str, Any], cohort: Cohort) -> SpanGold:
    documents = {
        name: Document(each["text"], Markup(*([*map(Span._make, each[key])] for key in ("spans", "refined"))))
        for name, each in zip(stored["ids"], stored["documents"], strict=True)
    }
    tokens = [
        np.cumsum(each["token_steps"], dtype=np.int64).reshape(-1, 2).T.copy() for each in stored["documents"]
    ]
    return MedexactGold(task, documents, stored["split"], cohort, tokens, stored["nltk"])


def _offset_warnings(documents: dict[str, Document]) -> Iterator[str]:
    if faulty := {name: count for name, document in documents.items() if (count := document.faulty_spans)}:
        yield (
            f"{plural(sum(faulty.values()), 'gold span')} out of range, reversed or empty, "
            f"scored as the official script would, in {some(list(faulty))}"
        )
