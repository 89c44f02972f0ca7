"""What was typed into a form, for the page that refuses it.

A body that is too large, or comes from someone who is signed out, is never parsed. So the fields are read
from a copy of its start, and a form's file must be its last field.
"""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TYPE_CHECKING
from urllib.parse import parse_qsl

from flask import current_app, g, request
from werkzeug.sansio.multipart import Data, Epilogue, Field, File, MultipartDecoder, NeedData

from scorer.reading.files import MEGABYTE

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# The fields that hold someone's words, with their titles. The others are choices, or hidden.
TEXT_FIELDS = {
    "name": "Name",
    "affiliation": "Affiliation",
    "contact": "E-mail address",
    "system": "System name",
    "description": "Description",
    "paper_url": "Link to the paper",
    "code_url": "Link to the code",
    "announcement": "Announcement",
    "reason": "Reason",
    "uploads": "Extra uploads",
    "closes": "Late deadline",
}
KEPT_BYTES = MEGABYTE
_SECRETS = ("token", "csrf_token", "form_key")
_MOST_FIELDS = 50


class _CopiedBody(io.RawIOBase):
    def __init__(self, body: IO[bytes], length: int) -> None:
        self._body, self._wanted, self._copy = body, min(length, KEPT_BYTES), bytearray()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room = memoryview(buffer)
        data = self._body.read(len(room))
        room[: len(data)] = data
        self._copy += data[: KEPT_BYTES - len(self._copy)]
        return len(data)

    def start(self) -> bytes:
        with suppress(OSError):
            while len(self._copy) < self._wanted and self.read(self._wanted - len(self._copy)):
                pass
        return bytes(self._copy)


def is_from_this_site() -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site in ("same-origin", "none")
    # Over plain HTTP browsers send only the origin, and a proxy may have changed the host. Another site's
    # form comes without our cookie.
    has_cookie = current_app.config["SESSION_COOKIE_NAME"] in request.cookies
    return has_cookie or request.origin is None or request.origin.partition("://")[2] == request.host


def copy_body() -> None:
    """Call this before anything reads the body. What another site sends is never shown as one's own words."""
    if request.method == "POST" and not request.path.startswith("/api/") and is_from_this_site():
        body = _CopiedBody(request.environ["wsgi.input"], request.content_length or 0)
        request.environ["wsgi.input"] = g.copied_body = body


def typed_fields() -> dict[str, str]:
    """The form's fields, without its files and secrets."""
    if "copied_body" not in g:
        return {}
    fields: dict[str, str] = {}
    with suppress(ValueError):
        for name, value in _fields_in(g.copied_body.start()):
            if name not in _SECRETS and len(fields) < _MOST_FIELDS:
                fields[name] = value
    return fields


def texts_in(fields: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in fields.items() if name in TEXT_FIELDS and value.strip()}


def _fields_in(start: bytes) -> Iterator[tuple[str, str]]:
    """The last may be cut short."""
    if request.mimetype != "multipart/form-data":
        yield from parse_qsl(start.decode(errors="replace"), keep_blank_values=True)
        return
    decoder = MultipartDecoder(request.mimetype_params.get("boundary", "").encode())
    decoder.receive_data(start)
    name, value = None, b""
    while not isinstance(found := decoder.next_event(), NeedData | Epilogue):
        if isinstance(found, Field | File):
            name, value = found.name if isinstance(found, Field) else None, b""
        elif isinstance(found, Data) and name:
            value += found.data
            yield name, value.decode(errors="replace")
