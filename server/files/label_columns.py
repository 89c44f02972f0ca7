"""Whether a table has a column of the gold's labels, whatever its header and its codes for them."""

import csv
import io
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import comb
from typing import Any

from scorer.internal.scoring import Gold

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 10, 200_000, 2_000_000
_LEAST_AGREEMENT = 0.8
_FLAGS = {"", "0", "1", "0.0", "1.0", "true", "false"}


class AnswerKey:
    """A gold's answers, prepared once for comparing with any number of files."""

    def __init__(self, gold: Gold[Any]) -> None:
        self.gold = gold
        self.items = {gold.id_key(name): item for item, name in enumerate(gold.ids)}
        self.truths = gold.true_marks()


def holds_labels(rows: list[list[str]], key: AnswerKey) -> bool:
    for pairs in _alignments(rows, key):
        if len(pairs) >= min(_LEAST_ROWS, len(key.truths)):
            labels = [key.truths[item] for item in pairs]
            columns: list[Sequence[Hashable]] = list(zip(*pairs.values(), strict=True))
            # Labels can also be a column each.
            flags = [column for column in columns if {str(cell).lower() for cell in column} <= _FLAGS]
            columns.append(list(zip(*flags, strict=True)) or [""] * len(labels))
            if any(_agreement(column, labels) > _LEAST_AGREEMENT for column in columns):
                return True
    return False


def table_rows(data: bytes) -> list[list[str]]:
    """The rows that have the usual number of cells, header and all."""
    if b"\0" in data[:4096] or data[:100].lstrip().startswith((b"{", b"[")):
        return []
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace")
    rows: list[list[str]] = []
    # A delimiter is on nearly every line, where a comma in running text is on some.
    start = data[:100_000].splitlines()[:50]
    delimiter = max("\t;,", key=lambda mark: sum(mark.encode() in line for line in start))
    most = min(_MOST_ROWS, _MOST_CELLS // max([1, *(line.count(delimiter.encode()) for line in start)]))
    with suppress(csv.Error):
        for cells in islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), most):
            if any(cells):
                rows.append([cell.strip()[:200] for cell in cells])
    widths = Counter(map(len, rows)).most_common(1)
    return [row for row in rows if len(row) == widths[0][0]]


def _alignments(rows: list[list[str]], key: AnswerKey) -> Iterator[dict[int, list[str]]]:
    """Each way to pair the gold's items with rows: by a column of ids, or by position."""
    for column in zip(*rows, strict=True):
        if len(set(column)) > len(column) / 2:
            names = map(key.gold.id_key, column)
            yield {key.items[name]: row for name, row in zip(names, rows, strict=True) if name in key.items}
    if 0 <= len(rows) - len(key.truths) <= 2:
        yield dict(enumerate(rows[-len(key.truths) :]))


def _agreement(one: Sequence[Hashable], other: Sequence[Hashable]) -> float:
    """The adjusted Rand index: 1 if both put the rows into the same classes, and about 0 by chance."""
    first, second, both = (
        sum(comb(count, 2) for count in Counter(values).values())
        for values in (one, other, zip(one, other, strict=True))
    )
    chance = first * second / max(1, comb(len(one), 2))
    most = (first + second) / 2
    return (both - chance) / (most - chance) if most > chance and both >= 3 else 0
