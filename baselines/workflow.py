"""Training, predicting and ensembling, whatever the system."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from baselines.progress import say
from baselines.recipe import load_recipe
from baselines.run import AlreadyTrainedError, Run
from baselines.systems import ENSEMBLES, Ensemble, Request
from scorer.core.task import load_task
from scorer.loading import DEFAULT_TASK
from scorer.reading.problems import InputError


def plan_run(recipe_name: str, out: Path, task: str | None, *overrides: Mapping[str, Any]) -> Run:
    """A run whose settings are checked, with nothing written yet."""
    recipe = load_recipe(recipe_name, *overrides)
    chosen = load_task(task or recipe.task)
    run = Run(out, Path(recipe_name).stem, recipe.model_copy(update={"task": chosen.name}), chosen)
    if run.system.kind != chosen.kind:
        raise InputError(
            f"{recipe_name} is for a task of {run.system.kind}, but {chosen.name} is one of {chosen.kind}; "
            "`baselines recipes` lists the others"
        )
    return run


def train(run: Run, data: str) -> None:
    """Train, resume, or find that there is nothing left to do."""
    started = time.monotonic()
    try:
        metrics = run.system.load().train(run, data)
    except AlreadyTrainedError:
        say(f"{run.folder} is already trained, with this recipe and data")
        return
    if metrics is not None:
        run.finish({**metrics, "seconds": round(time.monotonic() - started, 1)})


def predict(run: Run, request: Request) -> str:
    _check_request(request, run.task.kind)
    run = run.overridden(request.overrides)
    return run.system.load().predict(run, request)


def ensemble(
    paths: Sequence[Path],
    task: str | None,
    request: Request,
    data: str | None,
    validation: Sequence[Path],
    support: float | None,
    tokenizer: str | None,
) -> str:
    if len(paths) < 2:
        raise InputError("an ensemble needs at least two runs or submission files")
    members = [Run.open(path) if path.is_dir() else path for path in paths]
    runs = [member for member in members if isinstance(member, Run)]
    chosen = runs[0].task if runs and not task else load_task(task or DEFAULT_TASK)
    for run in runs:
        if (run.task.kind, run.task.labels) != (chosen.kind, chosen.labels):
            raise InputError(f"{run.folder}: its task, {run.task.name}, has other labels than {chosen.name}")
    _check_request(request, chosen.kind)
    if chosen.kind == "spans":
        chosen_in_training = runs[0].recipe.tokenizer if runs and not task else None
        chosen = replace(chosen, tokenizer=tokenizer or chosen_in_training or chosen.tokenizer)
    elif tokenizer:
        raise InputError("this is a task of labels; leave out --tokenizer")
    return resolve_name(ENSEMBLES[chosen.kind])(Ensemble(chosen, members, request, data, validation, support))


def _check_request(request: Request, kind: str) -> None:
    foreign = {"spans": ("confidence", "rerank_url", "rerank_model"), "labels": ("split_file",)}[kind]
    if given := [f"--{option}" for option in foreign if getattr(request, option)]:
        raise InputError(f"this is a task of {kind}; leave out {', '.join(given)}")
