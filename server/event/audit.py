"""The audit log. An entry is written in the same transaction as the act."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from server import times
from server.store.models import AuditEntry


def record(session: Session, actor: str, action: str, detail: str) -> None:
    session.add(AuditEntry(at=times.now(), actor=actor, action=action, detail=detail))


def audit_log(session: Session) -> list[AuditEntry]:
    return list(session.scalars(select(AuditEntry).order_by(AuditEntry.id)))
