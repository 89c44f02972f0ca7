"""What templates can call."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any

from flask import Flask, request
from markupsafe import Markup

from scorer.reading.problems import plural
from scorer.stats.ranks import RELIABILITY, explanation
from server import times
from server.boards import across
from server.boards.feedback import FED_BACK
from server.event.images import MARKDOWN, inline_tokens
from server.event.links import page_addresses, resolve
from server.exports.site import EXPORTED_AT
from server.exports.tables import BEST_IS_FLATTERED, rank_range_text
from server.store.models import Organiser, Team
from server.web import charts
from server.web.context import event, viewer


def markdown(text: str, file: str = "") -> Markup:
    """Links and images are found from `file`, if the text is that of a page."""
    return _rendered(text, file, tuple(page_addresses(event().rules).items()))


def page(file: str | None) -> Markup:
    return markdown(event().rules.text(file), file or "")


def first_paragraph(file: str | None) -> Markup:
    found = re.search(r"^<p\b.*?</p>", page(file), re.DOTALL | re.MULTILINE)
    return Markup(found[0] if found else "")


@lru_cache(maxsize=128)
def _rendered(text: str, file: str, addresses: tuple[tuple[str, str], ...]) -> Markup:
    blocks = MARKDOWN.parse(text)
    for token in inline_tokens(blocks):
        for name in token.attrs.keys() & {"href", "src"}:
            token.attrs[name] = resolve(dict(addresses), file, str(token.attrs[name]))
    html = MARKDOWN.renderer.render(blocks, MARKDOWN.options, {})
    # The content security policy forbids style attributes, which is how table columns are aligned.
    html = re.sub(r' style="text-align:(\w+)"', r' class="align-\1"', html)
    # Each block takes its direction from its own text, so Arabic and English can share a page.
    return Markup(re.sub(r"<(p|ul|ol|h\d)\b", r'<\1 dir="auto"', html))


def exported_at() -> datetime | None:
    """Set if this page is for the static site."""
    return request.environ.get(EXPORTED_AT)


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        markdown=markdown,
        page=page,
        first_paragraph=first_paragraph,
        rank_range=rank_range_text,
        utc=times.utc_text,
        deadline=times.deadline_text,
        time_left=times.time_left,
        plural=plural,
    )
    app.jinja_env.globals.update(
        across=across,
        charts=charts,
        fed_back_note=FED_BACK,
        best_is_flattered=BEST_IS_FLATTERED,
        rank_explanation=explanation,
        rank_reliability=RELIABILITY,
    )
    app.context_processor(_page_context)


def _page_context() -> dict[str, Any]:
    account = viewer()
    return {
        "rules": event().rules,
        "frozen": exported_at(),
        "me": account if isinstance(account, Team) else None,
        "organiser": account if isinstance(account, Organiser) else None,
    }
