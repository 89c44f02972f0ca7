"""Registering, signing in and signing out."""

import re
from typing import Any

from apiflask import APIBlueprint
from flask import g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from server.errors import Conflict, UnknownToken
from server.store.models import Organiser, Team
from server.teams import accounts
from server.teams.flags import note_address
from server.teams.sign_ins import begin_sign_in, end_sign_in
from server.web.context import client_address, event, viewer
from server.web.forms import Done, forget_form_secrets, form, form_secret, refused_on

routes = APIBlueprint("account", __name__, enable_openapi=False)
# Browsers read "//host" and "/\host" as another site, and skip tabs and line breaks.
_LOCAL_ADDRESS = re.compile(r"/(?!/)[!-\[\]-~]*")


@routes.url_defaults
def _come_back(endpoint: str, values: dict[str, Any]) -> None:
    if endpoint == "account.sign_in" and "wanted_page" in g:
        values.setdefault("next", g.wanted_page)


@routes.get("/register")
def register() -> str:
    rules = event().rules
    return render_template("register.html", terms_digest=accounts.sha256(rules.text(rules.terms)))


def _welcome() -> ResponseReturnValue:
    token, team = issued_token()
    _sign_in_as(team)
    return render_template("token.html", token=token), 201


@routes.post("/register")
@form(register, _welcome)
def register_team() -> Done:
    name, contact, affiliation, accepted = (
        request.form.get(field, "") for field in ("name", "contact", "affiliation", "terms")
    )
    accounts.register(event(), name, contact, affiliation, accepted, client_address(), form_secret())
    return Done("Registered.", url_for("team.overview"))


def issued_token() -> tuple[str, Team]:
    """The token that this form made when it was first sent, and whose it is."""
    token = accounts.token_from(Team, form_secret())
    with event().database.read() as database:
        team = accounts.identify(database, token)
    if not isinstance(team, Team):
        raise Conflict(
            "This form was sent before, and its token cannot be shown again. An organiser can issue another."
        )
    return token, team


@routes.get("/sign-in")
def sign_in() -> str:
    return render_template("sign_in.html")


@routes.post("/sign-in")
@refused_on(sign_in)
def check_token() -> ResponseReturnValue:
    account = accounts.authenticate(event(), request.form.get("token", ""), client_address())
    if account is None:
        raise UnknownToken("That token is not known. An organiser can reissue yours.")
    _sign_in_as(account)
    home = url_for("team.overview" if isinstance(account, Team) else "organiser.overview")
    wanted = request.args.get("next", "")
    if not _LOCAL_ADDRESS.fullmatch(wanted):
        return redirect(home, 303)
    # With 307 the browser sends the same fields on, so a refused form gets back what was typed into it.
    return redirect(wanted, 307 if "resume" in request.form else 303)


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _end_sign_in()
    forget_form_secrets()
    session.permanent = False
    return redirect(url_for("public.home"), 303)


def _end_sign_in() -> None:
    """The cookie's CSRF token stays, so that other tabs' forms work after the next sign-in."""
    if key := session.pop("sign_in", None):
        end_sign_in(event(), key)


def _sign_in_as(account: Team | Organiser) -> None:
    if isinstance(account, Team):
        note_address(event(), account.id, client_address())
    if (current := viewer()) and current.token_hash == account.token_hash:
        return
    _end_sign_in()
    session["sign_in"] = begin_sign_in(event(), account)
    session.permanent = True
    g.viewer = account
