import subprocess
import sys

import pytest

from benchmarks.server_process import served
from tests.server.kit import LABELS, PRIVATE, Season, answers

schemathesis = pytest.importorskip("schemathesis")

TASKS = ("triage", "over", "blind")
CONFIG = """
[checks.positive_data_acceptance]
# No schema can say which bytes are valid predictions, so a well-formed request may still get a 422.
expected-statuses = ["2xx", "403", "404", "422", "429"]

[dictionaries.tasks]
values = ["triage", "over", "blind"]

[parameters]
"path.task" = { dictionary = "tasks", probability = 0.8 }
"""


@pytest.fixture
def api(tmp_path):
    season = Season(tmp_path)
    season.edit("max_upload_mb = 50", "[throttles]\ninvalid_uploads = 100000")
    season.add_task("--daily_quota", "0", private=PRIVATE, sites=["north", "south"] * 20)
    season.add_task("--name", "over", labels=LABELS[::-1], sites=["north", "south"] * 20)
    season.add_task("--name", "blind", "--blind", "--total_quota", "2")
    token = season.team("A")
    for task in TASKS:
        season.accepted(token, answers([1]), task=task)
    season.run("baseline", season.accepted(token, answers([2]), task="over")["id"])
    season.run("publish", "--task", "over")
    yield season, token
    season.event.database.close()


def test_the_api_passes_schemathesis(api):
    season, token = api
    (season.root / "schemathesis.toml").write_text(CONFIG)
    with served(season.folder, "--workers", "1") as server:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/api/v1/openapi.json"]
        command += ["--checks", "all", "--max-examples", "30", "--seed", "1"]
        command += ["--header", f"Authorization: Bearer {token}"]
        result = subprocess.run(command, cwd=season.root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert '"POST /api/v1/tasks/triage/submissions" 422' in server.log.read_text()


def test_real_receipts_and_boards_match_the_description(api):
    season, token = api
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", season.app)
    schema.validate()
    for task in TASKS:
        for _ in range(2):
            response = season.upload(token, answers([7]), task=task)
            schema["/api/v1/tasks/{task}/submissions"]["POST"].validate_response(response)
        response = season.client.get(f"/api/v1/tasks/{task}/leaderboard")
        schema["/api/v1/tasks/{task}/leaderboard"]["GET"].validate_response(response)
