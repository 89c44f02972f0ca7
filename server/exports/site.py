"""The static site: what a visitor reaches by following links, so it can hold nothing that is hidden."""

import posixpath
import re
from collections.abc import Iterator
from contextvars import Context
from functools import partial

from server.errors import Unavailable
from server.event.event import Event
from server.gold.versions import current_versions

# Users' text cannot match: its quotes are escaped.
_LINK = re.compile(r'(href)="(/(?!/)[^"#?]*)[^"#]*')
_FILES = re.compile(r"/static/[\w.-]+|/tasks/[\w.-]+/[\w.-]+/results\.(csv|tex)")
_PAGES = re.compile(r"/terms|/(pages|tasks|entries)(/[A-Za-z0-9][\w.-]*)+")


def site_export(event: Event) -> Iterator[tuple[str, bytes]]:
    from server.web.app import create_app

    golds = _gold_ids(event)
    client = create_app(event, frozen=True).test_client()
    waiting, seen = ["/"], {"/"}
    while waiting:
        path = waiting.pop()
        # A context of its own, so that nothing carries over from an organiser's request for this export.
        response = Context().run(client.get, path, buffered=True)
        if response.status_code >= 500:
            raise Unavailable(f"The export stopped: {path} could not be rendered.")
        content = response.data
        if response.mimetype == "text/html":
            links = {link[2] for link in _LINK.finditer(response.text) if _file_of(link[2]) != "index.html"}
            waiting += sorted(links - seen)
            seen |= links
            content = _LINK.sub(partial(_relative, _file_of(path)), response.text).encode()
        yield _file_of(path), content
    if _gold_ids(event) != golds:
        raise Unavailable("The gold was replaced during the export; export again.")


def _gold_ids(event: Event) -> list[int]:
    with event.database.read() as session:
        return [version.id for version in current_versions(session).values()]


def _file_of(path: str) -> str:
    """A link to anything that needs the server, such as registration, leads home."""
    if _FILES.fullmatch(path):
        return path[1:]
    return f"{path[1:]}.html" if _PAGES.fullmatch(path) else "index.html"


def _relative(page: str, link: re.Match[str]) -> str:
    return f'{link[1]}="{posixpath.relpath("/" + _file_of(link[2]), "/" + posixpath.dirname(page))}'
