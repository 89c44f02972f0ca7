"""The Flask application: its parts, its cookies and the headers on every response."""

import traceback
from typing import Any

from apiflask import APIFlask
from flask import Flask, Response, g, request
from flask.sessions import SecureCookieSessionInterface
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import IntegerConverter

from server import times
from server.event.event import Event, log
from server.teams.accounts import sha256
from server.teams.sign_ins import LIFETIME
from server.web import (
    account,
    api,
    entry,
    errors,
    files,
    forms,
    organiser,
    organiser_files,
    organiser_teams,
    public,
    rendering,
    team,
    team_entry,
    typed,
)
from server.web.context import FORM_BYTES

CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class _RowId(IntegerConverter):
    # Larger numbers would overflow the database's integers.
    regex = r"[0-9]{1,9}"


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


class _App(APIFlask):
    def log_exception(self, exc_info: Any) -> None:
        # An exception's message can quote any value, a note's text or a gold label included.
        kind, _, trace = exc_info
        log.error("%s in %s\n%s", kind.__name__, request.endpoint, "".join(traceback.format_tb(trace)))


def create_app(event: Event, *, proxies: int = 0, trust_request_began: bool = False) -> Flask:
    app = _App(
        __name__, title="medtask-kit leaderboard", version="1", spec_path=api.SPEC_PATH, docs_path=None
    )
    secret = event.database.state().secret
    app.config.update(
        SECRET_KEY=secret,
        # Browsers share cookies between ports, so two events on one host need two names.
        SESSION_COOKIE_NAME=f"medtask_{sha256(secret)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=LIFETIME,
        SESSION_REFRESH_EACH_REQUEST=False,
        MAX_CONTENT_LENGTH=FORM_BYTES,
        MAX_FORM_PARTS=20,
        TRUST_REQUEST_BEGAN=trust_request_began,
    )
    app.extensions["event"] = event
    app.session_interface = _Cookies()
    app.url_map.converters["id"] = _RowId
    app.url_map.strict_slashes = False
    if proxies:
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=proxies, x_proto=1)  # type: ignore[method-assign]
    app.before_request(_begin)
    app.before_request(typed.copy_body)
    app.after_request(_add_headers)
    for part in (
        public,
        entry,
        account,
        team,
        team_entry,
        files,
        organiser,
        organiser_teams,
        organiser_files,
        api,
    ):
        app.register_blueprint(part.routes)
    forms.install(app)
    api.describe(app)
    errors.install(app)
    rendering.install(app)
    return app


def _begin() -> None:
    g.began = times.now()


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static":
        # No shared cache may keep one viewer's page, or a board that has since been withdrawn.
        response.headers["Cache-Control"] = "no-store"
    return response
