"""The ids that a sample submission lists."""

from collections.abc import Iterable


def sample_ids(ids: Iterable[str], *, has_split: bool = False) -> list[str]:
    """Sorted, since a gold's own order may follow its labels.

    With a split, teams may have been given more items than are scored, so the ids are made up.
    """
    if has_split:
        return ["first-id", "second-id"]
    return sorted(ids, key=lambda name: (len(name), name))
