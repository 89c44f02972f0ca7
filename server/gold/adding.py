"""Adding a gold: its private part, and the check of the files that are already out."""

from dataclasses import dataclass, replace

from scorer.internal.files import InputError, Source, plural
from scorer.internal.scoring import PRIVATE, AnyGold
from server.event.event import Event
from server.event.rules import read_rules
from server.files.screening import check_gold, released_keys
from server.gold.private_part import GoldSplit, SplitChoice, patients_of, split_like, split_warnings
from server.gold.versions import LoadedGold, add_gold, current_ids, current_versions, new_version
from server.store.models import GoldVersion
from server.uploads.deadlines import published_phases

DEFAULT_SHARE = 0.7
LEAST_PATIENTS = 10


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
                event.gold(each, session)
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
    drawn = replace(seeded, share=choice.share or DEFAULT_SHARE).apply(gold)
    twins = [other for other in others if gold.shared_items(other.gold)]
    if split_twins := {
        each.stored.name: (each.gold, each.split) for each in twins if each.split.private.any()
    }:
        note = f"It has items of the gold {', '.join(split_twins)}, so it holds back the same ones."
        return split_like(gold, split_twins, drawn), note
    if choice.share or not new.live:
        return seeded.apply(gold), ""
    _check_default(event, gold, {twin.stored.name for twin in twins})
    return drawn, (
        f"{DEFAULT_SHARE:.0%} of the {gold.scheme.unit}s are held back for the final results, so that live "
        "scores cannot give those away. To rank on all of them, choose --blind in `task add`, or "
        "--no_private for a practice phase."
    )


def _check_default(event: Event, gold: AnyGold, twins: set[str]) -> None:
    """Where holding back a share would do harm, the organiser must choose."""
    if (count := len(patients_of(gold))) < LEAST_PATIENTS:
        raise InputError(
            f"Live scores need a private part, and a gold of {plural(count, gold.scheme.unit)} is too "
            "small to split. Choose --blind in `task add`, --no_private for practice, or a --private_share."
        )
    with event.database.read() as session:
        published = published_phases(session)
    for phase in read_rules(event.folder).phases():
        if phase.gold in twins and phase.scores == "blind" and phase.key not in published:
            raise InputError(
                f"{phase.key} keeps all of these items hidden, so live scores would give some away. "
                "Choose --blind in `task add`, or --no_private for practice after it is published."
            )
