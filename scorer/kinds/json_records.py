"""JSON and JSON Lines, with the limits checked before anything is built."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from scorer.core.task import TASK_ADVICE
from scorer.reading.files import MAX_RECORDS, Source
from scorer.reading.problems import InputError, LimitError, shown_name
from scorer.reading.tables import TABLE_SUFFIXES

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# The format itself has six levels; the rest is room for extra keys.
MAX_DEPTH = 16
_MAX_CONTAINERS = 3 * MAX_RECORDS
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_OPENING = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\[\]])')
_SPACE = re.compile(r"\s*")
_FORMAT_KEYS = {
    "file_name",
    "predictions",
    "annotations",
    "start_offset",
    "end_offset",
    "category",
    "fragments",
}


class _RepeatedKeyError(Exception):
    pass


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.data))


def read_records(source: Source, *, as_cells: bool = False) -> list[Any]:
    """The elements of a JSON list, or the objects that follow one another in the file.

    With `as_cells`, a number stays the text that it was written as, since it may be a code, and no key may
    be repeated, since any may be an id.
    """
    text = source.text()
    _check_structure(source)
    decoder = json.JSONDecoder(object_pairs_hook=_object)
    if as_cells:
        decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_float=str, parse_int=str)
    position = _skip_space(text, 0)
    if position == len(text):
        raise InputError(f"{source.name}: the file is empty")
    records = []
    try:
        if text[position] != "{":
            value = decoder.decode(text)
            if isinstance(value, list):
                return value
            raise InputError(f"{source.name}: expected a JSON list of objects, or one object a line")
        while position < len(text):
            record, position = decoder.raw_decode(text, position)
            records.append(record)
            position = _skip_space(text, position)
            if len(records) > MAX_RECORDS:
                raise LimitError(f"{source.name}: over the limit of {MAX_RECORDS:,} records")
    except json.JSONDecodeError as error:
        if not as_cells and source.name.lower().endswith(TABLE_SUFFIXES):
            fault = f"{source.name}: this looks like a table, but this task takes spans"
            raise InputError(fault, flags=TASK_ADVICE) from None
        raise InputError(
            f"{source.name}: line {error.lineno}, column {error.colno}: not valid JSON "
            f"({error.msg.removesuffix(' at')}); write it with a JSON library"
        ) from None
    except _RepeatedKeyError as error:
        raise InputError(f"{source.name}: an object has the key {error} twice; keep one") from None
    except InputError:
        raise
    except ValueError:
        raise InputError(f"{source.name}: a number has thousands of digits") from None
    return records


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space is not None
    return space.end()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        keys = [key for key, _ in pairs]
        for key in sorted(_FORMAT_KEYS):
            if keys.count(key) > 1:
                raise _RepeatedKeyError(key)
    return result


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise _RepeatedKeyError(shown_name(Counter(key for key, _ in pairs).most_common(1)[0][0]))
    return result


def _check_structure(source: Source) -> None:
    unescaped = source.data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), dtype=np.uint8)
    quoted = marks == ord('"')
    quoted |= np.logical_xor.accumulate(quoted)
    brackets = marks[~quoted]
    opening = np.isin(brackets[: 2 * _MAX_CONTAINERS], list(b"[{"))
    if np.cumsum(np.where(opening, np.int8(1), np.int8(-1)), dtype=np.int32).max(initial=0) > MAX_DEPTH:
        raise InputError(f"{source.name}: nested deeper than the limit of {MAX_DEPTH} levels")
    if len(brackets) > 2 * _MAX_CONTAINERS:
        raise LimitError(
            f"{source.name}: more lists and objects than the limit of {MAX_RECORDS:,} spans or records needs"
        )
