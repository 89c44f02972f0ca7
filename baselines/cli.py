"""The `baselines` command."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baselines.recipes.systems import require
from scorer.cli.shared import kit_group
from scorer.kinds.spans.task import TOKENIZERS
from scorer.reading.files import Source, files_in, write_file
from scorer.reading.problems import InputError

if TYPE_CHECKING:
    from baselines.runs.folder import Run

_PATH = click.Path(path_type=Path)
_data = click.option(
    "--data",
    required=True,
    metavar="PATH",
    help="A MedDec folder (with splits/train.txt and val.txt), a table, or a Hub data set.",
)
_task = click.option("--task", metavar="NAME|TOML", help="Another task than the recipe's or the runs' own.")
_set = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a setting; may be repeated."
)
_input = partial(click.option, "--input", metavar="PATH", help="A folder of notes, or a table.")
_split_file = click.option("--split_file", metavar="FILE", help="Only the notes with these ids.")
_output = click.option("--output", required=True, type=click.Path(dir_okay=False), help="The file to write.")
_tokenizer = click.option(
    "--tokenizer",
    type=click.Choice(TOKENIZERS),
    help="For scoring spans on validation; plain needs no NLTK data.",
)
_confidence = click.option("--confidence", is_flag=True, help="Give each label or span its confidence.")


@kit_group
def main() -> None:
    """Train the reference systems and write submission files.

    \b
    Example:
      baselines train medexact-quick --data MedDec --out runs/quick
      baselines predict runs/quick --input MedDec/raw_text --output submission.json
    """


@main.command()
@click.argument("recipe", required=False)
def recipes(recipe: str | None) -> None:
    """List the packaged recipes and sweeps, or show every setting of one RECIPE.

    \b
    Example:
      baselines recipes medexact-cpu
    """
    require("baselines")
    from baselines.recipes.reading import RECIPES, SWEEPS, load_recipe

    if recipe:
        _echo_settings(load_recipe(recipe).model_dump(mode="json"))
        return
    for title, folder in (("Recipes:", RECIPES), ("\nSweeps:", SWEEPS)):
        click.echo(title)
        for name, path in files_in(folder, ".toml").items():
            click.echo(f"  {name:<24} {Source.read(path).toml()['description']}")


def _echo_settings(settings: dict[str, Any], prefix: str = "") -> None:
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            _echo_settings(value, f"{prefix}{key}.")
        elif value is None:
            click.echo(f"# {prefix}{key} is not set")
        else:
            click.echo(f"{prefix}{key} = {_toml(value)}")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@main.command()
@click.argument("recipe")
@_data
@click.option("--out", required=True, type=_PATH, help="The run folder to write.")
@_task
@_set
@_tokenizer
def train(
    recipe: str, data: str, out: Path, task: str | None, overrides: tuple[str, ...], tokenizer: str | None
) -> None:
    """Train RECIPE, a packaged name or a TOML file. After Ctrl-C, the same command resumes.

    The recipes `quick` and `cpu` suit any task that --task names.

    \b
    Example:
      baselines train quick --task task.toml --data train.csv --out runs/quick --set folds=5
      baselines train medexact-cpu --data MedDec --out runs/cpu --set training.epochs=4
    """
    require("baselines")
    from baselines.progress import is_main_process
    from baselines.runs import actions, training

    settings = _settings(overrides, tokenizer)
    if "task" not in settings:
        task = task or actions.task_beside(recipe, data)
    run = actions.plan_run(recipe, out, task, settings)
    training.train(run, data)
    if is_main_process():
        _echo_result(run)


@main.command()
@click.argument("run", type=_PATH)
@_set
@click.option("--out", required=True, type=_PATH, help="The new run folder to write.")
@click.option("--data", metavar="PATH", help="The training data of a span run, if it has moved.")
def tune(run: Path, overrides: tuple[str, ...], out: Path, data: str | None) -> None:
    """Tune a trained RUN again from its stored outputs. --set changes tuning.* and prediction.* settings.

    \b
    Example:
      baselines tune runs/cpu --set tuning.thresholds=true --out runs/cpu-thresholds
    """
    require("baselines")
    from baselines.runs.folder import Run
    from baselines.runs.training import tune_again

    trained = Run.open(run)
    planned = trained.retuned(_settings(overrides, None), out)
    tune_again(trained, planned, data)
    _echo_result(planned)


@main.command()
@click.argument("run", type=_PATH)
@click.option("--output", required=True, type=_PATH, help="The new folder to write.")
@click.option("--data", metavar="PATH", help="The run's training data, if it has moved.")
@_set
def export(run: Path, output: Path, data: str | None, overrides: tuple[str, ...]) -> None:
    """Write a trained RUN as a model that transformers.pipeline loads, with the task's label names.

    It is written only if it answers the run's held-out texts as `predict` does. --set can change the
    prediction.* settings.

    \b
    Example:
      baselines export runs/cpu --output my-model
    """
    require("baselines")
    from baselines.runs import exporting
    from baselines.runs.folder import Run

    exporting.export(Run.open(run).overridden(overrides), output, data)
    click.echo(f"Model saved to: {output}")


def _echo_result(run: "Run") -> None:
    title = "Out-of-fold" if run.recipe.folds > 1 else "Validation"
    click.echo(f"{title} score: {run.metrics['score']:.4f}\nRun saved to: {run.folder}")


@main.command()
@click.argument("run", type=_PATH)
@_input(default="")
@_split_file
@_output
@_set
@_confidence
@click.option("--probabilities", is_flag=True, help="Write a table with every label's probability.")
@click.option("--held_out", is_flag=True, help="In place of --input: write that table for the held-out rows.")
@click.option(
    "--rerank_url",
    metavar="URL",
    help="Send each text to the language model at this OpenAI-compatible address, to re-rank labels.",
)
@click.option("--rerank_model", metavar="NAME", help="The model to ask for at that address.")
def predict(run: Path, output: str, **request: Any) -> None:
    """Write a submission file with a trained RUN. --set can change its prediction.* settings.

    \b
    Example:
      baselines predict runs/cpu --input MedDec/raw_text --split_file test.txt --output test.json
    """
    require("baselines")
    from baselines.runs import actions
    from baselines.runs.folder import Run
    from baselines.runs.system import Request

    asked = Request(**request)
    what = "Probabilities" if asked.probabilities or asked.held_out else "Submission"
    _save(output, actions.predict(Run.open(run), asked), what)


@main.command()
@click.argument("members", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_input(required=True)
@_split_file
@_output
@click.option("--data", metavar="PATH", help="The labelled data whose held-out items tune the ensemble.")
@click.option(
    "--validation",
    multiple=True,
    type=_PATH,
    help="The held-out predictions of a member that is a file; once for each, in their order.",
)
@click.option(
    "--support",
    type=click.FloatRange(0, 1, min_open=True),
    help="Instead of tuning: the share of the members that must find a span.",
)
@click.option("--select", is_flag=True, help="Pick and weigh the members greedily, on held-out predictions.")
@_task
@_tokenizer
@_confidence
def ensemble(
    members: tuple[Path, ...],
    output: str,
    data: str | None,
    validation: tuple[Path, ...],
    support: float | None,
    select: bool,
    task: str | None,
    tokenizer: str | None,
    **request: Any,
) -> None:
    """Combine MEMBERS, which are run folders, submission files or tables of probabilities.

    \b
    Example:
      baselines ensemble runs/a runs/b runs/c --data MedDec --input notes --output vote.json
      baselines ensemble runs/a mine.csv --validation mine-held-out.csv --input test.csv --output blend.csv
    """
    require("baselines")
    from baselines.runs import actions
    from baselines.runs.system import Request

    asked = Request(**request)
    _save(output, actions.ensemble(members, task, asked, data, validation, support, tokenizer, select))


@main.command()
@click.argument("name", metavar="SWEEP")
@_data
@click.option("--out", required=True, type=_PATH, help="The folder for the runs and the table of results.")
@_task
@_set
@_tokenizer
def sweep(
    name: str, data: str, out: Path, task: str | None, overrides: tuple[str, ...], tokenizer: str | None
) -> None:
    """Train recipes by settings by seeds into one table. After Ctrl-C, the same command resumes.

    SWEEP is a packaged name or a TOML file.

    \b
    Example:
      baselines sweep medexact-objectives --data MedDec --out runs/objectives
    """
    require("baselines")
    from baselines.progress import is_main_process
    from baselines.sweeps.results import write_results
    from baselines.sweeps.running import load_sweep, plan_rows, train_rows, with_test_split

    chosen, settings = load_sweep(name), _settings(overrides, tokenizer)
    chosen = with_test_split(chosen, task, settings, data)
    rows, failures = train_rows(plan_rows(chosen, out, task, settings), data)
    if is_main_process() and any(row.runs for row in rows):
        click.echo(f"{write_results(chosen, rows, out).terminal()}\nResults saved to: {out}")
    if failures:
        raise InputError(["Not every run finished. Mend this, and repeat the command:", *failures])


def _settings(overrides: tuple[str, ...], tokenizer: str | None) -> dict[str, Any]:
    from baselines.recipes.reading import parse_overrides

    return parse_overrides(overrides) | ({"tokenizer": tokenizer} if tokenizer else {})


def _save(output: str, text: str, what: str = "Submission") -> None:
    write_file(output, text)
    click.echo(f"{what} saved to: {output}", err=True)
