"""What a kind of task provides. Nothing outside `kinds/` asks which kind it has."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from scorer.core.counts import Mask
from scorer.core.gold import Cohort, Gold, Inputs
from scorer.core.scores import Scores
from scorer.core.task import Task
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError

G = TypeVar("G", bound=Gold[Any])
Json = dict[str, Any]


@dataclass(frozen=True)
class TaskKey:
    """A key of a task file. `expected` ends the sentence "It must be"."""

    expected: str
    accepts: Callable[[Any], bool]


TEXT = TaskKey("text in quotes", lambda value: isinstance(value, str))
LIST = TaskKey("a list", lambda value: isinstance(value, list))
SWITCH = TaskKey("true or false", lambda value: isinstance(value, bool))
SHARE = TaskKey("a number from 0 to 1", lambda value: type(value) in (int, float) and 0 <= value <= 1)


def one_of(choices: Iterable[str]) -> TaskKey:
    names = list(choices)
    return TaskKey(f"one of {', '.join(names)}", lambda value: value in names)


@dataclass(frozen=True)
class GoldOptions:
    """What `load_gold` was given beside the gold and the task."""

    raw_text_dir: StrPath | None = None
    stats_csv: StrPath | None = None
    split_file: StrPath | None = None
    tokenizer: str | None = None
    group_column: Sequence[str] = ()

    def allow_only(self, allowed: Sequence[str], reason: str) -> None:
        # An option that had no effect would make the score pass for another.
        unused = (each.name for each in fields(self) if each.name not in allowed)
        if given := [f"--{name}" for name in unused if getattr(self, name)]:
            raise InputError(f"{reason}; leave out {', '.join(given)}")


@dataclass(frozen=True, repr=False)
class OtherSplit:
    """Another part of the corpus, such as the training set, which an audit compares with the gold."""

    name: str
    texts: Sequence[str]
    patients: Sequence[str]


@dataclass(frozen=True)
class Findings:
    """One table of an audit. Its rows name ids and counts, never text."""

    title: str
    rows: list[Json]


@dataclass(frozen=True)
class AnswersFound:
    """For how many of a gold's items a file has the answers, and whether it has the gold's label counts."""

    items: int
    same_counts: bool = False


# Prepared for one gold, and called with any number of files.
Finder = Callable[[Source], AnswersFound]
# A file that agrees with the gold by more than this holds its answers.
MOSTLY = 0.8


@dataclass(frozen=True)
class Kind(Generic[G]):
    """A kind's functions. Counting and its metrics belong to its `Gold`, and submissions to its `Inputs`.

    Its HTML report is the `report.html` in its folder, which has the kind's name.
    """

    name: str
    # As in "a span task", and "30 notes".
    noun: str
    item: str
    keys: Mapping[str, TaskKey]
    # The names of the `GoldOptions` that mean something to it.
    options: Sequence[str]
    # The gold's path, and its content unless it is a folder.
    read_gold: Callable[[Task, StrPath, Source | None, GoldOptions], G]
    # The test inputs' path, and a split file.
    read_inputs: Callable[[Task, StrPath, StrPath | None], Inputs[Any]]
    # What a pack holds beside the task, ids and cohort, with answers for the chosen items alone; and the
    # gold that it gives back.
    pack: Callable[[G, Mask], Json]
    unpack: Callable[[Task, Json, Cohort], G]
    # What looks for the gold's answers in a file, with every reader that could give them.
    finder: Callable[[G], Finder]
    # A report's JSON, and its printed sections, from the gold, the predictions and their scores.
    report_fields: Callable[[G, Any, Scores], Json]
    report_sections: Callable[[G, Scores, Json], list[Iterable[str]]]
    # What `report.html` draws. The last argument asks for the texts.
    report_page: Callable[[G, Any, Scores, bool], Json]
    # For an audit: the items' texts, from the gold, the inputs' path and the gold's path.
    read_texts: Callable[[G, str | None, str | None], list[str] | None]
    # Another split, from its path and the folder of notes.
    read_other_split: Callable[[Task, str, str | None], OtherSplit]
    audit: Callable[[G], dict[str, Findings]] = lambda _gold: {}
    # Kaggle's solution and sample submission, where Kaggle can score this kind.
    kaggle_files: Callable[[G], tuple[str, str]] | None = None
    # A task file's settings with the kind's defaults; and a stored task's, as this release means them.
    complete: Callable[[Json, str], Json] = lambda settings, _where: settings
    upgrade: Callable[[Json], Json] = lambda stored: stored
