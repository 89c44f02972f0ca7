"""The systems that a recipe can name, and what each must offer. Nothing is imported until it is used."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from scorer.commandline import require_extra
from scorer.core.task import Task
from scorer.reading.problems import InputError

if TYPE_CHECKING:
    from baselines.run import Run
    from baselines.settings import Recipe

T = TypeVar("T")

_EXTRAS = {
    "baselines": ("pydantic", "safetensors", "sklearn"),
    "neural": ("torch", "transformers", "accelerate", "datasets", "matplotlib"),
}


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
    members: Sequence["Run | Path"]
    request: Request
    data: str | None = None
    validation: Sequence[Path] = ()
    support: float | None = None


@dataclass(frozen=True)
class SystemEntry:
    kind: str
    extra: str
    # Apart from the module, so that a mistyped setting is refused before torch is imported.
    settings: str
    module: str

    def recipe_type(self) -> "type[Recipe]":
        return resolve_name(self.settings)

    def load(self) -> Any:
        require(self.extra)
        return import_module(self.module)


SYSTEMS = {
    "linear-tagger": SystemEntry(
        "spans", "baselines", "baselines.spans.settings:LinearRecipe", "baselines.spans.linear"
    ),
    "tagger": SystemEntry(
        "spans", "neural", "baselines.spans.settings:TaggerRecipe", "baselines.spans.tagger"
    ),
    "linear-classifier": SystemEntry(
        "labels", "baselines", "baselines.labels.settings:LinearClassifierRecipe", "baselines.labels.linear"
    ),
    "classifier": SystemEntry(
        "labels", "neural", "baselines.labels.settings:ClassifierRecipe", "baselines.labels.classifier"
    ),
    "linear-multilabel": SystemEntry(
        "multilabel",
        "baselines",
        "baselines.multilabel.settings:MultilabelLinearRecipe",
        "baselines.multilabel.linear",
    ),
    "multilabel": SystemEntry(
        "multilabel",
        "neural",
        "baselines.multilabel.settings:MultilabelNetworkRecipe",
        "baselines.multilabel.classifier",
    ),
}


class KindEntry(NamedTuple):
    # Takes an `Ensemble` and returns the text of a submission file.
    ensemble: str
    # Those of the commands' options, beside the input, that mean something for this kind of task.
    options: tuple[str, ...]


KINDS = {
    "spans": KindEntry("baselines.spans.ensemble:ensemble", ("split_file", "confidence", "tokenizer")),
    "labels": KindEntry("baselines.labels.ensemble:ensemble", ("confidence", "rerank_url", "rerank_model")),
    "multilabel": KindEntry("baselines.multilabel.ensemble:ensemble", ()),
}


def require(extra: str) -> None:
    require_extra(extra, *_EXTRAS[extra])


def find_system(name: object, where: str) -> SystemEntry:
    if not isinstance(name, str) or name not in SYSTEMS:
        raise InputError(f"{where}: system must be one of {', '.join(SYSTEMS)}")
    return SYSTEMS[name]


def training_share(items: Sequence[T], recipe: "Recipe") -> list[T]:
    """The seeded `train_fraction` of the items, at least one, in their own order."""
    count = max(1, round(recipe.train_fraction * len(items)))
    return [items[place] for place in sorted(random.Random(recipe.seed).sample(range(len(items)), count))]
