"""The organisers' pages. Only here are hidden scores shown: on the public pages an organiser is a visitor."""

import tempfile
from contextlib import ExitStack

from apiflask import APIBlueprint
from flask import Response, current_app, g, render_template, request, send_file, url_for

from server.boards.standings import standings
from server.boards.statistics import refresh_in_background
from server.boards.visibility import view_of
from server.event.audit import audit_log
from server.exports.archives import export_files, write_zip
from server.organising import administration, publication
from server.organising.warnings import rule_warnings
from server.store.models import Announcement
from server.teams import announcements
from server.teams.accounts import all_teams
from server.teams.flags import team_flags
from server.uploads.history import find_submission
from server.uploads.progress import progress_of, uploads_by_team
from server.web.context import event, signed_in_organiser
from server.web.entry import entry_context, view_for
from server.web.forms import Done, check_confirmed, form, refused_on
from server.web.public import board_table
from server.web.team_entry import file_response


def organisers_blueprint(name: str, prefix: str = "") -> APIBlueprint:
    """Routes under /organiser, closed to everyone else. `g.actor` is the name for the audit log."""
    blueprint = APIBlueprint(name, __name__, url_prefix=f"/organiser{prefix}", enable_openapi=False)

    @blueprint.before_request
    def organisers_only() -> None:
        g.actor = signed_in_organiser().name

    return blueprint


routes = organisers_blueprint("organiser")


@routes.get("")
def overview() -> str:
    rules = event().rules
    warnings = list(rule_warnings(event(), rules))
    with event().database.read() as session:
        flags = team_flags(session)
        context = {
            "phases": [progress_of(session, phase) for phase in rules.phases()],
            "teams": all_teams(session),
            "uploads": uploads_by_team(session),
            "flagged": {team.id for flag in flags for team in flag.teams},
        }
    return render_template(
        "organiser/overview.html", fault=event().rules_fault, warnings=warnings, flags=flags, **context
    )


@routes.get("/audit")
def audit() -> str:
    with event().database.read() as session:
        entries = audit_log(session)
    return render_template("organiser/audit.html", entries=entries)


@routes.app_template_global()
def current_announcements() -> list[Announcement]:
    with event().database.read() as session:
        return announcements.announcements(session)


@routes.post("/announcements")
@form(overview)
def announce() -> Done:
    announcements.announce(event(), g.actor, request.form.get("announcement", ""))
    return Done("The announcement is posted.", url_for(".overview"))


@routes.post("/announcements/<id:number>/remove")
@form(lambda number: overview())
def remove(number: int) -> Done:
    check_confirmed()
    announcements.remove_announcement(event(), g.actor, number)
    return Done("The announcement is removed.", url_for(".overview"))


@routes.get("/tasks/<task>/<phase>")
def board(task: str, phase: str) -> str:
    rules = event().rules
    with event().database.read() as session:
        view = view_of(session, rules, rules.phase(task, phase), organiser=True)
        boards = [standings(session, view, part) for part in view.parts]
        progress = progress_of(session, view.phase)
    tables = [(each, board_table(each, ".entry")) for each in boards]
    return render_template(
        "organiser/board.html", view=view, tables=tables, late=progress.late, held=progress.held
    )


@routes.post("/tasks/<task>/<phase>/<any(publish, unpublish):action>")
@form(lambda task, phase, action: board(task, phase))
def publish(task: str, phase: str, action: str) -> Done:
    check_confirmed()
    act = publication.publish if action == "publish" else publication.unpublish
    act(event(), g.actor, event().rules.phase(task, phase))
    refresh_in_background(event())
    return Done(f"The results are {action}ed.", url_for(".board", task=task, phase=phase))


@routes.post("/tasks/<task>/<phase>/reopen")
@form(board)
def reopen(task: str, phase: str) -> Done:
    check_confirmed()
    message = administration.reopen(event(), g.actor, event().rules.phase(task, phase))
    return Done(message, url_for(".board", task=task, phase=phase))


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
@form(entry)
def baseline(number: int) -> Done:
    marked = "undo" not in request.form
    administration.mark_baseline(event(), g.actor, number, marked)
    refresh_in_background(event())
    return Done(
        "Marked as a baseline." if marked else "No longer a baseline.", url_for(".entry", number=number)
    )


@routes.get("/exports/<any(results, overview, site, files):kind>.zip")
@refused_on(lambda kind: overview())
def export(kind: str) -> Response:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        write_zip(export_files(event(), current_app, kind), file)
        file.seek(0)
        # From here the response closes it.
        on_failure.pop_all()
    return send_file(file, "application/zip", as_attachment=True, download_name=f"{kind}.zip")
