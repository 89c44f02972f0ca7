"""Edits of event.toml and its pages, in the audit log. Whichever process sees an edit first logs it."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from server.event import audit
from server.event.rules import RULES_FILE, Phase, Rules
from server.store.models import AuditEntry, RulesVersion

_EDIT = "edit rules"


def is_recorded(session: Session, rules: Rules) -> bool:
    return _recorded(session) == _settings(rules)


def log_edit(session: Session, rules: Rules) -> None:
    """Call this in a write. The first rules that an event records are no edit."""
    before, after = _recorded(session), _settings(rules)
    if before is not None and before != after:
        changes = [
            _change(key, before.get(key), after.get(key))
            for key in after | before
            if before.get(key) != after.get(key)
        ]
        audit.record(session, RULES_FILE, _EDIT, "; ".join(changes))
    record_rules(session, rules)


def record_rules(session: Session, rules: Rules) -> None:
    """For a command that changes the rules, and logs that in its own words."""
    if not is_recorded(session, rules):
        session.add(RulesVersion(settings=_settings(rules)))


def turned_blind_since(session: Session, phase: Phase, moment: datetime) -> bool:
    change = _change(f"tasks.{phase.task}.phases.{phase.name}.scores", "live", "blind")
    edits = select(AuditEntry.detail).filter_by(action=_EDIT).where(AuditEntry.at >= moment)
    return any(change in detail for detail in session.scalars(edits))


def _change(key: str, before: object, after: object) -> str:
    return f"{key}: {_shown(before)} → {_shown(after)}"


def _recorded(session: Session) -> dict[str, Any] | None:
    return session.scalar(select(RulesVersion.settings).order_by(RulesVersion.id.desc()).limit(1))


def _settings(rules: Rules) -> dict[str, Any]:
    # Without defaults, so that a release which adds a key is not taken for an edit.
    settings = dict(_flattened(rules.model_dump(mode="json", exclude_defaults=True)))
    for name in rules.files():
        # Replicas' copies may differ in their line ends.
        text = "\n".join(rules.text(name).splitlines())
        settings[name] = f"text {hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return settings


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _shown(value: object) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value)
