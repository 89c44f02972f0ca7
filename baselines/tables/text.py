"""What is done to a text before any model sees it, in training and prediction alike."""

import re

from baselines.tables.settings import Data
from scorer.reading.unicode import normalised

# Vowel marks, Quranic signs, and the tatweel that only stretches a word.
DECORATION = re.compile("[\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u0640]")
RULE = re.compile("[-_=*\u2013\u2014]{3,}")
_DIGITS = {"٠١٢٣٤٥٦٧٨٩": "0123456789", "۰۱۲۳۴۵۶۷۸۹": "0123456789"}
_LETTERS = {"أإآٱ": "اااا", "ىی": "يي", "ة": "ه", "ک": "ك"}
SPELLINGS = [pair for old, new in (_DIGITS | _LETTERS).items() for pair in zip(old, new, strict=True)]


def normalise_arabic(text: str) -> str:
    """One spelling for the letters and digits that writers use interchangeably."""
    # NFKC turns presentation forms, as copied from a PDF, into plain letters.
    text = DECORATION.sub("", normalised(text, "NFKC"))
    # Several times as fast as str.translate, on text that is not ASCII.
    for old, new in SPELLINGS:
        text = text.replace(old, new)
    return text


def clean(text: str, settings: Data) -> str:
    """Case is left to the tokenizer: an uncased one also strips marks, and hamza with them."""
    if settings.drop_rules:
        text = "\n".join(line for line in text.splitlines() if not RULE.fullmatch(line.strip()))
    text = normalise_arabic(text) if settings.normalise_arabic else normalised(text)
    return " ".join(text.split())
