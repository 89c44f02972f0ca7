"""The `multilabel` kind, as the rest of the kit sees it."""

from dataclasses import replace

from scorer.core.counts import Mask
from scorer.core.kind import SHARE, GoldOptions, Json, Kind, TaskKey, one_of
from scorer.core.task import Task
from scorer.kinds import tabular
from scorer.kinds.cohorts import id_order
from scorer.kinds.multilabel import report, screening
from scorer.kinds.multilabel.gold import METRICS, MultilabelGold
from scorer.kinds.multilabel.submission import MultilabelInputs
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.output.summary import metric_fields
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import Problems

_KEYS = {
    "metric": one_of(metric.name for metric in METRICS),
    "threshold": TaskKey("a number from 0 to under 1", lambda value: SHARE.accepts(value) and value < 1),
    **tabular.COLUMN_KEYS,
}


def _read_gold(task: Task, path: StrPath, source: Source | None, options: GoldOptions) -> MultilabelGold:
    reader, problems = LabelSetReader(source or Source.read(path), task, gold=True), Problems()
    columns = reader.cohort_columns(options.group_column)
    found = reader.read(columns.required, columns.optional, problems)
    if not any(found.labels) and not problems.total:
        problems.add(found.table.name, "no row has a label, so there is no gold to score")
    order = id_order(found.ids)
    cohort = columns.read(found.table, found.ids, order, problems)
    if "id" not in found.table.columns:
        numbered = (
            "no Id column, so the rows are numbered from 0; to use a column's ids, name it as id_column"
        )
        cohort = replace(cohort, warnings=[f"{found.table.name}: {numbered}", *cohort.warnings])
    return MultilabelGold(
        task, [found.ids[row] for row in order], [found.labels[row] for row in order], cohort
    )


def _pack(gold: MultilabelGold, kept: Mask) -> Json:
    return {"labels": [labels if keep else [] for labels, keep in zip(gold.labels, kept, strict=True)]}


MULTILABEL = Kind(
    name="multilabel",
    noun="multi-label",
    item=MultilabelGold.item,
    keys=_KEYS,
    options=["group_column"],
    complete=lambda settings, _where: {"metric": "micro_f1"} | settings,
    read_gold=_read_gold,
    read_inputs=lambda task, path, _split: MultilabelInputs(task, tabular.input_ids(task, path)),
    pack=_pack,
    unpack=lambda task, stored, cohort: MultilabelGold(task, stored["ids"], stored["labels"], cohort),
    finder=screening.finder,
    report_fields=lambda gold, _predictions, scores: metric_fields(gold, scores),
    report_sections=report.report_sections,
    report_page=report.report_page,
    read_texts=tabular.read_texts,
    read_other_split=tabular.read_other_split,
)
