"""What a system implements, and what the shared workflow hands to it."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Generic, Self

from typing_extensions import TypeVar

from baselines.recipes.settings import Recipe
from baselines.recipes.systems import require
from baselines.runs.folder import Arrays, R, Run, T
from scorer.reading.problems import InputError

# As they are written to metrics.json.
Metrics = dict[str, object]
# Given texts, and whether to give probabilities, an answer for each text.
Answerer = Callable[[Sequence[str], bool], Sequence[object]]


@dataclass(frozen=True, repr=False)
class Dataset:
    """Labelled items, known by their indices in `texts`. A system subclasses this to add its answers."""

    texts: Sequence[str]
    # Items with one key, such as a patient's notes, go into one fold.
    groups: Sequence[Hashable]
    # Folds get equal shares of each of these numbers.
    strata: Sequence[int]
    # The items that may be trained on: all, unless `train_fraction` leaves some out.
    usable: Sequence[int]
    # The items that a run without folds holds out.
    validation: Sequence[int]
    # All that training reads, as JSON values.
    identity: object
    split_seed: int


@dataclass(frozen=True)
class Fold:
    """The items of one model. A refit holds none out, and ends after the share `stop_at` of its steps."""

    train: Sequence[int]
    held_out: Sequence[int]
    stop_at: float | None = None


@dataclass(frozen=True, repr=False)
class Fitted:
    """Figures for the run's metrics, and the model's raw outputs for the held-out items, as arrays."""

    figures: Mapping[str, float]
    outputs: Arrays


@dataclass(frozen=True)
class Request:
    """What to predict. `overrides` are `--set` values for the recipe's `prediction` table."""

    # Empty with `held_out`, which asks for the probabilities of the rows that the run held out.
    input: str
    held_out: bool = False
    probabilities: bool = False
    split_file: str | None = None
    confidence: bool = False
    rerank_url: str | None = None
    rerank_model: str | None = None
    overrides: Sequence[str] = ()


@dataclass(frozen=True)
class Ensemble(Generic[R, T]):
    """Members are runs or files. `validation` has the held-out twin of each member that is a file."""

    task: T
    members: Sequence[Run[R, T] | Path]
    request: Request
    data: str | None = None
    validation: Sequence[Path] = ()
    support: float | None = None
    select: bool = False
    tokenizer: str | None = None

    @property
    def runs(self) -> list[Run[R, T]]:
        return [member for member in self.members if isinstance(member, Run)]

    @property
    def files(self) -> list[Path]:
        return [member for member in self.members if isinstance(member, Path)]

    @property
    def names(self) -> list[Path]:
        return [member.folder if isinstance(member, Run) else member for member in self.members]

    def voters(self) -> list[tuple[Path, list[bool]]]:
        """Each member, and which of the votes are its own, since it may be listed more than once."""
        return [(name, [name.samefile(other) for other in self.names]) for name in self.names]


@dataclass(frozen=True)
class Exported:
    """How `transformers.pipeline` loads an export, and how its output for a text reads as `load`'s answer."""

    task: str
    options: Mapping[str, object]
    as_answer: Callable[[Sequence[Mapping[str, object]]], object]


D = TypeVar("D", bound=Dataset, default=Dataset)


class System(ABC, Generic[R, T, D]):
    """What a run's recipe names. A `part` is the same run in the folder of one of its models."""

    def __init__(self, run: Run[R, T]) -> None:
        self.run = run

    @classmethod
    def of(cls, run: Run[R, T]) -> Self:
        require(run.system.extra)
        system = resolve_name(run.system.system)(run)
        if not isinstance(system, cls):
            raise TypeError(f"{run.recipe.system} is no {cls.__name__}")
        return system

    @abstractmethod
    def read(self, source: str) -> D: ...

    def check(self, data: D) -> None:
        """Refuse whatever would fail later. Nothing has been written yet."""

    @abstractmethod
    def fit(self, part: Run[R, T], data: D, fold: Fold) -> Fitted | None:
        """Train one model into the part's folder. Returns None in the other processes of a `torchrun`."""

    def pseudo_labeller(self) -> Callable[[Run[R, T], D], D]:
        """What gives the data more items at its end, which a trained part has labelled."""
        raise InputError(
            f"pseudo_labels.input: the system {self.run.recipe.system} does not use unlabelled text"
        )

    @abstractmethod
    def tune(self, dataset: Callable[[], D]) -> Metrics:
        """Tune on `run.held_out()`, keep the result in the run, and return metrics with a `score`."""

    @abstractmethod
    def load(self) -> Answerer:
        """For `baselines.load`, with the models in memory."""

    @abstractmethod
    def predict(self, request: Request) -> str:
        """The text of a submission file, from the models of `run.parts()`."""

    def export(self, folder: Path) -> Exported:
        """Fill the folder with a model for `transformers.pipeline`."""
        raise InputError(
            f"{self.run.folder}: a linear model is no transformer, so a pipeline cannot load it; "
            "use baselines.load(RUN) in Python, or train a neural recipe"
        )


def training_share(items: int, recipe: Recipe) -> list[int]:
    """The indices of a seeded `train_fraction` of the items, at least one, in order."""
    count = max(1, round(recipe.train_fraction * items))
    return sorted(random.Random(recipe.seed).sample(range(items), count))
