"""Released data: a team's downloads, in the browser and through the API."""

from contextlib import ExitStack
from datetime import datetime
from typing import Any
from urllib.parse import quote

from apiflask import APIBlueprint
from flask import Response, request
from pydantic import BaseModel, ConfigDict, Field
from werkzeug.wsgi import FileWrapper

from server.errors import Forbidden
from server.files.chunks import CHUNK_BYTES, ChunkReader
from server.files.downloading import download_slot, file_for, files_for, log_download
from server.store.models import ReleasedFile
from server.web.api import authenticated_team, failures
from server.web.context import event, signed_in_team

routes = APIBlueprint("files", __name__, tag="Leaderboard")
_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_SENT: dict[Any, Any] = {
    200: {"description": "The file. Its ETag is its SHA-256.", "content": _BYTES},
    206: {"description": "The part that a Range header asked for.", "content": _BYTES},
}


class FileDetails(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    phase: str | None = Field(description="Null for a file of the whole task.")
    size: int = Field(description="In bytes.")
    sha256: str
    added_at: datetime


class FileList(BaseModel):
    task: str
    files: list[FileDetails]


@routes.get("/api/v1/tasks/<task>/files")
@routes.output(FileList)
@routes.doc(operation_id="files", security="token", responses=failures(401, 403, 404, 429, 503))
def listing(task: str) -> dict[str, object]:
    """List the data that your team may download. A phase's files appear when it opens."""
    team, rules = authenticated_team(), event().rules
    with event().database.read() as session:
        return {"task": task, "files": files_for(session, rules, team.id, task)}


@routes.get("/api/v1/tasks/<task>/files/<name>")
@routes.doc(
    operation_id="download",
    security="token",
    responses=failures(401, 403, 404, 429, 503) | _SENT,
)
def fetch(task: str, name: str) -> Response:
    """Download a file. The organisers see who downloaded what."""
    return _sent(authenticated_team().id, task, name)


@routes.get("/files/<task>/<name>")
@routes.doc(hide=True)
def download(task: str, name: str) -> Response:
    return _sent(signed_in_team().id, task, name)


@routes.app_template_global()
def team_files(task: str) -> list[ReleasedFile]:
    """For the signed-in team's pages."""
    team, rules = signed_in_team(), event().rules
    with event().database.read() as session:
        try:
            return files_for(session, rules, team.id, task)
        except Forbidden:
            return []


def _sent(team_id: int, task: str, name: str) -> Response:
    file = file_for(event(), team_id, task, name)
    body = FileWrapper(ChunkReader(event().database, file), CHUNK_BYTES)  # type: ignore[arg-type]
    response = Response(body, mimetype="application/octet-stream")
    # The first name is for clients that read only ASCII.
    plain = name.encode("ascii", "replace").decode().replace("?", "_")
    response.headers.set(
        "Content-Disposition", "attachment", **{"filename": plain, "filename*": f"UTF-8''{quote(name)}"}
    )
    response.content_length = file.size
    response.set_etag(file.sha256)
    response.make_conditional(request, accept_ranges=True, complete_length=file.size)
    if request.method == "GET" and response.status_code in (200, 206):
        with ExitStack() as slot:
            slot.enter_context(download_slot(team_id))
            log_download(event(), team_id, file, in_parts=response.status_code == 206)
            response.call_on_close(slot.pop_all().close)
    return response
