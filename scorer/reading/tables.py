"""The one reader of CSV tables, as spreadsheets and scripts save them."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError, Problems

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t"
_HEADER_SEARCH_LINES = 20
_MAX_HEADER_CHARACTERS = 100_000
_MAX_SUBMISSION_CELLS = 20 * MAX_RECORDS

# The default, 128 KiB, is less than a long note in one cell.
csv.field_size_limit(2**31 - 1)

# What a column is for, mapped to the header names that it may have, best first.
Roles = Mapping[str, Sequence[str]]


@dataclass(frozen=True, repr=False)
class Table:
    """The wanted columns by role, with the line on which each row starts."""

    name: str
    columns: dict[str, list[str]]
    lines: list[int]

    def where(self, row: int) -> str:
        return f"{self.name}: line {self.lines[row]}"


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int


def header_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def find_header(source: Source, required: Roles) -> Header:
    """The first line that names every required column, whatever title stands above it."""
    if not source.text().strip():
        raise InputError(f"{source.name}: the file is empty")
    if b"\0" in source.data[:2]:
        raise InputError(f"{source.name}: this looks like UTF-16; save it as UTF-8")
    lacking = list(required)
    numbered = enumerate(islice(_lines(source), MAX_RECORDS), 1)
    filled = ((number, line) for number, line in numbered if line.strip(f"{_DELIMITERS} \n"))
    for number, line in islice(filled, _HEADER_SEARCH_LINES):
        for delimiter in _DELIMITERS:
            cells = next(
                csv.reader([line[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True)
            )
            names = [header_name(cell) for cell in cells]
            absent = [role for role in required if _position(names, required[role]) is None]
            if not absent:
                return Header(names, delimiter, number)
            lacking = min(lacking, absent, key=len)
    raise InputError(
        [
            f"{source.name}: no {role} column; the header line must name one: {' or '.join(required[role])}"
            for role in lacking
        ]
    )


def read_table(
    source: Source,
    required: Roles,
    optional: Roles | None = None,
    *,
    limited: bool = False,
    faults: Problems | None = None,
) -> Table:
    """Read the columns that fill these roles. `limited` applies a submission's limits.

    Faulty rows are refused, or added to `faults` for a caller that has more to check.
    """
    header = find_header(source, required)
    if limited and source.data.count(header.delimiter.encode()) > _MAX_SUBMISSION_CELLS:
        raise InputError(f"{source.name}: over the limit of {_MAX_SUBMISSION_CELLS:,} cells")
    problems = faults or Problems()
    positions = {}
    for role, names in {**(optional or {}), **required}.items():
        position = _position(header.names, names)
        if position is not None:
            positions[role] = position
            if header.names.count(header.names[position]) > 1:
                problems.add(source.name, f"two columns are named {header.names[position]}; keep one")
    table = Table(source.name, {role: [] for role in positions}, [])
    width = len(header.names)
    for seen, (line, cells) in enumerate(_rows(source, header, problems), 1):
        filled = any(map(str.strip, cells))
        # Empty rows are allowed for, but cannot be free.
        if limited and (len(table.lines) + filled > MAX_RECORDS or seen > 3 * MAX_RECORDS):
            raise InputError(f"{source.name}: over the limit of {MAX_RECORDS:,} rows")
        if not filled:
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            problems.add(
                f"{source.name}: line {line}",
                f"{len(cells)} cells under a header of {width}; "
                f"put double quotes around a cell that holds {header.delimiter!r}",
            )
        table.lines.append(line)
        for role, position in positions.items():
            table.columns[role].append(cells[position] if position < len(cells) else "")
    if not faults:
        problems.raise_any()
    return table


def table_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """CSV for programs to read: cells are written as they are."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([header, *rows])
    return buffer.getvalue()


def _lines(source: Source) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(source.data), encoding="utf-8-sig")


def _rows(source: Source, header: Header, problems: Problems) -> Iterator[tuple[int, list[str]]]:
    lines = islice(_lines(source), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error:
        problems.add(
            f"{source.name}: line {line}",
            'a quoted cell does not end properly; close it, and write a quote inside it as ""',
        )


def _position(header: list[str], names: Sequence[str]) -> int | None:
    return next((header.index(name) for name in map(header_name, names) if name in header), None)
