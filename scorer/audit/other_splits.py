"""The texts that an audit compares: the gold's own, and other splits'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scorer.core.gold import Gold
from scorer.core.task import Task
from scorer.kinds.labels.rows import PATIENT_COLUMNS, read_examples, text_columns
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.notes import read_notes, read_split
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, plural, some
from scorer.reading.tables import read_table


@dataclass(frozen=True, repr=False)
class Split:
    """Another part of the corpus, such as the training set."""

    name: str
    texts: Sequence[str]
    patients: Sequence[str]


def gold_texts(gold: Gold[Any], inputs: str | None, gold_file: str | None) -> list[str] | None:
    """The text of each of the gold's items, or None where neither file has them."""
    if isinstance(gold, SpanGold):
        return list(gold.inputs.notes.values())
    try:
        examples = read_examples(inputs or gold_file or "", gold.task, labelled=False)
    except InputError:
        if inputs:
            raise
        return None  # The gold was read, so it is a pack or a table without a text column.
    texts = dict(zip(map(row_id, examples.ids), examples.texts, strict=True))
    if missing := [name for name in gold.ids if row_id(name) not in texts]:
        raise InputError(f"{inputs}: no text for {plural(len(missing), 'gold id')}: {some(missing)}")
    return [texts[row_id(name)] for name in gold.ids]


def read_other_split(task: Task, path: str, raw_text_dir: str | None) -> Split:
    if task.kind == "labels":
        table = read_table(Source.read(path), {"text": text_columns(task)}, {"patient": PATIENT_COLUMNS})
        return Split(path, table.columns["text"], [*map(row_id, table.columns.get("patient", []))])
    if Path(path).is_dir():
        notes = read_notes(path)
    elif raw_text_dir:
        notes = read_notes(raw_text_dir, read_split(path))
    else:
        raise InputError(f"{path}: a pack has no other split's notes; give --against a folder of notes")
    return Split(path, list(notes.values()), [*map(patient_of, notes)])
