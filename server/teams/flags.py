"""Signs that two teams may be one. They are for an organiser to judge, and change nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from server.event.event import Event
from server.store.models import APPROVED, PENDING, GoldVersion, Scoring, Submission, Team, TeamAddress

_TAKING_PART = Team.status.in_([APPROVED, PENDING])


@dataclass(frozen=True)
class TeamFlag:
    shared: str
    teams: list[Team]
    # The uploads that are alike, if that is the flag.
    entries: list[int]


def note_address(event: Event, team_id: int, address: str) -> None:
    with event.database.read() as session:
        known = session.get(TeamAddress, (address, team_id))
    if not known:
        with event.database.write(changes_boards=False) as session:
            session.merge(TeamAddress(address=address, team_id=team_id))


def team_flags(session: Session) -> list[TeamFlag]:
    """Among the teams that still take part, the strongest sign first."""
    teams = {team.id: team for team in session.scalars(select(Team).where(_TAKING_PART))}
    contacts = [(team.contact.casefold(), team.id, None) for team in teams.values() if team.contact]
    addresses = session.execute(
        select(TeamAddress.address, TeamAddress.team_id).join(Team).where(_TAKING_PART)
    )
    signs: dict[str, list[Any]] = {
        "Identical predictions": list(_alike_uploads(session)),
        "The same e-mail address": contacts,
        "The same network address": [(address, team_id, None) for address, team_id in addresses],
    }
    return [
        TeamFlag(shared, [teams[team_id] for team_id in ids], sorted(entries))
        for shared, rows in signs.items()
        for ids, entries in sorted(_sharers(rows).items())
    ]


def _sharers(rows: list[Any]) -> dict[tuple[int, ...], set[int]]:
    """From (value, team, entry or None): each set of teams that share a value, with their entries."""
    by_value = defaultdict(list)
    for value, team_id, entry in rows:
        by_value[value].append((team_id, entry))
    found: dict[tuple[int, ...], set[int]] = defaultdict(set)
    for holders in by_value.values():
        if len(ids := tuple(sorted({team_id for team_id, _ in holders}))) > 1:
            found[ids].update(entry for _, entry in holders if entry)
    return found


def _alike_uploads(session: Session) -> Iterator[tuple[Any, int, int]]:
    """Anyone can run a baseline, so uploads that match one are no sign of anything."""

    def scored(*columns: Any) -> Any:
        return (
            select(*columns)
            .select_from(Scoring)
            .join(Submission)
            .join(GoldVersion)
            .where(GoldVersion.current)
        )

    # Counts that an earlier release stored are laid out differently, so the files are compared as well.
    for digest in (Scoring.counts_digest, Submission.digest):
        shared = scored(digest).group_by(digest).having(func.count(Scoring.team_id.distinct()) > 1)
        query = (
            scored(GoldVersion.digest, digest, Submission.team_id, Submission.id)
            .join(Team, Team.id == Submission.team_id)
            .where(_TAKING_PART, digest.in_(shared.correlate(None)))
        )
        baselines = set(session.scalars(scored(digest).where(Submission.baseline)))
        for gold, value, team_id, entry in session.execute(query):
            if value not in baselines:
                yield (gold, value), team_id, entry
