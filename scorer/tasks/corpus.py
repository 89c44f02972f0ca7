"""A published corpus in any of the formats: its documents by split, and the ids of its labels."""

import random
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from scorer.core.task import Task, folded, numbered
from scorer.formats.brat import read_brat
from scorer.formats.conll import CONLL_SUFFIXES, read_conll
from scorer.formats.conll_spans import ConllOptions, conll_documents
from scorer.formats.documents import Annotated
from scorer.formats.pubtator import is_pubtator, read_pubtator
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.notes import document_id
from scorer.reading.files import MEGABYTE, Source, StrPath
from scorer.reading.problems import InputError, Problems, plural, some

_HELD_OUT_SHARE = 0.15
_MAX_CORPUS_BYTES = 2000 * MEGABYTE

Splits = dict[str, list[Annotated]]


def read_splits(paths: Mapping[str, StrPath], conll: ConllOptions, warnings: list[str]) -> Splits:
    """The documents of each split's brat folder, PubTator file or CoNLL file."""
    problems = Problems()
    splits: Splits = {}
    first: dict[str, Annotated] = {}
    for split, path in paths.items():
        # CoNLL has no ids, and corpora often give each split's file the same name in a folder of its own.
        stem = Path(str(path).removesuffix(".gz")).stem
        prefix = split if len(paths) > 1 else re.sub(r"[\W_]+", "-", stem).strip("-")
        try:
            documents = _read(path, prefix, conll, problems, warnings)
            splits[split] = [replace(each, name=document_id(each.name)) for each in documents]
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
    if not wanted:
        return splits
    if len(patients) <= len(wanted):
        few = plural(len(splits["train"]), "document")
        warnings.append(f"No {' or '.join(wanted)} split is held out: {few} cannot be dealt out by patient")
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
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(folded(name), []).append(name)
    if merged := [" = ".join(same) for same in spellings.values() if len(same) > 1]:
        warnings.append(f"Types that differ only in case or spacing are one label: {some(merged)}")
    groups = dict(zip(numbered([same[0] for same in spellings.values()]), spellings.values(), strict=True))
    labels = {label: groups[label][0] for label in sorted(groups)}
    return labels, {name: label for label, same in groups.items() for name in same}


def _read(
    path: StrPath, prefix: str, conll: ConllOptions, problems: Problems, warnings: list[str]
) -> Iterable[Annotated]:
    source = None
    if not Path(path).is_dir():
        source = Source.read(path).unpacked((*CONLL_SUFFIXES, ".pubtator"), _MAX_CORPUS_BYTES)
    if source and not is_pubtator(source):
        return conll_documents(read_conll(source, problems), prefix, conll, warnings)
    if conll != ConllOptions():
        raise InputError(
            f"{path}: --word_column, --tag_columns and --by_sentence are for CoNLL files; leave them out"
        )
    return read_pubtator(source, problems, warnings) if source else read_brat(path, problems, warnings)
