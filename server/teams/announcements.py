"""What the organisers tell everyone. Announcements are public, and written in Markdown."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.reading.problems import InputError
from server import text, times
from server.errors import NotFound
from server.event import audit
from server.event.event import Event
from server.store.models import Announcement


def announcements(session: Session) -> list[Announcement]:
    """The newest first."""
    return list(session.scalars(select(Announcement).order_by(Announcement.id.desc())))


def announce(event: Event, actor: str, message: str) -> None:
    if not (message := text.paragraphs(message, "announcement", text.MAX_DESCRIPTION)):
        raise InputError("The announcement is empty.")
    with event.database.write() as session:
        session.add(Announcement(at=times.now(), text=message))
        audit.record(session, actor, "announce", " ".join(message.split()))


def remove_announcement(event: Event, actor: str, number: int) -> None:
    with event.database.write() as session:
        if not (announcement := session.get(Announcement, number)):
            raise NotFound("That announcement has already been removed.")
        session.delete(announcement)
        audit.record(session, actor, "remove announcement", " ".join(announcement.text.split()))
