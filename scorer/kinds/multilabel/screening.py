"""The readers that could find a multi-label gold's answers in a file."""

from collections.abc import Iterator
from functools import partial

from scorer.core.task import Task
from scorer.kinds.multilabel.gold import MultilabelGold
from scorer.kinds.multilabel.tables import LabelSetReader
from scorer.kinds.spans.formats.pubtator import concepts_of, read_articles
from scorer.kinds.table_screening import RowAnswers, TableFinder
from scorer.reading.files import Source
from scorer.reading.problems import Problems


def finder(gold: MultilabelGold) -> TableFinder:
    tables = [partial(_from_table, gold.task, as_gold) for as_gold in (True, False)]
    return TableFinder(gold, [*tables, partial(_from_pubtator, gold.task)])


def _from_table(task: Task, as_gold: bool, source: Source) -> Iterator[RowAnswers]:
    found = LabelSetReader(source, task, gold=as_gold).read({}, {}, Problems())
    yield RowAnswers(found.ids if "id" in found.table.columns else None, [*map(frozenset, found.labels)])


def _from_pubtator(task: Task, source: Source) -> Iterator[RowAnswers]:
    articles = read_articles(source, Problems())
    labels = [frozenset(map(task.label_id, concepts_of(article))) - {None} for article in articles]
    yield RowAnswers([article.name for article in articles], [*map(frozenset, labels)])
