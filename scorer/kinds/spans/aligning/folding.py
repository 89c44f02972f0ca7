"""A text without what a copy of it may change freely: spacing, case, accents, escapes and typography."""

import html
import re
import unicodedata
from functools import lru_cache

# What lies between two characters. A joint is where a word may be cut: in "5mg", or after an Arabic prefix.
INSIDE, JOINT, WORD, SPACE, LINE = range(5)

_UNIT = re.compile(r"&(?:amp;)?#?\w{1,8};|.", re.DOTALL)
_ALIKE = str.maketrans(
    dict.fromkeys('"`‘’‚“”„«»′″', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | {"⁄": "/", "،": ",", "؛": ";", "؟": "?", "ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه", "ٱ": "ا", "ـ": None}
)
# Hebrew, Arabic, Thai and Lao join words without a space.
_JOINING = re.compile("[\u0590-\u06ff\u0e00-\u0eff]")
_DECIMAL = re.compile(r"(?<=\d)[.,](?=\d)")


class FoldedText:
    """`edges` has an entry before each character of `text`, and one after the last."""

    def __init__(self, original: str) -> None:
        self.original = original
        self.starts: list[int] = []
        self.edges = bytearray()
        self._ends: list[int] = []
        characters: list[str] = []
        edge, previous = LINE, ""
        for match in _UNIT.finditer(original):
            for character, group in _folded(match[0]):
                if group == "space":
                    edge = max(edge, LINE if character == "\n" else SPACE)
                elif group == "mark":
                    if edge == INSIDE:
                        self._ends[-1] = match.end()
                else:
                    whole = not self.starts or self.starts[-1] != match.start()
                    self.edges.append(edge or (_edge(previous, group) if whole else INSIDE))
                    self.starts.append(match.start())
                    self._ends.append(match.end())
                    characters.append(character)
                    edge, previous = INSIDE, group
        self.edges.append(LINE)
        self.text = "".join(characters)
        for point in _DECIMAL.finditer(self.text):
            if self.edges[point.start()] == self.edges[point.end()] == WORD:
                self.edges[point.start()] = self.edges[point.end()] = INSIDE

    def offsets(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of `text` stands in the original."""
        return self.starts[start], self._ends[end - 1]


def fold(text: str) -> str:
    return FoldedText(text).text


@lru_cache(maxsize=8192)
def _folded(unit: str) -> list[tuple[str, str]]:
    """What a character or an escape becomes, each with its group."""
    plain = unicodedata.normalize("NFKD", html.unescape(html.unescape(unit)).translate(_ALIKE))
    return [
        (str(unicodedata.decimal(each, each)), _group(each))
        for each in plain.casefold().translate(_ALIKE)
        if unicodedata.category(each) != "Cf"
    ]


def _group(character: str) -> str:
    if character.isspace():
        return "space"
    if unicodedata.combining(character):
        return "mark"
    if character.isdecimal():
        return "digit"
    # Each Chinese or Japanese character may begin a word.
    if unicodedata.category(character)[0] not in "LM" or unicodedata.east_asian_width(character) == "W":
        return "sign"
    return "joining" if _JOINING.match(character) else "letter"


def _edge(before: str, after: str) -> int:
    if "sign" in (before, after):
        return WORD
    return JOINT if before != after or after == "joining" else INSIDE
