"""What templates can call."""

import re
from functools import lru_cache
from typing import Any

from flask import Flask, current_app
from markdown_it import MarkdownIt
from markupsafe import Markup

from scorer.reading.problems import plural
from server import times
from server.boards.entries import FALLBACK_RULES
from server.boards.standings import ALPHA
from server.boards.visibility import METRIC_TITLES
from server.store.models import Organiser, Team
from server.web import charts
from server.web.context import event, viewer

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


@lru_cache(maxsize=64)
def markdown(text: str) -> Markup:
    # The content security policy forbids style attributes, which is how table columns are aligned.
    page = re.sub(r' style="text-align:(\w+)"', r' class="align-\1"', _MARKDOWN.render(text))
    # Each block takes its direction from its own text, so Arabic and English can share a page.
    return Markup(re.sub(r"<(p|ul|ol|h\d)\b", r'<\1 dir="auto"', page))


def install(app: Flask) -> None:
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        markdown=markdown,
        utc=times.utc_text,
        deadline=times.deadline_text,
        time_left=times.time_left,
        plural=plural,
    )
    app.jinja_env.globals.update(
        charts=charts, fallback_rules=FALLBACK_RULES, metric_titles=METRIC_TITLES, alpha=ALPHA
    )
    app.context_processor(_page_context)


def _page_context() -> dict[str, Any]:
    account = viewer()
    return {
        "rules": event().rules,
        "frozen": current_app.config["FROZEN"],
        "me": account if isinstance(account, Team) else None,
        "organiser": account if isinstance(account, Organiser) else None,
    }
