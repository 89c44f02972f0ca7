"""A task: its kind, its labels and how it is scored, read from a small TOML file."""

import re
import unicodedata
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems
from scorer.reading.tables import read_table

BUILT_IN = Path(__file__).parents[1] / "tasks"
TOKENIZERS = ("punkt", "plain")
LABEL_METRICS = {"macro_f1": "Macro-F1", "accuracy": "Accuracy", "weighted_f1": "Weighted F1"}
TASK_ADVICE = "for a table of labels, name its task with --task"
TASK_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

_COMMON_KEYS = {"name": str, "kind": str, "title": str, "labels": object}
_KEYS: dict[str, dict[str, type]] = {
    "spans": {**_COMMON_KEYS, "ignored": list, "tokenizer": str},
    "labels": {**_COMMON_KEYS, "metric": str, "text_column": str, "label_column": str},
}
_LABEL_FILE_COLUMNS = {
    "label id": ("label", "id", "label_id", "condition_label"),
    "label name": ("name", "category", "label_name", "condition_name"),
}


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    title: str
    labels: dict[int, str]
    ignored: tuple[int, ...] = ()
    tokenizer: str = "punkt"
    metric: str = "macro_f1"
    text_column: str = ""
    label_column: str = ""

    @cached_property
    def positions(self) -> dict[int, int]:
        """Each label's place among the labels, which is its column in counts and logits."""
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {_folded(name): label for label, name in self.labels.items()}

    def label_id(self, value: object) -> int | None:
        """The id that a number or a name stands for. A number need not be one of the labels."""
        number = whole_number(value)
        if number is None and isinstance(value, str):
            return self._by_name.get(_folded(value))
        return number

    def describe_labels(self) -> str:
        ids = list(self.labels)
        unbroken = len(ids) > 2 and ids[-1] - ids[0] == len(ids) - 1
        return f"{ids[0]}-{ids[-1]}" if unbroken else ", ".join(map(str, ids))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "labels": [list(pair) for pair in self.labels.items()],
            "ignored": [*self.ignored],
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Task":
        return replace(cls(**stored), labels=dict(stored["labels"]), ignored=tuple(stored["ignored"]))


def load_task(task: StrPath | Task) -> Task:
    """A built-in task by name, or any task by the path of its TOML file."""
    if isinstance(task, Task):
        return task
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(task).lower(), Path(task))
    if not path.is_file():
        raise InputError(f"{task}: no such task; name a TOML file or one of {', '.join(built_in)}")
    settings = Source.read(path).toml()
    _check_settings(settings, str(path))
    labels = _read_labels(settings["labels"], path)
    ignored = tuple(settings.get("ignored", ()))
    if any(type(label) is not int or label in labels for label in ignored):
        raise InputError(f"{path}: ignored must list whole numbers that are not labels")
    settings.setdefault("title", settings["name"])
    return replace(Task(**settings), labels=labels, ignored=ignored)


def _check_settings(settings: dict[str, Any], where: str) -> None:
    if settings.get("kind") not in tuple(_KEYS):
        raise InputError(f'{where}: kind must be "spans" or "labels"')
    problems = Problems()
    keys = _KEYS[settings["kind"]]
    for key, value in settings.items():
        if key not in keys:
            problems.add(where, f"unknown key {key}; a {settings['kind']} task has {', '.join(keys)}")
        elif not isinstance(value, keys[key]):
            problems.add(where, f"{key} must be {'a list' if keys[key] is list else 'text in quotes'}")
    if not TASK_NAME.fullmatch(str(settings.get("name", ""))):
        problems.add(where, "name must be 1 to 64 letters, digits, dots, hyphens or underscores")
    if not isinstance(settings.get("labels"), str | dict):
        problems.add(where, 'labels must name a CSV file, or be a table such as { 0 = "no", 1 = "yes" }')
    for key, choices in (("tokenizer", TOKENIZERS), ("metric", tuple(LABEL_METRICS))):
        if settings.get(key, choices[0]) not in choices:
            problems.add(where, f"{key} must be one of {', '.join(choices)}")
    problems.raise_any()


def _read_labels(setting: str | dict[str, Any], task_file: Path) -> dict[int, str]:
    if isinstance(setting, dict):
        entries = [(f"{task_file}: label {key}", key, name) for key, name in setting.items()]
    else:
        table = read_table(Source.read(task_file.parent / setting), _LABEL_FILE_COLUMNS)
        pairs = zip(table.columns["label id"], table.columns["label name"], strict=True)
        entries = [(table.where(row), key, name) for row, (key, name) in enumerate(pairs)]
    problems = Problems()
    labels: dict[int, str] = {}
    names = set()
    for where, key, name in entries:
        label = whole_number(key)
        if label is None or not isinstance(name, str) or not name.strip():
            problems.add(where, "a label needs a whole number and a name")
        elif label in labels or _folded(name) in names:
            problems.add(where, "this label's id or name is already taken")
        elif whole_number(name) not in (None, label):
            problems.add(where, "a name that is another number would be read as that id; rename it")
        else:
            labels[label] = name.strip()
            names.add(_folded(name))
    if not entries:
        problems.add(str(task_file), "the task has no labels")
    problems.raise_any()
    return dict(sorted(labels.items()))


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
