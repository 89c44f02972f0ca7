"""How long publishing takes with 500 teams, and how long the site's requests take meanwhile.

    python -m benchmarks.board_publishing CORPUS [--events FOLDER]

CORPUS is a MedDec folder with a predictions.json. The second gold is synthetic, and has AbjadMed's size.
Scoring the teams' uploads takes minutes, so --events keeps the two events for the next run.
"""

import argparse
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import urllib3

from benchmarks.server_process import served
from scorer import load_gold
from scorer.core.gold import Gold
from scorer.output.tables import TextTable
from scorer.reading.files import Source
from scorer.tasks.packs import pack_bytes
from server import times
from server.event.event import Event
from server.gold.private_part import SplitChoice
from server.organising import administration
from server.organising.adding_gold import NewGold
from server.organising.creation import add_phase, create_event
from server.teams import accounts
from server.uploads.accepting import Incoming, accept

ACTOR = "benchmark"
RANDOM = np.random.default_rng(0)
# A gold, and what makes a file that is right about this share of it.
Case = tuple[Gold[Any], Callable[[float], str]]


def notes_case(corpus: Path, _scratch: Path) -> Case:
    records = json.loads((corpus / "predictions.json").read_text("utf-8"))

    def system(share: float) -> str:
        kept = [[span for span in each["predictions"] if RANDOM.random() < share] for each in records]
        return json.dumps([each | {"predictions": spans} for each, spans in zip(records, kept, strict=True)])

    return load_gold(
        corpus / "data", raw_text_dir=corpus / "raw_text", stats_csv=corpus / "stats.csv"
    ), system


def rows_case(_corpus: Path, scratch: Path) -> Case:
    labels = RANDOM.integers(82, size=18_634)

    def system(share: float) -> str:
        answers = np.where(RANDOM.random(len(labels)) < share, labels, RANDOM.permutation(labels))
        return "Id,Predicted\n" + "".join(f"{row},{label}\n" for row, label in enumerate(answers))

    (scratch / "gold.csv").write_text(system(1).replace("Predicted", "label"))
    return load_gold(scratch / "gold.csv", task="abjadmed"), system


def build_event(folder: Path, case: Case, teams: int) -> None:
    gold, system = case
    create_event(folder, ACTOR, "Publishing")
    event = Event.open(folder)
    new = NewGold("gold", Source("pack", pack_bytes(gold)), gold, SplitChoice(), live=False)
    add_phase(event, ACTOR, "task", "Task", "test", new, {"scores": "blind"})
    for number in range(1, teams + 1):
        accounts.add_team(event, ACTOR, f"Team {number}")
        file = io.BytesIO(system(RANDOM.uniform(0.5, 0.95)).encode())
        accept(event, event.rules.phase("task", "test"), Incoming(number, file, "run", times.now()))
    event.database.close()


def publishing(folder: Path) -> list[str]:
    """The whole command: seconds, seconds of CPU, and peak memory."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "server", "publish", str(folder), "--task", "task"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("Publishing failed")
    seconds = [time.perf_counter() - began, usage.ru_utime + usage.ru_stime]
    return [*(f"{each:.1f}" for each in seconds), f"{usage.ru_maxrss / 1000:.0f}"]


def disqualifying(folder: Path) -> list[str]:
    """The seconds until a running site has new rank ranges, and its slowest answer until then."""
    with served(folder) as server:
        event = Event.open(folder)
        administration.disqualify(event, ACTOR, 1, "")
        event.database.close()
        began, slowest = time.perf_counter(), 0.0
        while True:
            asked = time.perf_counter()
            board = urllib3.request("GET", f"{server.url}/api/v1/tasks/task/leaderboard", timeout=60).json()
            slowest = max(slowest, time.perf_counter() - asked)
            if board["entries"][0]["rank_range"]:
                return [f"{time.perf_counter() - began:.1f}", f"{slowest:.2f}"]
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--events", type=Path)
    parser.add_argument("--teams", type=int, default=500)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for title, case in (("MedDec-sized", notes_case), ("AbjadMed-sized", rows_case)):
            built = (options.events or scratch) / f"{title}-{options.teams}"
            if not built.exists():
                build_event(scratch / "new", case(options.corpus, scratch), options.teams)
                shutil.move(scratch / "new", built)
            folder = shutil.copytree(built, scratch / title)
            rows.append([title, *publishing(folder), *disqualifying(folder)])
    header = [
        "Gold",
        "Publish: s",
        "CPU s",
        "Peak MB",
        "New ranges after disqualifying: s",
        "Slowest request: s",
    ]
    print(TextTable(f"{options.teams} teams", header, rows).markdown())


if __name__ == "__main__":
    main()
