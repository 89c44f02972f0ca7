"""The commands that prepare gold: pack and audit."""

import json
from typing import Any

import click

from scorer.cli.options import gold_options
from scorer.cli.shared import warn
from scorer.core.gold import Gold
from scorer.kinds.registry import KINDS
from scorer.reading.files import write_file
from scorer.reading.problems import plural
from scorer.tasks.packs import pack_bytes


@click.command("pack")
@gold_options
@click.option("--output", metavar="FILE", required=True, help="The pack to write, readable by you only.")
def pack_command(gold: Gold[Any], output: str) -> None:
    """Prepare gold once, as one file for fast scoring and for the leaderboard.

    A span pack holds the notes: guard it as you guard them.

    \b
    Example:
      scorer pack --task abstracts --gold test.csv --output abstracts.pack
    """
    warn(gold.warnings)
    write_file(output, pack_bytes(gold), private=True)
    among = "" if gold.released_rows is None else f", among {len(gold.inputs.ids):,} released,"
    click.echo(f"Packed {plural(len(gold.ids), 'item')}{among} into {output}\nSignature: {gold.signature}")
    if gold.released_rows is None:
        click.echo("Receipts name these items. If teams are given more than are scored, add --input.")


@click.command("audit")
@gold_options
@click.option(
    "--against",
    metavar="PATH",
    multiple=True,
    help="A split that may share texts or patients: a table, a split file or a folder of notes.",
)
@click.option("--output", metavar="FILE", help="Save every finding as JSON.")
def audit_command(gold: Gold[Any], against: tuple[str, ...], output: str | None) -> None:
    """Find what an organiser should know of the gold before opening a task.

    \b
    Example:
      scorer audit --task abstracts --gold test.csv --against train.csv
    """
    from scorer.results.audit.findings import audit, audit_text

    options = click.get_current_context().params
    kind = KINDS[gold.task.kind]
    texts = kind.read_texts(gold, options["inputs"], options["gold"])
    others = [kind.read_other_split(gold.task, path, options["raw_text_dir"]) for path in against]
    warn(gold.warnings)
    if texts is None:
        warn(["The gold has no text, so texts were not checked; name the texts with --input"])
    if not against:
        warn(["No other split was checked for what it shares with the gold; name one with --against"])
    findings = audit(gold, texts, others)
    click.echo(audit_text(gold, findings))
    if output:
        rows = {key: found.rows for key, found in findings.items()}
        write_file(output, json.dumps(rows | {"signature": gold.signature}, indent=2), private=True)
