"""The images on an event's pages. They are files in its folder, served only if a page shows them."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from server.event.rules import Rules

IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


def inline_tokens(blocks: list[Token]) -> Iterator[Token]:
    return (token for block in blocks for token in block.children or ())


def image_name(page_file: str, source: str) -> str | None:
    """The path within the event's folder of an image that this page names, if it can be one."""
    written = unquote(source).replace("\\", "/")
    # A path is taken from the page's own folder, unless it is the image's address on the site.
    start = "" if written.startswith("/images/") else posixpath.dirname(page_file)
    name = posixpath.normpath(posixpath.join(start, written.removeprefix("/images/")))
    inside = not name.startswith(("/", "../")) and ":" not in name
    return name if inside and Path(name).suffix.lower() in IMAGE_TYPES else None


def shown_images(folder: Path, rules: Rules) -> dict[str, Path]:
    names = (image_name(page, source) for page, source in _sources(rules))
    return {name: folder / name for name in names if name and (folder / name).is_file()}


def image_warnings(folder: Path, rules: Rules) -> Iterator[str]:
    for page, source in _sources(rules):
        if not (name := image_name(page, source)):
            yield (
                f"{page}: the image {source[:100]} will not show; put a PNG, JPEG, GIF, WebP or SVG file "
                "beside the page, and write ![What it shows](logo.png)"
            )
        elif not (folder / name).is_file():
            yield f"{page}: the image {name} is missing"


def _sources(rules: Rules) -> Iterator[tuple[str, str]]:
    return ((page, source) for page in rules.files() for source in _sources_in(rules.text(page)))


@lru_cache(maxsize=64)
def _sources_in(text: str) -> list[str]:
    return [str(token.attrs["src"]) for token in inline_tokens(MARKDOWN.parse(text)) if token.type == "image"]
