"""All that differs between one label a row and several. The models and the workflow are the same."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import numpy as np

from baselines.runs.folder import Run, reading
from baselines.tables.data import Classes, LabelData, Labelled, Rows
from baselines.tables.held_out import DECISION, HeldOut
from baselines.tables.rules.blend import Blend
from baselines.tables.settings import Data
from scorer.core.counts import Floats, Ints
from scorer.core.scores import ClassScores

# Each row's label ids.
LabelLists = list[list[int]]


@dataclass(frozen=True)
class Decision(ABC):
    """The numbers that turn logits into labels. A run keeps them in `decision.json`."""

    # The training rows of each label. One that has none is never given.
    counts: list[int]

    @classmethod
    @abstractmethod
    def raw(cls, counts: Ints | Sequence[int]) -> Self:
        """Before any tuning."""

    @abstractmethod
    def adjusted_logits(self, logits: Floats) -> Floats:
        """With all tuning in them: the largest wins or, of several labels, each that is above 0."""

    @abstractmethod
    def classes(self, logits: Floats) -> Classes: ...

    @abstractmethod
    def calibrated(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def scale_and_shift(self) -> tuple[float, Floats]:
        """What builds the tuning into a model's last layer."""

    def confidence(self, logits: Floats, classes: Ints) -> Floats:
        """The probability of one label in each row."""
        return self.probabilities(logits)[np.arange(len(classes)), classes]


class Assessment(NamedTuple):
    # For each reading, such as "raw" and "tuned", its figures.
    readings: dict[str, dict[str, float]]
    classes: Sequence[ClassScores]
    # The text of further CSV files, by name.
    tables: dict[str, str]


class Rule(ABC):
    """How a task's labels are read, chosen and written, under a recipe's `tuning` settings."""

    decision_type: ClassVar[type[Decision]]
    one_label: ClassVar[bool]
    # The columns that come first in metrics.csv, and those that describe a row in misclassified.csv.
    metric_columns: ClassVar[tuple[str, ...]] = ()
    mistake_columns: ClassVar[tuple[str, ...]]

    def stored(self, run: Run) -> Decision:
        with reading(run.folder / DECISION):
            return self.decision_type(**run.read_json(DECISION))

    @abstractmethod
    def read_table(self, source: str, settings: Data, split: str) -> Labelled: ...

    @abstractmethod
    def check(self, data: LabelData, source: str, folds: int) -> None:
        """Refuse data from which nothing can be learnt or tuned."""

    @abstractmethod
    def counts(self, rows: Rows) -> Ints:
        """The rows of each of the task's labels."""

    @abstractmethod
    def untuned_score(self, rows: Rows | HeldOut, logits: Floats, counts: Ints) -> float:
        """The task's score, by which a checkpoint is chosen and int8 is checked."""

    @abstractmethod
    def fit(self, held: HeldOut) -> Decision: ...

    @abstractmethod
    def describe(self, held: HeldOut, decision: Decision) -> str:
        """The decision's validation score, in words."""

    @abstractmethod
    def assess(self, rows: Rows | HeldOut, logits: Floats, decision: Decision) -> Assessment: ...

    @abstractmethod
    def mistakes(self, held: HeldOut, decision: Decision) -> Iterator[tuple[int, list[str]]]:
        """Each wrong row, the worst first, with its `mistake_columns`."""

    def for_blend(self, members: Sequence["Rule"]) -> "Rule":
        """The rule that tunes a blend of runs with these rules, of which this is the first."""
        return self

    @abstractmethod
    def blend(self, members: Floats, held: HeldOut, counts: Ints, *, by_score: bool) -> Blend:
        """From each member's calibrated logits on the held-out rows, and its training rows by label."""

    @abstractmethod
    def vote(self, answers: Sequence[list[int]]) -> list[int]:
        """One row's labels, from those that each member gives it."""

    @abstractmethod
    def label_lists(self, classes: Classes) -> LabelLists: ...

    @abstractmethod
    def read_submission(self, ids: list[str], path: Path) -> LabelLists: ...

    @abstractmethod
    def submission(self, ids: Sequence[str], labels: LabelLists, confidence: Sequence[float] = ()) -> str: ...
