"""Which stretch of a note each stretch of its copy stands for.

`difflib` takes quadratic time, so it only fills the small gaps between matches that are found by hashing.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from scorer.kinds.spans.aligning.folding import LINE, WORD, FoldedText

# Lengths are in folded characters.
_SMALL_GAP = 40
# Matches this close together are one passage, and a passage of this length is no coincidence.
_NEAR, _PASSAGE = 12, 30
_LEFT_OUT = 20
# How far a slip may have moved the edge of a span.
_EDGE_SLIP = 2


class Block(NamedTuple):
    """Equal text, by where it starts in the copy and in the note."""

    copy: int
    note: int
    size: int

    @property
    def copy_end(self) -> int:
        return self.copy + self.size

    @property
    def note_end(self) -> int:
        return self.note + self.size


class AlignedCopy:
    def __init__(self, copy: FoldedText, note: FoldedText) -> None:
        self._copy, self._note = copy, note
        # The first block and the last are empty, so that every gap lies between two blocks.
        self._blocks = [Block(0, 0, 0), Block(len(copy.text), len(note.text), 0)]
        if note.text in copy.text:
            self._blocks.insert(1, Block(copy.text.rindex(note.text), 0, len(note.text)))
        for matcher in (_unique, partial(_nearest, size=16), partial(_nearest, size=8)):
            self._fill(matcher)
            self._fill(_common_ends)
        self._fill(_similar)
        self._slide_gaps()
        self._blocks[1:-1] = [block for passage in self._passages() for block in passage]
        self._fill(_common_ends)
        self._slide_gaps()
        self._starts = [block.copy for block in self._blocks]

    @property
    def leaves_out_text(self) -> bool:
        return any(after.note - before.note_end >= _LEFT_OUT for before, after in pairwise(self._blocks))

    def locate(self, start: int, end: int) -> tuple[int, int, bool] | None:
        """The note's offsets for these of the copy, and whether the text is the same but for its form."""
        start, end = bisect_left(self._copy.starts, start), bisect_left(self._copy.starts, end)
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        if self._blocks[first].copy_end <= start:
            first += 1
        if start == end or first > last:
            return None
        head, tail = self._blocks[first], self._blocks[last]
        begins, ends = head.note + max(0, start - head.copy), tail.note_end - max(0, tail.copy_end - end)
        lead, trail = self._letters(start, head.copy), self._letters(tail.copy_end, end)
        gaps = pairwise(self._blocks[first : last + 1])
        changed = lead + trail + sum(self._letters(before.copy_end, after.copy) for before, after in gaps)
        if changed > max(1, (end - start) // 4) or ends - begins > 2 * (end - start) + _EDGE_SLIP:
            return None
        if start <= head.copy:
            begins = self._edge(begins, self._blocks[first - 1].note_end, lead, start)
        if end >= tail.copy_end:
            ends = self._edge(ends, self._blocks[last + 1].note, trail, end)
        return *self._note.offsets(begins, ends), self._note.text[begins:ends] == self._copy.text[start:end]

    def _letters(self, start: int, end: int) -> int:
        return sum(map(str.isalnum, self._copy.text[start:end]))

    def _edge(self, matched: int, limit: int, unmatched: int, in_copy: int) -> int:
        """A span's edge in a gap of the note. It ends a word there if it does in the copy."""
        step = 1 if limit > matched else -1
        at_word = self._copy.edges[in_copy] >= WORD

        def misfit(distance: int) -> tuple[bool, int]:
            return (self._note.edges[matched + step * distance] >= WORD) != at_word, abs(distance - unmatched)

        return matched + step * min(range(min(abs(limit - matched), unmatched + _EDGE_SLIP) + 1), key=misfit)

    def _fill(self, matcher: Callable[[str, str], Iterator[Block]]) -> None:
        """Add the blocks that the matcher finds in each gap."""
        found = []
        for before, after in pairwise(self._blocks):
            copy = self._copy.text[before.copy_end : after.copy]
            note = self._note.text[before.note_end : after.note]
            for block in matcher(copy, note) if copy and note else ():
                found.append(Block(before.copy_end + block.copy, before.note_end + block.note, block.size))
            found.append(after)
        self._blocks[1:-1] = _merged(found)

    def _passages(self) -> Iterator[list[Block]]:
        """Invented text shares a word with the note here and there, which is no evidence of its place."""
        passages: list[list[Block]] = []
        for before, block in pairwise(self._blocks[:-1]):
            if not passages or max(block.copy - before.copy_end, block.note - before.note_end) > _NEAR:
                passages.append([])
            passages[-1].append(block)
        for passage in passages:
            head, tail = passage[0], passage[-1]
            matched = sum(block.size for block in passage)
            whole_lines = self._note.edges[head.note] == self._note.edges[tail.note_end] == LINE
            if matched >= min(_PASSAGE, len(self._note.text) / 2) or whole_lines:
                yield passage

    def _slide_gaps(self) -> None:
        """A dropped line may begin as the next one does. Such a gap is moved to the edges of lines."""
        blocks, copy, note = self._blocks, self._copy, self._note
        for index in range(1, len(blocks) - 2):
            before, after = blocks[index : index + 2]
            if before.copy_end != after.copy and before.note_end != after.note:
                continue
            back = forward = 0
            while back < before.size and copy.text[after.copy - back - 1] == note.text[after.note - back - 1]:
                back += 1
            while (
                forward < after.size
                and copy.text[before.copy_end + forward] == note.text[before.note_end + forward]
            ):
                forward += 1
            edges = {
                shift: sum(copy.edges[at + shift] for at in (before.copy_end, after.copy))
                + sum(note.edges[at + shift] for at in (before.note_end, after.note))
                for shift in range(-back, forward + 1)
            }
            shift = max(edges, key=edges.__getitem__)
            blocks[index] = before._replace(size=before.size + shift)
            blocks[index + 1] = Block(after.copy + shift, after.note + shift, after.size - shift)
        blocks[1:-1] = _merged(blocks)


def _merged(blocks: list[Block]) -> list[Block]:
    """Without the empty ones, and with those that touch made one."""
    merged: list[Block] = []
    for block in blocks:
        if merged and (merged[-1].copy_end, merged[-1].note_end) == block[:2]:
            merged[-1] = merged[-1]._replace(size=merged[-1].size + block.size)
        elif block.size:
            merged.append(block)
    return merged


def gram_positions(text: str, size: int) -> dict[str, list[int]]:
    """Where each run of this many characters starts."""
    positions = defaultdict(list)
    for start in range(len(text) - size + 1):
        positions[text[start : start + size]].append(start)
    return positions


def _unique(copy: str, note: str, size: int = 24) -> Iterator[Block]:
    """As in patience diff: the longest chain, in order, of stretches that each text has once."""
    in_copy, in_note = gram_positions(copy, size), gram_positions(note, size)
    pairs = [(at[0], in_note[x][0]) for x, at in in_copy.items() if len(at) == len(in_note.get(x, ())) == 1]
    # For each length of chain, the pair that ends one earliest in the note.
    tails: list[int] = []
    links: list[int] = []
    for index, (_, position) in enumerate(pairs):
        length = bisect_left(tails, position, key=lambda tail: pairs[tail][1])
        links.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [index]
    chain = tails[-1:]
    while chain and links[chain[-1]] >= 0:
        chain.append(links[chain[-1]])
    last = Block(0, 0, 0)
    for index in reversed(chain):
        if pairs[index][0] >= last.copy_end and pairs[index][1] >= last.note_end:
            yield (last := Block(*pairs[index], size))


def _nearest(copy: str, note: str, size: int) -> Iterator[Block]:
    """Where a note repeats itself: after each difference, the match that skips the least text."""
    positions = gram_positions(note, size) if len(copy) >= size else {}
    last = Block(0, 0, 0)
    while True:
        best, least = None, len(copy) + len(note)
        for start in range(last.copy_end, len(copy) - size + 1):
            if start - last.copy_end >= least:
                break
            found = positions.get(copy[start : start + size], [])
            index = bisect_left(found, last.note_end)
            if index < len(found) and (skip := start - last.copy_end + found[index] - last.note_end) < least:
                best, least = (start, found[index]), skip
        if best is None:
            return
        yield (last := Block(*best, common_length(copy, best[0], note, best[1])))


def common_length(one: str, start: int, other: str, other_start: int) -> int:
    """For how many characters the texts agree from these positions on."""
    length, most = 0, min(len(one) - start, len(other) - other_start)
    while length < most and one[start + length] == other[other_start + length]:
        length += 1
    return length


def _common_ends(copy: str, note: str) -> Iterator[Block]:
    head = common_length(copy, 0, note, 0)
    tail = common_length(copy[head:][::-1], 0, note[head:][::-1], 0)
    yield Block(0, 0, head)
    yield Block(len(copy) - tail, len(note) - tail, tail)


def _similar(copy: str, note: str) -> Iterator[Block]:
    """The matches between slips. Beside a dropped or added line, they are at one end of the gap."""
    width = min(len(copy), len(note)) + _EDGE_SLIP
    if width > _SMALL_GAP:
        return
    trials = [
        (SequenceMatcher(None, copy[at : at + width], note[to : to + width], autojunk=False), at, to)
        for at, to in [(0, 0), (max(0, len(copy) - width), max(0, len(note) - width))]
    ]
    matcher, at, to = max(trials, key=lambda trial: trial[0].ratio())
    if matcher.ratio() >= 0.5:
        yield from (Block(at + each.a, to + each.b, each.size) for each in matcher.get_matching_blocks())
