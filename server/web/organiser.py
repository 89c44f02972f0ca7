"""The organisers' pages. Only here are hidden scores shown: on the public pages an organiser is a visitor."""

import tempfile
from contextlib import ExitStack
from typing import Any

from apiflask import APIBlueprint
from flask import Response, flash, g, redirect, render_template, request, send_file, url_for
from werkzeug.wrappers import Response as Redirect

from scorer.reading.problems import InputError
from server import times
from server.boards import publication
from server.boards.standings import standings
from server.boards.visibility import view_of
from server.errors import Forbidden, Unavailable
from server.event.audit import audit_log
from server.event.warnings import rule_warnings
from server.exports.archives import EXPORTS, write_zip
from server.gold.versions import current_versions
from server.teams import administration
from server.teams.accounts import all_teams
from server.uploads.history import find_submission, history_of
from server.web.context import event, signed_in_organiser
from server.web.entry import entry_context, file_response, view_for
from server.web.public import board_table, statuses

routes = APIBlueprint("organiser", __name__, url_prefix="/organiser", enable_openapi=False)


@routes.before_request
def _organisers_only() -> None:
    g.actor = signed_in_organiser().name


@routes.get("")
def overview() -> str:
    warnings = list(rule_warnings(event(), event().rules))
    with event().database.read() as session:
        context = {"teams": all_teams(session), "golds": current_versions(session), "warnings": warnings}
    return render_template(
        "organiser/overview.html", fault=event().rules_fault, statuses=statuses(), **context
    )


@routes.get("/audit")
def audit() -> str:
    with event().database.read() as session:
        entries = audit_log(session)
    return render_template("organiser/audit.html", entries=entries)


@routes.get("/teams/<id:number>")
def team(number: int, token: str | None = None) -> str:
    rules = event().rules
    with event().database.read() as session:
        found = administration.team_by_id(session, number)
        views = [view_of(session, rules, phase, organiser=True) for phase in rules.phases()]
        histories = [history_of(session, view, number) for view in views]
    return render_template("organiser/team.html", team=found, histories=histories, token=token)


@routes.post("/teams/<id:number>/approve")
def approve(number: int) -> Redirect:
    administration.approve(event(), g.actor, number)
    return _done("The team is approved.", ".overview")


@routes.post("/teams/<id:number>/disqualify")
def disqualify(number: int) -> Redirect:
    administration.disqualify(event(), g.actor, number, request.form.get("reason", ""))
    return _done("The team is disqualified, and off every board.", ".team", number=number)


@routes.post("/teams/<id:number>/token")
def reissue_token(number: int) -> str:
    return team(number, administration.reissue_token(event(), g.actor, number))


@routes.post("/teams/<id:number>/grant")
def grant(number: int) -> Redirect:
    try:
        detail = _grant(number)
    except InputError as error:
        return _refused(error, ".team", number=number)
    return _done(f"Granted to {detail}.", ".team", number=number)


def _grant(number: int) -> str:
    phase = event().rules.phase_by_key(request.form.get("phase", ""))
    written = request.form.get("closes", "").strip()
    try:
        closes = times.parse_time(written) if written else None
    except ValueError as error:
        raise InputError(f"Late deadline: {error}.") from None
    uploads = request.form.get("uploads", -1, int) if request.form.get("uploads") else 0
    return administration.grant(event(), g.actor, number, phase, uploads, closes)


@routes.get("/tasks/<task>/<phase>")
def board(task: str, phase: str) -> str:
    rules = event().rules
    with event().database.read() as session:
        view = view_of(session, rules, rules.phase(task, phase), organiser=True)
        boards = [standings(session, view, part) for part in view.parts]
    tables = [(each, board_table(each, ".entry")) for each in boards]
    return render_template("organiser/board.html", view=view, tables=tables)


@routes.post("/tasks/<task>/<phase>/<any(publish, unpublish):action>")
def publish(task: str, phase: str, action: str) -> Redirect:
    if "sure" not in request.form:
        raise InputError("Tick the box to confirm.")
    act = publication.publish if action == "publish" else publication.unpublish
    try:
        act(event(), g.actor, event().rules.phase(task, phase))
    except Forbidden as error:
        return _refused(error, ".board", task=task, phase=phase)
    return _done(f"The results are {action}ed.", ".board", task=task, phase=phase)


@routes.get("/entries/<id:number>")
def entry(number: int) -> str:
    rules = event().rules
    with event().database.read() as session:
        submission = find_submission(session, number)
        view = view_for(session, rules, submission, organiser=True)
        context = entry_context(session, view, submission, list(view.parts), insider=True)
    return render_template("entry.html", places={}, **context)


@routes.get("/entries/<id:number>/file")
def download(number: int) -> Response:
    with event().database.read() as session:
        return file_response(session, find_submission(session, number))


@routes.post("/entries/<id:number>/baseline")
def baseline(number: int) -> Redirect:
    marked = "undo" not in request.form
    administration.mark_baseline(event(), g.actor, number, marked)
    return _done("Marked as a baseline." if marked else "No longer a baseline.", ".entry", number=number)


@routes.get("/exports/<any(results, site, files):kind>.zip")
def export(kind: str) -> Response:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        write_zip(EXPORTS[kind](event()), file)
        file.seek(0)
        # From here the response closes it.
        on_failure.pop_all()
    return send_file(file, "application/zip", as_attachment=True, download_name=f"{kind}.zip")


def _done(message: str, endpoint: str, **values: Any) -> Redirect:
    flash(message)
    return redirect(url_for(endpoint, **values), 303)


def _refused(error: InputError, endpoint: str, **values: Any) -> Redirect:
    """Back to the form, with the reason above it."""
    if isinstance(error, Unavailable):
        raise error
    flash(str(error), "bad")
    return redirect(url_for(endpoint, **values), 303)
