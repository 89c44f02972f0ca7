"""The keys of a records task, and their checks."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

from scorer.core.kind import SWITCH, Json, TaskKey, one_of
from scorer.core.task import Task
from scorer.kinds.table_task import NAMES, headless_layouts
from scorer.reading.tables import header_name

# A record's values, in the order of the task's fields.
Record = tuple[str, ...]
RANKED_METRICS = ("map", "mrr")


class FieldRule(TypedDict, total=False):
    ignore_case: bool
    # Whether its numbers compare as numbers. By default, its name decides.
    offsets: bool
    strip_prefix: str
    # Each part between these separators is a record.
    split: str
    # The parts between these separators are one value, in any order.
    set: str
    skip: list[str]
    only: list[str]


@dataclass(frozen=True)
class RecordTask(Task):
    metric: str = "micro_f1"
    fields: tuple[str, ...] = ()
    class_field: str = ""
    cutoff: int = 1000
    columns: tuple[str, ...] = ()
    records_key: str = ""
    source: str = "mentions"
    unordered: tuple[str, ...] = ()
    field: dict[str, FieldRule] = dataclasses.field(default_factory=dict)

    @property
    def is_ranked(self) -> bool:
        return self.metric in RANKED_METRICS

    @property
    def layouts(self) -> tuple[tuple[str, ...], ...]:
        return headless_layouts(self, self.columns, self.fields)

    @property
    def filters(self) -> tuple[str, ...]:
        """The fields that are not compared, and only say which records count."""
        return tuple(name for name in self.field if name not in self.fields)


_FILLED = TaskKey("text in quotes", lambda value: isinstance(value, str) and bool(value))
_VALUES = TaskKey(
    "a list of values in quotes",
    lambda value: isinstance(value, list) and bool(value) and all(isinstance(each, str) for each in value),
)
_RULE_KEYS = {
    "ignore_case": SWITCH,
    "offsets": SWITCH,
    "strip_prefix": _FILLED,
    "split": _FILLED,
    "set": _FILLED,
    "skip": _VALUES,
    "only": _VALUES,
}
KEYS = {
    "fields": NAMES,
    "class_field": _FILLED,
    "metric": one_of(["micro_f1", "macro_f1", *RANKED_METRICS]),
    "cutoff": TaskKey("a whole number from 1", lambda value: type(value) is int and value > 0),
    "columns": NAMES,
    "records_key": _FILLED,
    "source": one_of(["mentions", "relations"]),
    "unordered": TaskKey("a list of two fields", lambda value: NAMES.accepts(value) and len(value) == 2),
    "field": TaskKey(
        "a table for each field, such as [field.code]",
        lambda value: isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()),
    ),
}


def faults(settings: Json) -> Iterator[str]:
    """Of keys that are each well formed, and do not fit together."""
    fields = settings["fields"]
    for name in [*settings.get("unordered", ()), settings.get("class_field")]:
        if name and name not in fields:
            yield f"{name} must be one of fields"
    if settings.get("class_field") in settings.get("unordered", ()):
        yield "class_field cannot be one of the unordered fields"
    if settings.get("metric") == "macro_f1" and "class_field" not in settings:
        yield "macro_f1 needs class_field, the field whose values are the classes"
    if "cutoff" in settings and settings.get("metric") not in RANKED_METRICS:
        yield 'cutoff goes with metric = "map" or "mrr"'
    columns = {*map(header_name, settings.get("columns", ()))}
    if columns and (absent := [name for name in fields if header_name(name) not in columns]):
        yield f"columns must name every field; it lacks {', '.join(absent)}"
    ids = {"id", header_name(settings.get("id_column", ""))}
    if columns and columns.isdisjoint(ids) and "records_key" not in settings:
        yield "id_column must name the column of ids among columns"
    for name, rule in settings.get("field", {}).items():
        for key, value in rule.items():
            if key not in _RULE_KEYS:
                yield f"field.{name} has the unknown key {key}; a field has {', '.join(_RULE_KEYS)}"
            elif not _RULE_KEYS[key].accepts(value):
                yield f"field.{name}.{key} must be {_RULE_KEYS[key].expected}"
        if name not in fields and not rule.keys() & {"skip", "only"}:
            yield f"field.{name} is not one of fields, so it needs skip or only to have any effect"
