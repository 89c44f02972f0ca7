"""A label task's gold, read from its table."""

import re
from collections.abc import Sequence
from dataclasses import replace

from scorer.core.gold import Cohort
from scorer.kinds.cohorts import CohortColumns, id_order
from scorer.kinds.labels.rows import (
    PATIENT_COLUMNS,
    label_column_doubts,
    label_columns,
    read_ids,
    read_labels,
)
from scorer.kinds.own_formats import as_table
from scorer.kinds.table_task import TableTask, id_columns
from scorer.reading.files import Source
from scorer.reading.numbers import row_id
from scorer.reading.problems import Problems
from scorer.reading.tables import find_header, read_table

_ID_LIKE = re.compile(r"|index|idx|\w{1,20}_id")


def read_gold_table(
    task: TableTask, source: Source, group_columns: Sequence[str]
) -> tuple[list[str], list[int], Cohort, bool]:
    """The ids in order, each one's label, their cohort, and whether the table had no ids."""
    source = as_table(source, task)
    required = {"label": label_columns(task)} | ({"id": id_columns(task)} if task.id_column else {})
    doubts = label_column_doubts(source, task)
    header = find_header(source, required).names
    columns = CohortColumns(header, group_columns)
    like_ids = [name for name in header if _ID_LIKE.fullmatch(name) and name not in PATIENT_COLUMNS]
    optional = {"id": id_columns(task), **columns.optional, "other id": like_ids}
    table = read_table(source, {**required, **columns.required}, optional)
    problems = Problems()
    ids = read_ids(table, problems)
    labels = read_labels(table.columns["label"], task, table.where, problems)
    order = id_order(ids)
    cohort = columns.read(table, ids, order, problems)
    if "id" not in table.columns and [*map(row_id, table.columns.get("other id", ids))] != ids:
        doubts.append(
            f"{table.name}: no Id column, so the rows are numbered from 0 as they stand; "
            f"if the {like_ids[0] or 'unnamed'} column holds their ids, name it Id"
        )
    cohort = replace(cohort, warnings=[*doubts, *cohort.warnings])
    return [ids[row] for row in order], [labels[row] for row in order], cohort, "id" not in table.columns
