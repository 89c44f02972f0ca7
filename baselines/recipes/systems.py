"""The systems that a recipe can name. Nothing is imported until it is used."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, NamedTuple

from scorer.cli.shared import require_extra
from scorer.reading.problems import InputError

_EXTRAS = {
    "baselines": ("pydantic", "safetensors", "sklearn"),
    "neural": ("torch", "transformers", "accelerate", "datasets", "matplotlib"),
}


@dataclass(frozen=True)
class SystemEntry:
    kind: str
    extra: str
    # Apart from the module, so that a mistyped setting is refused before torch is imported.
    settings: str
    module: str

    def recipe_type(self) -> Any:
        return resolve_name(self.settings)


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
