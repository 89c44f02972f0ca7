"""A language model's answers as a submission."""

import os
import re
from collections.abc import Mapping

from scorer.core.alignment import REPEATS, Alignment
from scorer.core.task import Task
from scorer.kinds.registry import KINDS
from scorer.reading.files import MAX_BYTES, StrPath
from scorer.reading.problems import InputError
from scorer.tasks.loading import DEFAULT_TASK
from scorer.tasks.task_files import load_task

# A path that cannot be read is quoted in the error, so text that is given in its place must not get there.
_CONTENT = re.compile(r'\s*[\[{]\s*[{"]|.*(\n|</)|.{1000}')


def align(
    notes: StrPath | Mapping[str, str],
    answers: StrPath | Mapping[str, object],
    *,
    task: StrPath | Task | None = None,
    split_file: StrPath | None = None,
    repeats: str = "order",
    max_bytes: int = MAX_BYTES,
) -> Alignment:
    """Find the offsets of the spans that a language model quoted, or tagged in a copy of each note.

    `notes` is a folder, or a mapping from id to text. `answers` is a file of ids and answers, or a mapping
    from id to what the model returned. A quote whose text the note repeats takes the next free place in the
    `order` of the answer, or with `repeats="all"` every place.
    """
    if repeats not in REPEATS:
        raise InputError(f"repeats must be one of {', '.join(REPEATS)}")
    for name, given in {"notes": notes, "answers": answers}.items():
        is_content = isinstance(given, str) and _CONTENT.match(given)
        if is_content or not isinstance(given, str | os.PathLike | Mapping):
            raise InputError(f"{name}: expected a path, or a mapping from each note's id to its text")
    chosen = load_task(task or DEFAULT_TASK)
    return KINDS[chosen.kind].align(chosen, notes, answers, split_file, repeats, max_bytes)
