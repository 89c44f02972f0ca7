"""What a system for a span task needs of its kind."""

from scorer.kinds.json_records import read_records
from scorer.kinds.spans.annotations import Corpus, read_corpus
from scorer.kinds.spans.cohort_table import read_cohort
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.markup import count_conflicts, is_refined
from scorer.kinds.spans.notes import SPAN_KEYS, Span, category_id, document_id, read_notes, read_split
from scorer.kinds.spans.preparing import prepare_gold
from scorer.kinds.spans.refine import refine_span, widen
from scorer.kinds.spans.submission import OtherSplitError, SpanInputs, span_records, span_submission

__all__ = [
    "SPAN_KEYS",
    "Corpus",
    "OtherSplitError",
    "Span",
    "SpanGold",
    "SpanInputs",
    "category_id",
    "count_conflicts",
    "document_id",
    "is_refined",
    "patient_of",
    "prepare_gold",
    "read_cohort",
    "read_corpus",
    "read_notes",
    "read_records",
    "read_split",
    "refine_span",
    "span_records",
    "span_submission",
    "widen",
]
