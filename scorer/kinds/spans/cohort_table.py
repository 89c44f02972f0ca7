"""The patients, parts and subgroups of documents, from MIMIC's stats.csv or from any table of ids."""

from collections.abc import Sequence
from dataclasses import replace

from scorer.core.gold import Cohort
from scorer.core.task import Task
from scorer.kinds.cohorts import CohortColumns
from scorer.kinds.spans.demographics import MIMIC_COLUMNS, read_groups
from scorer.kinds.spans.notes import document_id
from scorer.kinds.table_task import id_columns
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import row_id
from scorer.reading.problems import InputError, Problems, plural, shown, some
from scorer.reading.tables import Roles, Table, find_header, has_columns, read_table

_ID_COLUMNS = ("Id", "file_name", "document_id", "doc_id")


def read_cohort(task: Task, path: StrPath, ids: Sequence[str], group_columns: Sequence[str]) -> Cohort:
    source = Source.read(path)
    by_id = {"id": id_columns(task) if task.id_column else _ID_COLUMNS}
    if (
        group_columns
        or task.id_column
        or (has_columns(source, by_id) and not has_columns(source, MIMIC_COLUMNS))
    ):
        return read_by_id(source, by_id, ids, group_columns)
    try:
        groups, warnings = read_groups(path, ids)
    except InputError as error:
        if has_columns(source, MIMIC_COLUMNS):
            raise
        other_layout = (
            f"{path}: or give the table an Id column, and a column group_<name> for each subgrouping"
        )
        raise InputError([*error.problems, other_layout]) from None
    return Cohort(groups=groups, warnings=warnings)


def read_by_id(source: Source, by_id: Roles, ids: Sequence[str], group_columns: Sequence[str]) -> Cohort:
    columns = CohortColumns(find_header(source, by_id).names, group_columns)
    table = read_table(source, {**by_id, **columns.required}, columns.optional)
    if table.columns.keys() == {"id"}:
        raise InputError(
            f"{source.name}: no column is named group_<name>, patient_id or Usage; "
            "rename one, or name a column of subgroups with --group_column"
        )
    problems = Problems()
    rows = _rows_of(table, ids, problems)
    absent = [shown(name) for name, row in zip(ids, rows, strict=True) if row is None]
    no_row = f"{source.name}: no row for {plural(len(absent), 'note')} ({some(absent)})"
    if len(absent) == len(ids):
        raise InputError(f"{source.name}: no row matches a gold note; ids look like {shown(ids[0])}")
    if absent and "usage" in table.columns:
        raise InputError(f"{no_row}, so their part is not known; add them")
    in_gold_order = Table(
        table.name,
        {role: ["" if row is None else cells[row] for row in rows] for role, cells in table.columns.items()},
        [table.lines[row or 0] for row in rows],
        table.warnings,
    )
    cohort = columns.read(in_gold_order, ids, list(range(len(ids))), problems)
    return replace(
        cohort,
        patients=cohort.patients if "patient" in table.columns else None,
        warnings=[*([no_row] if absent else []), *cohort.warnings],
    )


def _rows_of(table: Table, ids: Sequence[str], problems: Problems) -> list[int | None]:
    """Each note's row. A spreadsheet may have turned the id 007 into 7."""
    rows: dict[str, int] = {}
    for row, name in enumerate(map(document_id, table.columns["id"])):
        first = rows.setdefault(name, row)
        if any(cells[row] != cells[first] for role, cells in table.columns.items() if role != "id"):
            problems.add(
                table.where(row), f"conflicts with line {table.lines[first]} for {shown(name)}; keep one"
            )
    gold_ids = set(ids)
    respelled = {row_id(name): row for name, row in rows.items() if name not in gold_ids}
    return [rows.get(name, respelled.get(row_id(name))) for name in ids]
