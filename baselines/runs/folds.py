"""Which items each of a run's models trains on, and which it holds out."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from baselines.progress import say
from baselines.runs.system import Dataset, Fold
from scorer.reading.problems import InputError


def plan_folds(dataset: Dataset, count: int, learnt: Sequence[bool]) -> list[Fold]:
    """`learnt` marks the items that the starting weights already trained on. None of them is held out."""
    planned = [dataset.validation] if count == 1 else _deal(dataset, count)
    spent = {group for group, known in zip(dataset.groups, learnt, strict=True) if known}
    fresh = [[item for item in items if dataset.groups[item] not in spent] for items in planned]
    if not all(fresh):
        raise InputError(
            "backbone: that run trained on all the items that this one would hold out, so nothing could be "
            "tuned or scored; continue a run that has neither folds nor refit, with the same split"
        )
    if lost := sum(map(len, planned)) - sum(map(len, fresh)):
        say(f"The backbone's run trained on {lost:,} of the items to hold out, so they stay in training")
    return [Fold(sorted(set(dataset.usable) - set(held_out)), held_out) for held_out in fresh]


def _deal(dataset: Dataset, count: int) -> list[list[int]]:
    """Whole groups, spread so that each fold gets its share of every stratum."""
    members: dict[Hashable, list[int]] = defaultdict(list)
    for item, group in enumerate(dataset.groups):
        members[group].append(item)
    sizes = Counter(dataset.strata)

    def rarest(items: list[int]) -> tuple[int, int]:
        return min((sizes[dataset.strata[item]], dataset.strata[item]) for item in items)

    shuffled = random.Random(dataset.split_seed).sample(list(members.values()), len(members))
    folds: list[list[int]] = [[] for _ in range(count)]
    held: list[Counter[int]] = [Counter() for _ in range(count)]
    for items in sorted(shuffled, key=lambda items: (-len(items), rarest(items))):
        _, stratum = rarest(items)
        _, _, index = min((held[index][stratum], len(folds[index]), index) for index in range(count))
        folds[index] += items
        held[index].update(dataset.strata[item] for item in items)
    # A model that held out all of a stratum could not learn it, so those groups always train.
    whole = {stratum for counts in held for stratum in counts if counts[stratum] == sizes[stratum]}
    kept = {group for group, stratum in zip(dataset.groups, dataset.strata, strict=True) if stratum in whole}
    folds = [sorted(item for item in items if dataset.groups[item] not in kept) for items in folds]
    if not all(folds):
        raise InputError(f"folds = {count}: too few different patients or texts to fill them; lower it")
    return folds
