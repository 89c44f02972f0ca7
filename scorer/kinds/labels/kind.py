"""The `labels` kind, as the rest of the kit sees it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from scorer.core.counts import Mask
from scorer.core.gold import IGNORED, Cohort
from scorer.core.kind import GoldOptions, Json, one_of
from scorer.core.scores import Scores
from scorer.kinds.labels.gold import METRICS, LabelGold
from scorer.kinds.labels.report import calibration, confusion_cells, confusion_lines, confusion_matrix
from scorer.kinds.labels.rows import label_columns
from scorer.kinds.labels.submission import PREDICTION_COLUMNS, LabelInputs, LabelPredictions, label_submission
from scorer.kinds.own_formats import as_table
from scorer.kinds.table_screening import RowAnswers, TableFinder
from scorer.kinds.table_task import TableTask, id_columns
from scorer.kinds.tabular import COLUMN_KEYS, TableKind, input_ids
from scorer.output.summary import class_lines, metric_fields, metric_lines
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import Problems
from scorer.reading.tables import read_table, table_text


class LabelKind(TableKind[TableTask, LabelGold, LabelPredictions]):
    name = "labels"
    noun = "label"
    task_type = TableTask
    keys: ClassVar = {"metric": one_of(metric.name for metric in METRICS), **COLUMN_KEYS}

    def read_gold(
        self, task: TableTask, path: StrPath, source: Source | None, options: GoldOptions
    ) -> LabelGold:
        return LabelGold.read(task, source or Source.read(path), options.group_column)

    def read_inputs(self, task: TableTask, path: StrPath, split_file: StrPath | None) -> LabelInputs:
        return LabelInputs(task, input_ids(task, path))

    def unpack_inputs(self, task: TableTask, stored: Json) -> LabelInputs:
        return LabelInputs(task, stored["ids"])

    def pack(self, gold: LabelGold, kept: Mask) -> Json:
        # Every row needs a label, so the first stands in for those that are left out.
        return {"labels": np.where(kept, gold.labels, min(gold.task.labels)).tolist()}

    def unpack(self, task: TableTask, stored: Json, cohort: Cohort) -> LabelGold:
        return LabelGold(task, stored["ids"], stored["labels"], **vars(cohort))

    def finder(self, gold: LabelGold) -> TableFinder:
        columns = label_columns(gold.task), PREDICTION_COLUMNS
        return TableFinder(gold, [partial(_row_answers, gold.task, names) for names in columns])

    def report_fields(self, gold: LabelGold, predictions: LabelPredictions, scores: Scores) -> Json:
        return metric_fields(gold, scores) | {"confusion_matrix": confusion_matrix(gold, predictions)}

    def report_sections(self, gold: LabelGold, scores: Scores, report: Json) -> list[Iterable[str]]:
        return [
            metric_lines(gold.scheme, report),
            class_lines("By class:", scores.classes),
            confusion_lines(report["confusion_matrix"]),
        ]

    def report_page(
        self, gold: LabelGold, predictions: LabelPredictions, scores: Scores, show_notes: bool
    ) -> Json:
        return confusion_cells(gold, predictions) | {"calibration": calibration(gold, predictions)}

    def kaggle_files(self, gold: LabelGold) -> tuple[str, str]:
        # The task's first label throughout: the commonest one would tell something of the gold.
        first, ids = gold.task.written(min(gold.task.labels)), gold.inputs.ids
        answers = zip(map(gold.task.written, gold.labels), gold.usage, strict=True)
        by_id = dict(zip(map(gold.id_key, gold.ids), answers, strict=True))
        rows = [(name, *by_id.get(gold.id_key(name), (first, IGNORED))) for name in ids]
        return table_text(("Id", "Predicted", "Usage"), rows), label_submission(ids, [first] * len(ids))


def _row_answers(task: TableTask, names: Sequence[str], source: Source) -> Iterator[RowAnswers]:
    columns = read_table(
        as_table(source, task), {"label": names}, {"id": id_columns(task)}, faults=Problems()
    ).columns
    yield RowAnswers(columns.get("id"), [frozenset([task.label_id(cell)]) for cell in columns["label"]])
