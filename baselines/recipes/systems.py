"""The systems that a recipe can name. Nothing is imported until it is used."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from scorer.cli.shared import require_extra
from scorer.reading.problems import InputError

if TYPE_CHECKING:
    # The commands import this module to ask whether pydantic is installed.
    from baselines.recipes.settings import Recipe

_EXTRAS = {
    "baselines": ("pydantic", "safetensors", "sklearn"),
    "neural": ("torch", "transformers", "accelerate", "datasets", "matplotlib"),
}


@dataclass(frozen=True)
class SystemEntry:
    kind: str
    extra: str
    # The two classes are apart, so that a mistyped setting is refused before torch is imported.
    settings: str
    system: str

    def recipe_type(self) -> "type[Recipe]":
        return resolve_name(self.settings)


SYSTEMS = {
    "linear-tagger": SystemEntry(
        "spans", "baselines", "baselines.spans.settings:LinearRecipe", "baselines.spans.linear:LinearTagger"
    ),
    "tagger": SystemEntry(
        "spans", "neural", "baselines.spans.settings:TaggerRecipe", "baselines.spans.tagger:NeuralTagger"
    ),
    "linear-classifier": SystemEntry(
        "labels",
        "baselines",
        "baselines.tables.settings:LinearClassifierRecipe",
        "baselines.tables.linear.systems:LinearClassifier",
    ),
    "classifier": SystemEntry(
        "labels",
        "neural",
        "baselines.tables.settings:ClassifierRecipe",
        "baselines.tables.neural.systems:NeuralClassifier",
    ),
    "linear-multilabel": SystemEntry(
        "multilabel",
        "baselines",
        "baselines.tables.settings:MultilabelLinearRecipe",
        "baselines.tables.linear.systems:LinearMultilabel",
    ),
    "multilabel": SystemEntry(
        "multilabel",
        "neural",
        "baselines.tables.settings:MultilabelNetworkRecipe",
        "baselines.tables.neural.systems:NeuralMultilabel",
    ),
}


class KindEntry(NamedTuple):
    # Takes an `Ensemble` and returns the text of a submission file.
    ensemble: str
    # Those of the commands' options, beside the input, that mean something for this kind of task.
    options: tuple[str, ...]


KINDS = {
    "spans": KindEntry("baselines.spans.ensemble:ensemble", ("split_file", "confidence", "tokenizer")),
    "labels": KindEntry(
        "baselines.tables.ensemble:ensemble",
        ("probabilities", "held_out", "confidence", "rerank_url", "rerank_model"),
    ),
    "multilabel": KindEntry("baselines.tables.ensemble:ensemble", ("probabilities", "held_out")),
}


def require(extra: str) -> None:
    require_extra(extra, *_EXTRAS[extra])


def find_system(name: object, where: str) -> SystemEntry:
    if not isinstance(name, str) or name not in SYSTEMS:
        raise InputError(f"{where}: system must be one of {', '.join(SYSTEMS)}")
    return SYSTEMS[name]
