"""Mistakes that show only when the rules are held against the database."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.reading.problems import Problems
from server.event.rules import Rules
from server.store.models import GoldVersion, Submission


def check_rules(session: Session, rules: Rules, path: Path) -> None:
    golds = session.scalars(
        select(GoldVersion.name).where(GoldVersion.current).order_by(GoldVersion.name)
    ).all()
    problems = Problems()
    for phase in rules.phases():
        where = f"{path}: tasks.{phase.task}.phases.{phase.name}.gold"
        used = session.scalar(select(Submission.gold).where(Submission.phase == phase.key).limit(1))
        if phase.gold not in golds:
            known = ", ".join(golds) or "none"
            problems.add(where, f"no gold {phase.gold} (there is: {known}); run `leaderboard gold add`")
        elif used not in (None, phase.gold):
            problems.add(
                where, f"this phase has uploads on {used}; keep that, and run `leaderboard gold replace`"
            )
    problems.raise_any()
