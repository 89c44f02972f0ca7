"""Sweeps: recipes by settings by seeds. Each run resumes by itself, so the sweep keeps no state."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from baselines.progress import say
from baselines.recipes.reading import RECIPES, SWEEPS, find_toml, merged, read_extended, validated
from baselines.recipes.settings import Settings
from baselines.runs import actions, training
from baselines.runs.folder import Run
from baselines.runs.system import System
from scorer.cli.shared import warn
from scorer.reading.problems import InputError

# In a variant, this key names the variant whose models it tunes again.
_TUNE = "tune"


class Sweep(Settings):
    description: str = ""
    recipes: list[str] = Field(min_length=1)
    # By default each recipe's own.
    seeds: list[int] = Field(default_factory=list)
    # Later ones win: `set`, `grid`, a variant, the command line.
    set: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    # Dotted keys of metrics.json: those to show beside the score, and one to plot it against.
    columns: list[str] = Field(default_factory=list)
    plot: str | None = None
    figures: list[Literal["ranking", "confusions"]] = Field(default_factory=list)
    # Also score the test split of --data, after all tuning, and draw the plots from that.
    test: bool = False


@dataclass(frozen=True)
class Row:
    """One choice of recipe and settings, with a run for each seed."""

    name: str
    runs: list[Run]
    # The row whose runs these are tuned from, in place of being trained.
    tuned_from: str | None = None


def load_sweep(name: str) -> Sweep:
    settings = read_extended(name, SWEEPS, "sweep")
    if isinstance(settings.get("grid"), dict):
        settings["grid"] = _dotted(settings["grid"])
    sweep = validated(Sweep, settings, name)
    for variant, changes in sweep.variants.items():
        if _TUNE in changes:
            _check_tuned_variant(name, variant, sweep.variants)
        if both := sorted(_dotted(changes).keys() & sweep.grid.keys()):
            raise InputError(f"{name}: {both[0]} is in the grid and in the variant {variant!r}; keep one")
    beside = find_toml(name, SWEEPS, "sweep").parent
    recipes = [str(find_toml(recipe, RECIPES, "recipe", beside)) for recipe in sweep.recipes]
    return sweep.model_copy(update={"recipes": recipes})


def _check_tuned_variant(where: str, name: str, variants: dict[str, dict[str, Any]]) -> None:
    earlier = list(variants)[: list(variants).index(name)]
    if variants[name][_TUNE] not in earlier:
        raise InputError(f"{where}: in the variant {name!r}, tune must name a variant above it")
    if fixed := sorted(merged({}, variants[name]).keys() - {_TUNE, "tuning", "prediction"}):
        raise InputError(f"{where}: the variant {name!r} is tuned, not trained, so it cannot set {fixed[0]}")


def _layers(sweep: Sweep, variant: str) -> list[dict[str, Any]]:
    """A variant's settings, after those of the one that it is tuned from."""
    changes = dict(sweep.variants.get(variant, {}))
    return [*(_layers(sweep, changes.pop(_TUNE)) if _TUNE in changes else []), changes]


def plan_rows(sweep: Sweep, out: Path, task: str | None, overrides: Mapping[str, Any]) -> list[Row]:
    """Every run, with its settings checked. An override of a grid's setting takes that axis away."""
    fixed = _dotted(overrides)
    grid = {key: values for key, values in sweep.grid.items() if key not in fixed}
    warn(
        f"--set {key} overrules the variant {name!r}"
        for name, variant in sweep.variants.items()
        for key in _dotted(variant)
        if key in fixed
    )
    seeds = [{"seed": seed} for seed in dict.fromkeys(sweep.seeds) if "seed" not in fixed] or [{}]
    rows = {}
    for recipe, values, variant in product(sweep.recipes, product(*grid.values()), sweep.variants or [""]):
        point = dict(zip(grid, values, strict=True))
        parts = [Path(recipe).stem if len(sweep.recipes) > 1 else "", *map(_describe, point.items())]
        name = ", ".join(filter(None, [*parts, variant])) or Path(recipe).stem
        if name in rows:
            raise InputError(f"the sweep has two rows named {name}; list each recipe and value once")
        layers = [sweep.set, point, *_layers(sweep, variant), overrides]
        runs = [actions.plan_run(recipe, out, task, *layers, seed) for seed in seeds]
        runs = [replace(run, folder=out / _slug(name) / f"seed-{run.recipe.seed}") for run in runs]
        base = sweep.variants.get(variant, {}).get(_TUNE)
        rows[name] = Row(name, runs, base and ", ".join(filter(None, [*parts, base])))
    return list(rows.values())


def with_test_split(sweep: Sweep, task: str | None, overrides: Mapping[str, Any], data: str) -> Sweep:
    """Point a sweep that asks for test figures at them, or take its test columns away."""
    if not sweep.test or "data.test" in _dotted(merged(sweep.set, overrides)):
        return sweep
    tested = sweep.model_copy(update={"set": sweep.set | {"data.test": data}})
    run = plan_rows(tested, Path(), task, overrides)[0].runs[0]
    # One table is the training rows alone.
    if not Path(data).is_file():
        with suppress(InputError):
            System.of(run).read(data)
            return tested
    warn([f"{data} has no labelled test split, so these are validation figures; add --set data.test=FILE"])
    columns = [column for column in sweep.columns if not column.startswith("test")]
    return sweep.model_copy(update={"test": False, "columns": columns})


def train_rows(rows: list[Row], data: str) -> tuple[list[Row], list[str]]:
    """The rows with the runs that finished, and why others did not. One bad backbone stops no other."""
    total = sum(len(row.runs) for row in rows)
    finished: list[Row] = []
    failures, number = [], 0
    for row in rows:
        runs = []
        for run in row.runs:
            number += 1
            say(f"Run {number} of {total}: {row.name}, seed {run.recipe.seed}")
            try:
                if row.tuned_from:
                    training.tune_again(_trained(finished, row.tuned_from, run), run, data)
                else:
                    training.train(run, data)
                runs.append(run)
            except InputError as error:
                # The other processes of a torchrun would wait for this one.
                if os.environ.get("WORLD_SIZE", "1") != "1":
                    raise
                say(f"Failed: {error}")
                failures.append(str(error))
        finished.append(Row(row.name, runs))
    return finished, list(dict.fromkeys(failures))


def _trained(finished: list[Row], name: str, tuned: Run) -> Run:
    for run in (run for row in finished if row.name == name for run in row.runs):
        if run.recipe.seed == tuned.recipe.seed:
            return run
    raise InputError(f"the runs that are tuned from {name!r} wait for it to finish")


def _dotted(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in merged({}, settings).items():
        flat |= (
            _dotted(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
        )
    return flat


def _describe(setting: tuple[str, Any]) -> str:
    key, value = setting
    return f"{key.rpartition('.')[2]}={value if isinstance(value, str) else json.dumps(value, default=str)}"


def _slug(name: str) -> str:
    """The digest keeps apart names that differ only in what a folder's name cannot hold."""
    readable = re.sub(r"\W+", "-", name.lower()).strip("-")[-60:].lstrip("-")
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
