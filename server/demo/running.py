"""`leaderboard demo`: build the event in a temporary folder, serve it, and remove it."""

import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import click

from scorer.reading.files import write_file
from server.demo.corpora import write_corpora
from server.demo.linking import write_linking
from server.demo.season import ACTOR, YOUR_TEAM, play_season, write_rules
from server.demo.systems import build_systems
from server.event.event import Event
from server.organising.creation import create_event
from server.store.database import URL_VARIABLE
from server.web import serving
from server.web.app import create_app

_HOST = "127.0.0.1"
_BANNER = """
The demo, on synthetic data, is at {address}

Sign in at {address}/sign-in with either token.
  Team token ({team}): {team_token}
  Organiser token: {organiser_token}

Or upload from another terminal:
  {scorer} submit --server {address} --task abstracts --predictions {sample} --token {team_token}

Ctrl-C stops the demo and deletes it.
"""


def run_demo(port: int) -> None:
    # The demo must never write to a real event's database.
    os.environ.pop(URL_VARIABLE, None)
    # A port that is taken should fail now, not after the training.
    serving.listen(_HOST, port).close()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    folder, owner = Path(tempfile.mkdtemp(prefix="medtask-demo-")), os.getpid()
    try:
        _build_and_serve(folder, port)
    finally:
        # A worker that exits passes through here too.
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)


def _build_and_serve(folder: Path, port: int) -> None:
    click.echo("Writing four synthetic corpora and training the quick baselines.", err=True)
    corpora = [*write_corpora(folder / "corpora"), write_linking(folder / "corpora" / "linking")]
    systems = build_systems(corpora, folder)
    click.echo("Uploading as several teams.", err=True)
    organiser_token = create_event(folder / "event", ACTOR, "Demo")
    write_rules(folder / "event")
    event = Event.open(folder / "event")
    team_token = play_season(event, systems)
    sample = folder / "try-me.csv"
    write_file(sample, systems["abstracts"]["test"].blend(0.95, "sample"))
    listener = serving.listen(_HOST, port)
    banner = _BANNER.format(
        address=serving.address_of(listener),
        team=YOUR_TEAM,
        team_token=team_token,
        organiser_token=organiser_token,
        scorer=shutil.which("scorer", path=Path(sys.executable).parent) or "scorer",
        sample=sample,
    )
    serving.serve(event, create_app(event), listener, 2, lambda: click.echo(banner))
