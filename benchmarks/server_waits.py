"""What large jobs cost other teams, and how gold replacement uses the cores.

    python -m benchmarks.server_waits large CORPUS     # uploads while four of 48 MB are scored
    python -m benchmarks.server_waits files CORPUS     # uploads while 1 GB is added, served and removed
    python -m benchmarks.server_waits replace CORPUS   # gold replace on one core and on all

CORPUS is a MedDec folder with a predictions.json. With MEDTASK_DATABASE_URL set to an empty database,
the event is on PostgreSQL. It needs Linux, and the load is generated on the same cores as it is served.
"""

import gzip
import hashlib
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import urllib3

from benchmarks.server_load import TASK, spread, store_uploads, timed
from benchmarks.server_process import Server, served, upload
from scorer import load_gold
from scorer.reading.files import MAX_BYTES, MEGABYTE, Source
from scorer.tasks.packs import pack_bytes
from server.event.event import Event
from server.gold.scoring import score_file
from server.gold.versions import current_version, loaded_gold
from server.teams.accounts import add_team

LARGE_BYTES, FILE_BYTES = 48 * MEGABYTE, 1000 * MEGABYTE
RESCORED_TEAMS, RESCORED_EACH = 20, 25


class WaitTrial:
    def __init__(self, root: Path, corpus: Path) -> None:
        self.root, self.folder, self.corpus = root, root / "event", corpus
        self.gold = load_gold(
            corpus / "data", raw_text_dir=corpus / "raw_text", stats_csv=corpus / "stats.csv"
        )
        self.usual, self.copies = (corpus / "predictions.json").read_bytes(), itertools.count()
        (root / "gold.pack").write_bytes(pack_bytes(self.gold))
        self.run("init")
        self.run("task add", "--gold", root / "gold.pack", "--daily_quota", 0, "--no_private")

    def run(self, command: str, *options: object, prefix: tuple[str, ...] = ()) -> str:
        arguments = [*prefix, sys.executable, "-m", "server", *command.split(), self.folder, *options]
        return subprocess.run([*map(str, arguments)], check=True, capture_output=True, text=True).stdout

    def teams(self, count: int) -> list[str]:
        event = Event.open(self.folder)
        with closing(event.database):
            return [add_team(event, "benchmark", f"Team {number}") for number in range(count)]

    def send(self, server: Server, token: str, data: bytes) -> float:
        took, response = timed(
            lambda: upload(server.url, token, TASK, data + b" " * next(self.copies), seconds=600)
        )
        if response.status != 201:
            raise RuntimeError(f"an upload was answered {response.status}: {response.data[:300]!r}")
        return took

    def beside(self, server: Server, token: str, what: str, work: Callable[[], Any]) -> Any:
        """Usual uploads to a quiet server, and then four a second at most for as long as the work lasts."""
        quiet = [self.send(server, token, self.usual) for _ in range(10)]
        during: list[float] = []
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(timed, work)
            while not running.done() or len(during) < 2:
                time.sleep(0.25)
                during.append(self.send(server, token, self.usual))
        took, result = running.result()
        ratio = statistics.median(during) / statistics.median(quiet)
        print(f"{what}: {took:.1f} s. {len(during)} uploads meanwhile: {spread(during)} ({ratio:.1f}x quiet)")
        return result

    def large(self) -> None:
        generator, notes = random.Random(0), sorted((self.corpus / "raw_text").glob("*.txt"))

        def spans(length: int) -> list[dict[str, int]]:
            starts = generator.choices(range(length - 40), k=LARGE_BYTES // 58 // len(notes))
            return [
                {
                    "start_offset": start,
                    "end_offset": start + generator.randint(1, 40),
                    "category": generator.randint(1, 9),
                }
                for start in starts
            ]

        records = [
            {"file_name": note.stem, "predictions": spans(len(note.read_text("utf-8")))} for note in notes
        ]
        data = json.dumps(records).encode()
        other, *tokens = self.teams(5)
        with served(self.folder) as server, ThreadPoolExecutor(len(tokens)) as pool:
            what = f"Four uploads of {len(data) / MEGABYTE:.0f} MB"
            self.beside(
                server,
                other,
                what,
                lambda: list(pool.map(lambda token: self.send(server, token, data), tokens)),
            )

    def files(self) -> None:
        path, (token,) = self.root / "data.bin", self.teams(1)
        with path.open("wb") as file:
            file.writelines(os.urandom(MEGABYTE) for _ in range(FILE_BYTES // MEGABYTE))
        with served(self.folder) as server:

            def download() -> str:
                address, headers = (
                    f"{server.url}/api/v1/tasks/{TASK}/files/data.bin",
                    {"Authorization": f"Bearer {token}"},
                )
                response = urllib3.request("GET", address, headers=headers, preload_content=False, timeout=60)
                return hashlib.file_digest(response, "sha256").hexdigest()

            added = self.beside(
                server, token, "Adding 1 GB", lambda: self.run("file add", path, "--task", TASK)
            )
            before = peak_megabytes(server)
            if self.beside(server, token, "Downloading it", download) not in added:
                raise RuntimeError("the download differs from the file")
            print(f"A worker's peak memory: {before:.0f} MB before, {peak_megabytes(server):.0f} MB after")
            self.beside(server, token, "Removing it", lambda: self.run("file remove", path.name))

    def replace(self) -> None:
        self.teams(RESCORED_TEAMS)
        event = Event.open(self.folder)
        with closing(event.database):
            with event.database.read() as session:
                loaded = loaded_gold(event, current_version(session, TASK), session)
            scoring = score_file(loaded, Source("run.json", self.usual), MAX_BYTES)
            for team in range(1, RESCORED_TEAMS + 1):
                store_uploads(
                    event,
                    f"{TASK}/main",
                    team,
                    [(self.usual + b" " * copy, scoring) for copy in range(RESCORED_EACH)],
                )
        cores = sorted(os.sched_getaffinity(0))
        seconds: list[float] = []
        for used in (cores[:1], cores):
            # Other bytes make another version, on which every upload is scored anew.
            pack = self.root / "new.pack"
            pack.write_bytes(gzip.compress(gzip.decompress(pack_bytes(self.gold)), mtime=len(seconds) + 1))
            prefix = ("taskset", "-c", ",".join(map(str, used)))
            seconds.append(timed(lambda: self.run("gold replace", TASK, "--gold", pack, prefix=prefix))[0])  # noqa: B023
        (one, every), uploads = seconds, RESCORED_TEAMS * RESCORED_EACH
        print(f"gold replace, {uploads:,} uploads of {len(self.usual):,} bytes, start-up included:")
        print(f"{one:.1f} s on one core, {every:.1f} s on {len(cores)} ({one / every:.2f}x)")


def peak_megabytes(server: Server) -> float:
    workers = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    statuses = (Path(f"/proc/{worker}/status").read_text() for worker in workers)
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1000


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("large", "files", "replace"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        getattr(WaitTrial(Path(scratch), Path(sys.argv[2])), sys.argv[1])()
