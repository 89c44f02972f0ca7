"""Which files a team may have, and the log of those that it took."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server import times
from server.errors import NotFound, TooMany
from server.event.deadlines import check_approved
from server.event.event import Event
from server.event.rules import Rules
from server.files.releasing import all_files, availability
from server.store.models import Download, ReleasedFile, Team

# A download holds one of a worker's 64 threads for as long as it lasts. The rest are kept for uploads.
AT_ONCE, AT_ONCE_FOR_A_TEAM = 32, 4
# A client may fetch a file in many ranges, or resume it the next morning.
_ONE_DOWNLOAD = timedelta(days=1)
_running: Counter[int] = Counter()
_counting = threading.Lock()


@dataclass(frozen=True)
class LoggedDownload:
    at: datetime
    team: str
    task: str
    name: str
    sha256: str


def files_for(session: Session, rules: Rules, team_id: int, task: str) -> list[ReleasedFile]:
    """Only an approved team gets any, and those of a phase only once it has opened."""
    check_approved(session, team_id)
    rules.task(task)
    return [file for file in all_files(session) if file.task == task and availability(rules, file) == "now"]


def file_for(event: Event, team_id: int, task: str, name: str) -> ReleasedFile:
    rules = event.rules
    with event.database.read() as session:
        files = {file.name: file for file in files_for(session, rules, team_id, task)}
    # A file that is yet to be released is answered like one that does not exist.
    if name not in files:
        raise NotFound(f"No such file. {task} has: {', '.join(files) or 'none yet'}.")
    return files[name]


@contextmanager
def download_slot(team_id: int) -> Iterator[None]:
    with _counting:
        if _running[team_id] >= AT_ONCE_FOR_A_TEAM or _running.total() >= AT_ONCE:
            until = times.now() + timedelta(seconds=30)
            raise TooMany("Too many downloads are running at once. Try again in half a minute.", until)
        _running[team_id] += 1
    try:
        yield
    finally:
        with _counting:
            _running[team_id] -= 1


def log_download(event: Event, team_id: int, file: ReleasedFile, *, in_parts: bool) -> None:
    """A part belongs to the team's recent download of the file. If there is none, it begins one."""
    what = {"team_id": team_id, "task": file.task, "name": file.name, "sha256": file.sha256}
    recent = select(Download.id).filter_by(**what).where(Download.at > times.now() - _ONE_DOWNLOAD)
    with event.database.write(changes_boards=False) as session:
        if not (in_parts and session.scalar(recent.limit(1))):
            session.add(Download(at=times.now(), **what))


def download_log(session: Session, last: int | None = None) -> list[LoggedDownload]:
    """The oldest first."""
    query = select(Download.at, Team.name, Download.task, Download.name, Download.sha256).join(Team)
    return [LoggedDownload(*row) for row in session.execute(query.order_by(Download.id.desc()).limit(last))][
        ::-1
    ]


def teams_served(session: Session) -> dict[tuple[str, str, str], int]:
    """By task, name and SHA-256, how many teams have downloaded a file."""
    file = Download.task, Download.name, Download.sha256
    rows = session.execute(select(*file, func.count(Download.team_id.distinct())).group_by(*file))
    return {(task, name, digest): teams for task, name, digest, teams in rows}
