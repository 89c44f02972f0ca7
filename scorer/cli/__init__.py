"""The `scorer` command."""

import gc
import sys

from scorer.cli.comparing import compare_command
from scorer.cli.converting import convert_command
from scorer.cli.exporting import export_command
from scorer.cli.leaderboard import download_command, submit_command
from scorer.cli.organising import audit_command, pack_command
from scorer.cli.participating import align_command, validate_command
from scorer.cli.scoring import evaluate_command, report_command
from scorer.cli.shared import kit_group


@kit_group
def main() -> None:
    """Score, check and compare submissions to a shared task.

    \b
    Example:
      scorer evaluate --task abstracts --gold test.csv --predictions run.csv
    """


for command in (
    evaluate_command,
    validate_command,
    align_command,
    compare_command,
    report_command,
    submit_command,
    download_command,
    pack_command,
    audit_command,
    convert_command,
    export_command,
):
    main.add_command(command)


def run() -> None:
    """The command, in a process of its own."""
    # NLTK imports these wherever it finds them, which takes longer than scoring. The scorer uses none.
    for name in ("scipy", "sklearn"):
        sys.modules[name] = None  # type: ignore[assignment]
    # A command is short and builds few cycles, so looking for them as often as Python does only slows it.
    gc.set_threshold(100_000)
    main(prog_name="scorer")
