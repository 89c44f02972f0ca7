"""What an audit asks of span gold alone."""

from pathlib import Path

from scorer.core.kind import Findings, OtherSplit
from scorer.core.task import Task
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.markup import count_conflicts, count_overlaps
from scorer.kinds.spans.notes import read_notes, read_split
from scorer.reading.problems import InputError


def span_findings(gold: SpanGold) -> dict[str, Findings]:
    overlapping = Findings("Notes with overlapping spans", [])
    faulty = Findings("Notes with spans that are out of range, reversed, empty, or refined to nothing", [])
    for name, document in gold.documents.items():
        spans = document.markup.spans
        if overlaps := count_overlaps(spans):
            overlapping.rows.append(
                {"id": name, "overlaps": overlaps, "across_categories": count_conflicts(spans)}
            )
        faults = {
            "bad_offsets": document.faulty_spans,
            "no_content": len(spans) - len(document.markup.refined),
        }
        if any(faults.values()):
            faulty.rows.append({"id": name, **faults})
    return {"overlapping_spans": overlapping, "faulty_spans": faulty, **gold.findings()}


def read_other_split(_task: Task, path: str, raw_text_dir: str | None) -> OtherSplit:
    if Path(path).is_dir():
        notes = read_notes(path)
    elif raw_text_dir:
        notes = read_notes(raw_text_dir, read_split(path))
    else:
        raise InputError(f"{path}: a pack has no other split's notes; give --against a folder of notes")
    return OtherSplit(path, list(notes.values()), [*map(patient_of, notes)])
