"""The one reader of CSV tables, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import Any

from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError, Problems

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = ",;\t"
_NUMBERED = re.compile(r"[\w-]{0,40}\d[,;]")
_HEADER_SEARCH_LINES = 20
_MAX_HEADER_CHARACTERS = 1_000_000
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
    warnings: list[str] = field(default_factory=list)
    unit: str = "line"

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def where(self, row: int) -> str:
        return f"{self.name}: {self.place(row)}"


@dataclass(frozen=True)
class Header:
    names: list[str]
    delimiter: str
    line: int


def header_name(cell: str) -> str:
    return "_".join(cell.lower().split())


class MissingColumnError(InputError):
    """The file reads as a table, but no line of it names every required column."""


def find_header(source: Source, required: Roles) -> Header:
    """The first line that names every required column, whatever title stands above it."""
    if not source.text().strip():
        raise InputError(f"{source.name}: the file is empty")
    if b"\0" in source.data[:2]:
        raise InputError(f"{source.name}: this looks like UTF-16; save it as UTF-8")
    lacking = list(required)
    numbered = enumerate(islice(_lines(source), MAX_RECORDS), 1)
    filled = ((number, line) for number, line in numbered if line.strip(f"{_DELIMITERS} \n"))
    opening = islice(filled, _HEADER_SEARCH_LINES)
    headers: Iterable[Header] = (
        Header(_names(line, each), each, number) for number, line in opening for each in _DELIMITERS
    )
    if source.layouts:
        headers = [*headers]
        headers = _in_place_of(headers, source.layouts) or headers
    for header in headers:
        present = set(header.names)
        absent = [role for role in required if present.isdisjoint(map(header_name, required[role]))]
        if not absent:
            return header
        lacking = min(lacking, absent, key=len)
    headless = (
        f"; without a header, each row must hold {', '.join(source.layouts[0])}" if source.layouts else ""
    )
    raise MissingColumnError(
        [
            f"{source.name}: no {role} column; the header line must name one: "
            f"{' or '.join(required[role])}{headless}"
            for role in lacking
        ]
    )


def has_columns(source: Source, roles: Roles) -> bool:
    try:
        find_header(source, roles)
    except InputError:
        return False
    return True


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:_MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True))
    return [header_name(cell) for cell in cells]


def _in_place_of(headers: list[Header], layouts: Sequence[Sequence[str]]) -> list[Header]:
    """The task's own columns, if no opening line looks like a header, and one has their width."""
    known = {"id", *(header_name(name) for layout in layouts for name in layout)}
    for each in headers:
        # A row may hold a column's name as a value, but its id has a digit.
        least = 1 if each.line == headers[0].line else 2
        if (
            len(each.names) > 1
            and len(known & {*each.names}) >= least
            and not re.search(r"\d", each.names[0])
        ):
            return []
    for names in layouts:
        fitting = [
            x.delimiter for x in headers if len(x.names) >= len(names) and not any(x.names[len(names) :])
        ]
        if fitting:
            # A cell may hold a comma or a semicolon far more often than a tab.
            return [Header([*map(header_name, names)], "\t" if "\t" in fitting else fitting[0], 0)]
    return []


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
    problems = faults or Problems()
    indices, times = {name: index for index, name in enumerate(header.names)}, Counter(header.names)
    positions = {}
    for role, names in {**(optional or {}), **required}.items():
        if (name := column_name(indices, names)) is not None:
            positions[role] = indices[name]
            if times[name] > 1:
                problems.add(source.name, f"two columns are named {name}; keep one")
    table = Table(source.name, {role: [] for role in positions}, [], unit=source.unit)
    for line, cells in table_rows(source, header, problems, limited=limited, warnings=table.warnings):
        table.lines.append(line)
        for role, position in positions.items():
            table.columns[role].append(cells[position] if position < len(cells) else "")
    if not faults:
        problems.raise_any()
    return table


def table_rows(
    source: Source,
    header: Header,
    problems: Problems,
    *,
    limited: bool = False,
    warnings: list[str] | None = None,
) -> Iterator[tuple[int, list[str]]]:
    """Each filled row below the header, with the line on which it starts. A row may be short of cells."""
    if limited and source.data.count(header.delimiter.encode()) > _MAX_SUBMISSION_CELLS:
        raise InputError(f"{source.name}: over the limit of {_MAX_SUBMISSION_CELLS:,} cells")
    width, rows, line = len(header.names), 0, header.line + 1
    for seen, (cells, written) in enumerate(_records(source, header), 1):
        start, line = line, line + len(written)
        filled = bool("".join(cells).strip())
        rows += filled
        # Empty rows are allowed for, but cannot be free.
        if limited and (rows > MAX_RECORDS or seen > 3 * MAX_RECORDS):
            raise InputError(f"{source.name}: over the limit of {MAX_RECORDS:,} rows")
        if source.unit != "line":
            start = seen
        elif len(written) > 1:
            _check_quoting(written, header, f"{source.name}: line {start}", problems, warnings)
        if len(cells) > width and any(map(str.strip, cells[width:])):
            problems.add(
                f"{source.name}: line {start}",
                f"{len(cells)} cells under a header of {width}; "
                f"put double quotes around a cell that holds {header.delimiter!r}",
            )
        if filled:
            yield start, cells


def converted_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Source:
    """Typed values as a table's cells, so that every format meets the same rules."""
    buffer = io.StringIO()
    # A first column of row numbers, as pandas writes one, keeps a row of empty cells from being skipped.
    numbered = ([number, *row] for number, row in enumerate(rows))
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(chain([["", *header]], numbered))
    return Source(name, buffer.getvalue().encode(errors="replace"), unit="row")


def headless_tables(source: Source) -> Iterator[list[list[str]]]:
    """For each delimiter, the rows that have its usual number of cells, for a table of unknown columns."""
    used = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in source.data]
    for delimiter in used or _DELIMITERS[0]:
        records = (cells for cells, _ in _records(source, Header([], delimiter, 0)))
        rows = [[cell.strip() for cell in cells] for cells in records if any(map(str.strip, cells))]
        for width, _ in Counter(map(len, rows)).most_common(1):
            yield [row for row in rows if len(row) == width]


def column_name(header: Container[str], names: Sequence[str]) -> str | None:
    """The first of these names that the header has."""
    return next((name for name in map(header_name, names) if name in header), None)


def table_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """CSV for programs to read: cells are written as they are."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([header, *rows])
    return buffer.getvalue()


def _lines(source: Source) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(source.data), encoding="utf-8-sig")


def _records(source: Source, header: Header) -> Iterator[tuple[list[str], list[str]]]:
    """Each record's cells, and the lines that it was written on.

    As in pandas, a stray quote within one line is text. A quote that is never closed swallows the empty
    line that is added at the end, and so always makes a record of several lines.
    """
    lines = islice(_lines(source), header.line, None)
    if b'"' not in source.data:
        # Then every record is one line, whose text nothing needs.
        return zip(csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True), repeat([""]))
    return _quoted_records(lines, header.delimiter)


def _quoted_records(lines: Iterator[str], delimiter: str) -> Iterator[tuple[list[str], list[str]]]:
    written: list[str] = []

    def noted() -> Iterator[str]:
        for line in chain(lines, ["\n"]):
            written.append(line)
            yield line

    for cells in csv.reader(noted(), delimiter=delimiter, skipinitialspace=True):
        yield cells, written
        written.clear()


def _check_quoting(
    lines: list[str], header: Header, where: str, problems: Problems, warnings: list[str] | None
) -> None:
    """A record of several lines is a long text, or else rows that a stray quote has swallowed."""
    try:
        next(csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        problems.add(
            where, 'a quoted cell does not end properly; close it, and write a quote inside it as ""'
        )
        return
    separators = max(1, len(header.names) - 1)
    if any(line.count(header.delimiter) < separators for line in lines if line.strip()):
        return
    fault = "a quoted cell holds lines shaped like rows"
    mend = 'if they are rows, put the cell in quotes and write each quote inside it as ""'
    # Prose is full of commas but not of tabs, and many programs write tabs without any quoting.
    if header.delimiter == "\t":
        problems.add(where, f"{fault}; {mend}; if not, save the table with commas")
    elif warnings == [] and all(_NUMBERED.match(line) for line in lines if line.strip()):
        warnings.append(f"{where}: {fault}, which are read as its text; {mend}")
