"""Users' text stays text in spreadsheets, LaTeX and Markdown."""

import re

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as arguments of the line break before them.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in re.sub(r"\s+", " ", text))
    # TeX would join these pairs into a dash or a Spanish mark.
    return re.sub(r"-(?=-)|[!?](?=`)", r"\g<0>\\mbox{}", escaped)


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def spreadsheet_text(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return (
        "'" + text
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )
