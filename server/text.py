"""What users type, made safe to store. Escaping is the job of whatever shows it."""

import re
import unicodedata

from scorer.reading.problems import InputError

MAX_NAME, MAX_LINE, MAX_DESCRIPTION = 60, 200, 2000

# Controls, lone surrogates, and marks that reorder the text around a name. Joiners stay: Persian needs them.
_UNWANTED = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)


def paragraphs(text: str, what: str, most: int) -> str:
    text = unicodedata.normalize("NFC", _UNWANTED.sub("", text)).strip()
    if len(text) > most:
        raise InputError(f"The {what} has {len(text):,} characters; the limit is {most:,}.")
    return text


def line(text: str, what: str, most: int = MAX_LINE) -> str:
    return paragraphs(" ".join(text.split()), what, most)


def name_key(name: str) -> str:
    """Names that differ only in case, width, spacing or invisible characters are the same name."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] not in "CZ")


def file_name(name: str) -> str:
    return line(re.split(r"[/\\]", name)[-1][-MAX_NAME:], "file name") or "upload"
