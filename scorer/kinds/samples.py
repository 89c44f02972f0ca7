"""The ids that a sample submission lists."""

from collections.abc import Sequence


def sample_ids(ids: Sequence[str], *, has_split: bool = False) -> list[str]:
    """Sorted, since a gold's own order may follow its labels.

    With a split, teams may have been given more items than are scored, so it lists only the id that the
    messages about a file give as their example.
    """
    if has_split:
        return [ids[0]]
    return sorted(ids, key=lambda name: (len(name), name))
