"""From a field's value as it is written to the values that are compared."""

import re
from collections.abc import Iterable, Sequence
from operator import le, methodcaller

from scorer.formats.documents import Fragments
from scorer.kinds.records.task import FieldRule, RecordTask
from scorer.kinds.spans.notes import document_id
from scorer.kinds.spans.span import Span
from scorer.reading.numbers import row_id, whole_number
from scorer.reading.problems import InputError
from scorer.reading.tables import header_name
from scorer.reading.unicode import normalised

_OFFSET_FIELD = re.compile(r"offset|(^|_)(off|start|begin|end|spans?|pos|positions?)($|[_\d])")
_BETWEEN_OFFSETS = re.compile(r"[\s;,:\[\]()]+|(?<=\d)-")
_PLAIN_PAIRS = re.compile(r"(?:(?:0|[1-9][0-9]{0,17}) [1-9][0-9]{0,17}\n)*+")


def item_id(name: str) -> str:
    """The same for a file's name and a table's cell."""
    return row_id(document_id(name))


def offsets_text(fragments: Fragments) -> str:
    return Span.of(fragments, 0).written


class FieldReader:
    """Nothing here is cached, so that many distinct codes take no longer than a few."""

    def __init__(self, task: RecordTask, name: str) -> None:
        self._rule = rule = task.field.get(name, FieldRule())
        self._is_argument = task.source == "relations" and name in ("head", "tail")
        self._is_offset = rule.get("offsets", bool(_OFFSET_FIELD.search(header_name(name))))
        self._needs_pairs = self._is_offset and header_name(name) == "offsets"
        prefix = rule.get("strip_prefix", "")
        self._prefix = prefix.casefold() if rule.get("ignore_case") else prefix
        self._skip, self._only = (
            {*self._compared(each)} for each in (rule.get("skip", ()), rule.get("only", ()))
        )

    @property
    def example(self) -> str:
        """A value that the task accepts, for a sample submission."""
        if only := self._rule.get("only"):
            return only[0]
        return "0 5" if self._needs_pairs else "0" if self._is_offset else "example"

    def values(self, written: str) -> list[str]:
        """What one cell stands for: nothing if the task skips it, and several values if it is split."""
        parts = self._compared(written.split(self._rule["split"]) if "split" in self._rule else [written])
        values = [*dict.fromkeys(filter(None, parts))] or [""]
        return [each for each in values if each not in self._skip and (not self._only or each in self._only)]

    def single_values(self, cells: Sequence[str]) -> Iterable[str | None]:
        """Quickly, each cell's one value, or None where it has more or fewer and needs `values`."""
        if not self._rule.keys() & {"split", "skip", "only"}:
            return self._compared(cells)
        separator, skip, only = self._rule.get("split"), self._skip, self._only
        return [
            None
            if (separator and separator in cell) or value in skip or (only and value not in only)
            else value
            for cell, value in zip(cells, self._compared(cells), strict=True)
        ]

    def nearly_keeps(self, written: str) -> bool:
        """Whether a value that `only` leaves out may be a slip: it is empty, or differs only in case."""
        return bool(self._only) and written.strip().casefold() in {"", *map(str.casefold, self._only)}

    def _compared(self, cells: Sequence[str]) -> Iterable[str]:
        """Each cell's value as it is compared."""
        if separator := self._rule.get("set"):
            return [separator.join(sorted({*self._plain(cell.split(separator))} - {""})) for cell in cells]
        return self._plain(cells)

    def _plain(self, cells: Sequence[str]) -> Iterable[str]:
        composed = cells if all(map(str.isascii, cells)) else [normalised(x, what="A value") for x in cells]
        values: Iterable[str] = map(" ".join, map(str.split, composed))
        if self._rule.get("ignore_case"):
            values = map(str.casefold, values)
        if self._prefix:
            values = map(str.lstrip, map(methodcaller("removeprefix", self._prefix), values))
        return self._as_offsets([*values]) if self._is_offset or self._is_argument else values

    def _as_offsets(self, values: list[str]) -> list[str]:
        """Nearly all are already as they should be, which is quick to see of many at once."""
        if _PLAIN_PAIRS.fullmatch(text := "\n".join(values) + "\n"):
            numbers = [*map(int, text.split())]
            if all(map(le, numbers[::2], numbers[1::2])):
                return values
        if len(values) > 1:
            half = len(values) // 2
            return self._as_offsets(values[:half]) + self._as_offsets(values[half:])
        return [each and _offsets(each, lone=self._is_offset, required=self._needs_pairs) for each in values]


def _offsets(value: str, *, lone: bool, required: bool) -> str:
    """`lone` lets one number stand alone, as a start does. A relation's lone number is a code."""
    written = [*map(whole_number, filter(None, _BETWEEN_OFFSETS.split(value)))]
    numbers = [number for number in written if number is not None and number >= 0]
    if numbers and len(numbers) == len(written):
        pairs = tuple(zip(numbers[::2], numbers[1::2], strict=False))
        if len(numbers) == 2 * len(pairs) and all(start <= end for start, end in pairs):
            return offsets_text(pairs)
        if len(numbers) == 1 and lone and not required:
            return str(numbers[0])
    if required:
        raise InputError("offsets must be whole numbers, each start before its end, such as 0 5 or 0 5;9 12")
    return value
