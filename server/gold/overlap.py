"""Where two golds hold the same items, so that one phase's scores could give away another's."""

from collections.abc import Iterator
from itertools import permutations

from sqlalchemy.orm import Session

from server.event.deadlines import published_phases
from server.event.event import Event
from server.event.rules import Phase, Rules
from server.gold.versions import FINAL, PUBLIC, LoadedGold, current_versions, loaded_gold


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
            yield (
                shown,
                hidden,
                [loaded_gold(event, versions[phase.gold], session) for phase in (shown, hidden)],
            )


def _reveals(shown: LoadedGold, part: str, phase: Phase, hidden: LoadedGold) -> bool:
    if phase.scores == "live" and not hidden.split.private.any():
        return False
    visible, decisive = shown.rows(part), hidden.rows(FINAL)
    return any(visible[a] and decisive[b] for a, b in shown.gold.shared_items(hidden.gold))
