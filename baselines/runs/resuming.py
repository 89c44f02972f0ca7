"""Which settings may differ when a run is resumed: those that leave its training's mathematics alone."""

import json
from collections.abc import Iterable

from pydantic import JsonValue

from baselines.recipes.reading import merged
from baselines.recipes.settings import Recipe
from baselines.recipes.upgrades import Stored
from scorer.reading.problems import some

# These decide only how the same sums are done: in how much memory, and with what rounding.
_EXECUTION = (
    "description",
    "training.gradient_checkpointing",
    "training.micro_batch_size",
    "training.precision",
    "training.cpu_precision",
    "prediction.batch_tokens",
)
_AFTER_TRAINING = ("prediction", "tuning", "data.test")
# A teacher labels the extra texts with these.
_PSEUDO_LABELLING = ("prediction.int8", "prediction.precision")


def recipe_conflict(stored: Stored, recipe: Recipe, finished: bool) -> list[str]:
    """In words, how the recipe differs from a stored run's in what matters. Empty if it does not."""
    read_in_training = recipe.checkpoint_settings + (_PSEUDO_LABELLING if recipe.pseudo_labels.input else ())

    def matters(key: str) -> bool:
        if _among(key, _AFTER_TRAINING) and not (finished or _among(key, read_in_training)):
            return False
        return not _among(key, _EXECUTION)

    changed = changes(_spelt_out(stored), _spelt_out(recipe.model_dump(mode="json")))
    keys = [key for key in changed if matters(key)]
    if not keys:
        return []
    named = some([f"{key} was {_shown(changed[key][0])}, not {_shown(changed[key][1])}" for key in keys])
    if all(_among(key, ("prediction", "tuning")) for key in keys):
        named += "; `baselines tune` changes that in a finished run"
    elif "training.batch_size" in keys and not finished:
        named += "; to save memory, set training.micro_batch_size"
    return [f"its recipe ({named})"]


def kept_batches(stored: Stored, asked: Stored, finished: bool) -> dict[str, int] | None:
    """The `training` settings that take the stored run's steps in the memory of the batches asked for.

    Smaller batches with more accumulation would themselves be other steps: rows would be dealt anew, and a
    loss such as soft F1 is no mean over rows.
    """
    match stored.get("training"), asked.get("training"):
        case (
            {"batch_size": int(size), "accumulation": int(batches), "micro_batch_size": before},
            {"batch_size": int(smaller), "accumulation": int(more), "micro_batch_size": None},
        ) if smaller < size and smaller * more == size * batches and (before == smaller or not finished):
            return {"batch_size": size, "accumulation": batches, "micro_batch_size": smaller}
    return None


def changes(before: JsonValue, after: JsonValue, key: str = "") -> dict[str, tuple[JsonValue, JsonValue]]:
    """The two values of each dotted key at which they differ."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {} if before == after else {key: (before, after)}
    found: dict[str, tuple[JsonValue, JsonValue]] = {}
    for name in after | before:
        found |= changes(before.get(name), after.get(name), f"{key}.{name}" if key else name)
    return found


def _spelt_out(recipe: Stored) -> Stored:
    """A precision that is left unset is the same as that of the weights."""
    match recipe:
        case {"training": {"weights": str(weights)}, "prediction": {"precision": None}}:
            return merged(recipe, {"prediction.precision": weights})
    return recipe


def _among(key: str, settings: Iterable[str]) -> bool:
    return any(f"{key}.".startswith(f"{setting}.") for setting in settings)


def _shown(value: JsonValue) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
