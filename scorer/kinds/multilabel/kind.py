"""The `multilabel` kind, as the rest of the kit sees it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar

from scorer.core.counts import Mask
from scorer.core.gold import Cohort
from scorer.core.kind import SHARE, GoldOptions, Json, TaskKey, one_of
from scorer.core.scores import Scores
from scorer.formats.pubtator import concepts_of, read_articles
from scorer.kinds.cohorts import id_order
from scorer.kinds.multilabel.gold import METRICS, MultilabelGold
from scorer.kinds.multilabel.report import page_fields
from scorer.kinds.multilabel.submission import MultilabelInputs, MultilabelPredictions
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.kinds.table_screening import RowAnswers, TableFinder
from scorer.kinds.table_task import MultilabelTask
from scorer.kinds.tabular import COLUMN_KEYS, TableKind, input_ids
from scorer.output.summary import label_lines, metric_fields, metric_lines
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import Problems


class MultilabelKind(TableKind[MultilabelTask, MultilabelGold, MultilabelPredictions]):
    name = "multilabel"
    noun = "multi-label"
    task_type = MultilabelTask
    keys: ClassVar = {
        "metric": one_of(metric.name for metric in METRICS),
        "threshold": TaskKey("a number from 0 to under 1", lambda value: SHARE.accepts(value) and value < 1),
        **COLUMN_KEYS,
    }

    def read_gold(
        self, task: MultilabelTask, path: StrPath, source: Source | None, options: GoldOptions
    ) -> MultilabelGold:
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
        gold = MultilabelGold(
            task, [found.ids[row] for row in order], [found.labels[row] for row in order], cohort
        )
        gold.numbered = "id" not in found.table.columns
        return gold

    def read_inputs(
        self, task: MultilabelTask, path: StrPath, split_file: StrPath | None
    ) -> MultilabelInputs:
        return MultilabelInputs(task, input_ids(task, path))

    def unpack_inputs(self, task: MultilabelTask, stored: Json) -> MultilabelInputs:
        return MultilabelInputs(task, stored["ids"])

    def pack(self, gold: MultilabelGold, kept: Mask) -> Json:
        return {"labels": [labels if keep else [] for labels, keep in zip(gold.labels, kept, strict=True)]}

    def unpack(self, task: MultilabelTask, stored: Json, cohort: Cohort) -> MultilabelGold:
        return MultilabelGold(task, stored["ids"], stored["labels"], cohort)

    def finder(self, gold: MultilabelGold) -> TableFinder:
        tables = [partial(_from_table, gold.task, as_gold) for as_gold in (True, False)]
        return TableFinder(gold, [*tables, partial(_from_pubtator, gold.task)])

    def report_fields(self, gold: MultilabelGold, predictions: MultilabelPredictions, scores: Scores) -> Json:
        return metric_fields(gold, scores)

    def report_sections(self, gold: MultilabelGold, scores: Scores, report: Json) -> list[Iterable[str]]:
        return [metric_lines(gold.scheme, report), label_lines("By label", scores)]

    def report_page(
        self, gold: MultilabelGold, predictions: MultilabelPredictions, scores: Scores, show_notes: bool
    ) -> Json:
        return page_fields(gold, predictions, scores)


def _from_table(task: MultilabelTask, as_gold: bool, source: Source) -> Iterator[RowAnswers]:
    found = LabelSetReader(source, task, gold=as_gold).read({}, {}, Problems())
    yield RowAnswers(found.ids if "id" in found.table.columns else None, [*map(frozenset, found.labels)])


def _from_pubtator(task: MultilabelTask, source: Source) -> Iterator[RowAnswers]:
    articles = read_articles(source, Problems())
    labels = [frozenset(map(task.label_id, concepts_of(article))) - {None} for article in articles]
    yield RowAnswers([article.name for article in articles], [*map(frozenset, labels)])
