"""Record submissions: reading them, and checking them against the released ids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from scorer.core.gold import Inputs
from scorer.formats.documents import numbered_lines
from scorer.formats.pubtator import is_pubtator, read_articles
from scorer.kinds.coverage import Coverage
from scorer.kinds.json_records import is_json
from scorer.kinds.own_formats import as_table
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.records.json_reader import ObjectReader
from scorer.kinds.records.readers import read_file
from scorer.kinds.records.task import Record, RecordTask
from scorer.kinds.records.values import FieldReader, item_id
from scorer.kinds.samples import sample_ids
from scorer.kinds.table_task import TableTask, id_columns
from scorer.reading.files import MAX_BYTES, Source, StrPath, files_in
from scorer.reading.problems import InputError, Problems, plural, shown
from scorer.reading.tables import MissingColumnError, read_table, table_text

_LONGEST_ID = 100


@dataclass(frozen=True, repr=False)
class RecordPredictions:
    """Each item's distinct records, in the order listed."""

    items: dict[str, list[Record]]
    warnings: list[str]


class RecordInputs(Inputs[RecordPredictions]):
    task: RecordTask

    def __init__(self, task: RecordTask, ids: Sequence[str], *, has_split: bool) -> None:
        """With a split, predictions for other ids are left out. Without one they are refused."""
        self.task, self.ids, self.has_split = task, list(ids), has_split

    def read(self, source: Source, max_bytes: int = MAX_BYTES, *, strict: bool = False) -> RecordPredictions:
        found = RecordSets(self.task, source.name, limited=True)
        read_file(source, found, max_bytes)
        return self._check(found, strict=strict)

    def accept(self, predictions: object) -> RecordPredictions:
        if not isinstance(predictions, Iterable):
            raise InputError("predictions: expected a mapping from id to a list of records")
        found = RecordSets(self.task, "predictions", limited=True)
        ObjectReader(found).read(predictions)
        return self._check(found, strict=False)

    def stored(self) -> dict[str, object]:
        return {"ids": self.ids}

    def sample(self) -> Source:
        record = [FieldReader(self.task, name).example for name in self.task.fields]
        rows = ([name, *record] for name in sample_ids(self.ids, has_split=self.has_split))
        return Source("sample.csv", table_text([id_columns(self.task)[0], *self.task.fields], rows).encode())

    def _check(self, found: RecordSets, *, strict: bool) -> RecordPredictions:
        found.flush()
        coverage = Coverage([*found.items], self.ids, self.ids if self.has_split else None, "record")
        coverage.check(
            found.file, lambda name: f"{found.file}: id {shown(name)}", found.problems, strict=strict
        )
        found.problems.raise_any()
        items = {name: [*dict.fromkeys(found.items[name])] for name in self.ids if name in found.items}
        warnings = [*coverage.warnings(), *found.remarks()]
        if items and not any(items.values()):
            warnings.append(
                f"No records in any of {plural(len(items), 'document')}: all gold records are misses"
            )
        cutoff = self.task.cutoff
        if self.task.is_ranked and (cut := [name for name in items if len(items[name]) > cutoff]):
            items |= {name: items[name][:cutoff] for name in cut}
            warnings.append(
                f"Only the first {plural(cutoff, 'record')} count; {len(cut):,} of the documents have more"
            )
        return RecordPredictions(items, warnings)


def read_item_ids(task: RecordTask, path: StrPath) -> list[str]:
    """From a folder of notes, a PubTator file, a table or JSON, or a list with an id first on each line."""
    names = [*files_in(path, ".txt")] if Path(path).is_dir() else _ids_in(Source.read(path), task)
    if not (ids := [*dict.fromkeys(filter(None, map(item_id, names)))]):
        raise InputError(
            f"{path}: no ids; name a folder of .txt notes, a table, or a file with one id a line"
        )
    return ids


def _ids_in(source: Source, task: RecordTask) -> list[str]:
    if is_pubtator(source):
        return [article.name for article in read_articles(source, Problems())]
    names = _listed_ids(source, task)
    # Messages repeat these ids, so a line of a note must never pass for one.
    if any(
        len(name) > _LONGEST_ID or (len(name.split()) > 1 and not re.search(r"\d", name)) for name in names
    ):
        raise InputError(
            f"{source.name}: some of its ids look like text; give it a header that names id_column or Id"
        )
    return names


def _listed_ids(source: Source, task: RecordTask) -> list[str]:
    try:
        table = as_table(source, TableTask(task.name, task.kind, task.title, {}, id_column=task.id_column))
        return read_table(table, {"id": id_columns(task)}).columns["id"]
    except MissingColumnError:
        names = [line.partition("\t")[0] for _, line in numbered_lines(source)]
        if is_json(source) or any("," in name or ";" in name for name in names):
            raise
        return names
