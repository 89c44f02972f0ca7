"""The `leaderboard` command. Each command imports the server itself, so that `--help` needs no extra."""

from scorer.cli.shared import kit_group
from server.cli import files, golds, operating, results, starting, teams


@kit_group
def main() -> None:
    """Run a shared task's leaderboard, from registration to the overview paper.

    EVENT is the event's folder. With MEDTASK_DATABASE_URL set, its database is PostgreSQL.

    \b
    Example:
      leaderboard init my-event
      leaderboard task add my-event --gold test.pack
      leaderboard team add my-event "Team A"
      leaderboard serve my-event
    """


for module in (starting, golds, files, teams, results, operating):
    for command in module.COMMANDS:
        main.add_command(command)
