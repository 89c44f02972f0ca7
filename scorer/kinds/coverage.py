"""How the documents that a submission names compare with those that it should."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from scorer.reading.advice import Names
from scorer.reading.problems import SHOWN_PROBLEMS, InputError, Problems, plural, shown, some


class OtherSplitError(InputError):
    """A submission whose every document is outside the split."""


class Coverage:
    """`split` is None when every document must be one of `ids`. `mark` is the word for an answer."""

    def __init__(
        self, named: Sequence[str], ids: Sequence[str], split: Collection[str] | None, mark: str
    ) -> None:
        known, given = set(ids), set(named)
        self.ids, self.mark = ids, mark
        self.split = None if split is None else set(split)
        self.missing = [name for name in ids if name not in given]
        self._all, self._missing = Names(ids), Names(self.missing)
        self.strangers = [name for name in named if name not in known]
        self.outside = [name for name in self.strangers if self.split is not None and name not in self.split]

    def check(self, file: str, where: Callable[[str], str], problems: Problems, *, strict: bool) -> None:
        """The official script leaves out what is outside the split, and so hides a mistyped id."""
        none_belongs = len(self.missing) == len(self.ids)
        if self.strangers and none_belongs and (self.outside or len(self.strangers) > 1):
            first = self.strangers[0]
            meant = self._all.same(first)
            advice = f"did you mean {meant}?" if meant else "predict on the notes that this task gave out"
            place = "is in this split" if self.outside else "belongs here"
            fault = f"{file}: none of its {plural(len(self.strangers), 'document')} {place}"
            error = OtherSplitError if self.outside else InputError
            problems.raise_any()
            raise error(f"{fault} (the first is {shown(first)}, and ids look like {self.ids[0]}); {advice}")
        refused = [x for x in self.strangers if self.split is None or x in self.split]
        if strict and self.outside and self.missing:
            mend = f"mend the ids, and give every document an entry, even one with no {self.mark}s"
            problems.add(
                file, f"no entry for {plural(len(self.missing), 'document')} ({some(self.missing)}); {mend}"
            )
            # Of many, most are another split's: only as many as are missing can be slips of the pen.
            if len(self.outside) <= len(self.missing):
                refused = self.strangers
            else:
                problems.add(
                    file, f"{plural(len(self.outside), 'document')} outside the split: {self._outsiders}"
                )
        for number, name in enumerate(refused):
            advice = f"; {self._nearest(name)}" if number < SHOWN_PROBLEMS else ""
            problems.add(where(name), f"no such document{advice}")

    def warnings(self) -> Iterator[str]:
        if self.missing:
            of_all = f"{len(self.missing):,} of {plural(len(self.ids), 'document')}"
            yield f"No entry for {of_all}: their {self.mark}s count as misses ({some(self.missing)})"
        if self.outside:
            named = f" ({self._outsiders})" if self.missing else ""
            yield f"Left out {plural(len(self.outside), 'predicted document')} outside the split{named}"

    @cached_property
    def _outsiders(self) -> str:
        """Those that look most like a missing id come first."""
        names = self.outside
        close = Names(names).nearest(self.missing[0])
        return some([*map(shown, dict.fromkeys([close, *names] if close else names))])

    def _nearest(self, name: str) -> str:
        # An id that already has its entry is seldom the one that was meant.
        if meant := self._all.same(name) or self._missing.nearest(name):
            return f"did you mean {meant}?"
        if close := self._all.nearest(name):
            return f"the nearest id is {close}, which has an entry of its own"
        return f"ids look like {self.ids[0]}"
