"""Where two golds hold the same items, so that one phase's scores could give away another's."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from scorer.core.gold import Gold
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.gold import SpanGold
from scorer.reading.numbers import row_id
from server.event.event import Event
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, PUBLIC, LoadedGold, current_versions
from server.uploads.deadlines import published_phases

_LEAST_ROWS, _LEAST_KAPPA = 10, 0.8


def same_items(one: Gold[Any], other: Gold[Any]) -> list[tuple[int, int]]:
    """The rows, in each gold, of the items that both hold. Corrections may have changed a few answers."""
    if isinstance(one, SpanGold) and isinstance(other, SpanGold):
        rows = {document.text: row for row, document in enumerate(other.documents.values())}
        texts = (document.text for document in one.documents.values())
        return [(row, rows[text]) for row, text in enumerate(texts) if text in rows]
    if not (isinstance(one, LabelGold) and isinstance(other, LabelGold)):
        return []
    rows = {row_id(name): row for row, name in enumerate(other.ids)}
    pairs = [(row, rows[name]) for row, name in enumerate(map(row_id, one.ids)) if name in rows]
    if (one.ids, one.labels) == (other.ids, other.labels):
        return pairs
    if len(pairs) < _LEAST_ROWS:
        return []
    # Unrelated splits share ids too, being numbered from 0, but their labels agree only by chance.
    first, second = np.array([(one.labels[a], other.labels[b]) for a, b in pairs]).T
    chance = sum((first == label).mean() * (second == label).mean() for label in set(first))
    return pairs if (first == second).mean() - chance > _LEAST_KAPPA * (1 - chance) else []


def live_leaks(event: Event, session: Session, rules: Rules) -> Iterator[tuple[Phase, Phase]]:
    """Each live phase, with an unpublished one whose hidden items it scores."""
    for shown, hidden, golds in _pairs(event, session, rules):
        if shown.scores == "live" and _reveals(golds[0], PUBLIC, hidden, golds[1]):
            yield shown, hidden


def revealed_by_publishing(event: Event, session: Session, rules: Rules, phase: Phase) -> Iterator[Phase]:
    """The unpublished phases whose hidden items are in this one's final results."""
    for shown, hidden, golds in _pairs(event, session, rules):
        if shown.key == phase.key and _reveals(golds[0], FINAL, hidden, golds[1]):
            yield hidden


def _pairs(event: Event, session: Session, rules: Rules) -> Iterator[tuple[Phase, Phase, list[LoadedGold]]]:
    versions, published = current_versions(session), published_phases(session)
    for shown, hidden in permutations((phase for phase in rules.phases() if phase.gold in versions), 2):
        if hidden.key not in published:
            yield shown, hidden, [event.gold(versions[phase.gold], session) for phase in (shown, hidden)]


def _reveals(shown: LoadedGold, part: str, phase: Phase, hidden: LoadedGold) -> bool:
    if phase.scores == "live" and not hidden.split.private.any():
        return False
    visible, decisive = shown.rows(part), hidden.rows(FINAL)
    return any(visible[a] and decisive[b] for a, b in same_items(shown.gold, hidden.gold))
