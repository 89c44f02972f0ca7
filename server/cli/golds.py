"""The commands that add and correct gold."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorer.cli.shared import warn
from scorer.reading.files import Source
from scorer.reading.problems import SHOWN_PROBLEMS, plural
from scorer.tasks.packs import read_pack
from server.cli.options import actor, allow_gold_option, pack_option, print_table, split_options, with_event

if TYPE_CHECKING:
    from server.event.event import Event
    from server.gold.private_part import SplitChoice
    from server.organising.adding_gold import AddedGold
    from server.organising.replacing_gold import RankChange


def echo_added(what: str, added: AddedGold) -> None:
    from server.gold.versions import describe_version

    warn(added.warnings)
    click.echo(f"Added {what} {describe_version(added.version)}\n{added.note}".strip())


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
@allow_gold_option
def add(event: Event, name: str, pack: Path, split: SplitChoice, allow_gold: bool) -> None:
    """Store gold under a name, for phases that you write into event.toml yourself.

    Unless the pack or an option says otherwise, 70% of it is private. For a blind phase, add --no_private.

    \b
    Example:
      leaderboard gold add my-event medexact-test --gold test.pack --private_share 0.7
    """
    from server.event.rules import checked_name
    from server.organising.adding_gold import NewGold, store_gold

    source = Source.read(pack)
    new = NewGold(checked_name(name), source, read_pack(source), split, allow_gold=allow_gold)
    echo_added("the gold", store_gold(event, actor(), new))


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
@allow_gold_option
@click.option("--apply", is_flag=True, help="Switch the boards. Without it, only preview.")
@click.option("--drop_invalid", is_flag=True, help="Go ahead even if the new gold refuses earlier uploads.")
def replace(
    event: Event, name: str, pack: Path, split: SplitChoice, allow_gold: bool, apply: bool, drop_invalid: bool
) -> None:
    """Rescore every upload on corrected gold, and show the rank changes.

    The split stays as it is unless the pack's Usage column or an option gives a new one. If interrupted,
    run it again: it resumes.

    \b
    Example:
      leaderboard gold replace my-event medexact --gold corrected.pack
      leaderboard gold replace my-event medexact --gold corrected.pack --apply
    """
    from server.gold.rescoring import rescore
    from server.gold.versions import describe_version
    from server.organising import replacing_gold

    proposal = replacing_gold.propose(event, name, Source.read(pack), split, allow_gold=allow_gold)
    version = proposal.version
    warn(proposal.warnings)
    if not version.current:
        rescore(event, version, _tracked)
        for board, changes in replacing_gold.preview(event, version).items():
            _print_changes(board, changes)
        with event.database.read() as session:
            invalid = list(replacing_gold.newly_invalid(session, version).items())
        warn(
            f"entry {number} would lose its score: {problems[0]}"
            for number, problems in invalid[:SHOWN_PROBLEMS]
        )
        for phase in replacing_gold.published_on(event, version):
            click.echo(f"{phase} is published: this changes its published results, and its page will say so.")
        if not apply:
            click.echo(f"Previewed: {describe_version(version)}")
            click.echo("This was a preview. To switch the boards, run it again with --apply.")
            return
    replacing_gold.switch(event, actor(), proposal, drop_invalid=drop_invalid)
    click.echo(f"In force: {describe_version(version)}")


def _tracked(numbers: Iterable[int], total: int) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    click.echo(f"Scoring {plural(total, 'upload')} on the new gold.", err=True)
    console = Console(stderr=True)
    return track(numbers, "Scoring", total, console=console, transient=True, disable=not console.is_terminal)


def _print_changes(board: str, changes: list[RankChange]) -> None:
    rows = []
    for change in changes:
        ranks = [entry.rank if entry else "-" for entry in (change.before, change.after)]
        scores = [f"{entry.figures.score:.4f}" if entry else "-" for entry in (change.before, change.after)]
        rows.append([change.team, *ranks, *scores, "moves" if ranks[0] != ranks[1] else ""])
    title = f"{board}: {plural(sum(bool(row[-1]) for row in rows), 'rank change')}"
    print_table(["Team", "Old rank", "New rank", "Old score", "New score", ""], rows, title)
    click.echo()


COMMANDS = [gold]
