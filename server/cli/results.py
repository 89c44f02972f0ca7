"""The commands for results: baselines, publication, exports and the audit log."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from server.cli.options import PATH, actor, phase_option, print_table, with_event

if TYPE_CHECKING:
    from server.event.event import Event

_task = click.option("--task", required=True, metavar="NAME", help="The task's name.")


@click.command()
@with_event()
@click.argument("entry", type=click.IntRange(1, 999_999_999))
@click.option("--undo", is_flag=True, help="Make it an ordinary entry again.")
def baseline(event: Event, entry: int, undo: bool) -> None:
    """Mark an upload as a baseline: always on the board, never ranked. ENTRY is the id on its receipt.

    \b
    Example:
      leaderboard baseline my-event 12
    """
    from server.boards.statistics import refresh_statistics
    from server.organising.administration import mark_baseline

    mark_baseline(event, actor(), entry, not undo)
    refresh_statistics(event)
    click.echo(f"Entry {entry} is {'no longer ' if undo else ''}a baseline.")


@click.command()
@with_event()
@_task
@phase_option
@click.option("--undo", is_flag=True, help="Hide the final results again. The phase stays closed.")
@click.option("--reopen", is_flag=True, help="After --undo: let the phase take uploads again.")
def publish(event: Event, task: str, phase: str | None, undo: bool, reopen: bool) -> None:
    """Show a phase's final results, private scores included, to everyone.

    Every deadline must have passed. A phase that has none is closed by this.

    \b
    Example:
      leaderboard publish my-event --task medexact --phase test
    """
    from server.boards.statistics import refresh_statistics
    from server.organising import administration, publication

    chosen = event.rules.phase(task, phase)
    if undo:
        publication.unpublish(event, actor(), chosen)
        click.echo(f"{chosen.key} is no longer published.")
    if reopen:
        click.echo(administration.reopen(event, actor(), chosen))
    elif undo:
        click.echo("It takes no uploads until you run this command with --reopen in place of --undo.")
    else:
        publication.publish(event, actor(), chosen)
        click.echo("Computing the intervals and rank ranges.", err=True)
        refresh_statistics(event)
        click.echo(f"{chosen.key} is published.")


@click.command()
@with_event()
@click.argument("kind", type=click.Choice(["results", "overview", "site", "files"]))
@click.option("--output", type=PATH, metavar="DIR|ZIP", required=True, help="A new folder, or a .zip file.")
@click.option("--task", metavar="NAME", help="For the overview: only this task.")
@click.option("--phase", metavar="NAME", help="For the overview: only this phase of that task.")
def export(event: Event, kind: str, output: Path, task: str | None, phase: str | None) -> None:
    """Export the results, an overview paper's tables and figures, a static site, or every submitted file.

    \b
    results   every board as CSV and LaTeX, all scores (hidden ones too), the teams and the logs
    overview  rankings, breakdowns, agreement and the hardest items, as CSV, LaTeX, figures and a page
    site      what a visitor sees now, as pages that need no server
    files     every upload, byte for byte, named by team

    \b
    Example:
      leaderboard export my-event site --output public_html
    """
    from scorer.results.overview.writing import DISCLOSURE
    from server.boards.statistics import refresh_statistics
    from server.exports.archives import Files, export_files, write_export
    from server.exports.links import dead_links
    from server.exports.overview import overview_export
    from server.web.app import create_app

    if (task and kind != "overview") or (phase and not task):
        raise click.UsageError("--task goes with the overview, and --phase with --task.")
    click.echo(f"Exporting the {kind}.", err=True)
    refresh_statistics(event)
    app, rules = create_app(event), event.rules
    files: Files
    if task:
        files = overview_export(
            event, [rules.phase(task, phase)] if phase else rules.task(task).phases.values()
        )
    else:
        files = export_files(event, app, kind)
    write_export(files, output, private=kind != "site")
    if kind == "site":
        for warning in dead_links(event, app):
            click.echo(f"Warning: {warning}, so it is plain text in the export.", err=True)
    if kind == "overview":
        click.echo(DISCLOSURE, err=True)
    click.echo(f"Wrote {output}" + ("" if kind == "site" else ", which is for organisers only"))


@click.command()
@with_event()
def audit(event: Event) -> None:
    """Print the audit log.

    \b
    Example:
      leaderboard audit my-event
    """
    from server.event.audit import audit_log
    from server.times import utc_text

    with event.database.read() as session:
        rows = [[utc_text(act.at), act.actor, act.action, act.detail] for act in audit_log(session)]
    print_table(["When", "Who", "What", "Detail"], rows)


COMMANDS = [baseline, publish, export, audit]
