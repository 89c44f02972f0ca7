"""The organisers' page about one team, and what they do to it there."""

from flask import g, render_template, request, url_for

from scorer.reading.problems import InputError
from server import times
from server.boards.statistics import refresh_in_background
from server.boards.visibility import view_of
from server.organising import administration, grants
from server.teams.accounts import team_by_id
from server.teams.flags import team_flags
from server.uploads.history import history_of
from server.web.account import issued_token
from server.web.context import event
from server.web.forms import Done, form, form_secret
from server.web.organiser import organisers_blueprint, overview

routes = organisers_blueprint("organiser_teams", "/teams/<id:number>")
_WAYS_OUT = {
    "disqualify": administration.disqualify,
    "withdraw": administration.withdraw,
    "reject": administration.reject,
}


@routes.get("")
def team(number: int, token: str | None = None) -> str:
    rules = event().rules
    with event().database.read() as session:
        found = team_by_id(session, number)
        views = [view_of(session, rules, phase, organiser=True) for phase in rules.phases()]
        histories = [history_of(session, view, number) for view in views]
        flags = [flag for flag in team_flags(session) if found in flag.teams]
    return render_template("organiser/team.html", team=found, histories=histories, flags=flags, token=token)


def _page_of_decision(number: int) -> str:
    return overview() if "on_overview" in request.args else team(number)


@routes.post("/approve")
@form(_page_of_decision)
def approve(number: int) -> Done:
    message = administration.approve(event(), g.actor, number, request.form.get("status"))
    return _decided(message, number)


@routes.post("/<any(disqualify, withdraw, reject):action>")
@form(lambda number, action: _page_of_decision(number))
def take_out(number: int, action: str) -> Done:
    act = _WAYS_OUT[action]
    message = act(event(), g.actor, number, request.form.get("reason", ""), request.form.get("status"))
    return _decided(message, number)


def _decided(message: str, number: int) -> Done:
    refresh_in_background(event())
    return Done(message, url_for("organiser.overview") if "on_overview" in request.args else _here(number))


@routes.post("/rename")
@form(team)
def rename(number: int) -> Done:
    return Done(administration.rename(event(), g.actor, number, request.form.get("name", "")), _here(number))


@routes.post("/token")
@form(team, lambda number: team(number, issued_token()[0]))
def reissue_token(number: int) -> Done:
    administration.reissue_token(event(), g.actor, number, form_secret())
    return Done("Reissued.", _here(number))


@routes.post("/grant")
@form(team)
def grant(number: int) -> Done:
    phase = event().rules.phase_by_key(request.form.get("phase", ""))
    written = request.form.get("closes", "").strip()
    try:
        closes = times.parse_time(written) if written else None
    except ValueError as error:
        raise InputError(f"Late deadline: {error}.") from None
    uploads = request.form.get("uploads", -1, int) if request.form.get("uploads") else 0
    granted = grants.grant(event(), g.actor, number, phase, uploads, closes)
    return Done(granted.message, _here(number), granted.caution)


@routes.post("/take-back")
@form(team)
def take_back(number: int) -> Done:
    phase = event().rules.phase_by_key(request.form.get("granted_in", ""))
    return Done(grants.take_back(event(), g.actor, number, phase, request.form.get("seen")), _here(number))


def _here(number: int) -> str:
    return url_for(".team", number=number)
