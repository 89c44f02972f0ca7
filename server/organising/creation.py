"""Starting an event, and adding a task to its rules."""

import secrets
import shutil
import tomllib
from datetime import datetime
from pathlib import Path

import tomlkit
from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.core.task import Task
from scorer.reading.files import Source, new_folder, replacing
from scorer.reading.problems import InputError
from scorer.tasks.task_files import BUILT_IN, load_task
from server.event import audit
from server.event.event import Event, configured_postgres
from server.event.folder import DATABASE_FILE
from server.event.rule_changes import log_edit, record_rules
from server.event.rules import RULES_FILE, parse_rules, read_rules
from server.gold.versions import current_versions, is_same_task, loaded_gold
from server.organising.adding_gold import AddedGold, NewGold, store_gold
from server.store.database import Database, outages_named
from server.store.models import AuditEntry, Organiser, State
from server.store.schema import prepare_empty
from server.teams.accounts import issue_token

_STARTER = Path(__file__).with_name("starter")


def new_sqlite(folder: Path) -> Database:
    # SQLite gives its other files this one's permissions.
    (folder / DATABASE_FILE).touch(0o600, exist_ok=False)
    database = Database.sqlite(folder / DATABASE_FILE)
    # This lets the file shrink, and is quick to set only while it is empty.
    database.run_script("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
    return database


def create_event(folder: Path, actor: str, title: str) -> str:
    """Returns the first organiser's token."""
    with new_folder(folder) as scratch:
        shutil.copytree(_STARTER, scratch, dirs_exist_ok=True, copy_function=shutil.copyfile)
        scratch.chmod(0o700)
        starter = tomlkit.parse((scratch / RULES_FILE).read_text("utf-8"))
        starter["title"] = title
        (scratch / RULES_FILE).write_text(tomlkit.dumps(starter), "utf-8")
        rules = read_rules(scratch)
        database = configured_postgres() or new_sqlite(scratch)
        try:
            prepare_empty(database)
            organiser = Organiser(name="organiser")
            token = issue_token(organiser)
            with outages_named(), Session(database.engine) as session, session.begin():
                session.add_all([State(id=1, revision="new", secret=secrets.token_hex(32)), organiser])
                audit.record(session, actor, "create event", title)
                record_rules(session, rules)
        finally:
            database.close()
    return token


def add_phase(
    event: Event, actor: str, task: str, title: str, phase: str, gold: NewGold, settings: dict[str, object]
) -> AddedGold:
    """Add a phase, and its task if that is new, leaving the rest of the file as the organiser wrote it.

    If this is killed at any point, the same call again finishes it.
    """
    path = event.folder / RULES_FILE
    table = {"gold": gold.name} | {key: value for key, value in settings.items() if value}
    parse_rules(_with_phase(path, task, title, phase, table), event.folder)
    # The gold is committed before the rules that name it take their place.
    added = store_gold(event, actor, gold)
    # The write lock also makes two of these commands take turns at the file.
    with event.database.write() as session:
        log_edit(session, read_rules(event.folder))
        text = _with_phase(path, task, title, phase, table)
        record_rules(session, parse_rules(text, event.folder))
        is_new = text != Source.read(path).text()
        logged = select(AuditEntry.id).filter_by(action="add phase", detail=f"{task}/{phase}")
        if is_new or not session.scalar(logged.limit(1)):
            audit.record(session, actor, "add phase", f"{task}/{phase}")
        session.flush()
        if is_new:
            # Where the file is a link, its target is what the organiser edits.
            with replacing(path.resolve()) as scratch:
                scratch.write_bytes(text.encode())
                shutil.copymode(path, scratch)
    return added


def check_task_name(event: Event, name: str, task: Task) -> None:
    """All phases of a task are on packs of one task, and a built-in task's name is for its own packs."""
    phases = event.rules.tasks[name].phases.values() if name in event.rules.tasks else ()
    with event.database.read() as session:
        versions = current_versions(session)
    meant = [loaded_gold(event, versions[phase.gold]).gold.task for phase in phases if phase.gold in versions]
    if not meant and name != task.name and name.lower() in {path.stem for path in BUILT_IN.glob("*.toml")}:
        meant = [load_task(name)]
    if meant and not any(is_same_task(task, other) for other in meant):
        raise InputError(
            f"This pack is for the task {task.name} ({task.kind}), but {name} is the task {meant[0].name} "
            f"({meant[0].kind}); give it another --name"
        )


def _with_phase(path: Path, task: str, title: str, phase: str, table: dict[str, object]) -> str:
    text = Source.read(path).text()
    known = parse_rules(text, path.parent).tasks.get(task)
    if known and phase in known.phases:
        written = tomllib.loads(text)["tasks"][task]["phases"][phase]
        if written == table:
            return text
        raise InputError(f"The event already has {task}/{phase}; add another phase with --phase NAME")
    heading = {} if known else {"title": title}
    # With "+00:00" in place of tomlkit's "Z", a time reads as it was typed.
    table = {key: tomlkit.value(x.isoformat()) if isinstance(x, datetime) else x for key, x in table.items()}
    added = tomlkit.dumps({"tasks": {task: {**heading, "phases": {phase: table}}}})
    # Appended, so that each comment stays beside the table that it was written for.
    newline = "\r\n" if "\r\n" in text else "\n"
    return text.rstrip() + f"\n\n{added}".replace("\n", newline)
