"""The options that name the gold, shared by every command that reads it."""

import functools
from collections.abc import Callable
from typing import Any

import click

from scorer.kinds.spans.task import TOKENIZERS
from scorer.reading.files import MAX_BYTES, MEGABYTE
from scorer.stats.resampling import RESAMPLES
from scorer.tasks.loading import load_gold

task_option = click.option(
    "--task", metavar="NAME|TOML", help="medexact (the default), abstracts, abjadmed, or a task file."
)
predictions_option = click.option(
    "--predictions",
    metavar="FILE",
    required=True,
    help="The submission: bare, gzipped or zipped, or a folder of .ann files.",
)
split_option = click.option(
    "--split_file", metavar="FILE", help="Spans and records: the ids of the documents to use, one a line."
)
size_option = click.option(
    "--max_mb",
    "max_bytes",
    type=click.IntRange(1, 100_000),
    default=MAX_BYTES // MEGABYTE,
    show_default=True,
    callback=lambda _context, _option, megabytes: megabytes * MEGABYTE,
    metavar="N",
    help="The largest submission, after unpacking.",
)
resamples_option = click.option(
    "--resamples", type=click.IntRange(1), default=RESAMPLES, show_default=True, help="Resamples of patients."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed."
)

_GOLD_OPTIONS = [
    task_option,
    click.option("--gold", metavar="FILE", help="A pack, a table, or a records task's file or folder."),
    click.option("--gold_dir", metavar="DIR", help="Spans: the folder of gold JSON files."),
    click.option(
        "--gold_file", metavar="FILE", help="Spans: one gold JSON file, read instead of --gold_dir."
    ),
    click.option("--raw_text_dir", metavar="DIR", help="Spans: the folder of notes."),
    click.option("--stats_csv", metavar="FILE", help="Spans and records: a table of subgroups and patients."),
    split_option,
    click.option(
        "--input",
        "inputs",
        metavar="PATH",
        help="The inputs that teams are given, background documents included: a folder of notes or a table.",
    ),
    click.option(
        "--tokenizer",
        type=click.Choice(TOKENIZERS),
        help="MedExACT's metric: punkt is official; plain needs no NLTK data.",
    ),
    click.option(
        "--group_column",
        "group_columns",
        metavar="NAME",
        multiple=True,
        help="A column of subgroups.",
    ),
]


def gold_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the gold options, and call it with the loaded gold as its first argument."""

    @functools.wraps(command)
    def with_gold(gold: str | None, gold_dir: str | None, gold_file: str | None, **options: Any) -> None:
        path = gold_file or gold_dir or gold
        if not path or (gold and (gold_file or gold_dir)):
            raise click.UsageError("Name the gold with either --gold or --gold_dir.")
        if not gold and not options["raw_text_dir"]:
            raise click.UsageError("Missing option '--raw_text_dir', the folder of notes.")
        names = ("task", "raw_text_dir", "stats_csv", "split_file", "tokenizer", "group_columns", "inputs")
        command(load_gold(path, **{name: options.pop(name) for name in names}), **options)

    for option in reversed(_GOLD_OPTIONS):
        with_gold = option(with_gold)
    return with_gold
