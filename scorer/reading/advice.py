"""What a mistyped id or label was probably meant to be. Only the known names are ever repeated."""

import difflib
from collections.abc import Sequence
from functools import cached_property

_COMPARED = 5000
_LONGEST = 200


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def same(self, written: str) -> str | None:
        """The name that gained a folder, or lost its punctuation, case or leading zeros."""
        written = written[:_LONGEST]
        bare = written.replace("\\", "/").rpartition("/")[2]
        return self._by_letters.get(_letters(written)) or self._by_letters.get(_letters(bare))

    def nearest(self, written: str) -> str | None:
        written = written[:_LONGEST].casefold()
        if same := self.same(written):
            return same
        # A copy of a file, or a shortened label, has one name inside the other.
        begun = [name for name in self._folded if written.startswith(f"{name} ")]
        close = begun or difflib.get_close_matches(written, self._folded, n=1)
        return self._folded[close[0]] if close else None

    @cached_property
    def _by_letters(self) -> dict[str, str]:
        return {letters: name for name in reversed(self._names) if (letters := _letters(name))}

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {name.casefold(): name for name in self._names[:_COMPARED]}


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).casefold().lstrip("0")
