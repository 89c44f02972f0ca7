"""From the files that an organiser has to prepared gold."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scorer.core.gold import AnyGold, Gold
from scorer.core.kind import GoldOptions
from scorer.core.task import Task
from scorer.kinds.registry import KINDS
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError
from scorer.tasks.packs import is_pack, read_pack
from scorer.tasks.task_files import load_task

DEFAULT_TASK = "medexact"


def load_gold(
    gold: StrPath,
    *,
    task: StrPath | Task | None = None,
    raw_text_dir: StrPath | None = None,
    stats_csv: StrPath | None = None,
    split_file: StrPath | None = None,
    tokenizer: str | None = None,
    group_columns: Sequence[str] = (),
    inputs: StrPath | None = None,
) -> Gold[Any]:
    """Prepare gold once, for any number of calls to `evaluate`.

    `gold` is a pack, a table, a records task's file or folder, or a span task's folder of JSON files (or one
    such file) with its notes in `raw_text_dir`. `task` is a built-in name or a TOML file, by default
    `medexact`. `inputs` are all that teams are given, where only some of those items are scored.
    """
    group_columns = [group_columns] if isinstance(group_columns, str) else group_columns
    options = GoldOptions(raw_text_dir, stats_csv, split_file, tokenizer, group_columns)
    prepared = _read_gold(gold, task, options)
    if inputs:
        prepared.release(KINDS[prepared.task.kind].read_inputs(prepared.task, inputs, None), str(inputs))
    return prepared


def _read_gold(gold: StrPath, task: StrPath | Task | None, options: GoldOptions) -> AnyGold:
    source = None if Path(gold).is_dir() else Source.read(gold)
    if source and is_pack(source):
        packed = read_pack(source)
        options.allow_only([], f"{gold}: a pack is already prepared")
        if task and (name := load_task(task).name) != packed.task.name:
            raise InputError(f"{gold}: this pack is for the task {packed.task.name}, not {name}")
        return packed
    chosen = load_task(task or DEFAULT_TASK)
    kind = KINDS[chosen.kind]
    options.allow_only(kind.options, f"{chosen.name} is a {kind.noun} task")
    return kind.read_gold(chosen, gold, source, options)
