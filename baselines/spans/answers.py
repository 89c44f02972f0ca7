"""Found spans as scores, submission files and Python values, and back from files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from baselines.runs.system import Metrics, Request
from baselines.spans.tags import Found, tagged_as
from scorer.cli.shared import warn
from scorer.kinds.coverage import OtherSplitError
from scorer.kinds.json_records import JSON_SUFFIXES, read_records
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.markup import count_discontinuous, joined_warning
from scorer.kinds.spans.notes import category_id, document_id, read_notes, read_split
from scorer.kinds.spans.preparing import span_inputs
from scorer.kinds.spans.span import SPAN_KEYS
from scorer.kinds.spans.submission import span_records, span_submission
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, plural, shown, some
from scorer.tasks.evaluation import Report, evaluate, read_predictions

Predicted = Mapping[str, Sequence[Found]]
Finder = Callable[[Mapping[str, str]], Predicted]
_CONFIDENCE = "confidence"


def read_input(request: Request) -> dict[str, str]:
    return read_notes(request.input, read_split(request.split_file) if request.split_file else None)


def report(gold: SpanGold, predicted: Predicted) -> Report:
    return evaluate(gold, as_records(gold.task, predicted, confidence=False))


def validation_metrics(gold: SpanGold, predicted: Predicted) -> Metrics:
    result = report(gold, predicted)
    worst = result.scores.worst
    return {
        "score": result.score,
        **result.scores.metrics,
        "worst_group_score": worst.score if worst else None,
        "signature": result.signature,
    }


def submission(task: SpanTask, predicted: Predicted, confidence: bool) -> str:
    return span_submission(as_records(task, predicted, confidence))


def read_file(path: Path, notes: dict[str, str], task: SpanTask, advice: str) -> Predicted:
    """A submission's spans for these notes. One that states no confidence has 1."""
    try:
        documents = read_predictions(span_inputs(task, notes, split=list(notes)), path).documents
    except OtherSplitError:
        documents = {}
    # An absent entry would pass for a vote against every span.
    if absent := [shown(name) for name in notes if name not in documents]:
        raise InputError(f"{path}: no entry for {plural(len(absent), 'note')} ({some(absent)}); {advice}")
    joined = sum(count_discontinuous(documents[name].spans) for name in notes)
    warn(
        [f"{path}: {each}" for each in joined_warning(joined, "span", "the vote knows only contiguous ones")]
    )
    confidences, tags = dict(_confidences(path, task)), tagged_as(task)
    return {
        name: [
            Found(span.start, span.end, tags[span.category], confidences.get((name, *span[:3]), 1.0))
            for span in documents[name].spans
        ]
        for name in notes
    }


def as_records(task: SpanTask, predicted: Predicted, confidence: bool) -> list[dict[str, Any]]:
    records = span_records({name: (span[:3] for span in spans) for name, spans in predicted.items()})
    for record, spans in zip(records, predicted.values(), strict=True):
        for entry, span in zip(record["predictions"], spans, strict=True):
            entry["category"] = task.written(entry["category"])
            if confidence:
                entry[_CONFIDENCE] = round(span.confidence, 4)
    return records


def _confidences(path: Path, task: SpanTask) -> Iterator[tuple[tuple[Any, ...], float]]:
    try:
        records = read_records(Source.read(path).unpacked(JSON_SUFFIXES))
    except InputError:
        # The scorer has accepted the file, so it is in one of the formats that hold no confidences.
        return
    # In a zip, a JSON file of something else may lie beside a submission in another format.
    for record in (each for each in records if isinstance(each, dict) and "file_name" in each):
        name = document_id(str(record["file_name"]))
        for entry in record["predictions"]:
            if not isinstance(entry, dict) or (value := entry.get(_CONFIDENCE)) is None:
                continue
            if type(value) not in (int, float) or not 0 <= value <= 1:
                raise InputError(f"{path}: note {shown(name)}: a {_CONFIDENCE} must be a number from 0 to 1")
            start, end, category = map(entry.get, SPAN_KEYS)
            yield (name, whole_number(start), whole_number(end), category_id(category, task)), value
