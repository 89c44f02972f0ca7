"""Where a link on one of the event's pages leads. It leads there from every place that shows the page."""

import posixpath
from urllib.parse import quote, unquote, urljoin, urlsplit

from server.event.images import MARKDOWN, image_name, inline_tokens
from server.event.rules import Rules


def page_addresses(rules: Rules) -> dict[str, str]:
    """The address on the site of each Markdown file."""
    named = [(task.page, f"/tasks/{name}") for name, task in rules.tasks.items()]
    named += [(rules.terms, "/terms"), (rules.home, "/")]
    named += [(page.file, f"/pages/{name}") for name, page in rules.pages.items()]
    return {file: address for file, address in named if file}


def resolve(addresses: dict[str, str], file: str, link: str) -> str:
    """A relative link names a page or an image beside `file`, or else an address beside its own."""
    parts = urlsplit(link)
    if parts.scheme or parts.netloc or not parts.path or parts.path.startswith("/"):
        return link
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(parts.path)))
    if beside in addresses:
        return parts._replace(path=addresses[beside]).geturl()
    if image := image_name(file, parts.path):
        return f"/images/{quote(image)}"
    return urljoin(addresses.get(file, "/"), link)


def links_in(text: str) -> list[str]:
    inline = inline_tokens(MARKDOWN.parse(text))
    return [str(token.attrs["href"]) for token in inline if token.type == "link_open"]
