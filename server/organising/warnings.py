"""What an organiser is warned of: allowed, but seldom meant."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from scorer.core.gold import Gold
from scorer.reading.problems import plural, some
from server.event.event import Event
from server.event.images import image_warnings
from server.event.rules import Rules
from server.files.releasing import file_warnings
from server.gold.overlap import live_leaks
from server.gold.versions import current_versions, loaded_gold
from server.store.models import Participation

_NOT_SCORED = ("name", "kind", "title", "labels", "text_column", "label_column")


def rule_warnings(event: Event, rules: Rules) -> Iterator[str]:
    with event.database.read() as session:
        used = set(session.scalars(select(Participation.phase).distinct()))
        leaks = list(live_leaks(event, session, rules))
        files = list(file_warnings(session, rules))
    for key in sorted(used - {phase.key for phase in rules.phases()}):
        yield f"{key} has teams but is not in the rules, so it is neither shown nor exported; was it renamed?"
    for shown, hidden in leaks:
        yield (
            f"{shown.key} is live on gold that {hidden.key} keeps hidden: a team can learn "
            f"a hidden score by uploading there. Open {shown.key} only after {hidden.key} is published"
        )
    yield from files
    yield from image_warnings(event.folder, rules)


def replacement_warnings(event: Event, name: str, old: Gold[Any], new: Gold[Any]) -> Iterator[str]:
    """A pack made with other options looks like any other correction in the preview."""
    before, after = _settings(old), _settings(new)
    for what in after:
        if before[what] != after[what]:
            yield f"this changes how teams are scored: the {what} will be {after[what]}, not {before[what]}"
    labels = old.task.labels
    if renamed := [str(label) for label, name in new.task.labels.items() if labels.get(label, name) != name]:
        yield f"label {some(renamed)} will have another name, which matters to uploads that use the names"
    had, has = ({*map(gold.id_key, gold.ids)} for gold in (old, new))
    if had != has:
        yield f"the new gold adds {plural(len(has - had), 'id')} and removes {len(had - has):,}"
    if old.released_rows is not None and new.released_rows is None:
        yield "the new pack lacks the released inputs, so receipts will name the scored items; add --input"
    with event.database.read() as session:
        others = [version for version in current_versions(session).values() if version.name != name]
    for version in others:
        other = loaded_gold(event, version).gold
        if other.digest != new.digest and old.shared_items(other):
            yield f"the gold {version.name} holds the same items, and is not changed by this"


def _settings(gold: Gold[Any]) -> dict[str, str]:
    """Every task key but those known not to change a score, so that a new key is covered too."""
    keys = {key: value for key, value in gold.task.to_dict().items() if key not in _NOT_SCORED}
    return {key: _written(value) for key, value in keys.items()} | {
        "label ids": gold.task.describe_labels() if gold.task.labels else "none",
        "subgroup dimensions": _written(list(gold.groups)),
    }


def _written(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return "none" if value is None or not text else text
