"""A folder of notes and spans as training data, read by the scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from baselines.progress import is_main_process
from baselines.runs.system import Dataset, training_share
from baselines.spans.settings import SpanRun
from baselines.spans.tags import tagged_as
from scorer.cli.shared import warn
from scorer.core.gold import Cohort
from scorer.kinds.spans.annotations import Corpus, read_corpus
from scorer.kinds.spans.cohort_table import read_cohort
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.gold import SpanGold, stored_spans
from scorer.kinds.spans.markup import count_discontinuous, joined_warning
from scorer.kinds.spans.medexact.refine import widen
from scorer.kinds.spans.preparing import is_refined, prepare_gold
from scorer.kinds.spans.span import Span
from scorer.kinds.spans.task import SpanTask
from scorer.reading.problems import InputError, plural, shown, some

_LAYOUT = ("data", "raw_text", "splits/train.txt", "splits/val.txt")


@dataclass(frozen=True, repr=False)
class LabelledNotes:
    """The training notes, then the validation notes, with their gold spans as written."""

    task: SpanTask
    names: list[str]
    texts: list[str]
    spans: list[list[Span]]
    validation: range
    stats_csv: Path | None
    warnings: list[str]
    _golds: dict[tuple[int, ...], SpanGold] = field(default_factory=dict)

    def gold(self, items: Sequence[int]) -> SpanGold:
        """Its notes are in the order of `items`."""
        if (key := tuple(items)) not in self._golds:
            notes = {self.names[item]: self.texts[item] for item in items}
            spans = {self.names[item]: self.spans[item] for item in items}
            self._golds[key] = prepare_gold(self.task, Corpus(notes, spans, list(notes), []), self.stats_csv)
        return self._golds[key]

    def cohort(self) -> Cohort:
        return read_cohort(self.task, self.stats_csv, self.names, ()) if self.stats_csv else Cohort()


@dataclass(frozen=True, repr=False)
class SpanData(Dataset):
    labelled: LabelledNotes
    # For each note, its spans as they are learnt.
    targets: Sequence[list[Span]]


def read_spans(run: SpanRun, source: str) -> SpanData:
    recipe = run.recipe
    task = replace(run.task, tokenizer=recipe.tokenizer or run.task.tokenizer)
    labelled = read_labelled(task, source, needs_validation=recipe.folds == 1)
    names, texts, validation = labelled.names, labelled.texts, labelled.validation
    train = training_share(validation.start, recipe)
    targets = [learnt_spans(task, text, spans) for text, spans in zip(texts, labelled.spans, strict=True)]
    if not any(targets[item] for item in train):
        raise InputError(f"{source}: no training note has a span of category {task.describe_labels()}")
    usable = [*train, *validation]
    gold = labelled.gold(validation if recipe.folds == 1 else range(len(names)))
    if is_main_process():
        joined = sum(count_discontinuous(labelled.spans[item]) for item in train)
        warn(joined_warning(joined, "training span", "a tagger marks only contiguous ones"))
        warn([*labelled.warnings, *(f"validation data: {warning}" for warning in gold.warnings)])
    learnt = [*map(stored_spans, targets)]
    identity = [*({names[item]: values[item] for item in train} for values in (texts, learnt)), gold.digest]
    patients = [*map(patient_of, names)] if recipe.folds == 1 else gold.patients
    groups = _joined(patients, texts)
    return SpanData(
        texts,
        groups,
        [0] * len(texts),
        usable,
        validation,
        identity,
        recipe.data.split_seed,
        labelled,
        targets,
    )


def read_labelled(task: SpanTask, folder: str, needs_validation: bool = True) -> LabelledNotes:
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{folder}: no such folder; --data must name one with {', '.join(_LAYOUT)}")
    needed = _LAYOUT if needs_validation else _LAYOUT[:-1]
    if absent := [name for name in needed if not (root / name).exists()]:
        advice = "; with --set folds=5 it needs no val.txt" if absent == [_LAYOUT[-1]] else ""
        raise InputError(f"{folder}: lacks {', '.join(absent)}; it needs {', '.join(_LAYOUT)}{advice}")
    train = read_split_of(task, root, "train")
    val = read_split_of(task, root, "val") if (root / _LAYOUT[-1]).exists() else Corpus({}, {}, None, [])
    if shared := [shown(name) for name in val.notes if name in train.notes]:
        raise InputError(
            f"{folder}: train.txt and val.txt share {plural(len(shared), 'note')} ({some(shared)}); "
            "keep each in one, or validation flatters the system"
        )
    notes, spans = train.notes | val.notes, train.spans | val.spans
    return LabelledNotes(
        task,
        list(notes),
        list(notes.values()),
        [spans[name] for name in notes],
        range(len(train.notes), len(notes)),
        stats_in(root),
        [
            f"{part} data: {text}"
            for part, one in (("training", train), ("validation", val))
            for text in one.warnings
        ],
    )


def read_split_of(task: SpanTask, root: Path, split: str) -> Corpus:
    return read_corpus(task, root / "data", root / "raw_text", root / "splits" / f"{split}.txt")


def stats_in(root: Path) -> Path | None:
    return root / "stats.csv" if (root / "stats.csv").exists() else None


def learnt_spans(task: SpanTask, text: str, spans: Sequence[Span]) -> list[Span]:
    """Without their gaps, and widened to whole words only where the metric does so too."""
    tags = tagged_as(task)
    within = ((max(start, 0), min(end, len(text)), category) for start, end, category, _ in spans)
    return [
        Span(*(widen(text, start, end) if is_refined(task) else (start, end)), tags[category])
        for start, end, category in within
        if start < end
    ]


def _joined(patients: Sequence[str], texts: Sequence[str]) -> list[int]:
    """A group for each note. Notes share one if they share a patient or their text."""
    indices = np.arange(len(texts))
    keys = [*((0, patient) for patient in patients), *((1, text) for text in texts)]
    firsts: dict[tuple[int, str], int] = {}
    links = [firsts.setdefault(key, index % len(texts)) for index, key in enumerate(keys)]
    graph = coo_array((np.ones(len(keys)), (np.tile(indices, 2), links)), shape=(len(texts), len(texts)))
    return connected_components(graph, directed=False)[1].tolist()
