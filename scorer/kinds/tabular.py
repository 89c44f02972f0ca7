"""What the kinds whose items are the rows of a table have in common."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

from scorer.core.gold import AnyGold, Gold, Inputs, P
from scorer.core.kind import TEXT, Kind, OtherSplit
from scorer.kinds.labels.rows import PATIENT_COLUMNS, read_examples, text_columns
from scorer.kinds.table_task import TableTask
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, plural, some
from scorer.reading.tables import TABLE_SUFFIXES, read_table

COLUMN_KEYS = {"text_column": TEXT, "label_column": TEXT}
_LEAST_ROWS, _LEAST_KAPPA = 10, 0.8


class TableInputs(Inputs[P]):
    task: TableTask
    suffixes = TABLE_SUFFIXES

    def __init__(self, task: TableTask, ids: list[str]) -> None:
        self.task = task
        self.ids = ids
        self._rows = {row_id(name): row for row, name in enumerate(ids)}

    @staticmethod
    def _ids_in(predictions: Any, answer: str) -> list[str]:
        """Of predictions that are given in Python, as a mapping from id to `answer`."""
        if not isinstance(predictions, Mapping):
            raise InputError(f"predictions: expected a mapping from id to {answer}")
        ids = [row_id(name) for name in predictions]
        if len(set(ids)) < len(ids):
            raise InputError("predictions: an id occurs twice, spelled in two ways")
        return ids


class TableGold(Gold[P]):
    task: TableTask
    item = "row"

    def id_key(self, name: str) -> str:
        return row_id(name)

    def shared_items(self, other: Gold[Any]) -> list[tuple[int, int]]:
        if not isinstance(other, TableGold):
            return []
        rows = {row_id(name): row for row, name in enumerate(other.ids)}
        pairs = [(row, rows[name]) for row, name in enumerate(map(row_id, self.ids)) if name in rows]
        ours, theirs = label_sets(self), label_sets(other)
        if (self.ids, ours) == (other.ids, theirs):
            return pairs
        if len(pairs) < _LEAST_ROWS:
            return []
        # Unrelated splits share ids too, being numbered from 0, but their labels agree only by chance.
        first, second = Counter(ours[a] for a, _ in pairs), Counter(theirs[b] for _, b in pairs)
        chance = sum(first[answer] * second[answer] for answer in first) / len(pairs) ** 2
        agreement = sum(ours[a] == theirs[b] for a, b in pairs) / len(pairs)
        return pairs if agreement - chance > _LEAST_KAPPA * (1 - chance) else []


T = TypeVar("T", bound=TableTask)
G = TypeVar("G", bound=TableGold[Any])


def label_sets(gold: AnyGold) -> list[frozenset[int]]:
    return [frozenset(labels) for labels in gold.labels_by_item()]


def input_ids(task: TableTask, path: StrPath) -> list[str]:
    return read_examples(path, task, labelled=False).ids


class TableKind(Kind[T, G, P]):
    item = TableGold.item
    options = ("group_column",)

    def read_texts(self, gold: G, inputs: str | None, gold_file: str | None) -> list[str] | None:
        try:
            examples = read_examples(inputs or gold_file or "", gold.task, labelled=False)
        except InputError:
            if inputs:
                raise
            return None  # The gold was read, so it is a pack or a table without a text column.
        texts = dict(zip(map(row_id, examples.ids), examples.texts, strict=True))
        if missing := [name for name in gold.ids if row_id(name) not in texts]:
            raise InputError(f"{inputs}: no text for {plural(len(missing), 'gold id')}: {some(missing)}")
        return [texts[row_id(name)] for name in gold.ids]

    def read_other_split(self, task: T, path: str, raw_text_dir: str | None) -> OtherSplit:
        table = read_table(Source.read(path), {"text": text_columns(task)}, {"patient": PATIENT_COLUMNS})
        return OtherSplit(path, table.columns["text"], [*map(row_id, table.columns.get("patient", []))])
