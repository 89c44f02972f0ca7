"""Text in any script as LaTeX that compiles under every engine, and roughly how wide it is."""

import re
import unicodedata
from functools import cache
from itertools import groupby

from scorer.output.escaping import latex_text

# \medtasktext{right to left}{text}{stand-in} tries the paper's font, then \medtaskfont, then gives up aloud.
TEXT_MACROS = r"""% LuaLaTeX and XeLaTeX set other scripts in \medtaskfont, which the preamble may define.
% pdfLaTeX cannot set them: it prints a stand-in, with a warning.
\providecommand\medtaskfont{DejaVuSans.ttf}
\def\medtaskcheck#1{\ifx\relax#1\else\iffontchar\font`#1 \else\def\medtaskfound{0}\fi
  \expandafter\medtaskcheck\fi}
\protected\def\medtasktext#1#2#3{\leavevmode\begingroup\def\medtaskfound{0}%
  \ifdefined\Umathcode
    \ifnum#1=0 \def\medtaskfound{1}\medtaskcheck#2\relax\fi
    \ifnum\medtaskfound=0 \suppressfontnotfounderror=1
      \font\medtaskface="[\medtaskfont]:%
        \ifdefined\directlua mode=harf;\ifnum#1=1 script=arab;\fi\fi" at .9em
      \medtaskface\def\medtaskfound{1}\medtaskcheck#2\relax\fi
  \fi
  \ifnum\medtaskfound=0 \endgroup\GenericWarning{}{medtask-kit Warning: no font for some text}#3%
  \else\ifnum#1=0 #2\else\ifdefined\directlua{\textdir TRT #2}\else
    \global\TeXXeTstate=1 \beginR#2\endR\fi\fi\endgroup\fi}
"""

# What LaTeX's default fonts have under every engine.
_ORDINARY = frozenset(
    "".join(map(chr, range(32, 127)))
    + "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    + "ĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŤťŮůŰűŹźŻżŽž–—‘’“”†‡…×±·§"
)
_DIRECTIONS = {"R": "R", "AL": "R", "L": "L", "EN": "L", "AN": "L", "WS": " ", "NSM": "+", "BN": "+"}
# Right-to-left words, a left-to-right stretch with no brackets, or one character that has no direction.
_SEGMENT = re.compile(r"R(?:[R+ ]*[R+])?|L(?:[^R(]*L)?\+*|.")
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
_JOINERS = "\u200c\u200d"
_LONG_WORD = 20


def cleaned(text: str) -> str:
    """One line, without the control and formatting characters that no font draws."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(x for x in text if unicodedata.category(x)[0] != "C" or x in _JOINERS)


def typeset(text: str) -> str:
    """One line. If it starts in a right-to-left script, its parts run from the right."""
    segments = _segments(cleaned(text))
    if next((direction for direction, _ in segments if direction in "RL"), "L") == "R":
        segments = [(way, x if way in "RL" else x.translate(_MIRRORED)) for way, x in reversed(segments)]
    return _joined(segments)


def paragraph(text: str) -> str:
    """Running text, whose lines may also break inside very long words."""
    pieces = re.split(rf"(\S{{{_LONG_WORD},}})", cleaned(text))
    for index, piece in enumerate(pieces):
        parts = re.findall(r".{1,6}", piece) if index % 2 else [piece]
        pieces[index] = r"\allowbreak{}".join(_joined(_segments(part)) for part in parts)
    return "".join(pieces)


def stand_in(text: str) -> str:
    """The text without its accents or, failing that, the name of its script."""
    bare = "".join(x for x in unicodedata.normalize("NFKD", text) if not unicodedata.combining(x))
    if bare.isascii():
        return bare
    script = unicodedata.name(text[0], "unknown").split()[0]
    return f"[{script.capitalize()}]" if text[0].isalpha() and script != "LATIN" else "?"


def width(text: str) -> float:
    """In ems of Computer Modern, which is wider than Times."""
    return sum(map(_character_width, text))


def wrapped(text: str, most: float) -> list[str]:
    """Lines no wider than `most` ems. One of `words` is cut only if it is wider than that by itself."""
    lines, used = [""], 0.0
    for word in words(text):
        if used and used + width(word) > most:
            lines, used = [*lines, ""], 0.0
        for character in word if used else word.lstrip():
            if used and used + width(character) > most + 1e-9:
                lines, used = [*lines, ""], 0.0
            lines[-1] += character
            used += width(character)
    return lines


def words(text: str) -> list[str]:
    """The text, cut where a line may end: before a space, and after a hyphen between letters."""
    return re.split(r"(?= )|(?<=[^\W\d]-)(?=[^\W\d])", cleaned(text))


@cache
def _character_width(character: str) -> float:
    if character in " .,:;'![]()fijlrtI|":
        return 0.34
    if character in "mwMW%@—…&" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.77 if character.isupper() or character in "+=<>#×±" else 0.5 if character.isdigit() else 0.53


def _segments(text: str) -> list[tuple[str, str]]:
    directions = "".join(
        "(" if unicodedata.mirrored(x) else _DIRECTIONS.get(unicodedata.bidirectional(x), "?") for x in text
    )
    return [(found[0][0], text[found.start() : found.end()]) for found in _SEGMENT.finditer(directions)]


def _joined(segments: list[tuple[str, str]]) -> str:
    parts = []
    for right_to_left, group in groupby(segments, lambda segment: segment[0] == "R"):
        stretch = "".join(text for _, text in group)
        if right_to_left:
            parts.append(_other_script(stretch, True))
            continue
        for ordinary, characters in groupby(stretch, _ORDINARY.__contains__):
            text = "".join(characters)
            parts.append(latex_text(text) if ordinary else _other_script(text, False))
    return "".join(parts)


def _other_script(text: str, right_to_left: bool) -> str:
    return rf"\medtasktext{{{right_to_left:d}}}{{{text}}}{{{latex_text(stand_in(text))}}}"
