"""The commands for teams and organisers."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

from server.cli.options import Time, actor, phase_option, print_table, with_event

if TYPE_CHECKING:
    from server.event.event import Event

_name = click.argument("name")
_reason = click.option("--reason", default="", help="Seen by organisers only.")
_task = click.option("--task", required=True, metavar="NAME", help="The task that the grant is for.")


def _team_id(event: Event, name: str) -> int:
    from server.teams.accounts import find_team

    with event.database.read() as session:
        return find_team(session, name).id


def _boards_changed(event: Event, message: str) -> None:
    from server.boards.statistics import refresh_statistics

    click.echo(message)
    refresh_statistics(event)


@click.group()
def team() -> None:
    """Add, approve and help teams.

    \b
    Example:
      leaderboard team approve my-event "Team A"
    """


@team.command()
@with_event()
@_name
@click.option("--contact", default="", help="An e-mail address, seen by organisers only.")
@click.option("--affiliation", default="", help="Shown on the team's entries.")
def add(event: Event, name: str, contact: str, affiliation: str) -> None:
    """Add an approved team. The last line printed is its token.

    \b
    Example:
      leaderboard team add my-event "Team A"
    """
    from server.teams.accounts import add_team

    click.echo(
        f"Added. The team's token, shown only now:\n{add_team(event, actor(), name, contact, affiliation)}"
    )


@team.command("list")
@with_event()
def list_teams(event: Event) -> None:
    """List the teams, and any that share an address or uploaded identical predictions.

    \b
    Example:
      leaderboard team list my-event
    """
    from server.teams.accounts import all_teams
    from server.teams.flags import team_flags
    from server.times import utc_text

    with event.database.read() as session:
        teams, flags = all_teams(session), team_flags(session)
    rows = []
    for each in teams:
        terms = "accepted" if each.terms_digest else "-"
        rows.append(
            [each.name, each.status, each.contact, each.affiliation, utc_text(each.registered_at), terms]
        )
    print_table(["Team", "Status", "Contact", "Affiliation", "Registered", "Terms"], rows)
    for flag in flags:
        click.echo(f"{flag.shared}: {', '.join(each.name for each in flag.teams)}", err=True)


@team.command()
@with_event()
@_name
def approve(event: Event, name: str) -> None:
    """Let a team upload. This also undoes a rejection, a withdrawal or a disqualification.

    \b
    Example:
      leaderboard team approve my-event "Team A"
    """
    from server.organising import administration

    _boards_changed(event, administration.approve(event, actor(), _team_id(event, name)))


@team.command()
@with_event()
@_name
@_reason
def reject(event: Event, name: str, reason: str) -> None:
    """Turn down a team that is waiting for approval.

    \b
    Example:
      leaderboard team reject my-event "Team A" --reason "No data-use agreement"
    """
    from server.organising import administration

    click.echo(administration.reject(event, actor(), _team_id(event, name), reason))


@team.command()
@with_event()
@_name
@_reason
def disqualify(event: Event, name: str, reason: str) -> None:
    """Take a team off every board and stop its uploads. Nothing is deleted.

    \b
    Example:
      leaderboard team disqualify my-event "Team A" --reason "A second account of Team B"
    """
    from server.organising import administration

    _boards_changed(event, administration.disqualify(event, actor(), _team_id(event, name), reason))


@team.command()
@with_event()
@_name
@_reason
def withdraw(event: Event, name: str, reason: str) -> None:
    """Take a team off every board at its own wish. Nothing is deleted.

    \b
    Example:
      leaderboard team withdraw my-event "Team A" --reason "Asked by e-mail on 3 March"
    """
    from server.organising import administration

    _boards_changed(event, administration.withdraw(event, actor(), _team_id(event, name), reason))


@team.command()
@with_event()
@click.argument("old")
@click.argument("new")
def rename(event: Event, old: str, new: str) -> None:
    """Give a team a new name on every board. Its token and its entries stay.

    \b
    Example:
      leaderboard team rename my-event "Team A" "Alpha Lab"
    """
    from server.organising import administration

    click.echo(administration.rename(event, actor(), _team_id(event, old), new))


@team.command()
@with_event()
@_name
def token(event: Event, name: str) -> None:
    """Give a team a new token, printed on the last line. Its old one stops working.

    \b
    Example:
      leaderboard team token my-event "Team A"
    """
    from server.organising import administration

    issued = administration.reissue_token(event, actor(), _team_id(event, name))
    click.echo(f"The team's new token, shown only now:\n{issued}")


@team.command()
@with_event()
@_name
@_task
@phase_option
@click.option("--uploads", type=click.IntRange(0), default=0, help="Extra uploads, beyond both quotas.")
@click.option("--closes", type=Time(), help="A late deadline for this team.")
@click.option("--undo", is_flag=True, help="Take back the late deadline and the unused extra uploads.")
def grant(
    event: Event, name: str, task: str, phase: str | None, uploads: int, closes: datetime | None, undo: bool
) -> None:
    """Grant a team extra uploads, a late deadline, or both.

    \b
    Example:
      leaderboard team grant my-event "Team A" --task medexact --uploads 2 --closes "2026-03-15 12:00 UTC"
    """
    from server.organising import grants

    if undo and (uploads or closes):
        raise click.UsageError("--undo takes back the whole grant; leave out --uploads and --closes.")
    team_id, chosen = _team_id(event, name), event.rules.phase(task, phase)
    if undo:
        click.echo(grants.take_back(event, actor(), team_id, chosen))
        return
    granted = grants.grant(event, actor(), team_id, chosen, uploads, closes)
    click.echo(f"{granted.message} {granted.caution}".strip())


@click.group()
def organiser() -> None:
    """Let people sign in to the organisers' pages.

    \b
    Example:
      leaderboard organiser token my-event chair
    """


@organiser.command("token")
@with_event()
@_name
def organiser_token(event: Event, name: str) -> None:
    """Add an organiser, or give one a new token. The audit log uses this name.

    \b
    Example:
      leaderboard organiser token my-event chair
    """
    from server.teams import accounts

    click.echo(f"The organiser's token, shown only now:\n{accounts.organiser_token(event, actor(), name)}")


@organiser.command()
@with_event()
@_name
def remove(event: Event, name: str) -> None:
    """End an organiser's access. The one that `init` made is named organiser.

    \b
    Example:
      leaderboard organiser remove my-event chair
    """
    from server.teams.accounts import remove_organiser

    remove_organiser(event, actor(), name)
    click.echo("Removed.")


COMMANDS = [team, organiser]
