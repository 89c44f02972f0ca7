"""The exports, each a stream of named files that goes into a folder or a zip."""

import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from flask import Flask
from sqlalchemy import select

from scorer.output.tables import csv_bytes
from scorer.reading.files import new_folder, replacing
from scorer.reading.protection import protect_other_files
from server.boards.statistics import awaited_phases, refresh_in_background
from server.errors import Forbidden
from server.event.event import Event
from server.exports.overview import overview_export
from server.exports.results import results_export
from server.exports.site import site_export
from server.store.models import Submission, Upload

Files = Iterable[tuple[str, bytes]]
_ENDING = re.compile(r"(\.[A-Za-z]{2,6}){1,2}$")
_LONGEST_SLUG = 40
_ZIP_COMMENT = b"medtask-kit export"


def upload_name(submission: Submission) -> str:
    """Of what a team typed, only plain letters and digits reach a path or a header."""
    ending = _ENDING.search(submission.file_name)
    return f"entry-{submission.id}{ending[0].lower() if ending else ''}"


def _slug(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:_LONGEST_SLUG].rstrip("-")


def _upload_path(submission: Submission) -> str:
    """The team's number keeps apart names that come out alike, or that have no Latin letters."""
    slug = _slug(submission.team.name)
    name = f"{slug}-{upload_name(submission)}" if slug else upload_name(submission)
    return f"{submission.phase}/{slug or 'team'}-{submission.team_id}/{name}"


def files_export(event: Event) -> Iterator[tuple[str, bytes]]:
    index = []
    with event.database.read() as session:
        for submission in session.scalars(select(Submission).order_by(Submission.id)).all():
            path = _upload_path(submission)
            yield path, session.scalars(select(Upload.data).filter_by(submission_id=submission.id)).one()
            index.append([path, submission.id, submission.team.name, submission.system, submission.digest])
    yield "index.csv", csv_bytes(["path", "entry", "team", "system", "digest"], index)


def export_files(event: Event, app: Flask, kind: str) -> Files:
    if kind == "files":
        return files_export(event)
    if kind == "overview":
        return overview_export(event, event.rules.phases())
    if phases := awaited_phases(event):
        refresh_in_background(event)
        raise Forbidden(f"The rank ranges of {phases[0].key} are being computed; export in a minute.")
    return site_export(event, app) if kind == "site" else results_export(event)


def write_zip(files: Files, output: Path | IO[bytes]) -> None:
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = _ZIP_COMMENT
        for name, content in files:
            archive.writestr(name, content)


def _is_export(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == _ZIP_COMMENT
    return False


def write_export(files: Files, output: Path, *, private: bool) -> None:
    if output.suffix.lower() == ".zip":
        protect_other_files(output, _is_export, "an export")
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
