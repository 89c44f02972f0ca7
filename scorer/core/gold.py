"""What every kind of task provides: inputs that read a submission, and gold that counts it."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from scorer.core.answers import AnswerSets, Marks, count_outcomes, majority, same_keys
from scorer.core.counts import OUTCOMES, Columns, Counts, Entries, Floats, Ints, Mask
from scorer.core.metrics import Metric, Scheme, label_averages
from scorer.core.task import Task
from scorer.reading.files import MAX_BYTES, Source
from scorer.reading.problems import InputError, plural, shown, some
from scorer.version import __version__

PUBLIC, PRIVATE, IGNORED = "Public", "Private", "Ignored"

# Dimension (sex), then group (Female), then the items in it.
Groups = dict[str, dict[str, Mask]]
# Warnings travel in packs and reports, so they name a file without the folders that it was read from.
_FOLDERS = re.compile(r"^(?:[A-Za-z]:)?[/\\][^:]*[/\\]")


class Predictions(Protocol):
    @property
    def warnings(self) -> list[str]:
        """These follow from the file and the released inputs alone, so a participant may see them."""


P = TypeVar("P", bound=Predictions)


class Inputs(ABC, Generic[P]):
    """What participants are given. It holds no gold, so nothing that it says can leak any."""

    task: Task
    ids: list[str]

    @abstractmethod
    def read(self, source: Source, max_bytes: int = MAX_BYTES, *, strict: bool = False) -> P:
        """Read and check a submission file, or raise `InputError` with every problem in it.

        `strict` also refuses what would score but is surely a mistake, so that it costs no quota.
        """

    @abstractmethod
    def accept(self, predictions: Any) -> P:
        """Check predictions that are already Python objects."""

    @abstractmethod
    def sample(self) -> Source:
        """A submission with made-up answers, which shows the format."""

    @abstractmethod
    def stored(self) -> dict[str, object]:
        """What a pack holds of the released inputs."""


@dataclass(frozen=True, repr=False)
class Cohort:
    """Whose each item is, its part and its subgroups. Without patients each item stands alone."""

    patients: Sequence[str] | None = None
    usage: Sequence[str] | None = None
    groups: Groups = field(default_factory=dict)
    warnings: Sequence[str] = ()


class Gold(ABC, Generic[P]):
    """Gold, prepared once for any number of submissions. Get one from `load_gold`."""

    # The words for an item, and for one of its answers.
    item: ClassVar[str]
    mark: ClassVar[str] = "label"
    class_title: ClassVar[str] = "F1"
    usual_weight: ClassVar[float] = 0.0
    # Whether every item has exactly one answer.
    one_answer: ClassVar[bool] = False
    inputs: Inputs[P]
    # Where the inputs are those that were released, each item's index among them. Others are background.
    released_rows: Ints | None = None
    true_answers: AnswerSets[Any]
    columns: Columns
    # The metrics that `aggregate` gives, and the name of the one by which groups are compared.
    metrics: Sequence[Metric]
    headline: str
    # What the headline metric measures, in whole sentences; and what to upload, in a few words.
    explanation: str
    file_format: str

    def __init__(self, inputs: Inputs[P], cohort: Cohort) -> None:
        self.inputs = inputs
        self.task = inputs.task
        self.ids = inputs.ids
        self.patients = list(cohort.patients or self.ids)
        self.usage = np.array(cohort.usage or [PUBLIC] * len(self.ids))
        self.groups = cohort.groups
        # These follow from gold or demographics: for the organiser only.
        self.warnings = [_FOLDERS.sub("", warning) for warning in cohort.warnings]
        if self.task.worst_group_weight not in (0, self.usual_weight) and not self.groups:
            self.warn(
                "The task has a worst_group_weight, but this gold has no subgroups, so it has no effect"
            )

    def release(self, inputs: Inputs[P], where: str) -> None:
        """Check submissions against all that teams are given, so that no message tells what is scored."""
        rows = {self.id_key(name): row for row, name in enumerate(inputs.ids)}
        if absent := [shown(name) for name in self.ids if self.id_key(name) not in rows]:
            raise InputError(
                f"{where}: it lacks {plural(len(absent), 'id')} of the gold ({some(absent)}); "
                "name all the inputs that teams are given"
            )
        self.inputs, self.released_rows = inputs, np.array([rows[self.id_key(name)] for name in self.ids])

    def warn(self, warning: str) -> None:
        """A pack holds the warnings that were given when it was made, so none is given twice."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    @abstractmethod
    def answer_sets(self, predictions: P) -> AnswerSets[Any]:
        """The predictions in the form that is counted. Keys may hold note text: never show one."""

    @abstractmethod
    def answers(self) -> Any:
        """The gold itself as JSON values, in an order that does not depend on the files' order."""

    @abstractmethod
    def labels_by_item(self) -> list[list[int]]: ...

    @property
    def holds_text(self) -> bool:
        return False

    @property
    def label_names(self) -> dict[int, str]:
        """The labels that `labels_by_item` may give."""
        return self.task.labels

    def field_values(self) -> dict[str, list[set[str]]]:
        """By field, each item's values, for the kinds whose documents can be known by them."""
        return {}

    @abstractmethod
    def id_key(self, name: str) -> str:
        """What an id is matched by, however a file spells it."""

    @abstractmethod
    def shared_items(self, other: "Gold[Any]") -> list[tuple[int, int]]:
        """The rows, in each gold, of the items that both hold. Corrections may have changed a few answers."""

    def matches(self, gold: Set[Any], predicted: Set[Any]) -> int:
        """How many of the predicted keys are right, in one item and class."""
        return same_keys(gold, predicted)

    def doubts(self, predictions: P) -> list[str]:
        """Warnings that follow from the gold and a submission together, so for the organiser only."""
        return []

    def count(self, predictions: P) -> Counts:
        """Per-item counts, in this gold's columns."""
        return Counts.from_blocks(self.columns, self.count_blocks(self.answer_sets(predictions)))

    def count_blocks(self, answers: AnswerSets[Any]) -> dict[str, Entries]:
        return count_outcomes(self.true_answers, answers, self.matches)

    def count_vote(self, systems: Sequence[P]) -> Counts:
        """The counts of what most of these systems answer."""
        each = zip(*map(self.marks, systems), strict=True)
        agreed = [majority(given, one_answer=self.one_answer) for given in each]
        return Counts.from_blocks(
            self.columns, self.count_blocks(AnswerSets.keyed(agreed, self.true_answers.classes))
        )

    def marks(self, predictions: P) -> list[Marks[Hashable]]:
        """Each item's answers, to compare with another system's."""
        return self.answer_sets(predictions).by_item()

    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        """Every metric, from counts summed over items. Leading axes (resamples) are kept."""
        figures = self.figures(totals)
        return {metric.name: figures[metric.name] for metric in self.metrics}

    def figures(self, totals: Floats) -> dict[str, Floats]:
        """The metrics, and perhaps others that come with them."""
        return label_averages(*self.scored_outcomes(totals), count_absent=self.counts_absent_labels)

    @property
    def counts_absent_labels(self) -> bool:
        """Whether a label in neither gold nor predictions counts as 0 in a macro average."""
        return bool(self.task.scored_labels)

    def requirements(self) -> list[str]:
        """The packages beyond NumPy that scoring from a pack imports, as pip names them."""
        return []

    def warm_up(self) -> None:
        """Import those packages now, so that no submission waits for them."""
        for requirement in self.requirements():
            import_module(requirement.partition("==")[0])

    def ranking_score(self, overall: Floats, worst_group: Floats) -> Floats:
        """The score that ranks, from the headline metric overall and in the worst group."""
        weight = self.task.worst_group_weight
        return (1 - weight) * overall + weight * worst_group

    def outcomes(self, totals: Floats) -> tuple[Floats, Floats, Floats]:
        """Each counted label's true positives, false positives and false negatives."""
        tp, fp, fn = (self.columns.take(totals, name) for name in OUTCOMES)
        return tp, fp, fn

    @property
    def counted_labels(self) -> dict[int, str]:
        """The labels that have columns in the counts."""
        return self.task.labels

    def scored_outcomes(self, totals: Floats) -> list[Floats]:
        """The outcomes of the labels that the F1 averages cover."""
        chosen = set(self.task.scored_labels)
        kept = np.array([label in chosen for label in self.counted_labels]) if chosen else slice(None)
        return [outcome[..., kept] for outcome in self.outcomes(totals)]

    def unusual_rules(self) -> dict[str, Any]:
        """The task's keys that change a score and are not at their defaults."""
        rules: dict[str, Any] = {"scored_labels": self.task.scored_labels} if self.task.scored_labels else {}
        if self.task.worst_group_weight != self.usual_weight:
            rules["worst_group_weight"] = float(self.task.worst_group_weight)
        return rules

    @cached_property
    def has_patients(self) -> bool:
        pairs = zip(self.patients, self.ids, strict=True)
        return any(patient not in (name, self.id_key(name)) for patient, name in pairs)

    @cached_property
    def scheme(self) -> Scheme:
        metrics = {metric.name: metric for metric in self.metrics}
        weight = self.task.worst_group_weight if self.groups else 0
        sentences = [self.explanation]
        if names := [self.task.labels[label] for label in self.task.scored_labels]:
            sentences.append(f"F1 covers only {some(names, 10)}.")
        if weight:
            sentences.append(
                f"The final score is {100 - 100 * weight:g}% of the figure over all {self.item}s, "
                f"plus {100 * weight:g}% of the figure in the subgroup where it is lowest."
            )
        return Scheme(
            item=self.item,
            unit="patient" if self.has_patients else self.item,
            metrics=metrics,
            headline=metrics[self.headline],
            score_is_headline=not weight,
            class_title=self.class_title,
            explanation=" ".join(sentences),
            file_format=self.file_format,
            secret_classes=not self.task.labels,
        )

    @cached_property
    def scored(self) -> Mask:
        return np.asarray(self.usage != IGNORED)

    def members(self) -> dict[str, dict[str, list[int]]]:
        return {
            dimension: {name: np.flatnonzero(rows).tolist() for name, rows in groups.items()}
            for dimension, groups in self.groups.items()
        }

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of all that can change a score or an interval."""
        rules = [self.task.kind, list(self.task.labels), self.headline, *self.unusual_rules().items()]
        content = [rules, self.ids, self.patients, self.usage.tolist(), self.members(), self.answers()]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    @property
    def signature(self) -> str:
        parts = {
            "medtask-kit": __version__,
            "task": self.task.name,
            **self.tooling(),
            "gold": self.digest[:12],
        }
        return "|".join(f"{key}:{value}" for key, value in parts.items())

    def tooling(self) -> dict[str, str]:
        """Whatever else the score depends on."""
        return {}


# A gold of whichever kind.
AnyGold = Gold[Any]
