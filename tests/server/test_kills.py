"""Commands killed in the middle of their work."""

import sys

import pytest

from benchmarks.server_kills import KillTrial
from benchmarks.server_process import Command
from tests.server.kit import Season, answers, leaderboard

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals")


def test_a_kill_of_each_kind_loses_nothing(tmp_path):
    trial = KillTrial(tmp_path)
    # Kills come early, which saves timing each command first.
    trial.seconds = dict.fromkeys(["publish", "gold replace", "backup"], 0.2)
    trial.go(kills=4)
    assert sum(count for what, count in trial.outcomes.items() if what.startswith("kills of")) == 4


def test_the_retry_clears_what_a_killed_command_left(tmp_path):
    season, out = Season(tmp_path), tmp_path / "out"
    season.add_task()
    season.accepted(season.team("A"), answers())
    (out / "restored").mkdir(parents=True)
    for arguments in [
        ["backup", season.folder, "--output", out / "backup.zip"],
        ["restore", out / "restored", "--backup", out / "backup.zip"],
        ["export", season.folder, "results", "--output", out / "results"],
    ]:
        # It dies as it is about to give its finished work its name.
        assert Command(*arguments, dies_at="os.rename").wait() < 0
        assert list(out.rglob(".*"))
        leaderboard(*arguments)
        assert not list(out.rglob(".*"))
