"""A task: its kind, its labels and how it is scored."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

from scorer.reading.advice import Names
from scorer.reading.numbers import plain, whole_number
from scorer.reading.unicode import normalised

TASK_ADVICE = "for a table of labels, name its task with --task"
TASK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_NAMED_IDS = 30
_NUMBER_LIKE = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)")
# Such as 001.0, which is a code whatever number it equals.
_PADDED_CODE = re.compile(r"\s*0\d+\.")
_SMALL_CLASSES = 100


@dataclass(frozen=True)
class Task:
    """The keys that every task has. Each kind adds its own in a subclass."""

    name: str
    kind: str
    title: str
    labels: dict[int, str]
    metric: str = "macro_f1"
    id_column: str = ""
    # Empty means every label.
    scored_labels: tuple[int, ...] = ()
    worst_group_weight: float = 0.0

    @cached_property
    def positions(self) -> dict[int, int]:
        """Each label's index among the labels, which is its column in counts and logits."""
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {folded(name): label for label, name in self.labels.items()}

    @cached_property
    def names_only(self) -> bool:
        """Where a name looks like a number, as many codes do, an id could be taken for one."""
        return any(map(_NUMBER_LIKE.fullmatch, self.labels.values()))

    @cached_property
    def _names_count(self) -> bool:
        """Classes that are named by small numbers alone are no codes, so 1.0 is the class 1."""
        return {*self.labels.values()} <= {*map(str, range(max(_SMALL_CLASSES, len(self.labels) + 1)))}

    def label_id(self, value: object) -> int | None:
        """The id that a name or a number stands for. A number need not be one of the labels."""
        value, number = plain(value), whole_number(value)
        if isinstance(value, str) and _PADDED_CODE.match(value):
            number = None
        if self.names_only:
            return self._by_name.get(
                folded(str(number if self._names_count and number is not None else value))
            )
        return self._by_name.get(folded(value)) if number is None and isinstance(value, str) else number

    def written(self, label: int) -> int | str:
        """What a submission holds for this label."""
        return self.labels[label] if self.names_only else label

    def label_advice(self, value: object, *, suggest: bool = True) -> str:
        """What to write in place of an unknown label. Suggesting the nearest is slow among many labels."""
        allowed = f"use {self.describe_labels()} or a label's name"
        if self.names_only:
            allowed = (
                f"write a label's name exactly as the task does, such as {next(iter(self.labels.values()))}"
            )
        is_name = self.names_only or (isinstance(value, str) and whole_number(value) is None)
        nearest = self._names.nearest(str(plain(value))) if suggest and is_name else None
        return f"did you mean {nearest}?" if nearest else allowed

    @cached_property
    def _names(self) -> Names:
        return Names([*self.labels.values()])

    def describe_labels(self) -> str:
        first, last = next(iter(self.labels)), next(reversed(self.labels))
        if len(self.labels) > 2 and last - first == len(self.labels) - 1:
            return f"{first}-{last}"
        named = ", ".join(map(str, islice(self.labels, _NAMED_IDS)))
        return f"{named}, ..." if len(self.labels) > _NAMED_IDS else named

    def to_dict(self) -> dict[str, Any]:
        stored = {key: [*value] if isinstance(value, tuple) else value for key, value in asdict(self).items()}
        return stored | {"labels": [list(pair) for pair in self.labels.items()]}


def folded(name: str) -> str:
    return " ".join(normalised(name, what="A label").casefold().split())


def numbered(names: Sequence[str]) -> list[int]:
    """Ids for labels that have only names. A whole number is its own id, and the others count from 1."""
    own = {name: number for name in names if str(number := whole_number(name)) == name and number is not None}
    taken = {*own.values()}
    free = (number for number in count(1) if number not in taken)
    return [own[name] if name in own else next(free) for name in names]
