"""What a team does with one of its entries: fetch its file, describe it, and choose it as final."""

from apiflask import APIBlueprint
from flask import Response, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from server.exports.archives import upload_name
from server.store.models import Submission, Upload
from server.uploads.describing import describe, draft_of, wording_digests
from server.uploads.history import choose_final, find_submission, undo_choice
from server.web import entry, team
from server.web.context import event, signed_in_team
from server.web.forms import Done, form

routes = APIBlueprint("team_entry", __name__, url_prefix="/entries/<id:number>", enable_openapi=False)
routes.add_app_template_global(draft_of)
routes.add_app_template_global(wording_digests)


def _own(number: int) -> Submission:
    team_id = signed_in_team().id
    with event().database.read() as session:
        return find_submission(session, number, team_id)


def _receipt(number: int) -> ResponseReturnValue:
    _own(number)
    return entry.show(number)


def _page_of_choice(number: int) -> ResponseReturnValue:
    if "on_receipt" in request.args:
        return _receipt(number)
    phase = event().rules.phase_by_key(_own(number).phase)
    return team.phase_page(phase.task, phase.name)


@routes.get("/file")
def download(number: int) -> Response:
    submission = _own(number)
    with event().database.read() as session:
        return file_response(session, submission)


@routes.post("/describe")
@form(_receipt)
def save_description(number: int) -> Done:
    describe(event(), signed_in_team().id, number, request.form, request.form.get("seen"))
    return Done("Saved.", url_for("entry.show", number=number))


@routes.post("/final")
@form(_page_of_choice)
def choose(number: int) -> Done:
    if "undo" in request.form:
        phase, message = undo_choice(event(), signed_in_team().id, number), "Your choice is undone."
    else:
        phase, message = (
            choose_final(event(), signed_in_team().id, number),
            f"You have chosen entry {number}.",
        )
    if "on_receipt" in request.args:
        return Done(message, url_for("entry.show", number=number))
    return Done(message, url_for("team.phase_page", task=phase.task, phase=phase.name))


def file_response(session: Session, submission: Submission) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{upload_name(submission)}"'}
    data = session.get_one(Upload, submission.id).data
    return Response(data, mimetype="application/octet-stream", headers=disposition)
