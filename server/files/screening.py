"""No file is out with a gold's answers unless the organiser confirms it, whichever was added first."""

import io
from collections.abc import Iterable, Mapping
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from scorer.core.gold import AnyGold
from scorer.reading.problems import InputError
from scorer.tasks.screening import Finding, screen
from server.event.event import Event
from server.files.chunks import CHUNK_BYTES, ChunkReader
from server.store.models import ReleasedFile

_SHOWN = 3


class HoldsGold(InputError):
    """The file is added only if the organiser confirms it."""


class Unchecked(InputError):
    """The same, where the check could not tell."""


def check_file(
    content: IO[bytes], name: str, golds: Mapping[str, AnyGold], *, allow_gold: bool, allow_unchecked: bool
) -> str:
    """Returns what the organiser has confirmed, for the audit log."""
    doubts = []
    for finding in screen(content, name, golds):
        if finding.certain and allow_gold:
            return finding.text
        if finding.certain:
            raise HoldsGold(f"{finding.text}, and every approved team could download it.")
        doubts.append(finding)
    if doubts and not (allow_gold or allow_unchecked):
        raise Unchecked(f"This could not be checked for gold: {_listed(doubts)}.")
    return _listed(doubts)


def check_gold(
    event: Event, name: str, gold: AnyGold, *, allow_gold: bool, replaced: AnyGold | None = None
) -> list[str]:
    """Refuses a gold whose answers are in a file that is already out. Returns warnings."""
    with event.database.read() as session:
        files = session.scalars(select(ReleasedFile).where(ReleasedFile.added_at.is_not(None))).all()
    warnings = []
    for file in files:
        content = io.BufferedReader(ChunkReader(event.database, file), CHUNK_BYTES)
        findings = list(screen(content, file.name, {name: gold}))
        leaks = [each for each in findings if each.certain and each.gold]
        # A correction gives away nothing new where the file held the answers of the gold that it replaces.
        if leaks and not allow_gold and not (replaced and _leaks(content, file.name, replaced)):
            raise HoldsGold(
                f"Teams can already download this gold: {_listed(leaks)}. "
                "Remove that file, or if you mean it, add --allow_gold."
            )
        if findings:
            warnings.append(f"a released file may give this gold away: {_listed(leaks or findings)}")
    return warnings


def released_keys(session: Session) -> set[str]:
    """A check runs outside any transaction, so it holds at the commit only if no file has come since."""
    return set(session.scalars(select(ReleasedFile.key).where(ReleasedFile.added_at.is_not(None))))


def _leaks(content: IO[bytes], name: str, gold: AnyGold) -> bool:
    return any(each.certain and each.gold for each in screen(content, name, {"replaced": gold}))


def _listed(findings: Iterable[Finding]) -> str:
    texts = [finding.text for finding in findings]
    rest = [f"and {len(texts) - _SHOWN:,} more"] if len(texts) > _SHOWN else []
    return "; ".join(texts[:_SHOWN] + rest)
