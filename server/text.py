"""What users type, made safe to store. Escaping is the job of whatever shows it."""

import re
import unicodedata
from contextlib import suppress
from urllib.parse import urlsplit

from scorer.reading.problems import InputError
from scorer.reading.unicode import normalised

MAX_NAME, MAX_LINE, MAX_LINK, MAX_DESCRIPTION = 60, 200, 500, 2000
_KEPT_END = 24

# Controls, lone surrogates, and marks that reorder the text around a name. Joiners stay: Persian needs them.
_UNWANTED = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
)


def _cleaned(text: str, what: str) -> str:
    return normalised(_UNWANTED.sub("", text), "NFC", f"The {what}").strip()


def paragraphs(text: str, what: str, most: int) -> str:
    text = _cleaned(text, what)
    if len(text) > most:
        raise InputError(f"The {what} has {len(text):,} characters; the limit is {most:,}.")
    return text


def line(text: str, what: str, most: int = MAX_LINE) -> str:
    return paragraphs(" ".join(text.split()), what, most)


def link(text: str, what: str) -> str:
    """A web address, or "". Any other scheme could run code in a reader's browser."""
    if not (text := line(text, what, MAX_LINK)):
        return ""
    with suppress(ValueError):
        parts = urlsplit(text)
        if parts.scheme in ("http", "https") and parts.hostname and " " not in text:
            return text
    raise InputError(f"The {what} must be one whole web address, such as https://example.org/page.")


def name_key(name: str) -> str:
    """Names that differ only in case, width, spacing or invisible characters are the same name."""
    folded = normalised(name, "NFKC", "The name").casefold()
    return "".join(character for character in folded if unicodedata.category(character)[0] not in "CZ")


def file_name(name: str) -> str:
    """A long name loses its middle: its start says what it is, and its end how to read it."""
    name = _cleaned(" ".join(re.split(r"[/\\]", name)[-1].split()), "file name")
    if len(name) > MAX_NAME:
        name = f"{name[: MAX_NAME - _KEPT_END - 1]}…{name[-_KEPT_END:]}"
    return name or "upload"
