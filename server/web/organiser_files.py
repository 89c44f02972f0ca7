"""The organisers' page for releasing data."""

import tempfile
from pathlib import Path

from apiflask import APIBlueprint
from flask import g, render_template, request, url_for

from scorer.reading.files import MEGABYTE
from scorer.reading.problems import InputError
from server.files.downloading import download_log, teams_served
from server.files.releasing import (
    NewFile,
    add_file,
    all_files,
    availability,
    place_of,
    places,
    release_time,
    remove_file,
)
from server.files.screening import HoldsGold, Unchecked
from server.store.disk import require_free, require_room
from server.web.context import FORM_BYTES, event, signed_in_organiser
from server.web.forms import Done, check_confirmed, form

routes = APIBlueprint("organiser_files", __name__, url_prefix="/organiser/files", enable_openapi=False)
# A form's file waits in the temporary folder. The command line has no such limit.
MOST_BYTES = 5_000 * MEGABYTE
_LOG_LINES = 100
_CONFIRM = "To add it anyway, choose it again and tick the box for a file that"


@routes.before_app_request
def _organisers_only() -> None:
    """This runs before the CSRF check reads the body."""
    if request.blueprint == routes.name:
        g.actor = signed_in_organiser().name
        request.max_content_length = MOST_BYTES + FORM_BYTES
        if FORM_BYTES < (size := request.content_length or 0) <= request.max_content_length:
            require_free(Path(tempfile.gettempdir()), size, "the temporary folder")
            require_room(event().database, size)


@routes.get("")
def page() -> str:
    rules = event().rules
    with event().database.read() as session:
        teams, log = teams_served(session), download_log(session, _LOG_LINES)
        files = [
            (
                file,
                place_of(file),
                availability(rules, file),
                teams.get((file.task, file.name, file.sha256), 0),
            )
            for file in all_files(session)
        ]
    released = {place: release_time(rules, place) for place in places(rules)}
    return render_template(
        "files/organiser.html", files=files, log=log, places=released, most_bytes=MOST_BYTES
    )


@routes.post("")
@form(page)
def add() -> Done:
    if not (upload := request.files.get("file")):
        raise InputError("Choose a file to add.")
    if (place := request.form.get("place", "")) not in places(event().rules):
        raise InputError("Choose the task or the phase that the file is for.")
    # The phase may have opened since the page was drawn.
    if release_time(event().rules, place) == "now" and "at_once" not in request.form:
        raise InputError(
            f"Not added: every approved team could download a file for {place} at once. "
            "If you mean that, choose it again and tick the box to release it now."
        )
    task, _, phase = place.partition("/")
    name = request.form.get("name", "").strip() or upload.filename or ""
    allowed = {key: key in request.form for key in ("allow_gold", "allow_unchecked")}
    try:
        file = add_file(event(), g.actor, NewFile(task, phase or None, name, upload.stream, **allowed))
    except HoldsGold as error:
        raise InputError(f"Not added: {error} {_CONFIRM} holds gold.") from None
    except Unchecked as error:
        raise InputError(f"Not added: {error} {_CONFIRM} cannot be checked.") from None
    when = availability(event().rules, file)
    return Done(f"Added {file.name}. Approved teams can download it {when}.", url_for(".page"))


@routes.post("/remove")
@form(page)
def remove() -> Done:
    check_confirmed()
    # By its key, so that a stale page cannot remove a newer file of the same name.
    file = remove_file(event(), g.actor, request.form.get("key", ""))
    return Done(f"Removed {file.name}.", url_for(".page"))
