"""The sample submission that a team can download."""

from scorer.reading.files import Source
from server import times
from server.event.deadlines import check_approved, check_open
from server.event.event import Event
from server.event.rules import Phase
from server.gold.versions import current_version, loaded_gold


def sample_for(event: Event, phase: Phase, team_id: int) -> Source:
    """It lists the test ids, so it is only for a team that may upload."""
    with event.database.read() as session:
        check_approved(session, team_id)
        check_open(session, phase, team_id, times.now())
        version = current_version(session, phase.gold)
    return loaded_gold(event, version).gold.inputs.sample()
