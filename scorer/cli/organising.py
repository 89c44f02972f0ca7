"""The commands that prepare gold."""

from typing import Any

import click

from scorer.cli.options import gold_options
from scorer.commandline import warn
from scorer.files import write_file
from scorer.gold import Gold
from scorer.pack import pack_bytes
from scorer.problems import plural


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
    click.echo(f"Packed {plural(len(gold.ids), 'item')} into {output}\nSignature: {gold.signature}")
