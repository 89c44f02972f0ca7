"""The pages that anyone may see. They are the same for everyone but for the menu and one highlighted row."""

from typing import Any

from apiflask import APIBlueprint
from flask import Response, abort, get_template_attribute, render_template, request, url_for
from flask import session as cookie
from markupsafe import Markup

from server import times
from server.boards.across import weakest_first
from server.boards.public import public_board, public_facets
from server.boards.standings import Board, Standing
from server.boards.statistics import refresh_in_background
from server.errors import NotFound, Unavailable
from server.event.deadlines import ended_phases, featured_phase, public_statuses
from server.event.images import IMAGE_TYPES, shown_images
from server.event.rules import Phase
from server.exports.tables import board_csv, board_latex
from server.gold.versions import FINAL, PUBLIC
from server.store.database import MOVED
from server.web.context import event, viewing_team_id
from server.web.rendering import exported_at

routes = APIBlueprint("public", __name__, enable_openapi=False)
_PART = "/tasks/<task>/<phase>/<any(final, public):part>"


def statuses() -> dict[str, dict[str, str]]:
    """By task, then by phase."""

    def ended() -> dict[str, str]:
        with event().database.read() as session:
            return ended_phases(session)

    known = event().cached("ended", ended)
    return {name: public_statuses(task, known) for name, task in event().rules.tasks.items()}


@routes.get("/")
def home() -> str:
    rules, by_task = event().rules, statuses()
    boards = []
    for task, phases in by_task.items():
        published = [name for name, status in phases.items() if status == "published"]
        shown = published[-1] if published else featured_phase(phases)
        boards.append(public_board(event(), rules.phase(task, shown)))
    boards.sort(key=lambda board: not board.is_published_final)
    return render_template("home.html", statuses=by_task, boards=boards)


@routes.get("/tasks")
def tasks() -> str:
    return home()


@routes.get("/pages/<name>")
def page(name: str) -> str:
    found = event().rules.pages.get(name) or abort(404)
    return render_template("page.html", title=found.title, file=found.file)


@routes.get("/terms")
def terms() -> str:
    return render_template("page.html", title="Data-use terms", file=event().rules.terms or abort(404))


@routes.get("/images/<path:name>")
def image(name: str) -> Response:
    path = shown_images(event().folder, event().rules).get(name) or abort(404)
    return Response(path.read_bytes(), mimetype=IMAGE_TYPES[path.suffix.lower()])


@routes.get("/tasks/<task>")
@routes.get("/tasks/<task>/<phase>")
def board(task: str, phase: str | None = None) -> bytes:
    rules = event().rules
    rules.task(task)
    return _board_page(rules.phase(task, phase or featured_phase(statuses()[task])), None)


@routes.get("/tasks/<task>/<phase>/public")
def public_part(task: str, phase: str) -> bytes:
    return _board_page(event().rules.phase(task, phase), PUBLIC)


@routes.get("/tasks/<task>/<phase>/results.<any(csv, tex):kind>")
def results(task: str, phase: str, kind: str) -> Response:
    return _download(event().rules.phase(task, phase), None, kind)


@routes.get("/tasks/<task>/<phase>/public.<any(csv, tex):kind>")
def public_results(task: str, phase: str, kind: str) -> Response:
    return _download(event().rules.phase(task, phase), PUBLIC, kind)


@routes.get(f"{_PART}/<any(groups, classes):table>")
def across(task: str, phase: str, part: str, table: str) -> str:
    chosen = event().rules.phase(task, phase)

    def with_table() -> tuple[Board, Markup]:
        shown, facets = public_facets(event(), chosen, _part(chosen, part))
        columns = facets.groups if table == "groups" else weakest_first(facets.classes)
        write = get_template_attribute("board_table.html", "across_table")
        return shown, write(shown, columns, _entry_prefix("entry.show"))

    shown, rendered = event().cached((table, chosen.key, part), with_table)
    return _render("across.html", shown, table=_marked(rendered), tab=table)


@routes.get(f"{_PART}/compare")
def compare(task: str, phase: str, part: str) -> str:
    chosen = event().rules.phase(task, phase)
    shown, facets = public_facets(event(), chosen, _part(chosen, part))
    return _render("compare.html", shown, tab="compare", facets=facets, pair=_pair(shown))


@routes.get("/healthz")
def health() -> dict[str, Any]:
    if event().database.state().moved:
        raise Unavailable(MOVED)
    return {"status": "ok"}


def board_table(board: Board, entry_endpoint: str) -> Markup:
    if board.awaits_statistics:
        refresh_in_background(event())
    return get_template_attribute("board_table.html", "board_table")(board, _entry_prefix(entry_endpoint))


def _entry_prefix(endpoint: str) -> str:
    # One address is built, not one a row: that is most of the time on a long board.
    return url_for(endpoint, number=0).removesuffix("0")


def _part(phase: Phase, part: str | None) -> str | None:
    """A phase with no private part has one board, which stays at its address when it becomes final."""
    parts = public_board(event(), phase).view.parts
    return FINAL if parts == (FINAL,) else part


def _pair(board: Board) -> list[Standing]:
    """The two entries asked for. Where one is not named, it is the best of the others."""
    by_id = {str(entry.id): entry for entry in (*board.ranked, *board.entries)}
    asked = [request.args.get(side) for side in "ab"]
    if any(number and number not in by_id for number in asked):
        raise NotFound("That entry is not on this board. Its team may have a better one by now.")
    others = (entry for number, entry in by_id.items() if number not in asked)
    pair = [by_id[number] if number else next(others, None) for number in asked]
    return [entry for entry in pair if entry]


def _download(phase: Phase, part: str | None, kind: str) -> Response:
    write, shown = board_csv if kind == "csv" else board_latex, _part(phase, part)
    content = event().cached((kind, phase.key, shown), lambda: write(public_board(event(), phase, shown)))
    name = "-".join(filter(None, [phase.task, phase.name, part]))
    disposition = {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    return Response(content, mimetype="text/csv" if kind == "csv" else "text/plain", headers=disposition)


def _board_page(phase: Phase, part: str | None) -> bytes:
    def with_table() -> tuple[Board, Markup]:
        shown = public_board(event(), phase, _part(phase, part))
        return shown, board_table(shown, "entry.show")

    def rendered() -> bytes:
        shown, table = event().cached(("table", phase.key, part), with_table)
        if shown.awaits_statistics:
            refresh_in_background(event())
        return _render("board.html", shown, table=_marked(table), tab="ranking").encode()

    if cookie or exported_at():
        return rendered()
    # Without a cookie every visitor gets the same page, but for its countdown.
    return event().cached(("page", phase.key, part), rendered, int(times.now().timestamp()))


def _marked(table: Markup) -> Markup:
    team_id = viewing_team_id()
    return Markup(str(table).replace(f' data-team="{team_id}"', " data-mine")) if team_id else table


def _render(template: str, board: Board, **context: Any) -> str:
    phase = board.view.phase
    return render_template(template, phase=phase, statuses=statuses()[phase.task], board=board, **context)
