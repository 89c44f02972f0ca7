"""Version 1 of the API."""

import json
import re
from collections.abc import Callable
from typing import Any

from apiflask import APIBlueprint, APIFlask
from flask import Response, g, request

from scorer.reading.problems import InputError
from server.boards.public import public_board
from server.boards.standings import Board
from server.boards.visibility import view_of
from server.errors import NotSignedIn
from server.event.deadlines import current_phase, featured_phase
from server.event.rules import Phase
from server.store.models import Team
from server.teams.accounts import authenticate
from server.teams.flags import note_address
from server.uploads.accepting import Incoming, accept, phase_for_upload
from server.uploads.history import History, Record, history_of
from server.web import schemas
from server.web.context import allow_upload_body, client_address, event, received_at
from server.web.public import statuses

SPEC_PATH = "/api/v1/openapi.json"
routes = APIBlueprint("api", __name__, url_prefix="/api/v1", tag="Leaderboard")

_SUBMISSION_FIELDS = (
    "id",
    "digest",
    "received_at",
    "system",
    "description",
    "paper_url",
    "code_url",
    "outside_data",
)
_FAILURES = {
    401: "The token is missing or not known.",
    403: "The team is not approved, or the phase is not open.",
    404: "No such task, phase or board.",
    413: "The file is over the size limit.",
    422: "The request or its file is invalid. It cost no quota.",
    429: "The quota is used up, or there were too many invalid uploads, downloads or wrong tokens.",
    503: "The database or the disk failed. It is safe to send the request again.",
}


def _body(description: str, schema: str) -> dict[str, Any]:
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}
    return {"description": description, "content": content}


def failures(*codes: int) -> dict[Any, Any]:
    return {status: _body(_FAILURES[status], "Invalid" if status == 422 else "Failure") for status in codes}


def describe(app: APIFlask) -> None:
    app.description = "Upload predictions with your team's token, and read the boards."
    app.security_schemes = {"token": {"type": "http", "scheme": "bearer"}}
    app.config.update(AUTO_404_RESPONSE=False, AUTO_VALIDATION_ERROR_RESPONSE=False, AUTO_SERVERS=False)
    app.spec_processor(_finish_spec)


def _finish_spec(spec: Any) -> dict[str, Any]:
    for model in (schemas.FailureJson, schemas.InvalidJson):
        spec["components"]["schemas"][model.__name__] = model.model_json_schema()
    return json.loads(re.sub(r'(?<=[a-z])Json"', '"', json.dumps(spec)))


def authenticated_team() -> Team:
    """The team whose token the request bears. The API never looks at cookies."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    team = authenticate(event(), token, client_address()) if scheme.lower() == "bearer" else None
    if not isinstance(team, Team):
        raise NotSignedIn(
            "The team's token is missing or not known; send it as `Authorization: Bearer TOKEN`."
        )
    return team


@routes.before_request
def _authenticate() -> None:
    """This runs before any body is read."""
    if request.endpoint in ("api.submit", "api.submissions"):
        g.team = authenticated_team()
        allow_upload_body()


@routes.get("/tasks")
@routes.output(schemas.TasksJson)
@routes.doc(operation_id="tasks", responses=failures(503))
def tasks() -> dict[str, Any]:
    """List the tasks and their phases."""
    rules, listed = event().rules, []
    for name, by_phase in statuses().items():
        phases = [
            {"name": phase, "status": status, **rules.phase(name, phase).model_dump(exclude={"gold"})}
            for phase, status in by_phase.items()
        ]
        listed.append({"name": name, "title": rules.task(name).title, "phases": phases})
    return {"tasks": listed}


@routes.get("/tasks/<task>/leaderboard")
@routes.input(schemas.BoardQuery, location="query", arg_name="query")
@routes.output(schemas.LeaderboardJson)
@routes.doc(operation_id="leaderboard", responses=failures(404, 422, 503))
def leaderboard(task: str, query: schemas.BoardQuery) -> Response:
    """Read a board."""
    phase, part = _named(task, query.phase, featured_phase), query.part or None
    body = event().cached(("json", phase.key, part), lambda: _board_json(public_board(event(), phase, part)))
    return Response(body, mimetype="application/json")


@routes.post("/tasks/<task>/submissions")
@routes.input(schemas.UploadForm, location="files", arg_name="form")
@routes.output(schemas.ReceiptJson, status_code=201, description="Stored and scored.")
@routes.doc(
    operation_id="submit",
    security="token",
    responses={200: _body("The same bytes as before. It cost no quota.", "Receipt"), **failures(*_FAILURES)},
)
def submit(task: str, form: schemas.UploadForm) -> tuple[dict[str, Any], int]:
    """Upload a file of predictions."""
    if "phase" in request.args:
        raise InputError("phase: send it as a form field, not in the address")
    moment = received_at()
    note_address(event(), g.team.id, client_address())
    phase = phase_for_upload(event(), task, form.phase, g.team.id, moment)
    incoming = Incoming(
        g.team.id, form.file.stream, form.file.filename or "", moment, form.system, form.description
    )
    accepted = accept(event(), phase, incoming)
    history = _history(phase, only=accepted.submission_id)
    receipt = _submission(history, history.records[0])
    if accepted.repeat and history.final_id and not receipt["final"]:
        receipt["warnings"].append(
            f"Sending a file again does not choose it: your final entry is {history.final_id}"
        )
    receipt |= _standing(history) | {"repeat": accepted.repeat, "updated": accepted.updated}
    return receipt, 200 if accepted.repeat else 201


@routes.get("/tasks/<task>/submissions")
@routes.input(schemas.PhaseQuery, location="query", arg_name="query")
@routes.output(schemas.HistoryJson)
@routes.doc(operation_id="submissions", security="token", responses=failures(401, 404, 429, 503))
def submissions(task: str, query: schemas.PhaseQuery) -> dict[str, Any]:
    """List your team's uploads, with its quota and deadline."""
    phase = _named(task, query.phase, current_phase)
    history = _history(phase)
    return {
        **_standing(history),
        "closes": history.deadline,
        "submissions": [_submission(history, record) for record in history.records],
    }


def _named(task: str, name: str, default: Callable[[dict[str, str]], str]) -> Phase:
    rules = event().rules
    if not name and len(rules.task(task).phases) > 1:
        name = default(statuses()[task])
    return rules.phase(task, name or None)


def _history(phase: Phase, only: int | None = None) -> History:
    rules = event().rules
    with event().database.read() as session:
        return history_of(session, view_of(session, rules, phase), g.team.id, only)


def _standing(history: History) -> dict[str, Any]:
    return {
        "task": history.view.phase.task,
        "phase": history.view.phase.name,
        "quota": history.quota,
        "final_id": history.final_id,
        "final_rule": history.view.entry_rule.text,
    }


def _submission(history: History, record: Record) -> dict[str, Any]:
    submission = record.submission
    figures = record.figures.get(history.view.part or "")
    return {
        **{name: getattr(submission, name) for name in _SUBMISSION_FIELDS},
        **(vars(figures) if figures else dict.fromkeys(("score", "metrics", "worst_group"))),
        "part": history.view.part,
        "final": submission.id == history.final_id,
        "warnings": [*record.warnings, *record.problems],
    }


def _board_json(board: Board) -> bytes:
    rows = [vars(entry) | vars(entry.figures) for entry in board.entries]
    body = {
        "task": board.view.phase.task,
        "phase": board.view.phase.name,
        "part": board.part,
        "tie_rule": board.tie_rule,
        "fed_back": board.fed_back,
        "entries": [row for row in rows if not row["baseline"]],
        "baselines": [row for row in rows if row["baseline"]],
    }
    return schemas.LeaderboardJson.model_validate(body).model_dump_json().encode()
