"""The order of a team's uploads: by when each began to arrive, whatever has been done to the clock."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from server import times
from server.store.models import Submission


def take_place(session: Session, submission: Submission) -> None:
    """Call this in the transaction that stores the upload, before it is added.

    It goes last, but for any uploads that overtook it: those that began while it was on its way. One that
    seems to have begun in the future was stored before the clock was set back, and overtook nothing.
    """
    own = (Submission.phase == submission.phase) & (Submission.team_id == submission.team_id)
    overtook = (Submission.received_at > submission.received_at) & (Submission.received_at <= times.now())
    after = session.scalar(select(func.max(Submission.arrival)).where(own, ~overtook)) or 0
    behind = update(Submission).where(own, Submission.arrival > after)
    session.execute(behind.values(arrival=Submission.arrival + 1))
    submission.arrival = after + 1
