"""The three exports, each a stream of named files that goes into a folder or a zip."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from sqlalchemy import select

from scorer.reading.files import new_folder, replacing
from server.event.event import Event
from server.exports.results import results_export
from server.exports.site import site_export
from server.exports.tables import csv_bytes
from server.store.models import Submission, Upload

Files = Iterable[tuple[str, bytes]]
_ENDING = re.compile(r"(\.[A-Za-z]{2,6}){1,2}$")


def upload_name(submission: Submission) -> str:
    """Nothing that a team typed reaches a path or a header, but for a plain extension."""
    ending = _ENDING.search(submission.file_name)
    return f"entry-{submission.id}{ending[0].lower() if ending else ''}"


def files_export(event: Event) -> Iterator[tuple[str, bytes]]:
    index = []
    with event.database.read() as session:
        for submission in session.scalars(select(Submission).order_by(Submission.id)).all():
            path = f"{submission.phase}/team-{submission.team_id}/{upload_name(submission)}"
            yield path, session.scalars(select(Upload.data).filter_by(submission_id=submission.id)).one()
            index.append([path, submission.id, submission.team.name, submission.system, submission.digest])
    yield "index.csv", csv_bytes(["path", "entry", "team", "system", "digest"], index)


EXPORTS: dict[str, Callable[[Event], Files]] = {
    "results": results_export,
    "site": site_export,
    "files": files_export,
}


def write_zip(files: Files, output: Path | IO[bytes]) -> None:
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)


def write_export(event: Event, kind: str, output: Path) -> None:
    """Only the site may be read by others."""
    files, private = EXPORTS[kind](event), kind != "site"
    if output.suffix.lower() == ".zip":
        with replacing(output, private=private) as scratch:
            write_zip(files, scratch)
        return
    with new_folder(output) as scratch:
        for name, content in files:
            path = scratch / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600 if private else 0o666)
            path.write_bytes(content)
        if not private:
            scratch.chmod(0o755)
