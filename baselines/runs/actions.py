"""Planning, predicting and ensembling, whatever the system."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from baselines.recipes.reading import RECIPES, load_recipe, read_extended
from baselines.recipes.systems import KINDS
from baselines.runs.folder import Run
from baselines.runs.system import Ensemble, Request, System
from scorer.core.task import Task
from scorer.reading.problems import InputError
from scorer.tasks.loading import DEFAULT_TASK
from scorer.tasks.task_files import load_task

# Short for the recipe of that name for the task's kind, such as labels-quick.
_GENERAL = ("quick", "cpu")


def task_beside(recipe_name: str, data: str) -> str | None:
    """For a recipe that names no task: the task.toml in the data's folder, as `scorer convert` writes it."""
    path = Path(data) if Path(data).is_dir() else Path(data).parent
    general = recipe_name.lower() in _GENERAL or not read_extended(recipe_name, RECIPES, "recipe").get("task")
    return str(path / "task.toml") if general and (path / "task.toml").is_file() else None


def plan_run(recipe_name: str, out: Path, task: str | None, *overrides: Mapping[str, Any]) -> Run:
    """A run whose settings are checked, with nothing written yet."""
    if recipe_name.lower() in _GENERAL and task:
        recipe_name = f"{_supported(load_task(task)).kind}-{recipe_name.lower()}"
    recipe = None if recipe_name.lower() in _GENERAL else load_recipe(recipe_name, *overrides)
    if not recipe or not (task or recipe.task):
        raise InputError(f"{recipe_name} is a recipe for any task; name yours with --task task.toml")
    chosen = _supported(load_task(task or recipe.task))
    run = Run(out, Path(recipe_name).stem, recipe.model_copy(update={"task": chosen.name}), chosen)
    if run.system.kind != chosen.kind:
        raise InputError(
            f"{recipe_name} is for a task of {run.system.kind}, but {chosen.name} is one of {chosen.kind}; "
            f"try {chosen.kind}-quick, or see `baselines recipes`"
        )
    return run


def predict(run: Run, request: Request) -> str:
    _check_options(run.task, vars(request))
    if bool(request.input) == request.held_out:
        raise InputError("give either --input or --held_out")
    labelling = request.confidence or request.rerank_url or request.rerank_model
    if labelling and (request.probabilities or request.held_out):
        raise InputError("a table of probabilities has no labels; leave out --confidence and --rerank_url")
    run = run.overridden(request.overrides)
    return System.of(run).predict(request)


def ensemble(
    paths: Sequence[Path],
    task: str | None,
    request: Request,
    data: str | None,
    validation: Sequence[Path],
    support: float | None,
    tokenizer: str | None,
    select: bool,
) -> str:
    if len(paths) < 2:
        raise InputError("an ensemble needs at least two runs or submission files")
    members = [Run.open(path) if path.is_dir() else path for path in paths]
    runs = [member for member in members if isinstance(member, Run)]
    if data and not (task or runs):
        task = task_beside("quick", data)
    chosen = runs[0].task if runs and not task else _supported(load_task(task or DEFAULT_TASK))
    for run in runs:
        if (run.task.kind, run.task.labels) != (chosen.kind, chosen.labels):
            raise InputError(f"{run.folder}: its task, {run.task.name}, has other labels than {chosen.name}")
    _check_options(chosen, vars(request) | {"tokenizer": tokenizer})
    chosen_in_training = getattr(runs[0].recipe, "tokenizer", None) if runs and not task else None
    plan = Ensemble(
        chosen, members, request, data, validation, support, select, tokenizer or chosen_in_training
    )
    if validation and len(validation) != len(plan.files):
        raise InputError(f"give --validation once for each member that is a file: {len(plan.files)} in all")
    return resolve_name(KINDS[chosen.kind].ensemble)(plan)


def _supported(task: Task) -> Task:
    if task.kind not in KINDS:
        raise InputError(
            f"{task.name} is a task of {task.kind}, for which there is no reference system; "
            "score your own system's output with `scorer evaluate`"
        )
    return task


def _check_options(task: Task, given: Mapping[str, Any]) -> None:
    foreign = {option for kind in KINDS.values() for option in kind.options} - {*KINDS[task.kind].options}
    if unusable := [f"--{option}" for option in given if option in foreign and given[option]]:
        raise InputError(f"this is a task of {task.kind}; leave out {', '.join(unusable)}")
