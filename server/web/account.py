"""Registering, signing in and signing out."""

from apiflask import APIBlueprint
from flask import Response, g, make_response, redirect, render_template, request, session, url_for
from werkzeug.wrappers import Response as Redirect

from scorer.reading.problems import InputError
from server.errors import NotSignedIn
from server.store.models import Team
from server.teams import accounts
from server.web.context import client_address, event
from server.web.errors import form_again

routes = APIBlueprint("account", __name__, enable_openapi=False)


@routes.route("/register", methods=["GET", "POST"])
def register() -> Response | str:
    rules = event().rules
    terms_digest = accounts.sha256(rules.text(rules.terms))
    if request.method != "POST":
        return render_template("register.html", terms_digest=terms_digest)
    name, contact, affiliation, accepted = (
        request.form.get(field, "") for field in ("name", "contact", "affiliation", "terms")
    )
    try:
        token = accounts.register(event(), name, contact, affiliation, accepted, client_address())
    except InputError as error:
        return form_again("register.html", error, terms_digest=terms_digest)
    _remember(token)
    return make_response(render_template("token.html", token=token), 201)


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> Redirect | str:
    if request.method != "POST":
        return render_template("sign_in.html")
    token = request.form.get("token", "")
    try:
        account = accounts.sign_in(event(), token, client_address())
    except InputError as error:
        return form_again("sign_in.html", error)
    if account is None:
        return form_again(
            "sign_in.html", NotSignedIn("That token is not known. An organiser can reissue yours.")
        )
    _remember(token)
    return redirect(url_for("team.overview" if isinstance(account, Team) else "organiser.overview"), 303)


@routes.post("/sign-out")
def sign_out() -> Redirect:
    session.clear()
    return redirect(url_for("public.home"), 303)


def _remember(token: str) -> None:
    session.clear()
    session.permanent = True
    session["key"] = accounts.key_of(token)
    for stale in ("viewer", "csrf_token"):
        g.pop(stale, None)
