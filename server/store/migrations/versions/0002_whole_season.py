"""Released files, announcements, sign-ins, sent forms, order of arrival, and more about each entry."""

import hashlib
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_tables()
    op.add_column("teams", sa.Column("status_reason", sa.Text(), nullable=False, server_default=""))
    op.add_column("submissions", sa.Column("arrival", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("submissions", sa.Column("paper_url", sa.Text(), nullable=False, server_default=""))
    op.add_column("submissions", sa.Column("code_url", sa.Text(), nullable=False, server_default=""))
    op.add_column("submissions", sa.Column("outside_data", sa.Boolean()))
    op.add_column("scorings", sa.Column("counts_digest", sa.Text()))
    op.add_column("publications", sa.Column("computing_at", sa.DateTime()))
    _number_arrivals()
    _digest_counts()
    _recover_reasons()
    op.drop_index("ix_submissions_latest", "submissions")
    op.create_index("ix_submissions_latest", "submissions", ["phase", "team_id", "arrival", "id"])
    op.create_index("ix_scorings_alike", "scorings", ["version_id", "counts_digest", "team_id"])


def _add_tables() -> None:
    text, number, time = sa.Text(), sa.Integer(), sa.DateTime()
    _table("team_addresses", ["address", "team_id"], _team("team_addresses"), address=text, team_id=number)
    _table("sign_ins", ["key_hash"], key_hash=text, token_hash=text, at=time)
    _table("sent_forms", ["key_hash"], sa.Column("answer", sa.JSON()), key_hash=text, at=time)
    _table("held_phases", ["phase"], phase=text)
    _table("rules_versions", ["id"], id=number, settings=sa.JSON())
    _table(
        "downloads",
        ["id"],
        _team("downloads"),
        id=number,
        at=time,
        team_id=number,
        task=text,
        name=text,
        sha256=text,
    )
    _table(
        "files",
        ["key"],
        sa.Column("phase", text),
        sa.Column("added_at", time),
        sa.UniqueConstraint("task", "name", name=op.f("uq_files_task")),
        key=text,
        task=text,
        name=text,
        size=sa.BigInteger(),
        sha256=text,
    )
    _table(
        "file_chunks",
        ["file_key", "position"],
        sa.ForeignKeyConstraint(["file_key"], ["files.key"], name=op.f("fk_file_chunks_file_key")),
        file_key=text,
        position=number,
        data=sa.LargeBinary(),
    )
    op.create_table(
        "announcements",
        sa.Column("id", number, primary_key=True),
        sa.Column("at", time, nullable=False),
        sa.Column("text", text, nullable=False),
        sqlite_autoincrement=True,
    )


def _table(table: str, primary: list[str], /, *more: Any, **required: Any) -> None:
    columns = [sa.Column(name, kind, nullable=False) for name, kind in required.items()]
    op.create_table(table, *columns, *more, sa.PrimaryKeyConstraint(*primary, name=op.f(f"pk_{table}")))


def _team(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["team_id"], ["teams.id"], name=op.f(f"fk_{table}_team_id"))


def _number_arrivals() -> None:
    """By the clock, as the first release ordered them, so that no final entry moves."""
    op.execute(
        "UPDATE submissions SET arrival = (SELECT count(*) FROM submissions AS other"
        " WHERE other.phase = submissions.phase AND other.team_id = submissions.team_id"
        " AND (other.received_at, other.id) <= (submissions.received_at, submissions.id))"
    )


def _digest_counts() -> None:
    connection = op.get_bind()
    scored = sa.text("SELECT submission_id, version_id, counts FROM scorings WHERE counts IS NOT NULL")
    digests = [
        {"submission": submission, "version": version, "digest": hashlib.sha256(counts).hexdigest()}
        for submission, version, counts in connection.execute(scored.execution_options(yield_per=100))
    ]
    store = (
        "UPDATE scorings SET counts_digest = :digest"
        " WHERE submission_id = :submission AND version_id = :version"
    )
    if digests:
        connection.execute(sa.text(store), digests)


def _recover_reasons() -> None:
    """The first release kept the reason for a disqualification in the audit log alone, as "name: reason"."""
    op.execute(
        "UPDATE teams SET status_reason = coalesce((SELECT substr(detail, length(teams.name) + 3)"
        " FROM audit_log WHERE action = 'disqualify'"
        " AND substr(detail || ': ', 1, length(teams.name) + 2) = teams.name || ': '"
        " ORDER BY audit_log.id DESC LIMIT 1), '') WHERE status = 'disqualified'"
    )
