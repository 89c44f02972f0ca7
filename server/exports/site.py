"""The static site: what a visitor reaches by following links, so it can hold nothing that is hidden."""

import html
import posixpath
import re
from collections.abc import Callable, Iterator
from contextvars import Context
from functools import partial
from urllib.parse import quote, unquote

from flask import Flask
from werkzeug.test import TestResponse

from server import times
from server.errors import Unavailable
from server.event.event import Event
from server.gold.versions import current_versions

# The key in a request's environment that makes its page a frozen one, with no forms and no countdowns.
EXPORTED_AT = "medtask.exported_at"
# Users' text cannot match: its quotes are escaped.
_LINK = re.compile(r' (href|src)="(/(?!/)[^"#?]*)([^"]*)"')
_NEEDS_NO_SERVER = re.compile(r"/|/terms|/(pages|tasks|entries|static|images)/.+")
_HOME = "index.html"


def visitor(app: Flask) -> Callable[[str], TestResponse]:
    client, environment = app.test_client(use_cookies=False), {EXPORTED_AT: times.now()}
    # A context of its own, so that nothing carries over from an organiser's request for this export.
    return lambda address: Context().run(client.get, address, buffered=True, environ_base=environment)


def site_export(event: Event, app: Flask) -> Iterator[tuple[str, bytes]]:
    golds = _gold_ids(event)
    responses = _crawl(visitor(app))
    if _gold_ids(event) != golds:
        raise Unavailable("The gold was replaced during the export; export again.")
    files = {path: _file_of(path, response) for path, response in responses.items()}
    for path, response in responses.items():
        if not (name := files[path]) or (name == _HOME and path != "/"):
            continue
        if response.mimetype == "text/html":
            yield name, _LINK.sub(partial(_relative, name, files), response.text).encode()
        else:
            yield name, response.data


def _crawl(visit: Callable[[str], TestResponse]) -> dict[str, TestResponse]:
    responses: dict[str, TestResponse] = {}
    waiting = ["/"]
    while waiting:
        if (path := waiting.pop()) in responses:
            continue
        response = responses[path] = visit(quote(path))
        if response.status_code >= 500:
            raise Unavailable(f"The export stopped: {path} could not be rendered.")
        if response.mimetype == "text/html" and _is_kept(path, response):
            waiting += sorted(set(map(_path_of, _LINK.finditer(response.text))))
    return responses


def _gold_ids(event: Event) -> list[int]:
    with event.database.read() as session:
        return [version.id for version in current_versions(session).values()]


def _path_of(link: re.Match[str]) -> str:
    return "/" + posixpath.normpath(unquote(html.unescape(link[2]))).lstrip("/")


def _is_kept(path: str, response: TestResponse) -> bool:
    return response.status_code == 200 and bool(_NEEDS_NO_SERVER.fullmatch(path))


def _file_of(path: str, response: TestResponse) -> str | None:
    """None for a dead link. One to anything that needs the server, such as registration, leads home."""
    if response.status_code == 404:
        return None
    if path == "/" or not _is_kept(path, response):
        return _HOME
    return path[1:] + (".html" if response.mimetype == "text/html" else "")


def _relative(page: str, files: dict[str, str | None], link: re.Match[str]) -> str:
    if not (name := files[_path_of(link)]):
        return ""
    address = quote(posixpath.relpath("/" + name, "/" + posixpath.dirname(page)))
    return f' {link[1]}="{address}{link[3]}"'
