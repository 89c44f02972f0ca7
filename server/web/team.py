"""A team's own pages: uploading, its quota and its history."""

from apiflask import APIBlueprint
from flask import render_template, request, url_for

from scorer.reading.problems import InputError
from server.boards.visibility import view_of
from server.teams.flags import note_address
from server.uploads.accepting import Incoming, accept
from server.uploads.history import history_of
from server.web.context import allow_upload_body, client_address, event, received_at, signed_in_team
from server.web.forms import Done, form

routes = APIBlueprint("team", __name__, url_prefix="/team", enable_openapi=False)


@routes.before_app_request
def _allow_uploads() -> None:
    if request.endpoint == "team.upload":
        signed_in_team()
        allow_upload_body()


@routes.get("")
def overview() -> str:
    team, rules = signed_in_team(), event().rules
    with event().database.read() as session:
        histories = [history_of(session, view_of(session, rules, phase), team.id) for phase in rules.phases()]
    return render_template("team.html", histories=histories)


@routes.get("/<task>/<phase>")
def phase_page(task: str, phase: str) -> str:
    team, rules = signed_in_team(), event().rules
    chosen = rules.phase(task, phase)
    with event().database.read() as session:
        history = history_of(session, view_of(session, rules, chosen), team.id)
    return render_template("team_phase.html", phase=chosen, history=history)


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
    repeat = "You had already sent this file, so it was not stored again and no quota was used."
    message = f"{repeat if accepted.repeat else 'Your upload is accepted.'} This is its receipt."
    return Done(message, url_for("entry.show", number=accepted.submission_id))
