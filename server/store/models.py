"""The tables. A change here needs a new file in migrations/versions, and a new `SCHEMA`."""

import hashlib
from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

SCHEMA = "0002"
PENDING, APPROVED, REJECTED = "pending", "approved", "rejected"
WITHDRAWN, DISQUALIFIED = "withdrawn", "disqualified"


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # Later migrations can drop only a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class State(Base):
    """One row. Every write updates it first, which puts writers in a queue and tells caches to rebuild."""

    __tablename__ = "state"
    id: Mapped[int] = mapped_column(primary_key=True)
    revision: Mapped[str]
    secret: Mapped[str]
    moved: Mapped[bool] = mapped_column(default=False)


class Organiser(Base):
    __tablename__ = "organisers"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    token_hash: Mapped[str] = mapped_column(unique=True)


class Terms(Base):
    """Each wording of the data-use terms that some team has accepted."""

    __tablename__ = "terms"
    digest: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]


class Team(Base):
    __tablename__ = "teams"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)
    contact: Mapped[str]
    affiliation: Mapped[str]
    status: Mapped[str]
    # Why it was rejected, withdrew or was disqualified. For organisers only.
    status_reason: Mapped[str] = mapped_column(server_default="")
    token_hash: Mapped[str] = mapped_column(unique=True)
    registered_at: Mapped[datetime]
    # Accepted at `registered_at`. None for a team that an organiser added.
    terms_digest: Mapped[str | None] = mapped_column(ForeignKey("terms.digest"))


class TeamAddress(Base):
    """A keyed hash of a network address from which a team has registered, signed in or uploaded."""

    __tablename__ = "team_addresses"
    address: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)


class SignIn(Base):
    """One browser's sign-in. It holds only while an account has the token that it was made with."""

    __tablename__ = "sign_ins"
    key_hash: Mapped[str] = mapped_column(primary_key=True)
    token_hash: Mapped[str]
    at: Mapped[datetime]


class SentForm(Base):
    """A form that has been acted on, and the answer to give if it comes again."""

    __tablename__ = "sent_forms"
    key_hash: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    # None while the act is under way.
    answer: Mapped[dict[str, Any] | None]


class GoldVersion(Base):
    """A pack and its split. Of those that share a name one is current; the others are past or previewed."""

    __tablename__ = "gold_versions"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    current: Mapped[bool]
    current_since: Mapped[datetime | None]
    # Of the pack and the split together, where `digest` is the scorer's, of the gold alone.
    fingerprint: Mapped[str]
    digest: Mapped[str]
    signature: Mapped[str]
    kind: Mapped[str]
    headline: Mapped[str]
    split: Mapped[str]
    public_items: Mapped[int]
    private_items: Mapped[int]
    private_ids: Mapped[list[str]] = mapped_column(deferred=True)
    pack: Mapped[bytes] = mapped_column(deferred=True)


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("phase", "team_id", "digest"),
        Index("ix_submissions_latest", "phase", "team_id", "arrival", "id"),
        Index("ix_submissions_baseline", "phase", "baseline"),
    )
    id: Mapped[int] = mapped_column(primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    phase: Mapped[str]
    gold: Mapped[str]
    digest: Mapped[str]
    file_name: Mapped[str]
    received_at: Mapped[datetime]
    # Its place among the team's uploads in the phase. Neither the id nor the clock is sure to give that.
    arrival: Mapped[int] = mapped_column(server_default="0")
    # Charged to the uploads that an organiser granted, not to the quota.
    extra: Mapped[bool]
    baseline: Mapped[bool] = mapped_column(default=False)
    system: Mapped[str]
    description: Mapped[str]
    paper_url: Mapped[str] = mapped_column(server_default="")
    code_url: Mapped[str] = mapped_column(server_default="")
    # None if the team has not said.
    outside_data: Mapped[bool | None]
    team: Mapped[Team] = relationship()


class Upload(Base):
    __tablename__ = "uploads"
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    data: Mapped[bytes]


def _counts_digest(context: DefaultExecutionContext) -> str | None:
    counts = context.get_current_parameters().get("counts")
    return hashlib.sha256(counts).hexdigest() if counts else None


class Scoring(Base):
    """One submission on one version of the gold. Never changed. Read its figures through `visibility`."""

    __tablename__ = "scorings"
    __table_args__ = (
        Index("ix_scorings_best", "version_id", "phase", "team_id", "score"),
        Index("ix_scorings_alike", "version_id", "counts_digest", "team_id"),
    )
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("gold_versions.id"), primary_key=True)
    # Copied from the submission, so that one index finds a team's best.
    phase: Mapped[str]
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    # On the public part. None if a corrected gold no longer accepts the file: `problems` says why.
    score: Mapped[float | None]
    scored_at: Mapped[datetime]
    problems: Mapped[list[str]]
    warnings: Mapped[list[str]]
    # These two are keyed by part.
    summary: Mapped[dict[str, Any]]
    breakdown: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    # The same for files that score alike on every item, however they are laid out or packed.
    counts_digest: Mapped[str | None] = mapped_column(default=_counts_digest)
    counts: Mapped[bytes | None] = mapped_column(deferred=True)


class Participation(Base):
    """A team in a phase. It exists from the team's first upload or grant."""

    __tablename__ = "participations"
    phase: Mapped[str] = mapped_column(primary_key=True)
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"), primary_key=True)
    chosen_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"))
    extra_uploads: Mapped[int] = mapped_column(default=0)
    closes: Mapped[datetime | None]


class Publication(Base):
    __tablename__ = "publications"
    phase: Mapped[str] = mapped_column(primary_key=True)
    published_at: Mapped[datetime]
    entry_rule: Mapped[dict[str, Any]]
    statistics: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    # The heartbeat of whichever process is computing the statistics.
    computing_at: Mapped[datetime | None]


class HeldPhase(Base):
    """A phase whose results were withdrawn. Teams have seen them, so it is closed until it is reopened."""

    __tablename__ = "held_phases"
    phase: Mapped[str] = mapped_column(primary_key=True)


class Announcement(Base):
    __tablename__ = "announcements"
    # A stale page must not remove a newer announcement that took a removed one's id.
    __table_args__ = ({"sqlite_autoincrement": True},)
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    text: Mapped[str]


class ReleasedFile(Base):
    """Data for a task's teams. Its bytes are in the database, so backups and replicas have them."""

    __tablename__ = "files"
    __table_args__ = (UniqueConstraint("task", "name"),)
    # Random, so that a download under way can never run on into another file.
    key: Mapped[str] = mapped_column(primary_key=True)
    task: Mapped[str]
    # The phase's name, or None for the whole task.
    phase: Mapped[str | None]
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    # None while its chunks are being written or deleted.
    added_at: Mapped[datetime | None]


class FileChunk(Base):
    __tablename__ = "file_chunks"
    file_key: Mapped[str] = mapped_column(ForeignKey("files.key"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    data: Mapped[bytes]


class Download(Base):
    """It outlives its file."""

    __tablename__ = "downloads"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id"))
    task: Mapped[str]
    name: Mapped[str]
    sha256: Mapped[str]


class RulesVersion(Base):
    """Each state of event.toml and its pages that was in force, so that an edit is logged once."""

    __tablename__ = "rules_versions"
    id: Mapped[int] = mapped_column(primary_key=True)
    settings: Mapped[dict[str, Any]]


class AuditEntry(Base):
    __tablename__ = "audit_log"
    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime]
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]


class Attempt(Base):
    """One throttled act, kept for as long as it counts."""

    __tablename__ = "attempts"
    __table_args__ = (Index("ix_attempts_key", "key", "at"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]
    at: Mapped[datetime]
