"""A team's own pages: where it stands, uploading, and its history."""

from apiflask import APIBlueprint
from flask import Response, render_template, request, url_for

from scorer.reading.problems import InputError
from server.boards.public import public_board
from server.boards.standings import Board, Standing
from server.boards.visibility import view_of
from server.event.rules import Phase
from server.teams.flags import note_address
from server.uploads.accepting import Incoming, accept
from server.uploads.history import History, history_of
from server.uploads.samples import sample_for
from server.web.context import allow_upload_body, client_address, event, received_at, signed_in_team
from server.web.forms import Done, form
from server.web.typed import TEXT_FIELDS

routes = APIBlueprint("team", __name__, url_prefix="/team", enable_openapi=False)
_MOST_PRESSING = ("open", "upcoming", "published", "closed")


@routes.before_app_request
def _allow_uploads() -> None:
    if request.endpoint == "team.upload":
        signed_in_team()
        allow_upload_body()


@routes.app_template_global()
def place_on_board(phase: Phase) -> tuple[Board, Standing | None]:
    """The board that a visitor sees, and the signed-in team's row on it."""
    board, team_id = public_board(event(), phase), signed_in_team().id
    return board, next((row for row in board.ranked if row.team_id == team_id), None)


@routes.get("")
def overview() -> str:
    team, rules = signed_in_team(), event().rules
    with event().database.read() as session:
        histories = [history_of(session, view_of(session, rules, phase), team.id) for phase in rules.phases()]
    tasks: dict[str, list[History]] = {}
    for history in sorted(histories, key=lambda each: _MOST_PRESSING.index(each.status)):
        tasks.setdefault(history.view.phase.task, []).append(history)
    return render_template("team.html", tasks=tasks)


@routes.get("/<task>/<phase>")
def phase_page(task: str, phase: str) -> str:
    team, rules = signed_in_team(), event().rules
    chosen = rules.phase(task, phase)
    with event().database.read() as session:
        history = history_of(session, view_of(session, rules, chosen), team.id)
    return render_template("team_phase.html", phase=chosen, history=history)


@routes.get("/<task>/<phase>/sample")
def sample(task: str, phase: str) -> Response:
    file = sample_for(event(), event().rules.phase(task, phase), signed_in_team().id)
    disposition = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.data, mimetype="application/octet-stream", headers=disposition)


@routes.post("/<task>/<phase>")
@form(phase_page)
def upload(task: str, phase: str) -> Done:
    team, moment = signed_in_team(), received_at()
    if not (file := request.files.get("file")):
        raise InputError("Choose a file to upload.")
    note_address(event(), team.id, client_address())
    labels = request.form.get("system", ""), request.form.get("description", "")
    incoming = Incoming(team.id, file.stream, file.filename or "", moment, *labels)
    accepted = accept(event(), event().rules.phase(task, phase), incoming)
    message = "Your upload is accepted."
    if accepted.repeat:
        message = "You had already sent this file, so it was not stored again and no quota was used."
    if accepted.updated:
        message += f" Its new {' and '.join(TEXT_FIELDS[name].lower() for name in accepted.updated)} "
        message += "is saved." if len(accepted.updated) == 1 else "are saved."
    return Done(f"{message} This is its receipt.", url_for("entry.show", number=accepted.submission_id))
