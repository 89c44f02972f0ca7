"""Which rows of a table are held out for validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from baselines.tables.settings import Data
from baselines.tables.text import normalise_arabic


def same_text(text: str) -> str:
    """Whatever a recipe's own cleaning, so that every recipe holds out the same rows."""
    return " ".join(normalise_arabic(text).casefold().split())


def group_keys(texts: Sequence[str], patients: Sequence[str] | None, settings: Data) -> list[Hashable]:
    """Rows with one key stay on one side of a split."""
    if settings.split == "plain":
        return list(range(len(texts)))
    known = patients or [""] * len(texts)
    return [(patient,) if patient else same_text(text) for patient, text in zip(known, texts, strict=True)]


def hold_out(keys: Sequence[Hashable], labels: Sequence[int], settings: Data) -> set[int]:
    """The validation rows: a share of each label, at least one, but never a label's last row."""
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    room = Counter(
        {
            label: min(max(1, round(settings.validation_share * count)), count - 1)
            for label, count in Counter(labels).items()
        }
    )
    held_out = set()
    for group in random.Random(settings.split_seed).sample(list(groups.values()), len(groups)):
        needed = Counter(labels[row] for row in group)
        if all(room[label] >= count for label, count in needed.items()):
            room.subtract(needed)
            held_out.update(group)
    return held_out
