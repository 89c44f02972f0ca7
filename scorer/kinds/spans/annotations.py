"""Gold span files, in the layouts that MedDec uses."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scorer.formats.documents import Mention
from scorer.kinds.json_records import read_records
from scorer.kinds.spans.notes import (
    category_id,
    document_id,
    numbering_clash,
    read_notes,
    read_split,
    stated_name,
)
from scorer.kinds.spans.span import SPAN_KEYS, Span, with_optional_keys
from scorer.kinds.spans.span_warnings import misquote_warning
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source, StrPath, files_in, subfolders_with
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems, plural, shown, some

_FARTHEST_OFFSET = 2**60
_ONE_NUMBERING = "convert the splits together, with --val and --test, or give convert this --task"


@dataclass(frozen=True, repr=False)
class Corpus:
    """Notes, with their gold spans of scored categories in file order. `split` is the split file's ids."""

    notes: dict[str, str]
    spans: dict[str, list[Span]]
    split: list[str] | None
    warnings: list[str]


def read_corpus(
    task: SpanTask, gold: StrPath, raw_text_dir: StrPath, split_file: StrPath | None = None
) -> Corpus:
    """Read a folder of gold files, or one file, with the notes that it annotates."""
    problems = Problems()
    warnings: list[str] = []
    documents = _read_documents(Path(gold), problems, warnings)
    problems.raise_any()
    if not documents:
        raise InputError(f"{gold}: no gold documents; expected .json files with an `annotations` list")
    split = read_split(split_file) if split_file else None
    if split is not None:
        unmatched = [shown(name) for name in split if name not in documents]
        if len(unmatched) == len(split):
            raise InputError(f"{split_file}: matches no gold document; ids look like {shown(min(documents))}")
        if unmatched:
            warnings.append(f"{split_file}: no gold for {plural(len(unmatched), 'id')}: {some(unmatched)}")
        documents = {name: documents[name] for name in split if name in documents}
    faults: Counter[str] = Counter()
    found = {name: list(_read_spans(*documents[name], task, problems, faults)) for name in sorted(documents)}
    spans = {name: [span for span, _ in own] for name, own in found.items()}
    try:
        notes = read_notes(raw_text_dir, spans, allow_empty=False)
    except InputError as error:
        problems.include(error)
    problems.raise_any()
    warnings += [f"{plural(count, 'gold span')} {fault}" for fault, count in sorted(faults.items())]
    misquoted = [
        f"{shown(name)}, span {quote.line}"
        for name, own in found.items()
        for _, quote in own
        if quote and not quote.agrees(notes[name])
    ]
    warnings += misquote_warning(misquoted, "gold span")
    return Corpus(notes, spans, split, warnings)


def _read_documents(gold: Path, problems: Problems, warnings: list[str]) -> dict[str, tuple[str, Any]]:
    documents: dict[str, tuple[str, Any]] = {}
    skipped = []
    if gold.is_dir() and (below := subfolders_with(gold, ".json")):
        fault = (
            f"the .json files in its subfolders ({some(below)}) are not read; move the gold files together"
        )
        if not files_in(gold, ".json"):
            raise InputError(f"{gold}: no gold documents, and {fault}")
        warnings.append(f"{gold}: {fault}")
    for path in files_in(gold, ".json").values() if gold.is_dir() else [gold]:
        try:
            records = read_records(Source.read(path))
        except InputError as error:
            problems.include(error)
            continue
        found = list(gold_documents(records, path.stem))
        if len(found) < len(records) or not records:
            skipped.append(path.name)
        for number, (name, annotations) in enumerate(found, 1):
            where = str(path) if len(records) == 1 else f"{path}: record {number}"
            if name is None:
                problems.add(where, "discharge_summary_id must give the document's id")
            elif name in documents:
                problems.add(where, f"gold id {shown(name)} is also in {documents[name][0]}; keep one")
            else:
                documents[name] = (where, annotations)
    if skipped:
        warnings.append(f"Skipped what is no gold document in {some(skipped)}")
    return documents


def gold_documents(records: list[object], stem: str) -> Iterator[tuple[str | None, object]]:
    """Each gold document's id, if it has one, and its annotations. A lone one may be named by its file."""
    for record in records:
        if isinstance(record, dict) and ("annotations" in record or "discharge_summary_id" in record):
            name = record.get("discharge_summary_id", stem if len(records) == 1 else None)
            has_id = isinstance(name, str) or type(name) is int
            yield document_id(str(name)) if has_id else None, record.get("annotations")


def _read_spans(
    where: str, annotations: Any, task: SpanTask, problems: Problems, faults: Counter[str]
) -> Iterator[tuple[Span, Mention | None]]:
    """Each span, with its quote if it has one."""
    if not isinstance(annotations, list):
        problems.add(where, "`annotations` must be a list of spans; write [] for none")
        return
    readings: dict[str, tuple[int | None, str, str]] = {}
    for number, annotation in enumerate(annotations, 1):
        if not isinstance(annotation, dict) or any(key not in annotation for key in SPAN_KEYS):
            problems.add(f"{where}, span {number}", f"a span needs the keys {', '.join(SPAN_KEYS)}")
            continue
        start, end = (_offset(annotation[key], faults) for key in SPAN_KEYS[:2])
        written = annotation["category"]
        if (key := repr(written)) not in readings:
            readings[key] = (
                category_id(written, task),
                numbering_clash(written, task),
                stated_name(written, task),
            )
        category, clash, name = readings[key]
        if start is None or end is None:
            problems.add(f"{where}, span {number}", "start_offset and end_offset must be whole numbers")
        elif clash:
            problems.add(f"{where}, span {number}", f"the gold says {clash}; {_ONE_NUMBERING}")
        elif category in task.labels:
            # MedDec words its categories in several ways.
            if task.name != "medexact" and name:
                faults[f"read by a number that the task gives to another name; {_ONE_NUMBERING}"] += 1
            try:
                span, quote = with_optional_keys(Span(start, end, category), annotation)
            except InputError as error:
                problems.add(f"{where}, span {number}", str(error))
            else:
                yield span, quote and quote._replace(line=number)
        elif category is None and whole_number(written) in task.labels:
            fault = "the task's names look like numbers, so its categories must be given by name"
            problems.add(f"{where}, span {number}", fault)
        elif category not in task.ignored and str(written).strip().upper() != "TBD":
            known = "the labels' names" if task.names_only else task.describe_labels()
            faults[f"ignored: the category is not one of {known}"] += 1


def _offset(value: object, faults: Counter[str]) -> int | None:
    offset = whole_number(value)
    if offset is None and isinstance(value, float) and math.isfinite(value):
        faults["offset cut down to a whole number, as the official script does"] += 1
        offset = int(value)
    return None if offset is None else max(-_FARTHEST_OFFSET, min(offset, _FARTHEST_OFFSET))
