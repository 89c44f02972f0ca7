"""From brat standoff files to a span task's folder."""

import json
import random
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scorer.core.task import TASK_NAME, Task
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.notes import document_id, read_note
from scorer.reading.files import Source, StrPath, files_in, new_folder, write_file
from scorer.reading.problems import InputError, Problems, plural, some
from scorer.reading.tables import table_text

_TEXT_BOUND = re.compile(r"T\S*\t(\S+) (\d{1,18} \d{1,18}(?:;\d{1,18} \d{1,18})*)(?:\t(.*))?")
_HELD_OUT_SHARE = 0.15


@dataclass(frozen=True, repr=False)
class _Mention:
    where: str
    type: str
    fragments: list[tuple[int, int]]
    quoted: str


def convert_brat(
    folder: StrPath, output: StrPath, name: str, task: Task | None, seed: int
) -> tuple[str, list[str]]:
    """Write the task's folder. Returns a summary and warnings. `task` supplies the label ids, if given."""
    if not TASK_NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a task; give --name letters, digits, dots, hyphens or underscores"
        )
    texts, annotations = files_in(folder, ".txt"), files_in(folder, ".ann")
    problems = Problems()
    notes, mentions = {}, {}
    for stem, path in annotations.items():
        if stem not in texts:
            problems.add(str(path), f"no {stem}.txt beside it")
            continue
        try:
            note = read_note(texts[stem]).removeprefix("\ufeff")
            if document_id(stem) in notes or not note.strip():
                raise InputError(f"{texts[stem]}: the text is empty, or another file has the same id")
            notes[document_id(stem)] = note
            mentions[document_id(stem)] = _located(list(_read_mentions(path, problems)), texts[stem], note)
        except InputError as error:
            problems.include(error)
    everything = [mention for found in mentions.values() for mention in found]
    types = sorted({mention.type for mention in everything})
    ids = {kind: task.label_id(kind) if task else number for number, kind in enumerate(types, 1)}
    if task and (unknown := [kind for kind in types if ids[kind] not in task.labels]):
        problems.add(str(folder), f"the task {task.name} has no label for the types {some(unknown)}")
    problems.raise_any()
    if not everything:
        raise InputError(f"{folder}: no .ann file with a text span (a line that begins with T)")
    labels = task.labels if task else dict(enumerate(types, 1))
    with new_folder(output) as scratch:
        for document, note in notes.items():
            spans = [
                {
                    "start_offset": min(start for start, _ in mention.fragments),
                    "end_offset": max(end for _, end in mention.fragments),
                    "category": f"Category {ids[mention.type]}: {mention.type}",
                }
                for mention in mentions[document]
            ]
            gold = json.dumps({"discharge_summary_id": document, "annotations": spans})
            write_file(scratch / "data" / f"{document}.json", gold + "\n")
            write_file(scratch / "raw_text" / f"{document}.txt", note)
        for split, members in _splits(list(notes), seed).items():
            write_file(scratch / "splits" / f"{split}.txt", "\n".join(members) + "\n")
        write_file(scratch / "labels.csv", table_text(("label", "name"), labels.items()))
        write_file(scratch / "task.toml", f'name = "{name}"\nkind = "spans"\nlabels = "labels.csv"\n')
    warnings = []
    if joined := sum(len(mention.fragments) > 1 for mention in everything):
        warnings.append(
            f"Joined {plural(joined, 'discontinuous span')}, from the first character to the last"
        )
    if unannotated := sorted(texts.keys() - annotations.keys()):
        warnings.append(f"Left out {plural(len(unannotated), 'text')} with no .ann file: {some(unannotated)}")
    summary = (
        f"{plural(len(notes), 'document')}, {plural(len(everything), 'span')}, {plural(len(labels), 'label')}"
    )
    return summary, warnings


def _read_mentions(path: Path, problems: Problems) -> Iterator[_Mention]:
    for number, line in enumerate(re.split(r"\r\n?|\n", Source.read(path).text()), 1):
        where = f"{path}: line {number}"
        if match := _TEXT_BOUND.fullmatch(line.strip()):
            offsets = [int(offset) for offset in re.split("[ ;]", match[2])]
            yield _Mention(
                where, match[1], list(zip(offsets[::2], offsets[1::2], strict=True)), match[3] or ""
            )
        elif line.lstrip().startswith("T"):
            problems.add(where, "expected an id, a tab, the type with its offsets, a tab, and the text")


def _located(mentions: list[_Mention], text_file: Path, note: str) -> list[_Mention]:
    """Offsets into `note`, which has no BOM or CR.

    brat counts those characters, unless an editor or git added them afterwards. The text that each
    line quotes tells which.
    """
    uncounted = [
        match.start() for match in re.finditer("^\ufeff|\r(?=\n)", Source.read(text_file).text("utf-8"))
    ]

    def moved(offset: int) -> int:
        return offset - bisect_left(uncounted, offset)

    shifted = [
        _Mention(x.where, x.type, [(moved(start), moved(end)) for start, end in x.fragments], x.quoted)
        for x in mentions
    ]
    faults, best = min(
        (([x.where for x in reading if not _agrees(x, note)], reading) for reading in (shifted, mentions)),
        key=lambda candidate: len(candidate[0]),
    )
    problems = Problems()
    for where in faults:
        problems.add(where, f"the offsets do not select the quoted text in {text_file.name}; was it edited?")
    problems.raise_any()
    return best


def _agrees(mention: _Mention, note: str) -> bool:
    selected = " ".join(note[start:end] for start, end in mention.fragments)
    in_range = all(start < end <= len(note) for start, end in mention.fragments)
    return in_range and selected.split() == mention.quoted.split()


def _splits(documents: list[str], seed: int) -> dict[str, list[str]]:
    patients = sorted({patient_of(name) for name in documents})
    if len(patients) < 3:
        return {}
    random.Random(seed).shuffle(patients)
    held = max(1, round(_HELD_OUT_SHARE * len(patients)))
    parts = {
        "test": set(patients[:held]),
        "val": set(patients[held : 2 * held]),
        "train": set(patients[2 * held :]),
    }
    return {split: [name for name in documents if patient_of(name) in part] for split, part in parts.items()}
