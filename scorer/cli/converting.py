"""`scorer convert`: from files as they are published to a task's folder."""

import re
from pathlib import Path
from typing import Any

import click

from scorer.cli.options import seed_option
from scorer.cli.shared import warn
from scorer.core.task import TASK_NAME, Task
from scorer.kinds.registry import KINDS
from scorer.kinds.spans.matching import RULES
from scorer.kinds.spans.medexact.summary import MEDEXACT
from scorer.reading.problems import InputError
from scorer.tasks.task_files import load_task

_KINDS = ("spans", "multilabel")
_INHERITED = ("match", "typed", "threshold", "scored_labels", "worst_group_weight")


def _column_numbers(_context: click.Context, _option: click.Parameter, value: str | None) -> list[int] | None:
    if value is None:
        return None
    if not re.fullmatch(r" *\d{1,4} *(, *\d{1,4} *)*", value):
        raise click.BadParameter("list the columns' numbers with commas between, as in 2,3")
    return sorted({*map(int, value.split(","))})


@click.command("convert")
@click.option(
    "--input",
    "train",
    metavar="PATH",
    required=True,
    help="The corpus or its train split: a brat folder, a PubTator file or a CoNLL file.",
)
@click.option("--val", metavar="PATH", help="The official validation split.")
@click.option("--test", metavar="PATH", help="The official test split.")
@click.option("--output", metavar="DIR", required=True, help="The new task folder.")
@click.option("--name", help="The task's name. By default, the output folder's.")
@click.option(
    "--kind",
    type=click.Choice(_KINDS),
    help="spans (the default), or multilabel: each article's PubTator concept ids.",
)
@click.option("--metric", metavar="NAME", help="The metric that ranks. By default, micro_f1.")
@click.option("--match", type=click.Choice(list(RULES)), help="Spans: what counts as a hit.")
@click.option("--untyped", is_flag=True, help="Spans: score positions only, whatever the category.")
@click.option("--word_column", type=click.IntRange(1), metavar="N", help="CoNLL: the words' column, from 1.")
@click.option(
    "--tag_columns",
    metavar="N,N",
    callback=_column_numbers,
    help="CoNLL: the columns of tags to score. Several are layers of nested spans.",
)
@click.option("--by_sentence", is_flag=True, help="CoNLL: a document for each sentence, whatever is marked.")
@click.option(
    "--task",
    metavar="NAME|TOML",
    help="Keep this task's label ids and scoring, instead of numbering the types.",
)
@seed_option
def convert_command(
    train: str,
    val: str | None,
    test: str | None,
    output: str,
    name: str | None,
    kind: str | None,
    metric: str | None,
    match: str | None,
    untyped: bool,
    word_column: int | None,
    tag_columns: list[int] | None,
    by_sentence: bool,
    task: str | None,
    seed: int,
) -> None:
    """Turn a corpus as it is published into a task: gold, notes, splits and task.toml.

    Without --val and --test, the patients are split at random.

    \b
    Examples:
      scorer convert --input annotated --output my-task
      scorer convert --input train.txt --val dev.txt --test test.txt --untyped --output diseases
    """
    from scorer.tasks.conversion import convert

    known = load_task(task) if task else None
    name = name or (known or Path(output).resolve()).name
    if not TASK_NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a task; give --name letters, digits, dots, hyphens or underscores"
        )
    kind = kind or (known.kind if known else "spans")
    if kind not in _KINDS or (known and known.kind != kind):
        raise InputError(f"{task} is another kind of task than these files can make; leave out --task")
    given = {"metric": metric, "match": match, "typed": False if untyped else None}
    columns = {"word_column": word_column, "tag_columns": tag_columns}
    settings = {"name": name, "kind": kind, **_scoring(kind, given | columns, known)}
    paths = {split: path for split, path in (("train", train), ("val", val), ("test", test)) if path}
    summary, warnings = convert(paths, output, settings, known, seed, by_sentence=by_sentence)
    warn(warnings)
    click.echo(f"Converted {summary}. Use it with --task {Path(output) / 'task.toml'}")


def _scoring(kind: str, given: dict[str, Any], known: Task | None) -> dict[str, Any]:
    """The task file's keys that say how it is read and scored."""
    keys = KINDS[kind].keys
    given = {key: value for key, value in given.items() if value is not None}
    for key, value in given.items():
        flag = "--untyped" if key == "typed" else f"--{key}"
        if key not in keys:
            raise click.UsageError(f"{flag} is not for a {kind} task.")
        if not keys[key].accepts(value):
            raise click.UsageError(f"{flag} must be {keys[key].expected}.")
    settings = (_rules_of(known) if known else {"metric": "micro_f1"}) | given
    if settings.get("metric") == MEDEXACT and "match" in settings:
        raise click.UsageError("--match goes with --metric micro_f1 or macro_f1.")
    if "typed" in given:
        settings.pop("scored_labels", None)
    return settings


def _rules_of(task: Task) -> dict[str, Any]:
    stored, usual = task.to_dict(), type(task)(task.name, task.kind, task.title, task.labels).to_dict()
    stored["scored_labels"] = [*map(task.written, task.scored_labels)]
    return {"metric": task.metric} | {
        key: stored[key] for key in _INHERITED if stored.get(key) != usual.get(key)
    }
