"""Every failure as a page, or as JSON with a `message` for the API."""

import math
import re
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import Response, g, jsonify, make_response, render_template, request
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.urls import iri_to_uri

from scorer.reading.files import MEGABYTE
from scorer.reading.problems import InputError, plural
from server import times
from server.errors import Refusal, TooLarge, TooMany, Unavailable
from server.event.event import log
from server.web.context import FORM_BYTES

UNAVAILABLE = (
    "The server cannot use its database or its disk just now. Try again shortly: "
    "an upload costs quota only once it is stored, and the same file never twice."
)


def install(app: APIFlask) -> None:
    app.register_error_handler(InputError, _refused)
    app.register_error_handler(OSError, _refused)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(HTTPError, _malformed)


def status_code(error: InputError) -> int:
    return error.status if isinstance(error, Refusal) else 422


def over_limit() -> TooLarge:
    if request.max_content_length == FORM_BYTES:
        return TooLarge(
            f"The form holds over {FORM_BYTES // 1000} kB of text, which is more than any field takes."
        )
    megabytes = ((request.max_content_length or 0) - FORM_BYTES) // MEGABYTE
    return TooLarge(f"The upload is over the limit of {megabytes:,} MB.")


def _refused(error: InputError | OSError) -> Response:
    # An OSError is a full disk under an upload, which waits in a temporary file.
    if isinstance(error, Unavailable | OSError):
        log.error("%s", error)
        g.setdefault("viewer", None)
        return with_retry(_failure(503, UNAVAILABLE), error)
    if isinstance(error, Refusal):
        return with_retry(_failure(error.status, str(error)), error)
    return _invalid(error)


def _invalid(error: InputError) -> Response:
    message = f"Not accepted: {plural(error.total, 'problem')}. No quota was used."
    if _wants_json():
        return _failure(422, message, problems=error.problems, total=error.total)
    return _failure(422, " ".join(error.problems))


def _malformed(error: HTTPError) -> Response:
    places = error.detail.values() if isinstance(error.detail, dict) else ()
    problems = [
        f"{name}: {fault}" for fields in places for name, faults in fields.items() for fault in faults
    ]
    return _invalid(InputError(problems)) if problems else _failure(error.status_code, str(error.message))


def _http_error(error: HTTPException) -> Response:
    message = error.description or ""
    if isinstance(error, CSRFError):
        message = "The form has expired, or cookies are off. Go back, reload the page and try again."
    elif error.code == 404:
        message = "There is nothing at this address."
    elif error.code == 413:
        message = str(over_limit())
    response = _failure(error.code or 500, message)
    response.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
    return response


def _wants_json() -> bool:
    return request.path.startswith(("/api/", "/healthz"))


def _wanted_page() -> str:
    """Where signing in from an error page leads: to the page asked for, or to the one that held the form."""
    address = iri_to_uri(request.url) if request.method == "GET" else request.referrer or ""
    return re.sub(r"^https?://[^/]*", "", address)


def _failure(status: int, message: str, **details: Any) -> Response:
    if not _wants_json():
        g.wanted_page = _wanted_page()
        try:
            page = render_template(
                "error.html", status=status, name=HTTP_STATUS_CODES[status], message=message
            )
        except Unavailable:
            return Response(UNAVAILABLE, 503, mimetype="text/plain")
        return make_response(page, status)
    response = make_response(jsonify(message=message, **details), status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def with_retry(response: Response, error: Exception) -> Response:
    if isinstance(error, TooMany) and error.until:
        response.headers["Retry-After"] = str(max(1, math.ceil((error.until - times.now()).total_seconds())))
    elif response.status_code == 503:
        response.headers["Retry-After"] = "10"
    return response
