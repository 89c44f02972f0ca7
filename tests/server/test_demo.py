import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import urllib3

from benchmarks.server_process import wait_until
from server.store.database import URL_VARIABLE

pytest.importorskip("sklearn")
ROOT = Path(__file__).resolve().parents[2]
# From any other environment, make would install a second one.
MADE = Path(sys.prefix).resolve() == ROOT / ".venv" and (ROOT / ".venv/.demo").exists()
COMMAND = ["make", "demo", "PORT=0"] if MADE else [sys.executable, "-m", "server", "demo", "--port", "0"]


def test_the_demo_serves_filled_boards_and_cleans_up(tmp_path):
    log, scratch = tmp_path / "log", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {
        "TMPDIR": str(scratch),
        "NLTK_DATA": str(scratch),
        URL_VARIABLE: "not-to-be-used",
    }
    with log.open("w") as file:
        process = subprocess.Popen(COMMAND, stdout=file, stderr=file, env=environment, cwd=ROOT)
    try:
        wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None, "the demo", seconds=400)
        assert process.poll() is None, log.read_text()
        url = re.search(r"is at (\S+)", log.read_text())[1]

        def board(address):
            return urllib3.request("GET", f"{url}/api/v1/tasks/{address}").json()

        for task in ("medexact", "abstracts", "abjadmed", "linking"):
            shown = board(f"{task}/leaderboard")
            assert len({entry["score"] for entry in shown["entries"]}) > 3 and len(shown["baselines"]) == 2
        assert board("medexact/leaderboard?phase=test")["entries"][0]["interval"]
        assert "Teams saw scores" not in urllib3.request("GET", f"{url}/tasks/medexact/test").data.decode()
        assert board("abjadmed/leaderboard?phase=test")["part"] is None
        home = urllib3.request("GET", url).data.decode()
        for said in ("synthetic", "Find each medical decision", "Macro-F1", "Test</bdi>: final results"):
            assert said in home
        assert urllib3.request("GET", f"{url}/images/pages/spans.svg").status == 200
        printed = shlex.split(re.search(r" submit .*", log.read_text())[0])
        submitted = subprocess.run([sys.executable, "-m", "scorer", *printed], capture_output=True, text=True)
        assert "Accepted" in submitted.stdout, submitted.stderr
    finally:
        process.terminate()
        process.wait()
    assert not list(scratch.glob("medtask-demo-*"))
