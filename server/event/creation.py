"""Starting an event, and adding a task to its rules."""

import json
import secrets
import shutil
from datetime import datetime
from pathlib import Path

from sqlalchemy.orm import Session

from scorer.reading.files import Source, new_folder, replacing
from scorer.reading.problems import InputError
from server.event import audit
from server.event.event import DATABASE_FILE, Event, configured_postgres
from server.event.rules import RULES_FILE, parse_rules, read_rules
from server.gold.versions import add_gold
from server.store.database import Database, outages_named
from server.store.models import GoldVersion, Organiser, State
from server.store.schema import prepare_empty
from server.teams.accounts import issue_token

_STARTER = Path(__file__).with_name("starter")


def new_sqlite(folder: Path) -> Database:
    # SQLite gives its other files this one's permissions.
    (folder / DATABASE_FILE).touch(0o600, exist_ok=False)
    return Database.sqlite(folder / DATABASE_FILE)


def create_event(folder: Path, actor: str, title: str) -> str:
    """Returns the first organiser's token."""
    with new_folder(folder) as scratch:
        shutil.copytree(_STARTER, scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        scratch.chmod(0o700)
        starter = (scratch / RULES_FILE).read_text("utf-8")
        (scratch / RULES_FILE).write_text(starter.replace('"A shared task"', _toml(title)), "utf-8")
        read_rules(scratch)
        database = configured_postgres() or new_sqlite(scratch)
        try:
            prepare_empty(database)
            organiser = Organiser(name="organiser")
            token = issue_token(organiser)
            with outages_named(), Session(database.engine) as session, session.begin():
                session.add_all([State(id=1, revision="new", secret=secrets.token_hex(32)), organiser])
                audit.record(session, actor, "create event", title)
        finally:
            database.close()
    return token


def add_phase(
    event: Event,
    actor: str,
    task: str,
    title: str,
    phase: str,
    gold: GoldVersion,
    settings: dict[str, object],
) -> None:
    """Append a phase, and its task if that is new, leaving the rest of the file as the organiser wrote it."""
    path = event.folder / RULES_FILE
    tasks = read_rules(event.folder).tasks
    if task in tasks and phase in tasks[task].phases:
        raise InputError(f"The event already has {task}/{phase}; add another phase with --phase NAME")
    lines = [] if task in tasks else ["", f"[tasks.{_key(task)}]", f"title = {_toml(title)}"]
    lines += ["", f"[tasks.{_key(task)}.phases.{_key(phase)}]", f"gold = {_toml(gold.name)}"]
    lines += [f"{key} = {_toml(value)}" for key, value in settings.items() if value]
    text = "\n".join([*Source.read(path).text().splitlines(), *lines, ""])
    parse_rules(text, event.folder)
    # The gold is committed before the rules that name it take their place.
    with replacing(path) as scratch, event.database.write() as session:
        scratch.write_text(text, "utf-8")
        add_gold(session, actor, gold)
        audit.record(session, actor, "add phase", f"{task}/{phase}")


def _key(name: str) -> str:
    return f'"{name}"' if "." in name else name


def _toml(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else json.dumps(value, ensure_ascii=False)
