"""A team's own pages: uploading, its quota and its history."""

from typing import Any

from apiflask import APIBlueprint
from flask import flash, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from scorer.reading.problems import InputError
from server.boards.visibility import view_of
from server.event.rules import Phase
from server.uploads.accepting import Incoming, accept
from server.uploads.history import history_of
from server.web.context import event, received_at, signed_in_team
from server.web.errors import form_again

routes = APIBlueprint("team", __name__, url_prefix="/team", enable_openapi=False)


@routes.get("")
def overview() -> str:
    team, rules = signed_in_team(), event().rules
    with event().database.read() as session:
        histories = [history_of(session, view_of(session, rules, phase), team.id) for phase in rules.phases()]
    return render_template("team.html", histories=histories)


@routes.get("/<task>/<phase>")
def phase_page(task: str, phase: str) -> str:
    return render_template("team_phase.html", **_context(event().rules.phase(task, phase)))


@routes.post("/<task>/<phase>")
def upload(task: str, phase: str) -> Response:
    chosen = event().rules.phase(task, phase)
    try:
        if not (file := request.files.get("file")):
            raise InputError("Choose a file to upload.")
        labels = request.form.get("system", ""), request.form.get("description", "")
        incoming = Incoming(signed_in_team().id, file.stream, file.filename or "", received_at(), *labels)
        accepted = accept(event(), chosen, incoming)
    except InputError as error:
        return form_again("team_phase.html", error, **_context(chosen))
    repeat = (
        "You had already sent this file, so nothing has changed and no quota was used. This is its receipt."
    )
    flash(repeat if accepted.repeat else "Your upload is accepted. This is its receipt.")
    return redirect(url_for("entry.show", number=accepted.submission_id), 303)


def _context(phase: Phase) -> dict[str, Any]:
    team, rules = signed_in_team(), event().rules
    with event().database.read() as session:
        return {"phase": phase, "history": history_of(session, view_of(session, rules, phase), team.id)}
