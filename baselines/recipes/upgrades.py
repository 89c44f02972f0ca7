"""Bringing the recipe that an earlier release stored in a run up to this release's settings."""

from copy import deepcopy

from pydantic import JsonValue

Stored = dict[str, JsonValue]


def upgraded_recipe(stored: Stored, run_format: int) -> Stored:
    """A run stores every setting and unknown ones are refused, so each rename needs a step here."""
    recipe = deepcopy(stored)
    if run_format < 3:
        if recipe["system"] in ("linear-tagger", "tagger"):
            _rename_span_settings(recipe)
        else:
            _keep_table_defaults(recipe)
    # A single part meant a score that was not cross-fitted, which tuning no longer gives.
    if (tuning := _table(recipe.get("tuning", {}))).get("cross_fit") == 1:
        del tuning["cross_fit"]
    return recipe


def _rename_span_settings(recipe: Stored) -> None:
    recipe["data"] = {"split_seed": recipe.pop("split_seed", 0)}
    if recipe["system"] == "linear-tagger":
        recipe["model"] = {"c": recipe.pop("cost")}
    else:
        model = recipe["model"] = _table(recipe.pop("network"))
        model["layers"] = model.get("layers") or 0


def _keep_table_defaults(recipe: Stored) -> None:
    # Runs of format 1 never used a folder's validation table.
    _table(recipe["data"]).setdefault("validation", False)
    refitted = _table(recipe["model"]).pop("refit", True)
    if not refitted and recipe.get("refit") is None:
        recipe["refit"] = False


def _table(value: JsonValue) -> Stored:
    if not isinstance(value, dict):
        raise TypeError("a table of settings was expected")
    return value
