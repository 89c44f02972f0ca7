"""Notes, their ids and the split files that choose among them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from scorer.core.task import TASK_ADVICE
from scorer.formats.documents import note_text
from scorer.kinds.spans.task import SpanTask
from scorer.reading.files import Source, StrPath, files_in
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems, shown, some
from scorer.reading.unicode import normalised

_CATEGORY = re.compile(r"\s*category\s*(\d{1,18})", re.IGNORECASE)
_ID_SUFFIX = re.compile(r"\.(txt|json)$", re.IGNORECASE)


def category_id(value: object, task: SpanTask) -> int | None:
    """The id of a category's name, or the number in `3`, `"3"` or `"Category 3: ..."`."""
    label = task.label_id(value)
    if label is None and isinstance(value, str) and (match := _CATEGORY.match(value)):
        return int(match[1])
    return number if label is None and (number := whole_number(value)) in task.ignored else label


def stated_name(value: object, task: SpanTask) -> str:
    """The name in `"Category 3: Drug"`, unless the task gives its category 3 that very name."""
    if (
        not isinstance(value, str)
        or task.label_id(value) is not None
        or not (match := _CATEGORY.match(value))
    ):
        return ""
    name = value[match.end() :].strip().removeprefix(":").strip()
    return "" if task.label_id(name) == int(match[1]) else name


def numbering_clash(value: object, task: SpanTask) -> str:
    """A message if `"Category 2: Drug"` comes from files that number the labels otherwise than the task."""
    name = stated_name(value, task)
    label = task.label_id(name) if name and (task.names_only or whole_number(name) is None) else None
    if label is None:
        return ""
    name = task.labels[label]
    return f'"Category {category_id(value, task)}: {name}", but the task says {name} is {label}'


def document_id(name: str) -> str:
    """The id in a gold file, prediction or split line. MedDec pads some with underscores."""
    if not name.isascii():
        name = normalised(name, what="An id")  # A Mac saves the accents in a file's name apart.
    return _ID_SUFFIX.sub("", name.strip()).rstrip("_")


def read_split(path: StrPath) -> list[str]:
    ids = [document_id(line) for line in Source.read(path).text().splitlines()]
    ids = list(dict.fromkeys(filter(None, ids)))
    if not ids:
        raise InputError(f"{path}: the split file is empty; list one document id a line")
    return ids


def read_note(path: StrPath) -> str:
    return note_text(Source.read(path).text("utf-8"))


def unspaced(text: str) -> str:
    """What a note shares with a copy of it that a tokenizer has spaced anew."""
    return "".join(text.replace("\ufeff", "").split())


def read_notes(
    folder: StrPath, ids: Iterable[str] | None = None, *, allow_empty: bool = True
) -> dict[str, str]:
    """The notes with these ids, by default every `.txt` file in the folder, in the order of their ids."""
    if Path(folder).is_file():
        raise InputError(f"{folder}: a span task needs a folder of notes; {TASK_ADVICE}")
    files = files_in(folder, ".txt")
    if not files:
        raise InputError(f"{folder}: no .txt files; name the folder that holds the notes")
    paths = {document_id(stem): path for stem, path in files.items()}
    paths |= {stem: path for stem, path in files.items() if stem in paths}
    problems = Problems()
    notes = {}
    for name in sorted(paths if ids is None else ids):
        if name not in paths:
            problems.add(str(folder), f"no note for document {shown(name)}; add its .txt file")
            continue
        try:
            notes[name] = read_note(paths[name])
        except InputError as error:
            problems.include(error)
            continue
        if not allow_empty and not notes[name].lstrip("\ufeff").strip():
            problems.add(str(paths[name]), "the note is empty; restore its text")
    problems.raise_any()
    return notes


def given_notes(texts: Mapping[str, str], ids: Iterable[str] | None = None) -> dict[str, str]:
    """As `read_notes` would give them from files with these names and texts."""
    if not texts or not all(isinstance(text, str) for text in texts.values()):
        raise InputError("notes: expected a mapping from each note's id to its text")
    notes = {document_id(str(name)): note_text(text) for name, text in texts.items()}
    if len(notes) < len(texts):
        raise InputError("notes: two keys name the same id; keep one")
    names = sorted(notes if ids is None else ids)
    if absent := [shown(name) for name in names if name not in notes]:
        raise InputError(f"notes: no note for {some(absent)}")
    return {name: notes[name] for name in names}
