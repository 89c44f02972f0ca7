"""The `labels` kind, as the rest of the kit sees it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import Cohort
from scorer.core.kind import GoldOptions, Json, Kind, one_of
from scorer.core.task import Task
from scorer.kinds import tabular
from scorer.kinds.labels import page, summary
from scorer.kinds.labels.gold import METRICS, LabelGold
from scorer.kinds.labels.rows import id_columns, label_columns
from scorer.kinds.labels.submission import PREDICTION_COLUMNS, LabelInputs, label_submission
from scorer.kinds.table_screening import RowAnswers, TableFinder
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import Problems
from scorer.reading.tables import read_table, table_text


def _read_gold(task: Task, path: StrPath, source: Source | None, options: GoldOptions) -> LabelGold:
    return LabelGold.read(task, source or Source.read(path), options.group_column)


def _pack(gold: LabelGold, kept: Mask) -> Json:
    # Every row needs a label, so the first stands in for those that are left out.
    return {"labels": np.where(kept, gold.labels, min(gold.task.labels)).tolist()}


def _unpack(task: Task, stored: Json, cohort: Cohort) -> LabelGold:
    return LabelGold(task, stored["ids"], stored["labels"], **vars(cohort))


def _finder(gold: LabelGold) -> TableFinder:
    columns = label_columns(gold.task), PREDICTION_COLUMNS
    return TableFinder(gold, [partial(_row_answers, gold.task, names) for names in columns])


def _row_answers(task: Task, names: Sequence[str], source: Source) -> Iterator[RowAnswers]:
    columns = read_table(source, {"label": names}, {"id": id_columns(task)}, faults=Problems()).columns
    yield RowAnswers(columns.get("id"), [frozenset([task.label_id(cell)]) for cell in columns["label"]])


def _kaggle_files(gold: LabelGold) -> tuple[str, str]:
    solution = table_text(("Id", "Predicted", "Usage"), zip(gold.ids, gold.labels, gold.usage, strict=True))
    # The task's first label throughout: the commonest one would tell something of the gold.
    return solution, label_submission(gold.ids, [min(gold.task.labels)] * len(gold.ids))


LABELS = Kind(
    name="labels",
    noun="label",
    item=LabelGold.item,
    keys={"metric": one_of(metric.name for metric in METRICS), **tabular.COLUMN_KEYS},
    options=["group_column"],
    read_gold=_read_gold,
    read_inputs=lambda task, path, _split: LabelInputs(task, tabular.input_ids(task, path)),
    pack=_pack,
    unpack=_unpack,
    finder=_finder,
    report_fields=summary.report_fields,
    report_sections=summary.report_sections,
    report_page=page.report_page,
    read_texts=tabular.read_texts,
    read_other_split=tabular.read_other_split,
    kaggle_files=_kaggle_files,
)
