"""The commands for teams and organisers."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

from server.cli.options import Time, actor, phase_option, print_table, with_event

if TYPE_CHECKING:
    from server.event.event import Event

_name = click.argument("name")


def _team_id(event: Event, name: str) -> int:
    from server.teams.accounts import find_team

    with event.database.read() as session:
        return find_team(session, name).id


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
    """List the teams.

    \b
    Example:
      leaderboard team list my-event
    """
    from server.teams.accounts import all_teams
    from server.times import utc_text

    with event.database.read() as session:
        teams = all_teams(session)
    rows = []
    for each in teams:
        terms = "accepted" if each.terms_digest else "-"
        rows.append(
            [each.name, each.status, each.contact, each.affiliation, utc_text(each.registered_at), terms]
        )
    print_table(["Team", "Status", "Contact", "Affiliation", "Registered", "Terms"], rows)


@team.command()
@with_event()
@_name
def approve(event: Event, name: str) -> None:
    """Let a team upload. This also undoes a disqualification.

    \b
    Example:
      leaderboard team approve my-event "Team A"
    """
    from server.teams import administration

    administration.approve(event, actor(), _team_id(event, name))
    click.echo("Approved.")


@team.command()
@with_event()
@_name
@click.option("--reason", default="", help="For the audit log.")
def disqualify(event: Event, name: str, reason: str) -> None:
    """Take a team off every board and stop its uploads. Nothing is deleted.

    \b
    Example:
      leaderboard team disqualify my-event "Team A" --reason "A second account of Team B"
    """
    from server.teams import administration

    administration.disqualify(event, actor(), _team_id(event, name), reason)
    click.echo("Disqualified.")


@team.command()
@with_event()
@_name
def token(event: Event, name: str) -> None:
    """Give a team a new token, printed on the last line. Its old one stops working.

    \b
    Example:
      leaderboard team token my-event "Team A"
    """
    from server.teams import administration

    issued = administration.reissue_token(event, actor(), _team_id(event, name))
    click.echo(f"The team's new token, shown only now:\n{issued}")


@team.command()
@with_event()
@_name
@click.option("--task", required=True, metavar="NAME", help="The task that the grant is for.")
@phase_option
@click.option("--uploads", type=click.IntRange(0), default=0, help="Extra uploads, beyond both quotas.")
@click.option("--closes", type=Time(), help="A late deadline for this team.")
def grant(
    event: Event, name: str, task: str, phase: str | None, uploads: int, closes: datetime | None
) -> None:
    """Grant a team extra uploads, a late deadline, or both.

    \b
    Example:
      leaderboard team grant my-event "Team A" --task medexact --uploads 2 --closes "2026-03-15 12:00 UTC"
    """
    from server.teams import administration

    detail = administration.grant(
        event, actor(), _team_id(event, name), event.rules.phase(task, phase), uploads, closes
    )
    click.echo(f"Granted to {detail}.")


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
