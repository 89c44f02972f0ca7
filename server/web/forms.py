"""What holds for every form: it needs its CSRF token, is safe to send twice, and if refused is shown again.

Each form on a page carries a random key. The same browser sending the same key with the same content is
the same form, and gets the first sending's answer.

No refusal loses what was typed. It goes back into the form; or where the form cannot be shown, the error
page holds it and sends it back with the field `resume`, which fills the form in and does nothing more.
"""

import functools
import hashlib
import hmac
import json
import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from flask import Flask, Response, current_app, flash, g, make_response, redirect, request, session
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import RequestEntityTooLarge

from scorer.reading.problems import InputError
from server import text
from server.errors import Conflict, Expired, NotSignedIn, Unavailable
from server.store.sent_forms import once
from server.web.context import event, viewer
from server.web.errors import over_limit, status_code, with_retry
from server.web.typed import TEXT_FIELDS, is_from_this_site, texts_in, typed_fields

Route = Callable[..., ResponseReturnValue]
_SENT_TWICE = "The form was sent twice, and acted on only the first time."
_EXPIRED = "The form had expired, or cookies are off, so nothing was done. Check it, and send it again."
_RESUMED = "This has not been sent yet. Check the form, and send it again."


@dataclass(frozen=True)
class Done:
    """What a form did, and where the browser goes next."""

    message: str
    address: str
    # What the person must still see to.
    caution: str = ""


def install(app: Flask) -> None:
    """Call this after the blueprints are registered: the check reads the body, whose limit they may raise."""
    app.config.update(WTF_CSRF_CHECK_DEFAULT=False, WTF_CSRF_TIME_LIMIT=None)
    CSRFProtect(app)
    app.before_request(_check_csrf)
    limits = {"name": text.MAX_NAME, "line": text.MAX_LINE, "description": text.MAX_DESCRIPTION}
    app.jinja_env.globals.update(form_key=_new_key, limits=limits, text_fields=TEXT_FIELDS, texts_in=texts_in)
    app.context_processor(
        lambda: {"error": g.get("refusal"), "typed": g.get("typed", {}), "unsaved": g.get("unsaved", {})}
    )


def form(page: Route, answer: Route | None = None) -> Callable[[Callable[..., Done]], Route]:
    """Make a route of an act. A refusal is shown on `page`; `answer` may take the place of the redirect.

    Both are called with the route's own arguments.
    """

    def decorate(act: Callable[..., Done]) -> Route:
        def first_time(arguments: dict[str, Any]) -> dict[str, Any]:
            _check_same_account()
            return asdict(act(**arguments))

        @refused_on(page)
        @functools.wraps(act)
        def route(**arguments: Any) -> ResponseReturnValue:
            if "resume" in request.form:
                return _filled_in(page, InputError(_RESUMED), arguments)
            # A script that sends no key means each request.
            g.form_key = request.form.get("form_key") or secrets.token_hex(16)
            g.fingerprint = _fingerprint()
            stored, repeat = once(event().database, g.fingerprint, lambda: first_time(arguments))
            if answer:
                return answer(**arguments)
            done = Done(**stored)
            flash(f"{done.message} {_SENT_TWICE}" if repeat else done.message)
            if done.caution:
                flash(done.caution, "bad")
            return redirect(done.address, 303)

        route.acts_once = True  # type: ignore[attr-defined]
        return route

    return decorate


def refused_on(page: Route) -> Callable[[Route], Route]:
    """Show a route's refusals on `page`, whose template gets the `error` and what was `typed`."""

    def decorate(view: Route) -> Route:
        @functools.wraps(view)
        def route(**arguments: Any) -> ResponseReturnValue:
            try:
                if "refusal" in g:
                    raise g.refusal
                return view(**arguments)
            except (NotSignedIn, Unavailable):
                raise
            except InputError as error:
                response = _filled_in(page, error, arguments)
                response.status_code = status_code(error)
                return with_retry(response, error)

        route.shows_refusals = True  # type: ignore[attr-defined]
        return route

    return decorate


def check_confirmed() -> None:
    if "sure" not in request.form:
        raise InputError("Tick the box to confirm.")


def form_secret() -> str:
    """A secret to make a token from: the same each time this form is sent, and stored nowhere.

    It takes both the page's key and the browser's cookie to work it out.
    """
    return hmac.new(_salt().encode(), (g.fingerprint + g.form_key).encode(), "sha256").hexdigest()


def forget_form_secrets() -> None:
    """Whoever has this browser next cannot bring a token back by sending its form again."""
    session.pop("salt", None)


def _filled_in(page: Route, error: InputError, arguments: dict[str, Any]) -> Response:
    g.refusal, g.typed = error, typed_fields()
    response = make_response(page(**arguments))
    # The page may have lost a field, or the whole form, since it was opened. Its text is then shown to copy.
    html = response.get_data(as_text=True)
    g.unsaved = {name: value for name, value in texts_in(g.typed).items() if f' name="{name}"' not in html}
    return make_response(page(**arguments)) if g.unsaved else response


def _check_csrf() -> None:
    # The API takes no cookies, so no other site can speak for a team there.
    if not request.endpoint or request.path.startswith("/api/"):
        return
    try:
        current_app.extensions["csrf"].protect()
    except (CSRFError, RequestEntityTooLarge) as error:
        g.refusal = Expired(_EXPIRED) if isinstance(error, CSRFError) else over_limit()
        # The route reports it, because a page may be shown only once its blueprint has checked who asks.
        # Another site gets no form: that would set a new cookie, and so sign the visitor out.
        view = current_app.view_functions[request.endpoint]
        if not (hasattr(view, "shows_refusals") and is_from_this_site()):
            raise g.refusal from None


def _salt() -> str:
    return session.setdefault("salt", secrets.token_hex(16))


def _new_key() -> str:
    # The cookie must have its salt by now: the answer to the first of two clicks never arrives.
    _salt()
    return f"{_account()}:{secrets.token_hex(16)}"


def _account() -> str:
    account = viewer()
    return f"{account.__tablename__}/{account.id}" if account else ""


def _check_same_account() -> None:
    """A form that one account left open must not act in the name of another."""
    opened_by = g.form_key.rpartition(":")[0]
    if opened_by and _account() not in ("", opened_by):
        raise Conflict(
            "You have since signed in as someone else. Check the form, and send it again if you mean it."
        )


def _fingerprint() -> str:
    files = []
    for name, file in request.files.items(multi=True):
        files.append([name, file.filename, hashlib.file_digest(file.stream, "sha256").hexdigest()])  # type: ignore[call-overload]
        file.stream.seek(0)
    sent = [g.form_key, request.path, [*request.form.items(multi=True)], files]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()
