"""Inline tags, as in `<Drug>aspirin</Drug>` or `<span label="Drug">aspirin</span>`.

A tagged note is seldom valid XML: it holds a bare `<` or `&`, names have spaces, and spans may cross.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from scorer.kinds.spans.aligning.folding import fold

_TAG = re.compile(
    r"<\s?(?P<closing>/?)\s?(?P<name>\w[^<>=\n]{0,120}?)(?P<attributes>\s[\w-]+ ?=[^<>]{0,300})?>"
)
_LABEL = re.compile(
    r"""\s(?:label|category|type|class) ?= ?(?:"([^"]*)"|'([^']*)'|[“”]([^“”]*)[“”]|([^\s"']+))""",
    re.IGNORECASE,
)
_PLAIN_NAME = re.compile(r"[^\W\d][\w-]*")


class Tagged(NamedTuple):
    """A pair of tags, by its offsets in the copy without tags."""

    start: int
    end: int
    label: str


@dataclass(frozen=True, repr=False)
class TaggedCopy:
    text: str
    spans: list[Tagged]
    # How many tags were never closed, or never opened.
    unpaired: int


def read_tags(answer: str, note: str, is_label: Callable[[str], bool]) -> TaggedCopy:
    """What looks like a tag is text if the note has it too, unless it is a pair that names a label."""
    tags = [tag for tag in _TAG.finditer(answer) if not tag[0].endswith("/>")]
    own = {fold(tag[0]) for tag in _TAG.finditer(note)}
    opened: dict[str, list[int]] = defaultdict(list)
    closers = {}
    for index, tag in enumerate(tags):
        same_name = opened["".join(filter(str.isalnum, tag["name"].casefold()))]
        if not tag["closing"]:
            same_name.append(index)
        elif same_name:
            closers[same_name.pop()] = index
    labels = [_label(tag, is_label) for tag in tags]
    foreign = [fold(tag[0]) not in own for tag in tags]
    pairs = sorted(pair for pair in closers.items() if foreign[pair[0]] or is_label(labels[pair[0]]))
    paired = {index for pair in pairs for index in pair}
    unpaired = {
        index
        for index, tag in enumerate(tags)
        if index not in paired
        and foreign[index]
        and (is_label(labels[index]) or _PLAIN_NAME.fullmatch(tag["name"]))
    }
    pieces, offsets, done, length = [], {}, 0, 0
    for index in sorted(paired | unpaired):
        pieces.append(answer[done : tags[index].start()])
        length += len(pieces[-1])
        offsets[index], done = length, tags[index].end()
    spans = [Tagged(offsets[first], offsets[last], labels[first]) for first, last in pairs]
    return TaggedCopy("".join([*pieces, answer[done:]]), spans, len(unpaired))


def _label(tag: re.Match[str], is_label: Callable[[str], bool]) -> str:
    """In `<Drug type="oral">` it is the name, and in `<span type="Drug">` the attribute."""
    stated = ["".join(groups) for groups in _LABEL.findall(tag["attributes"] or "")]
    names = [*stated, tag["name"]]
    return next(filter(is_label, names), names[0])
