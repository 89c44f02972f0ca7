"""Quotes that an answer lists as JSON, whatever stands around it."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

_TEXT_KEYS, _LABEL_KEYS = ("text", "quote"), ("label", "category", "type")
# An empty list must end its line, since "[ ]" is also a check box.
_OPENING = re.compile(
    r"""\{\s*(?:["'“]|\w+\s*:)|\[\s*(?:\[\s*)?["{]|\[(?:\r?\n\s*)?\](?=[ .`\r]*(?:$|</))""", re.M
)
# Python counts the lines before each error, so giving up keeps the time in proportion to the answer.
_MOST_ERRORS = 200
_MOST_LEVELS = 6


class Quote(NamedTuple):
    """`text` is None for an entry that is no quote, and `label` if none is given."""

    text: str | None
    label: object = None


class EmbeddedJson(NamedTuple):
    values: list[object]
    broken: bool


def embedded_json(answer: str, note: str) -> EmbeddedJson:
    """The lists and objects in an answer. Of a list that is broken or cut off, these are its whole parts."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
    # A copy of a note that has JSON of its own is still a copy.
    own = {match[0] for match in _OPENING.finditer(note)}
    # Text that is pasted from a chat window may have no-break spaces, which JSON does not allow.
    answer = answer.replace("\xa0", " ")
    values, errors, position = [], 0, 0
    while errors < _MOST_ERRORS and (match := _OPENING.search(answer, position)):
        position = match.start() + 1
        try:
            value, position = decoder.raw_decode(answer, match.start())
        except (ValueError, RecursionError):
            errors += 1
            continue
        written = answer[match.start() : position]
        if match[0] not in own or written not in note or answer.strip() == written:
            values.append(value)
    return EmbeddedJson(values, errors > 0)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return result


def listed_quotes(
    value: object, is_label: Callable[[str], bool], label: object = None, level: int = 0
) -> Iterator[Quote]:
    """The quotes in a list, in an object that wraps a list, or in an object with a list for each label."""
    if isinstance(value, str):
        yield Quote(value, label)
    elif level > _MOST_LEVELS:
        yield Quote(None)
    elif isinstance(value, list | tuple):
        for each in value:
            # In a pair such as ["pain", "disease"], nothing says which is the quote.
            nested = isinstance(each, list | tuple)
            yield from [Quote(None)] if nested else listed_quotes(each, is_label, label, level + 1)
    elif isinstance(value, Mapping):
        yield from _from_object({str(key): each for key, each in value.items()}, is_label, label, level)
    else:
        yield Quote(None)


def _from_object(
    value: dict[str, object], is_label: Callable[[str], bool], label: object, level: int
) -> Iterator[Quote]:
    keys = {key.casefold(): each for key, each in value.items()}
    text = next((keys[key] for key in _TEXT_KEYS if key in keys), None)
    labels = [keys[key] for key in _LABEL_KEYS if key in keys]
    inner = {key: x for key, x in value.items() if isinstance(x, list | tuple | Mapping) or is_label(key)}
    if labels or not inner:
        # A number is quoted as it is written, and a model may leave out its quotation marks.
        quoted = str(text) if type(text) in (str, int, float) else None
        yield Quote(quoted, labels[0] if labels else label)
        return
    for key, each in inner.items():
        if each is not None:
            yield from listed_quotes(each, is_label, key, level + 1)
