"""SIGKILLs spread evenly over uploads, publishing, gold replacement and backup, while teams upload.

    python -m benchmarks.server_kills [KILLS]

KILLS is 200 by default. With MEDTASK_DATABASE_URL set to an empty database, the event is on PostgreSQL.
After each kill the event must be in its old state or its new one, and the retry must succeed.
"""

import hashlib
import itertools
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import urllib3
from sqlalchemy import func, select

from benchmarks.server_process import Command, Server, served, upload, wait_until
from scorer import load_gold
from scorer.tasks.packs import pack_bytes
from server.event.event import Event
from server.gold.versions import current_versions
from server.organising.backup import restore
from server.organising.creation import create_event
from server.store.database import URL_VARIABLE
from server.store.models import AuditEntry, Scoring, Submission, Upload
from server.teams.accounts import add_team

ROWS, TEAMS = 200, 4
TASKS = OPEN, CORRECTED, PUBLISHED = "open", "corrected", "published"
TASK_FILE = 'name = "kills"\nkind = "labels"\nmetric = "accuracy"\nlabels = { 0 = "no", 1 = "yes" }\n'


def require(holds: object, claim: str) -> None:
    if not holds:
        raise AssertionError(f"It is not true that {claim}.")


def labels(seed: int) -> list[int]:
    return random.Random(seed).choices([0, 1], k=ROWS)


def table(seed: int) -> bytes:
    return "".join(
        ["Id,Predicted\n", *(f"{row},{label}\n" for row, label in enumerate(labels(seed)))]
    ).encode()


class KillTrial:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / "event"
        self.generator, self.seeds = random.Random(0), itertools.count()
        # What must be there: by submission, its task and the seed of its file; by digest, a gold's seed.
        self.acknowledged: dict[int, tuple[str, int]] = {}
        self.golds: dict[str, int] = {}
        self.seconds: dict[str, float] = {}
        self.outcomes: Counter[str] = Counter()
        self.final_board: Any = None
        (root / "task.toml").write_text(TASK_FILE)
        create_event(self.folder, "benchmark", "Kills")
        for task in TASKS:
            self.run(
                "task add", "--gold", self.new_pack(), "--name", task, "--daily_quota", 0, "--no_private"
            )
        self.event = Event.open(self.folder)
        self.tokens = [add_team(self.event, "benchmark", f"Team {number}") for number in range(TEAMS)]
        self.server: Server

    def new_pack(self) -> Path:
        (self.root / "gold.csv").write_bytes(table(seed := next(self.seeds)))
        gold = load_gold(self.root / "gold.csv", task=self.root / "task.toml")
        self.golds[gold.digest] = seed
        (self.root / "gold.pack").write_bytes(pack_bytes(gold))
        return self.root / "gold.pack"

    def run(self, command: str, *options: object) -> None:
        began = Command(*command.split(), self.folder, *options)
        require(began.wait() == 0, f"{command} succeeds")

    def killed(self, command: str, *options: object) -> bool:
        """At a random moment of the command's work. False if it had ended by then."""
        running = Command(*command.split(), self.folder, *options)
        span = self.seconds.get(command)
        status = running.wait(span and self.generator.uniform(0, 1.1 * span))
        if status is None and running.kill():
            # Let later moments creep outwards, as the work grows.
            self.seconds[command] *= 1.1
            return True
        require(running.wait() == 0, f"{command} succeeds")
        self.seconds[command] = running.seconds
        return False

    def send(self, token: str, task: str) -> None:
        """A new file, again and again until it is answered."""
        seed, give_up = next(self.seeds), time.monotonic() + 120
        while True:
            try:
                response = upload(self.server.url, token, task, table(seed))
                break
            except urllib3.exceptions.HTTPError:
                require(time.monotonic() < give_up, "the server comes back")
                time.sleep(0.05)
        require(response.status in (200, 201), f"an upload is accepted ({response.status})")
        self.acknowledged[response.json()["id"]] = task, seed
        self.outcomes["uploads that were stored, but answered only on a retry"] += response.status == 200

    @contextmanager
    def uploading(self, task: str, teams: int = 1, pause: float = 0.5) -> Iterator[None]:
        stop = threading.Event()

        def keep_sending(token: str) -> None:
            self.send(token, task)
            while not stop.wait(pause):
                self.send(token, task)

        with ThreadPoolExecutor(teams) as pool:
            runs = pool.map(keep_sending, self.generator.sample(self.tokens, teams))
            try:
                yield
            finally:
                stop.set()
                list(runs)

    def check_uploads(self, event: Event, expected: set[int]) -> set[int]:
        """Each is whole, and has the right score on the gold in force. Returns all that are stored."""
        with event.database.read() as session:
            versions = current_versions(session)
            query = (
                select(Submission.id, Submission.digest, Upload.data, Scoring.score)
                .join(Upload)
                .join(Scoring)
            )
            rows = session.execute(
                query.where(Scoring.version_id.in_([each.id for each in versions.values()]))
            ).all()
            require(
                len(rows) == session.scalar(select(func.count(Submission.id))), "every upload has one score"
            )
        stored = {row.id: row for row in rows}
        require(expected <= stored.keys(), "every acknowledged upload is stored")
        truths = {task: labels(self.golds[version.digest]) for task, version in versions.items()}
        for number in expected:
            (task, seed), row = self.acknowledged[number], stored[number]
            require(
                row.data == table(seed) and row.digest == hashlib.sha256(row.data).hexdigest(), "it is whole"
            )
            right = sum(a == b for a, b in zip(labels(seed), truths[task], strict=True))
            require(row.score == right / ROWS, "its score is that on the gold in force")
        return set(stored)

    def logged(self, action: str) -> int:
        with self.event.database.read() as session:
            return session.scalar(select(func.count()).where(AuditEntry.action == action)) or 0

    def board(self) -> Any:
        return urllib3.request(
            "GET", f"{self.server.url}/api/v1/tasks/{PUBLISHED}/leaderboard", timeout=60
        ).json()

    def kill_uploads(self) -> bool:
        # With no connection left open here, the next start must recover the database by itself.
        self.event.database.close()
        goal = len(self.acknowledged) + TEAMS
        with self.uploading(OPEN, TEAMS, pause=0):
            wait_until(lambda: len(self.acknowledged) >= goal, "uploads")
            time.sleep(self.generator.uniform(0, 0.1))
            self.server.kill()
            self.server.start()
        return True

    def kill_publishing(self) -> bool:
        before, logged = self.board(), self.logged("publish")
        with self.uploading(OPEN):
            hit = self.killed("publish", "--task", PUBLISHED)
        done = self.logged("publish") - logged
        self.outcomes["publications killed after their commit"] += hit and done
        if not done:
            require(self.board() == before, "an unfinished publication shows nothing")
            self.run("publish", "--task", PUBLISHED)
        # The server takes over the statistics of a command that was killed after its commit.
        wait_until(lambda: self.board()["entries"][0]["interval"], "the intervals")
        after = self.board()
        self.final_board = self.final_board or after
        require(after == self.final_board, "the final board is whole")
        self.run("publish", "--task", PUBLISHED, "--undo")
        return hit

    def kill_replacement(self) -> bool:
        options, logged = (CORRECTED, "--gold", self.new_pack(), "--apply"), self.logged("replace gold")
        with self.uploading(CORRECTED, pause=2):
            hit = self.killed("gold replace", *options)
        self.check_uploads(self.event, set(self.acknowledged))
        self.outcomes["replacements killed after their switch"] += (
            hit and self.logged("replace gold") - logged
        )
        self.run("gold replace", *options)
        require(self.logged("replace gold") == logged + 1, "the gold is replaced once")
        return hit

    def kill_backup(self) -> bool:
        backup, before = self.root / "backups/backup.zip", set(self.acknowledged)
        earlier = backup.read_bytes() if backup.exists() else None
        with self.uploading(OPEN):
            hit = self.killed("backup", "--output", backup)
        self.outcomes["backups that left scratch files for the retry"] += (
            len(list(backup.parent.iterdir())) > 1
        )
        if not backup.exists() or backup.read_bytes() == earlier:
            self.run("backup", "--output", backup)
        with tempfile.TemporaryDirectory() as restored, patch.dict(os.environ, {URL_VARIABLE: ""}):
            restore(backup, Path(restored))
            event = Event.open(Path(restored))
            with closing(event.database):
                self.check_uploads(event, before)
        return hit

    def go(self, kills: int) -> None:
        rounds: list[Callable[[], bool]] = [
            self.kill_uploads,
            self.kill_publishing,
            self.kill_replacement,
            self.kill_backup,
        ]
        with closing(self.event.database), served(self.folder, "--workers", "2") as self.server:
            for token, task in itertools.product(self.tokens, (CORRECTED, PUBLISHED)):
                self.send(token, task)
            for done, attempt in enumerate(itertools.islice(itertools.cycle(rounds), kills), 1):
                while not attempt():
                    pass
                self.outcomes[attempt.__name__.replace("kill_", "kills of ")] += 1
                stored = self.check_uploads(self.event, set(self.acknowledged))
                require(stored == self.acknowledged.keys(), "no upload is stored twice")
                if done % 20 == 0:
                    print(f"{done} kills so far", file=sys.stderr)
            self.run("backup", "--output", self.root / "backups/backup.zip")
        require(not list(self.root.rglob(".medtask-*")), "no scratch file is left")


def main(kills: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        trial = KillTrial(Path(scratch))
        trial.go(kills)
    database = trial.event.database.engine.dialect.name
    print(f"{database}: {kills} kills, {len(trial.acknowledged):,} uploads, nothing lost")
    for what, count in sorted(trial.outcomes.items()):
        print(f"{count:5} {what}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
