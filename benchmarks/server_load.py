"""Deadline night on loopback: 500 teams, 20,000 earlier uploads, and a rush of MedDec-sized ones.

    python -m benchmarks.server_load CORPUS

CORPUS is a MedDec folder with a predictions.json. With MEDTASK_DATABASE_URL set to an empty
database, the event is on PostgreSQL. The load is generated on the same cores as it is served.
"""

import hashlib
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from typing import Any

import urllib3
from sqlalchemy import func, insert, select, text

from benchmarks.server_process import served, upload
from scorer import evaluate, load_gold
from scorer.reading.files import MAX_BYTES, Source
from scorer.tasks.packs import pack_bytes
from server import times
from server.boards.standings import standings
from server.boards.visibility import view_of
from server.event.event import Event
from server.gold.private_part import SplitChoice
from server.gold.scoring import score_file
from server.gold.versions import current_version, loaded_gold
from server.organising.adding_gold import NewGold
from server.organising.creation import add_phase, create_event
from server.store.models import Participation, Scoring, Submission, Upload
from server.teams import accounts

TEAMS, UPLOADS_EACH, RUSH_TEAMS, RUSH_SECONDS = 500, 40, 100, 10
TASK = "medexact"
BOARDS = {"page": f"/tasks/{TASK}", "API": f"/api/v1/tasks/{TASK}/leaderboard"}


def build_event(folder: Path, pack: Source, gold: Any, records: list[Any]) -> tuple[Event, list[str]]:
    """The phase `main` has 40 uploads a team. `fresh`, to compare with, has one."""
    create_event(folder, "benchmark", "Load")
    event = Event.open(folder)
    for phase in ("fresh", "main"):
        closes = times.now() - timedelta(hours=1) if phase == "fresh" else None
        add_phase(
            event,
            "benchmark",
            TASK,
            "Load",
            phase,
            NewGold(TASK, pack, gold, SplitChoice(no_private=True)),
            {"scores": "live", "closes": closes, "daily_quota": 1},
        )
    tokens = [accounts.add_team(event, "benchmark", f"Team {number}") for number in range(TEAMS)]
    with event.database.read() as session:
        loaded = loaded_gold(event, current_version(session, TASK))
    # Teams draw their earlier files from a pool, which is scored once.
    generator, pool = random.Random(0), []
    for number in range(200):
        chosen = [
            each | {"predictions": each["predictions"][:number]} for each in generator.sample(records, 2)
        ]
        data = json.dumps([each | {"n": number} for each in chosen]).encode()
        pool.append((data, score_file(loaded, Source("small.json", data), MAX_BYTES)))
    for phase, count in (("fresh", 1), ("main", UPLOADS_EACH)):
        for team in range(1, TEAMS + 1):
            store_uploads(event, f"{TASK}/{phase}", team, generator.sample(pool, count))
    if event.database.is_postgres:
        # Autovacuum would have done this long before a deadline.
        with event.database.write() as session:
            session.execute(text("ANALYZE"))
    return event, tokens


def store_uploads(event: Event, phase: str, team: int, files: list[tuple[bytes, Scoring]]) -> None:
    own = {"phase": phase, "team_id": team}
    common = own | {
        "gold": TASK,
        "file_name": "small.json",
        "extra": False,
        "system": "System",
        "description": "",
    }
    submissions = [
        common
        | {"digest": hashlib.sha256(data).hexdigest(), "received_at": times.now() - timedelta(days=2 + age)}
        for age, (data, _) in enumerate(files)
    ]
    with event.database.write() as session:
        session.add(Participation(**own))
        ids = session.scalars(
            insert(Submission).returning(Submission.id, sort_by_parameter_order=True), submissions
        )
        rows = [({"submission_id": number}, *file) for number, file in zip(ids, files, strict=True)]
        session.execute(insert(Upload), [key | {"data": data} for key, data, _ in rows])
        columns = Scoring.__table__.columns.keys()
        scorings = [
            {name: getattr(scoring, name) for name in columns} | own | key for key, _, scoring in rows
        ]
        session.execute(insert(Scoring), scorings)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def spread(seconds: list[float]) -> str:
    high = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(seconds):.3f} s, p95 {high:.3f} s, worst {max(seconds):.3f} s"


def read_while(url: str, going: Callable[[], bool], pause: float = 0, cookie: str = "") -> list[float]:
    seconds = []
    with urllib3.PoolManager(headers={"Cookie": cookie}) as connection:
        while going():
            took, response = timed(lambda: connection.request("GET", url, retries=False, timeout=60))
            if response.status != 200:
                raise RuntimeError(f"{url} answered {response.status}")
            seconds.append(took)
            time.sleep(pause)
    return seconds


def sign_in(url: str, token: str) -> str:
    """Returns the cookie."""
    form = urllib3.request("GET", f"{url}/sign-in")
    fields: dict[str, str | bytes] = {
        "token": token,
        "csrf_token": form.data.split(b'csrf_token" value="')[1].split(b'"')[0],
    }
    headers = {"Cookie": form.headers["Set-Cookie"].split(";")[0]}
    response = urllib3.request("POST", f"{url}/sign-in", fields=fields, headers=headers, redirect=False)
    return response.headers["Set-Cookie"].split(";")[0]


def measure_rebuilds(event: Event) -> None:
    rules = event.rules

    def rebuild(phase: str) -> None:
        with event.database.read() as session:
            standings(session, view_of(session, rules, rules.phase(TASK, phase)))

    pairs = [(timed(lambda: rebuild("fresh"))[0], timed(lambda: rebuild("main"))[0]) for _ in range(30)]
    few, many = map(statistics.median, zip(*pairs, strict=True))
    print(f"Ranking, uncached: {few:.4f} s with 500 uploads, {many:.4f} s with 20,000 ({many / few:.2f}x)")


def measure_reading(url: str, name: str, cookie: str = "", seconds: float = 3, clients: int = 8) -> None:
    end = time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        runs = pool.map(lambda _: read_while(url, lambda: time.monotonic() < end, 0, cookie), range(clients))
        took = [each for run in runs for each in run]
    print(f"Board ({name}), {clients} clients: {len(took) / seconds:,.0f} requests a second; {spread(took)}")


def measure_rush(url: str, tokens: list[str], data: bytes) -> None:
    """Each team has one upload left. Every fifth sends two files at once."""
    start = time.monotonic()
    jobs = [(place, copy) for place in range(RUSH_TEAMS) for copy in range(2 if place % 5 == 0 else 1)]

    def send(place: int, copy: int) -> tuple[float, int]:
        time.sleep(max(0, start + place * RUSH_SECONDS / RUSH_TEAMS - time.monotonic()))
        return timed(lambda: upload(url, tokens[place], TASK, data + b" " * copy).status)

    with ThreadPoolExecutor(len(jobs) + 4) as pool:
        sent = [pool.submit(send, *job) for job in jobs]
        readers = [
            pool.submit(read_while, url + path, lambda: not all(each.done() for each in sent), 0.2)
            for path in [*BOARDS.values()] * 2
        ]
        seconds, statuses = zip(*(each.result() for each in sent), strict=True)
        print(f"Rush: {dict(Counter(statuses))} in {time.monotonic() - start:.1f} s; {spread(list(seconds))}")
        reads = [took for reader in readers for took in reader.result()]
    print(f"Board during the rush, {len(reads)} requests: {spread(reads)}")


def main(corpus: Path) -> None:
    gold = load_gold(corpus / "data", raw_text_dir=corpus / "raw_text", stats_csv=corpus / "stats.csv")
    data = (corpus / "predictions.json").read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "event"
        event, tokens = build_event(folder, Source("gold", pack_bytes(gold)), gold, json.loads(data))
        print(f"{event.database.engine.dialect.name}; {len(gold.ids)} notes, uploads of {len(data):,} bytes")
        measure_rebuilds(event)
        with served(folder) as server:
            alone, quiet = [], []
            for token in tokens[-20:]:
                alone.append(timed(lambda: evaluate(gold, corpus / "predictions.json"))[0])
                took, response = timed(lambda: upload(server.url, token, TASK, data))  # noqa: B023
                if response.status != 201:
                    raise RuntimeError(f"an upload was answered {response.status}")
                quiet.append(took)
            ratio = statistics.median(quiet) / statistics.median(alone)
            print(f"Quiet upload: {spread(quiet)} ({ratio:.2f}x the scorer alone)")
            for name, path in BOARDS.items():
                measure_reading(server.url + path, name)
            measure_reading(server.url + BOARDS["page"], "page, signed in", sign_in(server.url, tokens[0]))
            measure_rush(server.url, tokens, data)
        with event.database.read() as session:
            today = select(func.count()).where(Submission.received_at > times.now() - timedelta(days=1))
            print(
                "Most uploads stored for one team, with a quota of 1:",
                max(session.scalars(today.group_by(Submission.team_id))),
            )
        event.database.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
