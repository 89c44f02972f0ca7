"""All that differs between one label a row and several. The models and the workflow are the same."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from baselines.runs.cross_fitting import CrossFit, Step, Tuned, cross_fit
from baselines.runs.folder import Run, reading
from baselines.tables.data import Classes, LabelData, Labelled, Rows
from baselines.tables.held_out import DECISION, HeldOut
from baselines.tables.settings import Data
from scorer.core.counts import Counts, Floats, Ints
from scorer.core.gold import AnyGold
from scorer.core.scores import ClassScores

# Each row's label ids.
LabelLists = list[list[int]]


class Decided(NamedTuple):
    classes: Classes
    # For each row and label, the estimated chance that the label is right.
    chances: Floats

    def confidence(self) -> Floats:
        """For one label a row, the chance of the one that is given."""
        return self.chances[np.arange(len(self.classes)), self.classes]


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
    def probabilities(self, logits: Floats) -> Floats:
        """With all tuning in them: the largest wins or, of several labels, each that is above a half."""

    @staticmethod
    @abstractmethod
    def logits_of(probabilities: Floats) -> Floats: ...

    @abstractmethod
    def scale_and_shift(self) -> tuple[float, Floats]:
        """What builds the tuning into a model's last layer."""

    def chances(self, logits: Floats) -> Floats:
        return self.probabilities(logits)

    def decide(self, logits: Floats) -> Decided:
        return Decided(self.classes(logits), self.chances(logits))


D = TypeVar("D", bound=Decision)


class RowJudge(Protocol):
    """The scorer, on rows whose labels are known."""

    @property
    def gold(self) -> AnyGold: ...

    def count(self, classes: Classes, /) -> Counts: ...

    def score(self, classes: Classes, /) -> float: ...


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
    tuning: CrossFit
    # The columns that come first in metrics.csv, and those that describe a row in misclassified.csv.
    metric_columns: ClassVar[tuple[str, ...]] = ()
    mistake_columns: ClassVar[tuple[str, ...]]

    def stored(self, run: Run) -> Decision:
        with reading(run.folder / DECISION):
            stored = run.read_json(DECISION)
            return self.decision_type(**{key.name: stored[key.name] for key in fields(self.decision_type)})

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
    def judge(self, rows: Rows | HeldOut) -> RowJudge:
        """Of the score that tuning raises."""

    @abstractmethod
    def calibration(self, held: HeldOut) -> Decision:
        """A decision that only scales the logits, and so changes no label."""

    @abstractmethod
    def fit(self, held: HeldOut, dropped: Collection[str] | None = None) -> Tuned[Decision]:
        """Keeps the steps that win. Given those that an earlier tuning `dropped`, it keeps all the others."""

    def _cross_fit(
        self,
        held: HeldOut,
        start: Callable[[HeldOut], D],
        steps: Mapping[str, Callable[[D, HeldOut], D]],
        dropped: Collection[str] | None,
    ) -> Tuned[D]:
        def on_rows(name: str) -> Step[D]:
            return lambda decision, rows: steps[name](decision, held.only(rows))

        judge = self.judge(held)
        return cross_fit(
            lambda rows: start(held.only(rows)),
            {name: on_rows(name) for name in steps if name not in (dropped or ())},
            judge.gold,
            lambda decision: judge.count(decision.classes(held.logits)),
            held.groups,
            self.tuning if dropped is None else self.tuning.model_copy(update={"keep_all": True}),
            self.reweighting(held),
        )

    def reweighting(self, held: HeldOut) -> Floats | None:
        """Weights for the rows, under which a tuning step must not lose."""
        return None

    def describe(self, held: HeldOut, classes: Classes) -> str:
        return f"validation score {self.judge(held).score(classes):.4f}"

    @abstractmethod
    def assess(self, rows: Rows | HeldOut, raw: Decided, tuned: Decided) -> Assessment: ...

    @abstractmethod
    def mistakes(self, held: HeldOut, tuned: Decided) -> Iterator[tuple[int, list[str]]]:
        """Each wrong row, the worst first, with its `mistake_columns`."""

    def for_blend(self, members: Sequence["Rule"]) -> "Rule":
        """The rule that tunes a blend of runs with these rules."""
        return members[0] if members else self

    @abstractmethod
    def vote(self, answers: Sequence[list[int]]) -> list[int]:
        """One row's labels, from those that each member gives it."""

    @abstractmethod
    def label_lists(self, classes: Classes) -> LabelLists: ...

    @abstractmethod
    def read_submission(self, ids: list[str], path: Path) -> LabelLists: ...

    @abstractmethod
    def submission(self, ids: Sequence[str], labels: LabelLists, confidence: Sequence[float] = ()) -> str: ...


def cross_fitted(tuned: Tuned[Decision], logits: Floats) -> Decided:
    """The held-out rows, each decided as the other rows have tuned it."""
    return Decided(
        tuned.spliced(lambda decision, rows: decision.classes(logits[rows])),
        tuned.spliced(lambda decision, rows: decision.chances(logits[rows])),
    )
