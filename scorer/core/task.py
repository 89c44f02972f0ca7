"""A task: its kind, its labels and how it is scored."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from scorer.reading.numbers import whole_number
from scorer.reading.unicode import normalised

TASK_ADVICE = "for a table of labels, name its task with --task"
TASK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_NAMED_IDS = 30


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

    def label_id(self, value: object) -> int | None:
        """The id that a number or a name stands for. A number need not be one of the labels."""
        number = whole_number(value)
        if number is None and isinstance(value, str):
            return self._by_name.get(folded(value))
        return number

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
