"""What an organiser is warned of: allowed, but seldom meant."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from scorer.core.gold import Gold
from scorer.reading.numbers import row_id
from scorer.reading.problems import plural
from server.event.event import Event
from server.event.images import image_warnings
from server.event.rules import Rules
from server.gold.overlap import live_leaks, same_items
from server.gold.versions import current_versions
from server.store.models import Participation


def rule_warnings(event: Event, rules: Rules) -> Iterator[str]:
    with event.database.read() as session:
        used = set(session.scalars(select(Participation.phase).distinct()))
        leaks = list(live_leaks(event, session, rules))
    for key in sorted(used - {phase.key for phase in rules.phases()}):
        yield f"{key} has teams but is not in the rules, so it is neither shown nor exported; was it renamed?"
    for shown, hidden in leaks:
        yield (
            f"{shown.key} is live on gold that {hidden.key} keeps hidden: a team can learn "
            f"a hidden score by uploading there. Open {shown.key} only after {hidden.key} is published"
        )
    yield from image_warnings(event.folder, rules)


def replacement_warnings(event: Event, name: str, old: Gold[Any], new: Gold[Any]) -> Iterator[str]:
    """A pack made with other options looks like any other correction in the preview."""
    for what, before, after in zip(_SETTINGS, _settings(old), _settings(new), strict=True):
        if before != after:
            yield f"this changes how teams are scored: the {what} will be {after}, not {before}"
    had, has = ({*map(row_id, gold.ids)} for gold in (old, new))
    if had != has:
        yield f"the new gold adds {plural(len(has - had), 'id')} and removes {len(had - has):,}"
    with event.database.read() as session:
        others = [version for version in current_versions(session).values() if version.name != name]
    for version in others:
        other = event.gold(version).gold
        if other.digest != new.digest and same_items(old, other):
            yield f"the gold {version.name} holds the same items, and is not changed by this"


_SETTINGS = ("metric", "tokenizer", "label ids", "subgroup dimensions")


def _settings(gold: Gold[Any]) -> list[str]:
    return [gold.headline, gold.task.tokenizer, gold.task.describe_labels(), ", ".join(gold.groups) or "none"]
