"""CoNLL: a word and its tag on each line, and an empty line after each sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scorer.kinds.spans.formats.mentions import Annotated, Mention, numbered_lines
from scorer.reading.files import Source
from scorer.reading.problems import Problems, plural

_TAG = re.compile(r"O|([BIMELSU])(?:[-_](.+))?")
_CONTINUES, _ENDS = "IMEL", "ELSU"
_DOCUMENT_START = "-DOCSTART-"
_UNNAMED_TYPE = "Entity"


class _Word(NamedTuple):
    line: int
    cells: list[str]
    mark: str
    type: str


_Sentence = list[_Word]


def read_conll(source: Source, prefix: str, problems: Problems, warnings: list[str]) -> Iterator[Annotated]:
    """The documents between -DOCSTART- lines, or else each sentence, named `prefix-00001` and on."""
    documents = _documents(source, problems)
    sentences = [sentence for document in documents for sentence in document]
    numbered = all(
        len(word.cells) > 1 and word.cells[0] == str(index)
        for sentence in sentences
        for index, word in enumerate(sentence, 1)
    )
    unopened = 0
    for number, document in enumerate(documents, 1):
        text, mentions, begun_inside = _joined(document, column=int(numbered))
        unopened += begun_inside
        yield Annotated(f"{prefix}-{number:05}", source.name, text, mentions)
    if unopened:
        warnings.append(
            f"{source.name}: {plural(unopened, 'span')} with no B tag, begun at the first word, as in IOB1"
        )


def _documents(source: Source, problems: Problems) -> list[list[_Sentence]]:
    documents: list[list[_Sentence]] = [[[]]]
    for number, line in numbered_lines(source):
        cells = [cell.strip(" ") for cell in line.split("\t" if "\t" in line.strip(" \t") else " ")]
        cells = [cell.strip("\t") for cell in cells if cell.strip("\t")]
        if not cells:
            documents[-1].append([])
        elif cells[0] == _DOCUMENT_START:
            documents.append([[]])
        elif len(cells) > 1 and (tag := _TAG.fullmatch(cells[-1])):
            documents[-1][-1].append(_Word(number, cells[:-1], tag[1] or "O", tag[2] or _UNNAMED_TYPE))
        elif not line.startswith("#"):
            problems.add(
                f"{source.name}: line {number}",
                "neither PubTator nor CoNLL, which has a word and then a tag such as O, B-Drug or I-Drug",
            )
    if len(documents) == 1:
        documents = [[sentence] for sentence in documents[0]]
    return [filled for document in documents if (filled := [sentence for sentence in document if sentence])]


def _joined(sentences: list[_Sentence], column: int) -> tuple[str, list[Mention], int]:
    """The text, with a space after a word and a line break after a sentence; its spans; those with no B."""
    mentions: list[Mention] = []
    start = unopened = 0
    for sentence in sentences:
        open_type = None
        for word in sentence:
            end = start + len(word.cells[column])
            if word.mark in _CONTINUES and word.type == open_type:
                mentions[-1] = Mention(mentions[-1].line, word.type, ((mentions[-1].start, end),))
            elif word.mark != "O":
                mentions.append(Mention(word.line, word.type, ((start, end),)))
                unopened += word.mark in _CONTINUES
            open_type = None if word.mark == "O" or word.mark in _ENDS else word.type
            start = end + 1
    lines = (" ".join(word.cells[column] for word in sentence) for sentence in sentences)
    return "\n".join(lines) + "\n", mentions, unopened
