"""The demo's event: invented teams, and five weeks of their uploads."""

import io
import random
from datetime import timedelta
from pathlib import Path

from scorer.reading.files import Source, write_file
from scorer.tasks.packs import read_pack
from server import times
from server.boards.statistics import refresh_statistics
from server.demo.systems import DemoSystems
from server.event.event import Event
from server.event.rules import RULES_FILE, Phase
from server.files.releasing import NewFile, add_file
from server.gold.private_part import SplitChoice
from server.organising.adding_gold import NewGold
from server.organising.administration import mark_baseline
from server.organising.creation import add_phase
from server.organising.publication import publish
from server.teams import accounts
from server.teams.announcements import announce
from server.uploads.accepting import Incoming, accept
from server.uploads.describing import describe

ACTOR = "demo"
YOUR_TEAM = "Night Shift"
# Each team's name, and how much of the strongest system its best blend has.
_TEAMS = {
    "Span Doctors": 1.0,
    "فريق ابن سينا": 0.95,
    YOUR_TEAM: 0.6,
    "Équipe Stéthoscope": 0.55,
    "Token Triage": 0.35,
    "Second Opinion": 0.05,
}
_RULES = """\
version = 1
title = "Medical NLP demo"
subtitle = "Four shared tasks on synthetic data. The teams are invented, and the scores mean nothing."
home = "pages/home.md"
terms = "pages/terms.md"
registration = "approved"

[pages.about]
title = "About"
file = "pages/about.md"
"""
_ANNOUNCEMENT = (
    "The [final results of MedExACT](/tasks/medexact/test) are out. Its practice phase stays open."
)


def write_rules(folder: Path) -> None:
    write_file(folder / RULES_FILE, _RULES)
    for page in Path(__file__).with_name("pages").iterdir():
        write_file(folder / "pages" / page.name, page.read_bytes())


def play_season(event: Event, systems: dict[str, dict[str, DemoSystems]]) -> str:
    """Returns the token of the team that is yours to try."""
    today = times.now().replace(hour=23, minute=59, second=59, microsecond=0)
    blind = {
        "scores": "blind",
        "opens": today - timedelta(days=22),
        "closes": today - timedelta(days=8),
        "total_quota": 10,
    }
    running = {"scores": "live", "closes": today + timedelta(days=14), "daily_quota": 5}
    practice = running | {"opens": today - timedelta(days=36), "feedback": "detailed"}
    phases: dict[str, dict[str, dict[str, object]]] = {
        "medexact": {"practice": practice, "test": blind},
        "abstracts": {"test": running},
        "abjadmed": {"practice": practice, "test": blind | {"final_entry": "best"}},
        "linking": {"test": running},
    }
    tokens = {name: accounts.add_team(event, ACTOR, name) for name in ("Organisers", *_TEAMS)}
    terms = accounts.sha256(event.rules.text(event.rules.terms))
    accounts.register(event, "Late Arrivals", "team@example.org", "", terms, ACTOR)
    for name, by_phase in systems.items():
        for phase, each in by_phase.items():
            settings = phases[name][phase]
            live = settings["scores"] == "live"
            gold = _gold_for(f"{name}-{phase}", each.pack, live_test=phase == "test" and live)
            add_phase(event, ACTOR, name, gold.gold.task.title, phase, gold, settings)
            _fill(event, event.rules.phase(name, phase), each)
        _add_task_page(event, name)
        for path in by_phase["test"].corpus.released:
            add_file(event, ACTOR, NewFile(name, None, path.name, io.BytesIO(path.read_bytes())))
    publish(event, ACTOR, event.rules.phase("medexact", "test"))
    refresh_statistics(event)
    announce(event, ACTOR, _ANNOUNCEMENT)
    return tokens[YOUR_TEAM]


def _add_task_page(event: Event, task: str) -> None:
    path, heading = event.folder / RULES_FILE, f"[tasks.{task}]\n"
    write_file(path, path.read_text("utf-8").replace(heading, f'{heading}page = "pages/{task}.md"\n'))


def _gold_for(name: str, pack: Path, *, live_test: bool) -> NewGold:
    """Only a test that shows scores as it runs needs a private part."""
    source = Source.read(pack)
    choice = SplitChoice(share=0.7, seed=1) if live_test else SplitChoice(no_private=True)
    return NewGold(name, source, read_pack(source), choice)


def _fill(event: Event, phase: Phase, systems: DemoSystems) -> None:
    generator = random.Random(phase.key)
    start = phase.opens or times.now() - timedelta(days=7)

    def upload(team: str, day: int, data: bytes, system: str, description: str) -> int:
        with event.database.read() as session:
            team_id = accounts.find_team(session, team).id
        moment = start + timedelta(days=day, minutes=generator.randrange(24 * 60))
        name = f"predictions{systems.corpus.suffix}"
        incoming = Incoming(team_id, io.BytesIO(data), name, moment, system, description)
        number = accept(event, phase, incoming).submission_id
        describe(event, team_id, number, {"code_url": "https://example.org/code", "outside_data": "no"})
        return number

    for name, file in list(systems.files.items())[1:]:
        number = upload(
            "Organisers", 0, file.read_bytes(), f"{systems.corpus.recipe}, {name}", systems.corpus.description
        )
        mark_baseline(event, ACTOR, number, True)
    for team, best in _TEAMS.items():
        for day, progress in enumerate((0.3, 0.6, 0.5, 0.85, 1.0), 1):
            share = best * progress
            description = f"The strongest baseline on {share:.0%} of the items, and the weakest on the rest."
            upload(team, day, systems.blend(share, f"{phase.key} {team} {day}"), f"Blend v{day}", description)
