"""Tasks as they are written down: in a small TOML file, or stored in a pack or a run."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from scorer.core.kind import LIST, SHARE, TEXT, TaskKey, one_of
from scorer.core.task import TASK_NAME, Task, folded, numbered
from scorer.kinds.registry import KINDS
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems
from scorer.reading.tables import read_table

BUILT_IN = Path(__file__).parent
_REQUIRED_KEYS = {
    "name": TaskKey(
        "1 to 64 letters, digits, dots, hyphens or underscores",
        lambda value: isinstance(value, str) and bool(TASK_NAME.fullmatch(value)),
    ),
    "kind": one_of(KINDS),
}
_LABEL_KEYS = {
    "labels": TaskKey(
        'a list of names in quotes, a table such as { 0 = "no", 1 = "yes" }, or the name of a CSV file',
        lambda value: (
            isinstance(value, str | dict)
            or (isinstance(value, list) and all(isinstance(name, str) for name in value))
        ),
    ),
    "scored_labels": LIST,
}
_OPTIONAL_KEYS = {"title": TEXT, "id_column": TEXT, "worst_group_weight": SHARE}
_LABEL_FILE_COLUMNS = {
    "label id": ("label", "id", "label_id", "condition_label"),
    "label name": ("name", "category", "label_name", "condition_name"),
}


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
    settings["labels"] = _read_labels(settings["labels"], path) if "labels" in settings else {}
    settings.setdefault("title", settings["name"])
    loaded = _task(KINDS[settings["kind"]].complete(settings, str(path)))
    return (
        replace(loaded, scored_labels=_scored_labels(loaded, path)) if "scored_labels" in settings else loaded
    )


def stored_task(stored: dict[str, Any]) -> Task:
    """What `Task.to_dict` gave, in this release or an earlier one."""
    return _task(KINDS[stored["kind"]].upgrade(stored | {"labels": dict(stored["labels"])}))


def _task(settings: dict[str, Any]) -> Task:
    task_type = KINDS[settings["kind"]].task_type
    # Earlier releases stored every kind's keys with each task.
    own = {field.name: settings[field.name] for field in fields(task_type) if field.name in settings}
    return task_type(
        **{key: tuple(value) if isinstance(value, list) else value for key, value in own.items()}
    )


def _scored_labels(task: Task, task_file: Path) -> tuple[int, ...]:
    chosen = {task.label_id(each) for each in task.scored_labels}
    if not chosen or not chosen <= task.labels.keys():
        by = "by name, in quotes" if task.names_only else "by id or by name"
        raise InputError(f"{task_file}: scored_labels must list some of the task's labels, {by}")
    return tuple(label for label in task.labels if label in chosen)


def _check_settings(settings: dict[str, Any], where: str) -> None:
    if not _REQUIRED_KEYS["kind"].accepts(settings.get("kind")):
        raise InputError(f"{where}: kind must be {_REQUIRED_KEYS['kind'].expected}")
    problems = Problems()
    kind = KINDS[settings["kind"]]
    required = kind.required
    keys = {
        **_REQUIRED_KEYS,
        **(_LABEL_KEYS if "labels" in required else {}),
        **_OPTIONAL_KEYS,
        **kind.keys,
    }
    for key, value in (dict.fromkeys([*_REQUIRED_KEYS, *required]) | settings).items():
        if key not in keys:
            problems.add(where, f"unknown key {key}; a {settings['kind']} task has {', '.join(keys)}")
        elif not keys[key].accepts(value):
            problems.add(where, f"{key} must be {keys[key].expected}")
    problems.raise_any()


def _read_labels(setting: str | list[str] | dict[str, Any], task_file: Path) -> dict[int, str]:
    if isinstance(setting, list):
        listed = zip(numbered([*map(str.strip, setting)]), setting, strict=True)
        entries = [(f"{task_file}: label {row}", str(key), name) for row, (key, name) in enumerate(listed, 1)]
    elif isinstance(setting, dict):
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
        elif label in labels or folded(name) in names:
            problems.add(where, "this label's id or name is already taken")
        else:
            labels[label] = name.strip()
            names.add(folded(name))
    if not entries:
        problems.add(str(task_file), "the task has no labels")
    problems.raise_any()
    return dict(sorted(labels.items()))
