"""Unicode normalisation in time that grows with the text's length, and no faster."""

import unicodedata
from functools import lru_cache
from typing import Literal

from scorer.reading.problems import InputError

MARKS_IN_A_ROW = 100


def normalised(text: str, form: Literal["NFC", "NFKC"] = "NFC", what: str = "A text") -> str:
    """Refuses a pile of combining marks, which `unicodedata` would sort in quadratic time."""
    # Any run of twice the limit covers a whole block, and an ordinary block is cleared by its first letter.
    for start in range(0, len(text) - MARKS_IN_A_ROW + 1, MARKS_IN_A_ROW):
        if all(map(_is_mark, text[start : start + MARKS_IN_A_ROW])):
            raise InputError(f"{what} has {MARKS_IN_A_ROW} or more combining marks in a row; remove them")
    return unicodedata.normalize(form, text)


@lru_cache(maxsize=4096)
def _is_mark(character: str) -> bool:
    # Some characters, such as U+0F73 and U+FF9E, become marks only when they are decomposed.
    return bool(unicodedata.combining(unicodedata.normalize("NFKD", character)[0]))
