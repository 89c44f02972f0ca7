"""From a field's value as it is written to the values that are compared."""

import re
from collections.abc import Callable
from functools import lru_cache

from scorer.formats.documents import Fragments
from scorer.kinds.records.task import FieldRule, RecordTask
from scorer.kinds.spans.notes import document_id
from scorer.kinds.spans.span import Span
from scorer.reading.numbers import row_id, whole_number
from scorer.reading.problems import InputError
from scorer.reading.tables import header_name
from scorer.reading.unicode import normalised

# What one written value stands for: nothing if the task skips it, and several if it is split.
ValueReader = Callable[[str], tuple[str, ...]]

_OFFSET_FIELD = re.compile(r"(^|_)(offsets?|start|begin|end)($|_)")
_BETWEEN_OFFSETS = re.compile(r"[\s;,:\[\]()]+|(?<=\d)-")
_CACHED = 200_000


def item_id(name: str) -> str:
    """The same for a file's name and a table's cell."""
    return row_id(document_id(name))


def offsets_text(fragments: Fragments) -> str:
    return Span.of(fragments, 0).written


def value_reader(task: RecordTask, name: str) -> ValueReader:
    rule = task.field.get(name, FieldRule())
    is_argument = task.source == "relations" and name in ("head", "tail")
    is_offset = bool(_OFFSET_FIELD.search(header_name(name)))
    prefix, ignore_case = rule.get("strip_prefix", ""), rule.get("ignore_case", False)
    prefix = prefix.casefold() if ignore_case else prefix

    def plain(written: str) -> str:
        value = " ".join((written if written.isascii() else normalised(written, what="A value")).split())
        value = (value.casefold() if ignore_case else value).removeprefix(prefix).lstrip()
        if value and (is_offset or is_argument):
            return _as_offsets(value, lone=is_offset, required=header_name(name) == "offsets")
        return value

    def compared(written: str) -> str:
        if "set" not in rule:
            return plain(written)
        return rule["set"].join(sorted({*map(plain, written.split(rule["set"]))} - {""}))

    skip, only = ({*map(compared, values)} for values in (rule.get("skip", ()), rule.get("only", ())))

    @lru_cache(maxsize=_CACHED)
    def read(written: str) -> tuple[str, ...]:
        parts = map(compared, written.split(rule["split"]) if "split" in rule else [written])
        values = [*dict.fromkeys(filter(None, parts))] or [""]
        return tuple(value for value in values if value not in skip and (not only or value in only))

    return read


def _as_offsets(value: str, *, lone: bool, required: bool) -> str:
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
