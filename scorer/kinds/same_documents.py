"""The documents that two golds share, where one of them holds no notes to tell by."""

from statistics import fmean

from scorer.core.gold import AnyGold

_LEAST_KAPPA = 0.5


def same_documents(one: AnyGold, other: AnyGold) -> list[tuple[int, int]]:
    """Those with one id, if their values agree. Unrelated splits may share ids, but agree only by chance."""
    rows = {one.id_key(name): row for row, name in enumerate(other.ids)}
    pairs = [(row, rows[key]) for row, key in enumerate(map(one.id_key, one.ids)) if key in rows]
    ours, theirs = (one.field_values(), other.field_values()) if pairs else ({}, {})
    for field in ours.keys() & theirs.keys():
        sides = [(ours[field][a], theirs[field][b]) for a, b in pairs if ours[field][a] and theirs[field][b]]
        if not sides:
            continue
        firsts, seconds = zip(*sides, strict=True)
        agreement = fmean(map(_overlap, firsts, seconds))
        chance = fmean(map(_overlap, firsts, seconds[1:])) if len(sides) > 1 else 0
        if agreement - chance > _LEAST_KAPPA * (1 - chance):
            return pairs
    return []


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / min(len(one), len(other))
