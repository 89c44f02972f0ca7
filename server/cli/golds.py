"""The commands that add and correct gold."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scorer.commandline import warn
from scorer.core.gold import Gold
from scorer.packs import read_pack
from scorer.reading.files import Source
from scorer.reading.problems import SHOWN_PROBLEMS, plural
from server.cli.options import actor, pack_option, print_table, split_options, with_event

if TYPE_CHECKING:
    from server.event.event import Event
    from server.gold.private_part import SplitChoice
    from server.gold.rescoring import Change
    from server.store.models import GoldVersion


def prepared_gold(pack: Path, choice: SplitChoice) -> tuple[Gold[Any], GoldVersion]:
    from server.gold.private_part import split_warnings
    from server.gold.versions import new_version

    source = Source.read(pack)
    gold = read_pack(source)
    split = choice.apply(gold)
    warn([*gold.warnings, *split_warnings(gold, split)])
    return gold, new_version(gold.task.name, source, gold, split)


@click.group()
def gold() -> None:
    """Add, list and correct gold.

    \b
    Example:
      leaderboard gold replace my-event medexact --gold corrected.pack
    """


@gold.command()
@with_event(check=False)
@click.argument("name")
@pack_option
@split_options
def add(event: Event, name: str, pack: Path, split: SplitChoice) -> None:
    """Store gold under a name, for phases that you write into event.toml yourself.

    \b
    Example:
      leaderboard gold add my-event medexact-test --gold test.pack --private_share 0.7
    """
    from server.event.rules import checked_name
    from server.gold.versions import add_gold, describe_version

    _, version = prepared_gold(pack, split)
    version.name = checked_name(name)
    with event.database.write() as session:
        add_gold(session, actor(), version)
    click.echo(f"Added the gold {describe_version(version)}")


@gold.command("list")
@with_event(check=False)
def list_golds(event: Event) -> None:
    """List the gold in force.

    \b
    Example:
      leaderboard gold list my-event
    """
    from server.gold.versions import current_versions

    with event.database.read() as session:
        versions = current_versions(session).values()
    rows = [
        [each.name, each.public_items, each.private_items, each.split, each.signature] for each in versions
    ]
    print_table(["Gold", "Public", "Private", "Split by", "Signature"], rows)


@gold.command()
@with_event()
@click.argument("name")
@pack_option
@split_options
@click.option("--apply", is_flag=True, help="Switch the boards. Without it, only preview.")
@click.option("--drop_invalid", is_flag=True, help="Go ahead even if the new gold refuses earlier uploads.")
def replace(event: Event, name: str, pack: Path, split: SplitChoice, apply: bool, drop_invalid: bool) -> None:
    """Rescore every upload on corrected gold, and show the rank changes.

    Private items stay private unless you choose a new split. If interrupted, run it again: it resumes.

    \b
    Example:
      leaderboard gold replace my-event medexact --gold corrected.pack
      leaderboard gold replace my-event medexact --gold corrected.pack --apply
    """
    from server.gold import rescoring
    from server.gold.versions import describe_version

    version, warnings = rescoring.propose(event, name, Source.read(pack), split)
    warn(warnings)
    if not version.current:
        rescoring.rescore(event, version, _tracked)
        for board, changes in rescoring.preview(event, version).items():
            _print_changes(board, changes)
        with event.database.read() as session:
            invalid = list(rescoring.newly_invalid(session, version).items())
        warn(
            f"entry {number} would lose its score: {problems[0]}"
            for number, problems in invalid[:SHOWN_PROBLEMS]
        )
        if not apply:
            click.echo("This was a preview. To switch the boards, run it again with --apply.")
            return
    rescoring.switch(event, actor(), version, drop_invalid=drop_invalid)
    click.echo(f"In force: {describe_version(version)}")


def _tracked(numbers: Sequence[int]) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    click.echo(f"Scoring {plural(len(numbers), 'upload')} on the new gold.", err=True)
    console = Console(stderr=True)
    return track(numbers, "Scoring", console=console, transient=True, disable=not console.is_terminal)


def _print_changes(board: str, changes: list[Change]) -> None:
    rows = []
    for change in changes:
        ranks = [entry.rank if entry else "-" for entry in (change.before, change.after)]
        scores = [f"{entry.figures.score:.4f}" if entry else "-" for entry in (change.before, change.after)]
        rows.append([change.team, *ranks, *scores, "moves" if ranks[0] != ranks[1] else ""])
    title = f"{board}: {plural(sum(bool(row[-1]) for row in rows), 'rank change')}"
    print_table(["Team", "Old rank", "New rank", "Old score", "New score", ""], rows, title)
    click.echo()


COMMANDS = [gold]
