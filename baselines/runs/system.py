"""What a system implements, and what the shared workflow hands to it."""

import random
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

from baselines.recipes.settings import Recipe
from baselines.recipes.systems import require
from baselines.runs.folder import Run
from scorer.core.task import Task

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Dataset:
    """Labelled items, known by their places in `texts`. A system subclasses this to add its answers."""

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
    identity: Any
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

    figures: dict[str, Any]
    outputs: Mapping[str, Any]


@dataclass(frozen=True)
class Request:
    """What to predict. `overrides` are `--set` values for the recipe's `prediction` table."""

    input: str
    split_file: str | None = None
    confidence: bool = False
    rerank_url: str | None = None
    rerank_model: str | None = None
    overrides: Sequence[str] = ()


@dataclass(frozen=True)
class Ensemble:
    """Members are runs or submission files. `validation` has a file for each member that is a file."""

    task: Task
    members: Sequence[Run | Path]
    request: Request
    data: str | None = None
    validation: Sequence[Path] = ()
    support: float | None = None
    select: bool = False


class System(Protocol):
    """A module with these functions. One that can learn from unlabelled text also has
    `pseudo_labelled(teacher, dataset)`, which returns the dataset with more items at its end."""

    def read(self, run: Run, source: str) -> Dataset: ...

    def check(self, run: Run, dataset: Any) -> None:
        """Refuse whatever would fail later. Nothing has been written yet."""

    def fit(self, part: Run, dataset: Any, fold: Fold) -> Fitted | None:
        """Train one model into the part's folder. Returns None in the other processes of a `torchrun`."""

    def tune(self, run: Run, dataset: Callable[[], Any]) -> dict[str, Any]:
        """Tune on `run.held_out()`, keep the result in the run, and return metrics with a `score`."""

    def load(self, run: Run) -> Callable[[Sequence[str], bool], list[Any]]:
        """A function of texts, and of whether to give probabilities, with an answer for each text."""

    def predict(self, run: Run, request: Request) -> str:
        """The text of a submission file, from the models of `run.parts()`."""

    def export(self, run: Run, folder: Path) -> None:
        """Fill the folder with a model for `transformers.pipeline`, or say why there can be none."""


def system_of(run: Run) -> System:
    require(run.system.extra)
    return cast(System, import_module(run.system.module))


def training_share(items: Sequence[T], recipe: Recipe) -> list[T]:
    """The seeded `train_fraction` of the items, at least one, in their own order."""
    count = max(1, round(recipe.train_fraction * len(items)))
    return [items[place] for place in sorted(random.Random(recipe.seed).sample(range(len(items)), count))]
