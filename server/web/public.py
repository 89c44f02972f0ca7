"""The pages that anyone may see. They are the same for everyone but for the menu and one highlighted row."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response, abort, current_app, get_template_attribute, render_template, url_for
from flask import session as cookie
from markupsafe import Markup

from server import times
from server.boards.standings import Board, public_board
from server.errors import Unavailable
from server.event.rules import Phase
from server.exports.tables import board_csv, board_latex
from server.gold.versions import PUBLIC
from server.store.database import MOVED
from server.uploads.quotas import featured_phase, public_statuses, published_phases
from server.web.context import event, viewing_team_id

routes = APIBlueprint("public", __name__, enable_openapi=False)


def statuses() -> dict[str, dict[str, str]]:
    """By task, then by phase."""

    def published() -> set[str]:
        with event().database.read() as session:
            return published_phases(session)

    keys = event().cached("published", published)
    return {name: public_statuses(task, keys) for name, task in event().rules.tasks.items()}


@routes.get("/")
def home() -> str:
    rules, by_task = event().rules, statuses()
    boards = {
        name: public_board(event(), rules.phase(name, featured_phase(by_task[name]))) for name in by_task
    }
    return render_template("home.html", statuses=by_task, boards=boards)


@routes.get("/pages/<name>")
def page(name: str) -> str:
    found = event().rules.pages.get(name) or abort(404)
    return render_template("page.html", title=found.title, file=found.file)


@routes.get("/terms")
def terms() -> str:
    return render_template("page.html", title="Data-use terms", file=event().rules.terms or abort(404))


@routes.get("/tasks/<task>")
@routes.get("/tasks/<task>/<phase>")
def board(task: str, phase: str | None = None) -> bytes:
    return _board_page(task, phase, None)


@routes.get("/tasks/<task>/<phase>/public")
def public_part(task: str, phase: str) -> bytes:
    return _board_page(task, phase, PUBLIC)


@routes.get("/tasks/<task>/<phase>/results.<any(csv, tex):kind>")
def results(task: str, phase: str, kind: str) -> Response:
    chosen = event().rules.phase(task, phase)
    write = board_csv if kind == "csv" else board_latex
    content = event().cached((kind, chosen.key), lambda: write(public_board(event(), chosen)))
    disposition = {"Content-Disposition": f'attachment; filename="{task}-{phase}.{kind}"'}
    return Response(content, mimetype="text/csv" if kind == "csv" else "text/plain", headers=disposition)


@routes.get("/healthz")
def health() -> dict[str, Any]:
    if event().database.state().moved:
        raise Unavailable(MOVED)
    return {"status": "ok"}


def board_table(board: Board, entry_endpoint: str) -> Markup:
    # One address is built, not one a row: that is most of the time on a long board.
    prefix = url_for(entry_endpoint, number=0).removesuffix("0")
    return get_template_attribute("board_table.html", "board_table")(board, prefix)


def _board_page(task: str, name: str | None, part: str | None) -> bytes:
    rules = event().rules
    # Unknown names are refused first, so that they take no room in the cache.
    rules.phase(task, name or next(iter(rules.task(task).phases)))
    if cookie:
        return _rendered(task, name, part)
    # Without a cookie every visitor gets the same page, but for its countdown.
    second = int(times.now().timestamp())
    key = ("page", current_app.config["FROZEN"], task, name, part)
    return event().cached(key, lambda: _rendered(task, name, part), second)


def _rendered(task: str, name: str | None, part: str | None) -> bytes:
    phases = statuses()[task]
    phase = event().rules.phase(task, name or featured_phase(phases))
    shown, table = event().cached(("table", phase.key, part), lambda: _with_table(phase, part))
    if team_id := viewing_team_id():
        table = Markup(str(table).replace(f' data-team="{team_id}"', " data-mine"))
    return render_template("board.html", phase=phase, statuses=phases, board=shown, table=table).encode()


def _with_table(phase: Phase, part: str | None) -> tuple[Board, Markup]:
    shown = public_board(event(), phase, part)
    return shown, board_table(shown, "entry.show")
