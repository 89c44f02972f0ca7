"""brat standoff: a .txt file, and a .ann file whose `T` lines are its spans."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from scorer.kinds.spans.formats.mentions import Annotated, Mention, numbered_lines
from scorer.kinds.spans.notes import document_id, note_text
from scorer.reading.files import Source, StrPath, files_in
from scorer.reading.problems import InputError, Problems, plural, some

_TEXT_BOUND = re.compile(r"T\S*\t(\S+) (\d{1,18} \d{1,18}(?:;\d{1,18} \d{1,18})*)(?:\t(.*))?")
# Relations, events, attributes, normalisations, notes and equivalences, none of which is scored.
_OTHER_ANNOTATION = re.compile(r"([REAMN#]\S*|\*)\t")


def read_brat(folder: StrPath, problems: Problems, warnings: list[str]) -> Iterator[Annotated]:
    texts, annotations = files_in(folder, ".txt"), files_in(folder, ".ann")
    if not annotations:
        raise InputError(f"{folder}: no .ann files; name a brat folder, a PubTator file or a CoNLL file")
    if unannotated := sorted(texts.keys() - annotations.keys()):
        warnings.append(f"Left out {plural(len(unannotated), 'text')} with no .ann file: {some(unannotated)}")
    for stem, path in annotations.items():
        if stem not in texts:
            problems.add(str(path), f"no {stem}.txt beside it")
            continue
        try:
            document = _read_document(texts[stem], path, problems)
        except InputError as error:
            problems.include(error)
        else:
            yield document


def read_mentions(source: Source, problems: Problems) -> list[Mention]:
    """A .ann file's spans, with their offsets as written."""
    found: list[tuple[Mention, list[str]]] = []
    begun, room = False, 0
    for number, line in numbered_lines(source):
        if match := _TEXT_BOUND.fullmatch(line.lstrip()) or _TEXT_BOUND.fullmatch(line.strip()):
            offsets = [int(offset) for offset in re.split("[ ;]", match[2])]
            mention = Mention(number, match[1], tuple(zip(offsets[::2], offsets[1::2], strict=True)))
            found.append((mention, [] if match[3] is None else [match[3]]))
            begun, room = True, 0 if match[3] is None else mention.length - len(match[3])
        elif _OTHER_ANNOTATION.match(line.lstrip()):
            begun, room = True, 0
        elif len(line.rstrip()) < room:
            # A span over a line break, whose quote goes on over this line.
            found[-1][1].append(line)
            room -= len(line) + 1
        elif line.strip() and (not begun or line.lstrip().startswith("T")):
            problems.add(
                f"{source.name}: line {number}",
                "expected an id, a tab, the type with its offsets, a tab, and the text",
            )
    return [mention._replace(quoted="\n".join(quote).strip() or None) for mention, quote in found]


def located(mentions: list[Mention], note: str, *saved: str) -> list[Mention]:
    """The mentions with offsets into `note`, where CRLF is one character.

    They may count the characters of the note itself or of a form in which it was saved. The text that
    each one quotes tells which.
    """
    best, faults = mentions, sum(not mention.agrees(note) for mention in mentions)
    for text in saved:
        if not faults or text == note:
            continue
        moved = _recounted(mentions, text, note)
        if (others := sum(not mention.agrees(note) for mention in moved)) < faults:
            best, faults = moved, others
    return best


def _recounted(mentions: list[Mention], counted: str, note: str) -> list[Mention]:
    returns = [match.start() for match in re.finditer("\r\n", counted)]
    bom = note.startswith("\ufeff") - counted.startswith("\ufeff")
    return [mention.moved(lambda at: at + bom - bisect_left(returns, at)) for mention in mentions]


def _read_document(text_file: Path, annotation_file: Path, problems: Problems) -> Annotated:
    text = Source.read(text_file).text("utf-8")
    note = note_text(text)
    # brat counts a BOM and each CR, unless an editor or git added them afterwards.
    saved = (text, text.removeprefix("\ufeff"), note.removeprefix("\ufeff"))
    mentions = located(read_mentions(Source.read(annotation_file), problems), note, *saved)
    for mention in mentions:
        if not mention.agrees(note):
            problems.add(
                f"{annotation_file}: line {mention.line}",
                f"the offsets do not select the quoted text in {text_file.name}; was it edited?",
            )
    return Annotated(document_id(annotation_file.stem), str(annotation_file), text, mentions)
