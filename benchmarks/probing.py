"""Whether a team can lift its final score by probing the leaderboard, on a real event with synthetic labels.

Each strategy reads only its own receipts. Its gain is its published score, less that of the file that it
began with. By chance alone, the same strategy is given random receipts.

    python benchmarks/probing.py
"""

import io
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner

from scorer.core.counts import Ints
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.labels.submission import label_submission
from scorer.kinds.table_task import TableTask
from scorer.output.tables import TextTable
from scorer.tasks.packs import pack_bytes
from server import times
from server.boards.standings import standings
from server.boards.visibility import view_of
from server.cli import main as leaderboard
from server.errors import TooMany
from server.event.event import Event
from server.gold.versions import FINAL, current_version, loaded_gold
from server.organising.creation import create_event
from server.organising.publication import publish
from server.store.database import Database
from server.store.models import State
from server.teams.accounts import add_team
from server.uploads.accepting import Incoming, accept
from server.uploads.history import choose_final, history_of

ROWS, UPLOADS, A_DAY, ACCURACY = 600, 150, 5, 0.6
TASK = TableTask("probed", "labels", "Probed", {0: "no", 1: "yes"}, metric="accuracy")
IDS = [str(row) for row in range(ROWS)]
# Sends a file's labels, and gives the score on its receipt.
Upload = Callable[[Ints], float]
Strategy = Callable[[Ints, Upload, np.random.Generator], Ints]


def one_row(start: Ints, upload: Upload, rng: np.random.Generator) -> Ints:
    """Changes one row an upload, and keeps the change if the score rises."""
    labels, best = start, upload(start)
    for row in rng.permutation(ROWS)[: UPLOADS - 2]:
        changed = labels ^ (np.arange(ROWS) == row)
        if (score := upload(changed)) > best:
            labels, best = changed, score
    return labels


def regression(start: Ints, upload: Upload, rng: np.random.Generator) -> Ints:
    """Changes half of the rows at random, and estimates from all the scores which rows were wrong."""
    changes = rng.integers(0, 2, (UPLOADS - 1, ROWS))
    scores = np.array([upload(start ^ change) for change in changes])
    effects = np.linalg.lstsq(changes - changes.mean(axis=0), scores - scores.mean(), rcond=None)[0]
    return start ^ (effects > np.quantile(effects, 0.8))


def noise(start: Ints, upload: Upload, rng: np.random.Generator) -> Ints:
    """Sends files that differ by noise, for a phase in which the best upload counts."""
    for _ in range(UPLOADS - 1):
        upload(start ^ (rng.random(ROWS) < 0.05))
    return start


@dataclass(frozen=True)
class Gains:
    probing: float
    chance: float


def play(strategy: Strategy, options: list[str], seed: int) -> Gains:
    rng = np.random.default_rng(seed)
    truth = rng.integers(0, 2, ROWS)
    start = truth ^ (rng.random(ROWS) > ACCURACY)
    with tempfile.TemporaryDirectory() as scratch:
        event = _new_event(Path(scratch), truth, options, seed)
        with closing(event.database):
            score = _final_score(event, lambda upload: strategy(start, upload, rng))
            with event.database.read() as session:
                ranked = loaded_gold(event, current_version(session, TASK.name), session).rows(FINAL)
    before = (start == truth)[ranked].mean()
    unguided = strategy(start, lambda _labels: rng.random(), rng)
    return Gains(score - before, (unguided == truth)[ranked].mean() - before)


def _new_event(folder: Path, truth: Ints, options: list[str], seed: int) -> Event:
    (folder / "gold.pack").write_bytes(pack_bytes(LabelGold(TASK, IDS, truth.tolist())))
    create_event(folder / "event", "benchmark", "Probing")
    # The event's secret decides which rows are held back.
    with closing(Database.sqlite(folder / "event" / "event.db")) as database, database.write() as session:
        session.get_one(State, 1).secret = str(seed)
    command = ["task", "add", str(folder / "event"), "--gold", str(folder / "gold.pack"), *options]
    if (done := CliRunner().invoke(leaderboard, command)).exit_code:
        raise click.ClickException(done.output)
    return Event.open(folder / "event")


def _final_score(event: Event, choose: Callable[[Upload], Ints]) -> float:
    rules = event.rules
    sent: list[int] = []
    phase, began = rules.phase(TASK.name, None), times.now() - timedelta(days=UPLOADS)
    add_team(event, "benchmark", "Prober")

    def upload(labels: Ints) -> float:
        file = io.BytesIO(label_submission(IDS, labels.tolist()).encode())
        moment = began + timedelta(days=len(sent) // A_DAY)
        try:
            sent.append(accept(event, phase, Incoming(1, file, "run.csv", moment)).submission_id)
        except TooMany:
            return 0.0
        with event.database.read() as session:
            (receipt,) = history_of(session, view_of(session, rules, phase), 1, only=sent[-1]).records
        return max((figures.score for figures in receipt.figures.values()), default=0.0)

    upload(choose(upload))
    if phase.final_entry == "chosen":
        choose_final(event, 1, sent[-1])
    publish(event, "benchmark", phase)
    with event.database.read() as session:
        return standings(session, view_of(session, rules, phase)).entries[0].figures.score


def _mean_and_error(values: list[float]) -> str:
    return f"{np.mean(values):+.4f} ± {1.96 * np.std(values, ddof=1) / np.sqrt(len(values)):.4f}"


@click.command()
@click.option("--seeds", type=click.IntRange(2), default=10, show_default=True, help="Events for each row.")
def main(seeds: int) -> None:
    best = ["--final_entry", "best"]
    cases: list[tuple[Strategy, list[str]]] = [
        (one_row, []),
        (one_row, ["--no_private"]),
        (regression, []),
        (regression, ["--no_private"]),
        (noise, best),
        (noise, [*best, "--total_quota", "0"]),
    ]
    rows = []
    for strategy, options in cases:
        gains = [play(strategy, options, seed) for seed in range(seeds)]
        figures = [[each.probing for each in gains], [each.chance for each in gains]]
        rows.append([strategy.__name__, " ".join(options) or "none", *map(_mean_and_error, figures)])
    click.echo(TextTable("", ["Strategy", "Options", "Gain", "By chance"], rows, text_columns=2).terminal())


if __name__ == "__main__":
    main()
