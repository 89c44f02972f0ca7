"""Mistakes that show only when the rules are held against the database."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.problems import Problems
from server.allowance import published_phases
from server.golds import current_versions
from server.rules import Phase, Rules
from server.store.models import GoldVersion, Participation, Submission


def check_rules(session: Session, rules: Rules, path: Path) -> None:
    golds = current_versions(session)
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


def rule_warnings(session: Session, rules: Rules) -> Iterator[str]:
    golds = current_versions(session)
    keys = {phase.key for phase in rules.phases()}
    for key in sorted(set(session.scalars(select(Participation.phase).distinct())) - keys):
        yield f"{key} has teams but is not in the rules, so it is neither shown nor exported; was it renamed?"
    published = published_phases(session)
    for shown, hidden in permutations((phase for phase in rules.phases() if phase.gold in golds), 2):
        if hidden.key not in published and _reveals(shown, hidden, golds):
            yield (
                f"{shown.key} is live on gold that {hidden.key} keeps hidden: a team can learn "
                f"a hidden score by uploading there. Open {shown.key} only after {hidden.key} is published"
            )


def _reveals(shown: Phase, hidden: Phase, golds: dict[str, GoldVersion]) -> bool:
    one, other = golds[shown.gold], golds[hidden.gold]
    if shown.scores != "live" or one.answers_digest != other.answers_digest:
        return False
    if other.private_items:
        return not set(other.private_ids) <= set(one.private_ids)
    return hidden.scores == "blind"
