"""From the files that an organiser has to prepared gold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scorer.core.gold import Gold
from scorer.core.task import TASK_ADVICE, TOKENIZERS, Task, load_task
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.gold import SpanGold
from scorer.packs import is_pack, read_pack
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError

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
) -> Gold[Any]:
    """Prepare gold once, for any number of calls to `evaluate`.

    `gold` is a pack, a label task's table, or a span task's folder of JSON files (or one such file)
    with its notes in `raw_text_dir`. `task` is a built-in name or a TOML file, by default `medexact`.
    """
    span_options = {"raw_text_dir": raw_text_dir, "stats_csv": stats_csv, "split_file": split_file}
    span_options["tokenizer"] = tokenizer
    group_columns = [group_columns] if isinstance(group_columns, str) else group_columns
    label_options = {"group_column": group_columns}
    source = None if Path(gold).is_dir() else Source.read(gold)
    if source and is_pack(source):
        packed = read_pack(source)
        _refuse(span_options | label_options, f"{gold}: a pack is already prepared")
        if task and (name := load_task(task).name) != packed.task.name:
            raise InputError(f"{gold}: this pack is for the task {packed.task.name}, not {name}")
        return packed
    chosen = load_task(task or DEFAULT_TASK)
    if chosen.kind == "labels":
        _refuse(span_options, f"{chosen.name} is a label task")
        return LabelGold.read(chosen, source or Source.read(gold), group_columns)
    if not raw_text_dir:
        raise InputError(
            f"{gold}: the span task {chosen.name} needs --raw_text_dir, the folder of notes; {TASK_ADVICE}"
        )
    _refuse(label_options, f"{chosen.name} is a span task")
    if tokenizer not in (None, *TOKENIZERS):
        raise InputError(f"tokenizer must be one of {', '.join(TOKENIZERS)}")
    chosen = replace(chosen, tokenizer=tokenizer or chosen.tokenizer)
    return SpanGold.prepare(chosen, read_corpus(chosen, gold, raw_text_dir, split_file), stats_csv)


def _refuse(options: dict[str, Any], reason: str) -> None:
    # An option that had no effect would make the score pass for another.
    if given := [f"--{name}" for name, value in options.items() if value]:
        raise InputError(f"{reason}; leave out {', '.join(given)}")
