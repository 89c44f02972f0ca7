"""What the kinds whose items are the rows of a table have in common."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from scorer.core.gold import AnyGold, Gold, Inputs, P
from scorer.core.kind import TEXT, Json, Kind, OtherSplit
from scorer.kinds.json_records import JSON_SUFFIXES
from scorer.kinds.labels.rows import PATIENT_COLUMNS, read_examples, read_ids, text_columns
from scorer.kinds.own_formats import as_table
from scorer.kinds.table_task import NAMES, TableTask, id_columns
from scorer.reading.advice import Names
from scorer.reading.files import MAX_BYTES, Source, StrPath
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural, shown, some
from scorer.reading.tables import TABLE_SUFFIXES, MissingColumnError, header_name, read_table

COLUMN_KEYS = {"text_column": TEXT, "label_column": TEXT, "prediction_column": TEXT, "columns": NAMES}
_LEAST_ROWS, _LEAST_KAPPA = 10, 0.8
# Past this share of a file's ids, the unknown ones are no slips of the pen.
_MOST_SLIPS = 0.05
_SHOWN_IDS = 3
_ANOTHER_SPLIT = "if the file is for another split, predict on the table that this task gave out"


class TableInputs(Inputs[P]):
    task: TableTask

    def __init__(self, task: TableTask, ids: list[str]) -> None:
        self.task = task
        self.ids = ids
        self._rows = {row_id(name): row for row, name in enumerate(ids)}

    def read(self, source: Source, max_bytes: int = MAX_BYTES, *, strict: bool = False) -> P:
        return self.parse(as_table(source.unpacked(TABLE_SUFFIXES, max_bytes, JSON_SUFFIXES), self.task))

    def stored(self) -> dict[str, object]:
        return {"ids": self.ids}

    @abstractmethod
    def parse(self, source: Source) -> P: ...

    def _missing(self, ids: list[str]) -> list[str]:
        given = set(ids)
        return [name for name in self._rows if name not in given]

    def _check_ids(
        self, ids: list[str], file: str, where: Callable[[int], str], problems: Problems, *, mend: str | None
    ) -> None:
        """`mend` says what to do about an id without a row, or is None if that is allowed.

        No advice is to remove a row: a file for another split would then be scored, and cost quota.
        """
        missing = self._missing(ids)
        strangers = [row for row, name in enumerate(ids) if name and name not in self._rows]
        expected = f"the test set, which has {plural(len(self.ids), 'row')}"
        if strangers and {*ids} == {str(int(name) + 1) for name in self._rows if name.isdecimal()}:
            problems.add(file, "the ids look shifted by one: subtract 1 from each")
        elif len(strangers) > min(len(missing), max(1, _MOST_SLIPS * len(ids))):
            first = some([shown(ids[row]) for row in strangers[:_SHOWN_IDS]])
            meant = Names(missing).same(ids[strangers[0]])
            problems.add(
                file,
                f"it has {plural(len(strangers), 'id')} from outside {expected} (such as {first}); "
                + (f"did you mean {meant}?" if meant else _ANOTHER_SPLIT),
            )
        else:
            names = Names(missing)
            for row in strangers:
                meant = (
                    missing[0] if len(missing) == 1 else None if problems.full else names.nearest(ids[row])
                )
                advice = f"did you mean {meant}?" if meant else "mend the id"
                problems.add(where(row), f"id {shown(ids[row])} is not in {expected}; {advice}")
            if mend is not None and len(missing) > len(strangers):
                split = f", or {_ANOTHER_SPLIT}" if len(missing) > max(1, _MOST_SLIPS * len(ids)) else ""
                problems.add(
                    file, f"no row for {plural(len(missing), 'id')} ({some(missing)}); {mend}{split}"
                )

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
    # Whether its table had no ids, so that its rows are known only by their order.
    numbered = False

    def release(self, inputs: Inputs[P], where: str) -> None:
        if self.numbered and len(inputs.ids) != len(self.ids):
            raise InputError(
                f"{where}: it has other rows than the gold, which has no ids; give both an Id column"
            )
        super().release(inputs, where)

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
    """A table's ids, or without them the numbers of its texts."""
    source, problems = as_table(Source.read(path), task), Problems()
    try:
        ids = read_ids(read_table(source, {"id": id_columns(task)}), problems)
    except MissingColumnError:
        return read_examples(source, task, labelled=False).ids
    problems.raise_any()
    return ids


class TableKind(Kind[T, G, P]):
    item = TableGold.item
    options = ("group_column",)

    def complete(self, settings: Json, where: str) -> Json:
        columns = [*map(header_name, settings.get("columns", ()))]
        ids = {"id", header_name(settings.get("id_column", ""))}
        if ids.isdisjoint(columns) and (
            like := [x for x in columns if x.endswith("id") and x not in PATIENT_COLUMNS]
        ):
            raise InputError(
                f'{where}: if {like[0]} holds the ids, add id_column = "{like[0]}"; if not, rename it'
            )
        return settings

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
        table = read_table(
            as_table(Source.read(path), task), {"text": text_columns(task)}, {"patient": PATIENT_COLUMNS}
        )
        return OtherSplit(path, table.columns["text"], [*map(row_id, table.columns.get("patient", []))])
