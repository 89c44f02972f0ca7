"""How the documents that a submission names compare with those that it should."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from scorer.kinds.spans.listings import Listing
from scorer.reading.advice import Names
from scorer.reading.problems import SHOWN_PROBLEMS, InputError, Problems, plural, shown, some

_ADD = "mend the ids, and give every document an entry, even one with no spans"


class OtherSplitError(InputError):
    """A submission whose every document is outside the split."""


class Coverage:
    """`split` is None when every document must be one of `ids`."""

    def __init__(self, listings: list[Listing], ids: Sequence[str], split: Collection[str] | None) -> None:
        known, named = set(ids), {listing.name for listing in listings}
        self.ids = ids
        self.split = split
        self.missing = [name for name in ids if name not in named]
        self._all, self._missing = Names(ids), Names(self.missing)
        self.strangers = [listing for listing in listings if listing.name not in known]
        self.outside = [x for x in self.strangers if split is not None and x.name not in split]

    def check(self, file: str, problems: Problems, *, strict: bool) -> None:
        """The official script leaves out what is outside the split, and so hides a mistyped id."""
        none_belongs = len(self.missing) == len(self.ids)
        if self.strangers and none_belongs and (self.outside or len(self.strangers) > 1):
            first = self.strangers[0].name
            meant = self._all.same(first)
            advice = f"did you mean {meant}?" if meant else "predict on the notes that this task gave out"
            place = "is in this split" if self.outside else "belongs here"
            fault = f"{file}: none of its {plural(len(self.strangers), 'document')} {place}"
            error = OtherSplitError if self.outside else InputError
            problems.raise_any()
            raise error(f"{fault} (the first is {shown(first)}, and ids look like {self.ids[0]}); {advice}")
        refused = [x for x in self.strangers if self.split is None or x.name in self.split]
        if strict and self.outside and self.missing:
            problems.add(
                file, f"no entry for {plural(len(self.missing), 'document')} ({some(self.missing)}); {_ADD}"
            )
            # Of many, most are another split's: only as many as are missing can be slips of the pen.
            if len(self.outside) <= len(self.missing):
                refused = self.strangers
            else:
                problems.add(
                    file, f"{plural(len(self.outside), 'document')} outside the split: {self._outsiders}"
                )
        for number, listing in enumerate(refused):
            advice = f"; {self._nearest(listing.name)}" if number < SHOWN_PROBLEMS else ""
            problems.add(listing.where, f"no such document{advice}")

    def warnings(self) -> Iterator[str]:
        if self.missing:
            of_all = f"{len(self.missing):,} of {plural(len(self.ids), 'document')}"
            yield f"No entry for {of_all}: their spans count as misses ({some(self.missing)})"
        if self.outside:
            named = f" ({self._outsiders})" if self.missing else ""
            yield f"Left out {plural(len(self.outside), 'predicted document')} outside the split{named}"

    @cached_property
    def _outsiders(self) -> str:
        """Those that look most like a missing id come first."""
        names = [listing.name for listing in self.outside]
        close = Names(names).nearest(self.missing[0])
        return some([*map(shown, dict.fromkeys([close, *names] if close else names))])

    def _nearest(self, name: str) -> str:
        # An id that already has its entry is seldom the one that was meant.
        if meant := self._all.same(name) or self._missing.nearest(name):
            return f"did you mean {meant}?"
        if close := self._all.nearest(name):
            return f"the nearest id is {close}, which has an entry of its own"
        return f"ids look like {self.ids[0]}"
