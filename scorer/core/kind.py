"""What a kind of task provides. Nothing outside `kinds/` asks which kind it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, TypeVar

from scorer.core.alignment import Alignment
from scorer.core.counts import Mask
from scorer.core.gold import AnyGold, Cohort, Inputs, P
from scorer.core.scores import Scores
from scorer.core.task import Task
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError

T = TypeVar("T", bound=Task)
G = TypeVar("G", bound=AnyGold)
# An answer, which begins with the index of its item.
A = TypeVar("A", tuple[int, int, int], tuple[int, tuple[str, ...]])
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
_NEARLY_ALL, _LEAST_NESTED = 0.98, 10


def items_answered(listed: set[A], true: set[A], least: float) -> set[int]:
    """The items with a hit, if a file is too right, on the items that it covers, for a sample submission."""
    hits = listed & true
    close = len(hits) >= least and 2 * len(hits) > MOSTLY * (len(listed) + len(true))
    # A corpus may mark more than the task scores, or a file only a part of it.
    nested = len(hits) >= _LEAST_NESTED and len(hits) >= _NEARLY_ALL * min(len(listed), len(true))
    return {hit[0] for hit in hits} if close or nested else set()


class Kind(ABC, Generic[T, G, P]):
    """How a kind's tasks, gold and predictions are read, stored and reported. Its `Gold` gives the answers.

    Its HTML report is the `report.html` in its folder, which has the kind's name.
    """

    name: ClassVar[str]
    # As in "a span task", and "30 notes".
    noun: ClassVar[str]
    item: ClassVar[str]
    task_type: type[T]
    keys: ClassVar[Mapping[str, TaskKey]]
    required: ClassVar[Sequence[str]] = ("labels",)
    # The names of the `GoldOptions` that mean something to it.
    options: ClassVar[Sequence[str]]

    def complete(self, settings: Json, where: str) -> Json:
        """A task file's settings, checked against each other, with the defaults that follow from them."""
        return settings

    def upgrade(self, stored: Json) -> Json:
        """A stored task's settings, as this release means them."""
        return stored

    @abstractmethod
    def read_gold(self, task: T, path: StrPath, source: Source | None, options: GoldOptions) -> G:
        """`source` is the content at `path`, unless that is a folder."""

    @abstractmethod
    def read_inputs(self, task: T, path: StrPath, split_file: StrPath | None) -> Inputs[P]: ...

    @abstractmethod
    def unpack_inputs(self, task: T, stored: Json) -> Inputs[P]:
        """From what `Inputs.stored` gave."""

    @abstractmethod
    def pack(self, gold: G, kept: Mask) -> Json:
        """What a pack holds beside the task, ids and cohort, with answers for the kept items alone."""

    @abstractmethod
    def unpack(self, task: T, stored: Json, cohort: Cohort) -> G: ...

    @abstractmethod
    def finder(self, gold: G) -> Finder:
        """What looks for the gold's answers in a file, with every reader that could give them."""

    @abstractmethod
    def report_fields(self, gold: G, predictions: P, scores: Scores) -> Json:
        """What `scorer evaluate` saves."""

    @abstractmethod
    def report_sections(self, gold: G, scores: Scores, report: Json) -> list[Iterable[str]]:
        """What `scorer evaluate` prints."""

    @abstractmethod
    def report_page(self, gold: G, predictions: P, scores: Scores, show_notes: bool) -> Json:
        """What `report.html` draws."""

    @abstractmethod
    def read_texts(self, gold: G, inputs: str | None, gold_file: str | None) -> list[str] | None:
        """The items' texts for an audit, if the gold or one of these files has them."""

    @abstractmethod
    def read_other_split(self, task: T, path: str, raw_text_dir: str | None) -> OtherSplit: ...

    def audit(self, gold: G) -> dict[str, Findings]:
        """The checks that only this kind has."""
        return {}

    def align(
        self,
        task: T,
        notes: StrPath | Mapping[str, str],
        answers: StrPath | Mapping[str, object],
        split_file: StrPath | None,
        repeats: str,
        max_bytes: int,
    ) -> Alignment:
        """A language model's answers as predictions."""
        raise InputError(f"{task.name} is a {self.noun} task; only spans have offsets to find")

    def kaggle_files(self, gold: G) -> tuple[str, str]:
        """Kaggle's solution and sample submission."""
        raise InputError(f"{gold.task.name} is a {self.noun} task; Kaggle's files are for label tasks")


AnyKind = Kind[Any, Any, Any]
