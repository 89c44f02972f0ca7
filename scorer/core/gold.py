"""What every kind of task provides: inputs that read a submission, and gold that counts it."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from scorer.core.counts import Counts, Floats, Mask
from scorer.core.task import Task
from scorer.reading.files import MAX_BYTES, Source
from scorer.version import __version__

PUBLIC, PRIVATE, IGNORED = "Public", "Private", "Ignored"

# Dimension (sex), then group (Female), then the items in it.
Groups = dict[str, dict[str, Mask]]


class Predictions(Protocol):
    @property
    def warnings(self) -> list[str]:
        """These follow from the file and the released inputs alone, so a participant may see them."""


P = TypeVar("P", bound=Predictions)


class Inputs(ABC, Generic[P]):
    """What participants are given. It holds no gold, so nothing that it says can leak any."""

    suffixes: ClassVar[tuple[str, ...]]
    task: Task
    ids: list[str]

    def read(self, source: Source, max_bytes: int = MAX_BYTES) -> P:
        """Read and check a submission file, or raise `InputError` with every problem in it."""
        return self.parse(source.unpacked(self.suffixes, max_bytes))

    @abstractmethod
    def parse(self, source: Source) -> P: ...

    @abstractmethod
    def accept(self, predictions: Any) -> P:
        """Check predictions that are already Python objects."""


class Gold(ABC, Generic[P]):
    """Gold, prepared once for any number of submissions. Get one from `load_gold`."""

    inputs: Inputs[P]

    def __init__(
        self,
        inputs: Inputs[P],
        patients: Sequence[str],
        usage: Sequence[str],
        groups: Groups,
        warnings: list[str],
    ) -> None:
        self.inputs = inputs
        self.task = inputs.task
        self.ids = inputs.ids
        self.patients = list(patients)
        self.usage = np.array(usage)
        self.groups = groups
        # These follow from gold or demographics: for the organiser only.
        self.warnings = warnings

    @property
    @abstractmethod
    def headline(self) -> str:
        """The metric by which groups are compared."""

    @abstractmethod
    def count(self, predictions: P) -> Counts:
        """Per-item counts. The first columns are each label's hits, then false alarms, then misses."""

    @abstractmethod
    def aggregate(self, totals: Floats) -> dict[str, Floats]:
        """Every metric, from counts summed over items. Leading axes (resamples) are kept."""

    @abstractmethod
    def answers(self) -> Any:
        """The gold itself as JSON values, in an order that does not depend on the files' order."""

    def ranking_score(self, overall: Floats, worst_group: Floats) -> Floats:
        """The score that ranks, from the headline metric overall and in the worst group."""
        return overall

    def outcomes(self, totals: Floats) -> tuple[Floats, Floats, Floats]:
        """Each label's true positives, false positives and false negatives."""
        labels = len(self.task.labels)
        return totals[..., :labels], totals[..., labels : 2 * labels], totals[..., 2 * labels : 3 * labels]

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
        rules = [self.task.kind, list(self.task.labels), self.headline]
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
