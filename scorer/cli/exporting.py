"""`scorer export`: files for hosted platforms."""

from datetime import datetime
from typing import Any

import click

from scorer.cli.options import gold_options
from scorer.cli.shared import warn
from scorer.core.gold import PRIVATE, Gold
from scorer.kinds.registry import KINDS
from scorer.reading.files import Source, new_folder, write_file
from scorer.reading.problems import InputError


@click.group("export")
def export_command() -> None:
    """Write the files that a hosted platform needs.

    \b
    Example:
      scorer export kaggle --gold test.pack --output kaggle
    """


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise click.BadParameter("give the time with its offset, such as 2027-03-01T23:59-12:00")
    return moment


@export_command.command("codabench")
@gold_options
@click.option(
    "--terms", metavar="FILE", required=True, help="The terms that participants accept, in Markdown."
)
@click.option(
    "--start", type=_moment, metavar="TIME", required=True, help="When uploads open, with an offset."
)
@click.option("--end", type=_moment, metavar="TIME", required=True, help="When they close.")
@click.option(
    "--part",
    type=click.Choice(["public", "private", "all"]),
    default="public",
    show_default=True,
    help="The part to score. A bundle for private items only checks the files, and holds no answers.",
)
@click.option("--allow_notes_upload", is_flag=True, help="Spans: confirm that the notes may go to that host.")
@click.option("--output", metavar="FILE", required=True, help="The zip to write.")
def codabench_command(
    gold: Gold[Any],
    terms: str,
    start: datetime,
    end: datetime,
    part: str,
    allow_notes_upload: bool,
    output: str,
) -> None:
    """Write a Codabench competition bundle. It holds no private item's answers.

    \b
    Example:
      scorer export codabench --gold test.pack --terms terms.md --output bundle.zip
          --start 2027-03-01T00:00Z --end 2027-03-31T23:59-12:00
    """
    from scorer.results.hosted.codabench import export_codabench, is_blind

    if gold.holds_text and not allow_notes_upload:
        raise InputError(
            "This bundle holds the notes or their words, and a data-use agreement may restrict sending them "
            "to another host. If yours allows it for this Codabench, add --allow_notes_upload."
        )
    if end <= start:
        raise click.UsageError("--end must come after --start.")
    if part != "all" and not (gold.usage == part.capitalize()).any():
        raise InputError(f"The gold has no {part} rows; choose another --part")
    text = Source.read(terms).text()
    if not text.strip():
        raise InputError(f"{terms}: the file is empty, and Codabench requires terms")
    warn(gold.warnings)
    export_codabench(gold, output, text, start, end, part)
    held = "no answers, and only checks each file" if is_blind(gold, part) else "the public part's answers"
    click.echo(f"Bundle saved to: {output} (it holds {held})")
    if (gold.usage == PRIVATE).any():
        ranked = "all" if part == "all" else "private"
        click.echo(f"After the deadline, download the files and rank them: scorer compare --part {ranked}")
    else:
        warn(["No item is Private, so teams are ranked on what gave them feedback; add a Usage column"])


@export_command.command("kaggle")
@gold_options
@click.option("--output", metavar="DIR", required=True, help="The new folder to write.")
def kaggle_command(gold: Gold[Any], output: str) -> None:
    """Write a label task's solution.csv and sample_submission.csv.

    \b
    Example:
      scorer export kaggle --task abjadmed --gold solution.csv --output kaggle
    """
    solution, sample = KINDS[gold.task.kind].kaggle_files(gold)
    if not (gold.usage == PRIVATE).any():
        warn(["No row is Private, so Kaggle has no final board to compute; add a Usage column to the gold"])
    with new_folder(output) as scratch:
        write_file(scratch / "solution.csv", solution, private=True)
        write_file(scratch / "sample_submission.csv", sample)
    click.echo(f"Saved solution.csv (the gold) and sample_submission.csv in {output}")
