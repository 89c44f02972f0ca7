"""The pages that anyone may see. They are the same for everyone but for the menu and one highlighted row."""

import re
from typing import Any

from apiflask import APIBlueprint
from flask import Response, abort, get_template_attribute, render_template, request, url_for
from flask import session as cookie
from markupsafe import Markup

from server import times
from server.boards.across import Facets
from server.boards.public import leading_board, public_board, public_facets
from server.boards.standings import Board, Standing, present_entry
from server.boards.statistics import refresh_in_background
from server.errors import NotFound, Unavailable
from server.event.deadlines import ended_phases, featured_phase, public_statuses
from server.event.images import IMAGE_TYPES, shown_images
from server.event.rules import Phase
from server.exports.tables import board_csv, board_latex, comparison_csv, facets_csv
from server.gold.versions import FINAL, PUBLIC
from server.store.database import MOVED
from server.web.context import event, viewing_team_id
from server.web.rendering import exported_at

routes = APIBlueprint("public", __name__, enable_openapi=False)
_PART = "/tasks/<task>/<phase>/<any(final, public):part>"
_TABLE = f"{_PART}/<any(groups, classes):table>"
# With more subgroups or categories than this, each gets a row and not a column.
_MOST_COLUMNS = 12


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
    boards = {
        task: {name: public_board(event(), rules.phase(task, name)) for name in phases}
        for task, phases in by_task.items()
    }
    leading = [leading_board(boards[task], phases) for task, phases in by_task.items()]
    leading.sort(key=lambda board: not board.is_published_final)
    return render_template("home.html", statuses=by_task, boards=boards, leading=leading)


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


@routes.get(_TABLE)
def across(task: str, phase: str, part: str, table: str) -> str:
    chosen = event().rules.phase(task, phase)

    def with_table() -> tuple[Board, bool, Markup]:
        shown, facets = _facets(chosen, part)
        rows = facets.table(table)
        if as_list := len(rows) > _MOST_COLUMNS:
            return (
                shown,
                as_list,
                get_template_attribute("facet_tables.html", "facet_list")(shown, table, rows),
            )
        write = get_template_attribute("facet_tables.html", "facet_columns")
        return shown, as_list, write(shown, rows, _entry_prefix("entry.show"))

    shown, as_list, rendered = event().cached((table, chosen.key, part), with_table)
    return _render("across.html", shown, table=_marked(rendered), tab=table, as_list=as_list)


@routes.get(f"{_TABLE}.csv")
def across_csv(task: str, phase: str, part: str, table: str) -> Response:
    chosen = event().rules.phase(task, phase)

    def write() -> bytes:
        shown, facets = _facets(chosen, part)
        return facets_csv(shown, facets.table(table))

    return _attachment(event().cached(("csv", table, chosen.key, part), write), [task, phase, part, table])


@routes.get(f"{_TABLE}/<slug>")
def facet(task: str, phase: str, part: str, table: str, slug: str) -> str:
    shown, facets = _facets(event().rules.phase(task, phase), part)
    found = next((each for each in facets.table(table) if each.slug == slug), None) or abort(404)
    rendered = get_template_attribute("facet_tables.html", "facet_ranking")(
        shown, found, _entry_prefix("entry.show")
    )
    return _render("facet.html", shown, table=_marked(rendered), tab=table, facet=found)


@routes.get(f"{_PART}/compare")
def compare(task: str, phase: str, part: str) -> str:
    shown, facets = _facets(event().rules.phase(task, phase), part)
    return _render("compare.html", shown, tab="compare", facets=facets, pair=_pair(shown))


@routes.get(f"{_PART}/compare.csv")
def compare_csv(task: str, phase: str, part: str) -> Response:
    shown, facets = _facets(event().rules.phase(task, phase), part)
    if len(pair := _pair(shown)) < 2:
        raise NotFound("There are not yet two entries to compare.")
    name = [task, phase, part, f"{pair[0].id}-and-{pair[1].id}"]
    return _attachment(comparison_csv(shown, facets, *pair), name)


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


def _facets(phase: Phase, part: str) -> tuple[Board, Facets]:
    return public_facets(event(), phase, _part(phase, part))


def _pair(board: Board) -> list[Standing]:
    """The two entries asked for. Where one is not named, it is the best of the others."""

    def asked(number: str) -> Standing:
        with event().database.read() as session:
            if re.fullmatch("[0-9]{1,9}", number) and (entry := present_entry(session, board, int(number))):
                return entry
        raise NotFound("That entry is not on this board.")

    named = [asked(number) if (number := request.args.get(side)) else None for side in "ab"]
    others = (each for each in sorted(board.entries, key=lambda each: each.baseline) if each not in named)
    return [entry for each in named if (entry := each or next(others, None))]


def _download(phase: Phase, part: str | None, kind: str) -> Response:
    write, shown = board_csv if kind == "csv" else board_latex, _part(phase, part)
    content = event().cached((kind, phase.key, shown), lambda: write(public_board(event(), phase, shown)))
    return _attachment(content, [phase.task, phase.name, *filter(None, [part])], kind)


def _attachment(content: bytes, name: list[str], kind: str = "csv") -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{"-".join(name)}.{kind}"'}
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
