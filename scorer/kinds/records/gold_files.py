"""Record gold from the files that an organiser has."""

import sys
from dataclasses import replace

from scorer.core.gold import Cohort
from scorer.core.kind import GoldOptions
from scorer.formats.brat import annotation_files, bare_text_warnings
from scorer.kinds.cohorts import CohortColumns, id_order
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.readers import read_brat, read_file
from scorer.kinds.records.submission import read_item_ids
from scorer.kinds.records.task import Record, RecordTask
from scorer.kinds.spans.cohort_table import read_by_id, read_cohort
from scorer.kinds.table_task import id_columns
from scorer.reading.files import Source, StrPath, files_in
from scorer.reading.problems import InputError, plural, shown, some
from scorer.reading.tables import has_columns, header_name


def read_record_gold(
    task: RecordTask, path: StrPath, source: Source | None, options: GoldOptions
) -> RecordGold:
    found = RecordSets(task, str(path), limited=False)
    if source:
        read_file(source, found, sys.maxsize - 1)
    else:
        files = annotation_files(path, found.warnings)
        read_brat([*map(Source.read, files.values())], found)
        if not options.split_file:
            found.warnings += bare_text_warnings(files_in(path, ".txt"), files)
    found.flush()
    found.problems.raise_any()
    items = _in_split(found, options.split_file) if options.split_file else found.items
    if not any(items.values()):
        raise InputError(f"{path}: no document has a record, so there is no gold to score")
    listed = [*items]
    ids = [listed[row] for row in id_order(listed)]
    cohort = _cohort(found, ids, source, options)
    cohort = replace(cohort, warnings=[*found.remarks(), *cohort.warnings])
    return RecordGold(task, {name: items[name] for name in ids}, cohort, has_split=bool(options.split_file))


def _in_split(found: RecordSets, split_file: StrPath) -> dict[str, list[Record]]:
    split = read_item_ids(found.task, split_file)
    added = [shown(name) for name in split if name not in found.items]
    if len(added) == len(split):
        example = f"; ids look like {shown(min(found.items))}" if found.items else ""
        raise InputError(f"{split_file}: matches no gold document{example}")
    # Both at once are also what a mistyped id gives.
    if added and (dropped := len(found.items) - len(split) + len(added)):
        found.warnings.append(
            f"{split_file}: it leaves out {plural(dropped, 'gold document')}, "
            f"and adds {len(added):,} with no record ({some(added)})"
        )
    return {name: found.items.get(name, []) for name in split}


def _cohort(found: RecordSets, ids: list[str], source: Source | None, options: GoldOptions) -> Cohort:
    """From --stats_csv, or else from the gold's own table."""
    task = found.task
    if options.stats_csv:
        return read_cohort(task, options.stats_csv, ids, options.group_column)
    # Only a table's columns are known by now, and only those that are no field can say whose an item is.
    spare = [*found.unused, *(name for name in map(header_name, task.columns) if name not in task.fields)]
    columns = CohortColumns(spare, options.group_column)
    if not (columns.required or any(columns.optional.values())):
        return Cohort()
    by_id = {"id": id_columns(task)}
    table = replace(source, layouts=task.layouts) if source else None
    if table is None or not has_columns(table, by_id):
        raise InputError(
            f"{found.file}: parts, patients and subgroups are read only from a table; give one as --stats_csv"
        )
    found.unused -= {
        header_name(name) for names in (columns.required | columns.optional).values() for name in names
    }
    return read_by_id(table, by_id, ids, options.group_column)
