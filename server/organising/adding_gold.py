"""Adding a gold: its private part, and the check of the files that are already out."""

from dataclasses import dataclass, replace

from scorer.core.counts import Mask
from scorer.core.gold import PRIVATE, AnyGold
from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural
from server.event.deadlines import published_phases
from server.event.event import Event
from server.event.rules import read_rules
from server.files.screening import check_gold, released_keys
from server.gold.private_part import GoldSplit, SplitChoice, patients_of, private_like, split_warnings
from server.gold.versions import (
    FINAL,
    LoadedGold,
    add_gold,
    current_ids,
    current_versions,
    loaded_gold,
    new_version,
)
from server.store.models import GoldVersion

DEFAULT_SHARE = 0.7
LEAST_PATIENTS = 10
_HELD_BACK = (
    "{share:.0%} of the {unit}s are held back for the final results, so that live scores cannot give those "
    "away. To rank on all of them, choose --blind in `task add`, or --no_private for a practice phase."
)


@dataclass(frozen=True, repr=False)
class NewGold:
    name: str
    pack: Source
    gold: AnyGold
    choice: SplitChoice
    # A gold that is added without a phase may come to serve a live one.
    live: bool = True
    allow_gold: bool = False


@dataclass(frozen=True)
class AddedGold:
    version: GoldVersion
    warnings: list[str]
    # How the private part was chosen, if the organiser did not choose it.
    note: str


def store_gold(event: Event, actor: str, new: NewGold) -> AddedGold:
    """The same gold again changes nothing."""
    while True:
        with event.database.read() as session:
            before = current_ids(session), released_keys(session)
            others = [
                loaded_gold(event, each, session)
                for each in current_versions(session).values()
                if each.name != new.name
            ]
        split, note = _split(event, new, others)
        version = new_version(new.name, new.pack, new.gold, split)
        warnings = [*new.gold.warnings, *split_warnings(new.gold, split)]
        warnings += check_gold(event, new.name, new.gold, allow_gold=new.allow_gold)
        with event.database.write() as session:
            # If another gold or a file has come meanwhile, go round and take it into account.
            if (current_ids(session), released_keys(session)) == before:
                add_gold(session, actor, version)
                return AddedGold(version, warnings, note)


def _split(event: Event, new: NewGold, others: list[LoadedGold]) -> tuple[GoldSplit, str]:
    gold, choice = new.gold, new.choice
    seeded = choice.seeded(event.database.state().secret, new.name)
    if choice.file or choice.no_private or choice.seed is not None or (gold.usage == PRIVATE).any():
        return seeded.apply(gold), ""
    notes = []
    if new.live and not choice.share:
        _require_enough(gold)
        seeded = replace(seeded, share=DEFAULT_SHARE)
        notes.append(_HELD_BACK.format(share=DEFAULT_SHARE, unit=gold.scheme.unit))
    own, hidden = seeded.apply(gold), _hidden_in(event, gold, others)
    if not hidden:
        return own, " ".join(notes)
    # A blind phase ranks on all that no other phase shows.
    private = private_like(gold, hidden.values(), own.private if seeded.share else gold.scored)
    names = ", ".join(hidden)
    if (gold.scored & ~private).any():
        method = f"as in {names}" + (f", or else {own.method}" if seeded.share else "")
        notes.append(f"Items that are also in the gold {names} are held back as they are there.")
        return GoldSplit(private, method), " ".join(notes)
    if seeded.share:
        raise InputError(
            f"The gold {names} keeps all of these items hidden, so live scores would give some away. "
            "Choose --blind in `task add`, or --no_private for practice after it is published."
        )
    return own, ""


def _require_enough(gold: AnyGold) -> None:
    if (count := len(patients_of(gold))) < LEAST_PATIENTS:
        raise InputError(
            f"Live scores need a private part, and a gold of {plural(count, gold.scheme.unit)} is too "
            "small to split. Choose --blind in `task add`, --no_private for practice, or a --private_share."
        )


def _hidden_in(event: Event, gold: AnyGold, others: list[LoadedGold]) -> dict[str, tuple[AnyGold, Mask]]:
    """By name, the golds that have some of these items and hide some of their own, with those they hide."""
    with event.database.read() as session:
        published = published_phases(session)
    phases = [phase for phase in read_rules(event.folder).phases() if phase.key not in published]
    blind = {phase.gold for phase in phases if phase.scores == "blind"}
    return {
        other.stored.name: (other.gold, other.rows(FINAL))
        for other in others
        if (other.split.private.any() or other.stored.name in blind) and gold.shared_items(other.gold)
    }
