"""The keys of a span task."""

from dataclasses import dataclass

from scorer.core.task import Task

TOKENIZERS = ("punkt", "plain")


@dataclass(frozen=True)
class SpanTask(Task):
    # Categories that a file may hold, and that are not scored.
    ignored: tuple[int, ...] = ()
    tokenizer: str = "punkt"
    match: str = "exact"
    # Whether a span's category must be right too.
    typed: bool = True
    # The layout of the corpus's CoNLL files, which a submission may have too. Columns are counted from 1.
    word_column: int = 0
    tag_columns: tuple[int, ...] = ()
