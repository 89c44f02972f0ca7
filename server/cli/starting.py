"""The commands that set an event up."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from scorer.cli.shared import warn
from scorer.reading.files import Source
from scorer.tasks.packs import read_pack
from server.cli.golds import echo_added
from server.cli.options import (
    Time,
    actor,
    allow_gold_option,
    folder_argument,
    pack_option,
    print_table,
    require_server,
    split_options,
    with_event,
)

if TYPE_CHECKING:
    from server.event.event import Event
    from server.gold.private_part import SplitChoice


@click.command()
@folder_argument
@click.option("--title", default="A shared task", help="The event's title.")
def init(folder: Path, title: str) -> None:
    """Create an event: its rules, its pages and its database.

    The last line printed is the token with which an organiser signs in.

    \b
    Example:
      leaderboard init my-event --title "MedExACT 2026"
    """
    require_server()
    from server.organising.creation import create_event

    token = create_event(folder, actor(), title)
    click.echo(f"Created {folder}. Edit its event.toml and pages, then run `leaderboard task add`.")
    click.echo(f"The organiser's token, shown only now:\n{token}")


@click.group()
def task() -> None:
    """Add tasks and phases.

    \b
    Example:
      leaderboard task add my-event --gold test.pack
    """


@task.command("add")
@with_event(check=False)
@pack_option
@click.option("--name", help="The task's name in addresses. By default that of the pack's task.")
@click.option("--phase", default="main", show_default=True, help="The phase's name.")
@click.option("--opens", type=Time(), help="By default it is open at once.")
@click.option("--closes", type=Time(), help='With an offset, such as "2026-03-14 23:59:59 AoE".')
@click.option("--blind", is_flag=True, help="Show no score until the results are published.")
@click.option("--daily_quota", type=click.IntRange(0), default=5, show_default=True, help="0 is no limit.")
@click.option(
    "--total_quota", type=click.IntRange(0), help="0 is no limit, the default but for --final_entry best: 3."
)
@click.option(
    "--final_entry",
    type=click.Choice(["chosen", "best"]),
    help="Which upload is ranked at the end: the team's choice (the default), or its best on the final part.",
)
@click.option(
    "--feedback",
    type=click.Choice(["summary", "detailed"]),
    help="Whether live scores are the board's columns (the default), or each class's and subgroup's too.",
)
@split_options
@allow_gold_option
def add_task(
    event: Event,
    pack: Path,
    name: str | None,
    phase: str,
    blind: bool,
    split: SplitChoice,
    allow_gold: bool,
    **settings: datetime | int | str | None,
) -> None:
    """Add a task with one phase, or another phase to a task.

    The pack is copied into the database, and the phase is appended to event.toml, where you can edit it.
    Unless the pack or an option says otherwise, a live phase holds back 70% for the final results.

    \b
    Example:
      leaderboard task add my-event --gold dev.pack --phase dev --no_private
      leaderboard task add my-event --gold test.pack --phase test --blind --closes "2026-03-14 23:59:59 AoE"
    """
    from server.event.rules import BEST_QUOTA, UNLIMITED, checked_name, read_rules
    from server.organising.adding_gold import NewGold
    from server.organising.creation import add_phase, check_task_name
    from server.organising.warnings import rule_warnings

    source = Source.read(pack)
    gold = read_pack(source)
    name, phase = checked_name(name or gold.task.name), checked_name(phase)
    check_task_name(event, name, gold.task)
    new = NewGold(name if phase == "main" else f"{name}-{phase}", source, gold, split, not blind, allow_gold)
    if settings["final_entry"] == "best" and not settings["total_quota"]:
        settings["total_quota"] = BEST_QUOTA if settings["total_quota"] is None else UNLIMITED
    keys = ("opens", "closes", "daily_quota", "total_quota", "final_entry", "feedback")
    table = {"scores": "blind" if blind else "live"} | {key: settings[key] for key in keys}
    added = add_phase(event, actor(), name, gold.task.title, phase, new, {**table})
    warn(rule_warnings(event, read_rules(event.folder)))
    echo_added(f"{name}/{phase}, on the gold", added)


@click.command()
@with_event()
def check(event: Event) -> None:
    """Check the rules against the database, and list the phases.

    \b
    Example:
      leaderboard check my-event
    """
    from server import times
    from server.event.deadlines import status_of
    from server.exports.links import dead_links
    from server.organising.warnings import rule_warnings
    from server.web.app import create_app

    rules = event.rules
    warn([*rule_warnings(event, rules), *dead_links(event, create_app(event))])
    with event.database.read() as session:
        rows = []
        for phase in rules.phases():
            moments = [times.deadline_text(each) if each else "-" for each in (phase.opens, phase.closes)]
            quotas = [phase.daily_quota or "-", phase.total_quota or "-"]
            status = status_of(session, phase, times.now())
            rows.append([phase.key, status, phase.scores, phase.gold, *moments, *quotas])
    print_table(["Phase", "Status", "Scores", "Gold", "Opens", "Closes", "A day", "In all"], rows)


COMMANDS = [init, task, check]
