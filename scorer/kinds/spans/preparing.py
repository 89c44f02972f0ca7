"""Span gold from a corpus, for the metric that its task names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scorer.core.gold import Cohort
from scorer.kinds.spans.annotations import Corpus
from scorer.kinds.spans.cohort_table import read_cohort
from scorer.kinds.spans.gold import Document, SpanGold
from scorer.kinds.spans.markup import count_discontinuous, joined_warning
from scorer.kinds.spans.medexact.gold import MedexactGold
from scorer.kinds.spans.medexact.summary import MEDEXACT
from scorer.kinds.spans.positions import PositionGold
from scorer.kinds.spans.submission import SpanInputs
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import StrPath
from scorer.reading.problems import plural, some


def is_refined(task: SpanTask) -> bool:
    """Only MedExACT's metric moves a span's ends. The others take offsets as written."""
    return task.metric == MEDEXACT


def gold_type(task: SpanTask) -> type[SpanGold]:
    return MedexactGold if is_refined(task) else PositionGold


def span_inputs(task: SpanTask, notes: dict[str, str], split: Sequence[str] | None) -> SpanInputs:
    return gold_type(task).inputs_type(task, notes, split)


def prepare_gold(
    task: SpanTask, corpus: Corpus, stats_csv: StrPath | None = None, group_columns: Sequence[str] = ()
) -> SpanGold:
    cohort = read_cohort(task, stats_csv, list(corpus.notes), group_columns) if stats_csv else Cohort()
    inputs, spans, warnings = gold_type(task).inputs_type, corpus.spans, [*corpus.warnings]
    if inputs.joins_because:
        count = sum(map(count_discontinuous, spans.values()))
        warnings += joined_warning(count, "gold span", inputs.joins_because)
        spans = {name: [span.joined() for span in own] for name, own in spans.items()}
    documents = {
        name: Document(text, inputs.markup(text, spans[name])) for name, text in corpus.notes.items()
    }
    warnings += [*_offset_warnings(task, documents), *cohort.warnings]
    return gold_type(task).prepare(task, documents, corpus.split, replace(cohort, warnings=warnings))


def _offset_warnings(task: SpanTask, documents: dict[str, Document]) -> Iterator[str]:
    if faulty := {name: count for name, document in documents.items() if (count := document.faulty_spans)}:
        yield (
            f"{plural(sum(faulty.values()), 'gold span')} out of range, reversed or empty, "
            f"scored {gold_type(task).faulty_rule}, in {some(list(faulty))}"
        )
