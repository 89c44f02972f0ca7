"""The `scorer` command."""

from scorer.cli.organising import pack_command
from scorer.cli.scoring import evaluate_command
from scorer.commandline import kit_group


@kit_group
def main() -> None:
    """Score, check and compare submissions to a shared task."""


for command in (evaluate_command, pack_command):
    main.add_command(command)
