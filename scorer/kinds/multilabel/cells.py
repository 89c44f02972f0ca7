"""One cell of a multi-label table: a list of labels, or one label's flag or probability."""

import re
from collections.abc import Iterable, Iterator

from scorer.core.task import Task
from scorer.reading.numbers import plain
from scorer.reading.problems import InputError, shown_number

_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_BRACKETED = re.compile(r"(?:set)?[\[({](.*)[\])}]", re.DOTALL)
# As NumPy 2 prints the elements of a list.
_NUMPY_SCALAR = re.compile(r"""np\.\w{1,10}\(([\d.+-]{1,30}|'[^']{1,200}'|"[^"]{1,200}")\)""")
# In this order, since a label's name may hold the later ones.
_SEPARATORS = (";", "|", ",", None)
_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def listed_labels(cell: str, task: Task, *, suggest: bool = True) -> list[int]:
    """The labels in `a;b`, `1 3`, `['a', 'b']` and the like. An empty cell has none."""
    readings = []
    for parts in _readings(cell.strip()):
        unknown = sum(task.label_id(part) not in task.labels for part in parts)
        readings.append((unknown / max(1, len(parts)), parts))
        if not unknown:
            break
    # Brackets around a cell that is no label's name make it a list, whose unknown part is the one to name.
    if len(readings) > 1 and _BRACKETED.fullmatch(cell.strip()):
        del readings[0]
    return known_labels(min(readings, key=lambda reading: reading[0])[1], task, suggest=suggest)


def known_labels(values: Iterable[object], task: Task, *, suggest: bool = True) -> list[int]:
    labels = []
    for value in values:
        label = task.label_id(value)
        if label is None or label not in task.labels:
            advice = task.label_advice(value, suggest=suggest)
            between = "" if advice.endswith("?") else ", with semicolons between labels"
            raise InputError(f"label {shown_number(value)} is unknown; {advice}{between}")
        labels.append(label)
    one_for_each = len(labels) == len(task.labels) > len(set(labels))
    if one_for_each and {*map(task.written, labels)} <= {0, 1, "0", "1"}:
        raise InputError("this looks like a 0 or 1 for every label; list the labels, or give each a column")
    return sorted(set(labels))


def is_on(cell: str, threshold: float, *, gold: bool) -> bool:
    value = probability(cell)
    if gold and value not in (0, 1):
        raise InputError("a value is neither 0 nor 1; gold cannot hold probabilities")
    return value > threshold


def probability(value: object) -> float:
    value = plain(value)
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        written = str(value).strip().lower()
        number = (
            float(written.replace(",", "."))
            if re.fullmatch(r"\d,\d+(e-\d+)?", written)
            else _WORDS.get(written, -1.0)
        )
    if not 0 <= number <= 1:
        fault = "a cell is empty" if value == "" else f"value {shown_number(value)} is not from 0 to 1"
        raise InputError(f"{fault}; write 0 or 1, or a probability")
    return number


def _readings(cell: str) -> Iterator[list[str]]:
    yield [cell] if cell else []
    if bracketed := _BRACKETED.fullmatch(cell):
        cell = _NUMPY_SCALAR.sub(r"\1", bracketed[1])
        if not _QUOTED.sub("", cell).strip(", \n"):
            yield [single or double for single, double in _QUOTED.findall(cell)]
    for separator in _SEPARATORS:
        yield [part for part in map(str.strip, cell.split(separator)) if part]
