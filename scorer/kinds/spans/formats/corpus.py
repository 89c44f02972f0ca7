"""A published corpus in any of the formats: its documents by split, and the ids of its labels."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from pathlib import Path

from scorer.core.task import Task, folded
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.formats.brat import read_brat
from scorer.kinds.spans.formats.conll import read_conll
from scorer.kinds.spans.formats.mentions import Annotated
from scorer.kinds.spans.formats.pubtator import is_pubtator, read_pubtator
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems, some

_HELD_OUT_SHARE = 0.15

Splits = dict[str, list[Annotated]]


def read_splits(paths: Mapping[str, StrPath], warnings: list[str]) -> Splits:
    """The documents of each split's brat folder, PubTator file or CoNLL file."""
    problems = Problems()
    splits: Splits = {}
    first: dict[str, Annotated] = {}
    for split, path in paths.items():
        # CoNLL has no ids, and corpora often give each split's file the same name in a folder of its own.
        prefix = split if len(paths) > 1 else re.sub(r"[\W_]+", "-", Path(path).stem).strip("-")
        try:
            splits[split] = list(_read(path, prefix, problems, warnings))
        except InputError as error:
            problems.include(error)
            continue
        if not splits[split] and not problems.total:
            problems.add(str(path), "no documents")
        for document in splits[split]:
            if not document.text.lstrip("\ufeff").strip():
                problems.add(document.file, f"the text of {document.name} is empty")
            if (other := first.setdefault(document.name, document)) is not document:
                problems.add(document.file, f"id {document.name} is also in {other.file}; keep one")
    problems.raise_any()
    return splits


def hold_out(splits: Splits, seed: int, warnings: list[str]) -> Splits:
    """Official splits stay. A lone corpus gives a test and a val split, and any corpus without one a val."""
    wanted = [] if "val" in splits else ["val"] if "test" in splits else ["test", "val"]
    patients = sorted({patient_of(document.name) for document in splits["train"]})
    if not wanted or len(patients) <= len(wanted):
        return splits
    if "test" in splits:
        warnings.append(f"No --val, so {_HELD_OUT_SHARE:.0%} of --input is held out for validation")
    random.Random(seed).shuffle(patients)
    size = max(1, round(_HELD_OUT_SHARE * len(patients)))
    part = {patient: wanted[index // size] for index, patient in enumerate(patients[: size * len(wanted)])}
    cut: Splits = {split: [] for split in ("train", *reversed(wanted))}
    for document in splits["train"]:
        cut[part.get(patient_of(document.name), "train")].append(document)
    return cut | {split: splits[split] for split in splits if split != "train"}


def number_labels(
    names: Iterable[str], task: Task | None, warnings: list[str]
) -> tuple[dict[int, str], dict[str, int]]:
    """The task's labels, and the id of each name. Without a task they are numbered in alphabetical order."""
    names = sorted(set(names))
    if task:
        ids = {name: label for name in names if (label := task.label_id(name)) in task.labels}
        if unknown := [name for name in names if name not in ids]:
            raise InputError(f"The task {task.name} has no label for the types {some(unknown)}")
        return task.labels, {name: label for name, label in ids.items() if label is not None}
    spellings: dict[int | str, list[str]] = {}
    for name in names:
        # A name that is a number, such as a gene's id, must be its own id: a table cannot tell the two apart.
        number = whole_number(name)
        key = folded(name) if number is None else number
        spellings.setdefault(key, []).append(name)
    if merged := [" = ".join(same) for same in spellings.values() if len(same) > 1]:
        warnings.append(f"Types that differ only in case or spacing are one label: {some(merged)}")
    free = (number for number in count(1) if number not in spellings)
    groups = {key if isinstance(key, int) else next(free): same for key, same in spellings.items()}
    labels = {label: groups[label][0] for label in sorted(groups)}
    return labels, {name: label for label, same in groups.items() for name in same}


def _read(path: StrPath, prefix: str, problems: Problems, warnings: list[str]) -> Iterator[Annotated]:
    if Path(path).is_dir():
        return read_brat(path, problems, warnings)
    source = Source.read(path)
    if is_pubtator(source):
        return read_pubtator(source, problems, warnings)
    return read_conll(source, prefix, problems, warnings)
