"""Every failure as a page, or as JSON with a `message` for the API."""

import math
import re
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import Response, current_app, g, jsonify, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.urls import iri_to_uri

from scorer.reading.files import MEGABYTE
from scorer.reading.problems import InputError, plural
from server import times
from server.errors import Refusal, TooLarge, TooMany, Unavailable
from server.event.event import log
from server.web.context import FORM_BYTES
from server.web.typed import KEPT_BYTES, TEXT_FIELDS, texts_in, typed_fields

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
    limit, length = request.max_content_length or 0, request.content_length or 0
    # A body within the limit is refused for a text field's size.
    if limit == FORM_BYTES or 0 < length <= limit:
        message = f"The form holds over {FORM_BYTES // 1000} kB of text, which is more than any field takes."
        if length > KEPT_BYTES and not _wants_json():
            message += " Only its start is shown here; your browser's Back button leads to all of it."
        return TooLarge(message)
    megabytes = (limit - FORM_BYTES) // MEGABYTE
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


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if error.code == 405 and request.method == "GET" and not _wants_json():
        return redirect(_page_of_form(), 303)
    message = error.description or ""
    if error.code == 404:
        message = "There is nothing at this address."
    elif error.code == 413:
        message = str(over_limit())
    response = _failure(error.code or 500, message)
    response.headers.extend(header for header in error.get_headers() if header[0] == "Allow")
    return response


def _wants_json() -> bool:
    return request.path.startswith(("/api/", "/healthz"))


def _page_of_form() -> str:
    """A refused form leaves its address in the browser's bar. Its page is the nearest one above that."""
    routes, path = current_app.url_map.bind(""), request.path
    while path and not routes.test(path, "GET"):
        path = path.rpartition("/")[0]
    return request.script_root + iri_to_uri(path or "/")


def _error_page(status: int, message: str) -> Response:
    # Signing in from this page leads back to this address.
    g.wanted_page = re.sub(r"^https?://[^/]*", "", iri_to_uri(request.url))
    g.typed = typed_fields()
    g.unsaved = texts_in(g.typed)
    try:
        page = render_template("error.html", status=status, name=HTTP_STATUS_CODES[status], message=message)
    except Unavailable:
        unsaved = [f"{TEXT_FIELDS[name]}, not saved:\n{value}" for name, value in g.unsaved.items()]
        return Response("\n\n".join([UNAVAILABLE, *unsaved]), 503, mimetype="text/plain")
    return make_response(page, status)


def _failure(status: int, message: str, **details: Any) -> Response:
    if not _wants_json():
        return _error_page(status, message)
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
