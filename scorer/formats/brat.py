"""brat standoff: a .txt file, and a .ann file with an annotation on each line."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath

from scorer.formats.documents import Annotated, Mention, Relation, note_text, numbered_lines
from scorer.reading.files import Source, StrPath, files_in, subfolders_with
from scorer.reading.problems import InputError, Problems, plural, some

_TEXT_BOUND = re.compile(r"(T\S*)\t(\S+) (\d{1,18} \d{1,18}(?:;\d{1,18} \d{1,18})*) *(?:\t(.*))?")
_OTHER_ANNOTATION = re.compile(r"([REAMN#]\S*|\*)\t([^\t]*)\t?(.*)")
_UNSCORED = {"E": "event", "A": "attribute", "M": "attribute", "*": "equivalence", "#": "comment"}
_UNITS = {"UTF-16 units": ("utf-16-le", 2), "bytes": ("utf-8", 1)}


def read_brat(folder: StrPath, problems: Problems, warnings: list[str]) -> Iterator[Annotated]:
    """A corpus, whose every span must select the text that it quotes. Relations keep the written offsets."""
    texts = files_in(folder, ".txt")
    annotations = annotation_files(folder, warnings)
    warnings += bare_text_warnings(texts, annotations)
    empty = []
    for stem, path in annotations.items():
        if stem not in texts:
            problems.add(str(path), f"no {stem}.txt beside it")
            continue
        try:
            document = read_annotations(Source.read(path), problems)
            text = Source.read(texts[stem]).text("utf-8")
        except InputError as error:
            problems.include(error)
            continue
        mentions = []
        for mention in document.mentions:
            # brat accepts a fragment of no width, which marks a place and no text.
            if fragments := tuple(each for each in mention.fragments if each[0] != each[1]):
                mentions.append(mention._replace(fragments=fragments))
            else:
                empty.append(f"{path.name}: line {mention.line}")
        yield replace(document, text=text, mentions=_checked(mentions, text, path, problems))
    if empty:
        warnings.append(f"Left out {plural(len(empty), 'span')} of zero width ({some(empty)})")


def annotation_files(folder: StrPath, warnings: list[str]) -> dict[str, Path]:
    files, below = files_in(folder, ".ann"), subfolders_with(folder, ".ann")
    if below:
        fault = f"{folder}: the .ann files in its subfolders ({some(below)}) are not read"
        advice = "name one folder for each split, or move the files together"
        if not files:
            raise InputError(f"{fault}; {advice}")
        warnings.append(f"{fault}; {advice}")
    if not files:
        raise InputError(f"{folder}: no .ann files; name a brat folder, a PubTator file or a CoNLL file")
    return files


def bare_text_warnings(texts: dict[str, Path], annotations: dict[str, Path]) -> list[str]:
    bare = sorted(texts.keys() - annotations.keys())
    return [f"Left out {plural(len(bare), 'text')} with no .ann file: {some(bare)}"] if bare else []


def read_annotations(source: Source, problems: Problems) -> Annotated:
    """A .ann file, with its offsets as written. The document is named after it, and has no text."""
    spans: list[tuple[str, Mention, list[str]]] = []
    links: list[tuple[int, str, list[str], str]] = []
    room, in_comment = 0, False
    for number, line in numbered_lines(source):
        if match := _TEXT_BOUND.fullmatch(line.lstrip()):
            offsets = [int(offset) for offset in re.split("[ ;]", match[3])]
            mention = Mention(number, match[2], tuple(zip(offsets[::2], offsets[1::2], strict=True)))
            spans.append((match[1], mention, [] if match[4] is None else [match[4]]))
            room, in_comment = 0 if match[4] is None else mention.length - len(match[4]), False
        elif match := _OTHER_ANNOTATION.fullmatch(line.lstrip()):
            links.append((number, match[1], match[2].split(), match[3].strip()))
            room, in_comment = 0, match[1].startswith("#")
        elif len(line.rstrip()) < room:
            # A span over a line break, whose quote goes on over this line.
            spans[-1][2].append(line)
            room -= len(line) + 1
        elif line.strip() and not (in_comment and _is_prose(line)):
            problems.add(
                f"{source.name}: line {number}",
                "expected an id such as T1, a tab, the type with its offsets, a tab, and the text",
            )
    document = Annotated(PurePosixPath(source.name).stem, source.name)
    _link(document, [(name, _quoting(mention, "\n".join(lines))) for name, mention, lines in spans], links)
    return document


def _is_prose(line: str) -> bool:
    """A comment may go on over several lines, but none that could be an annotation is taken for one."""
    return "\t" not in line.strip() and not re.search(r"\d \d", line)


def _quoting(mention: Mention, written: str) -> Mention:
    """brat lets anything follow the quote. A tab is the only sign of that which cannot be a wrong offset."""
    tail = written.find("\t", mention.length) if "\t" in written else -1
    return Mention(*mention[:3], (written if tail < 0 else written[:tail]).strip() or None)


def _link(
    document: Annotated, spans: list[tuple[str, Mention]], links: list[tuple[int, str, list[str], str]]
) -> None:
    """Fill the document, from spans by their ids and from the lines that refer to those ids."""
    indices: dict[str, int | None] = {}
    for index, (name, _) in enumerate(spans):
        # Taggers often give every span one id, which is harmless until a line refers to it.
        indices[name] = None if name in indices else index
    span_ids = set(indices)
    # An event stands where its trigger does.
    events = {name: cells[0].rpartition(":")[2] for _, name, cells, _ in links if name[0] == "E" and cells}
    indices |= {name: indices.get(trigger) for name, trigger in events.items()}
    codes: dict[int, list[str]] = defaultdict(list)
    pairs = []
    for number, name, cells, text in links:
        targets = [indices.get(cell.rpartition(":")[2]) for cell in cells[1:3]]
        first, second = [*targets, None, None][:2]
        is_code = name[0] == "N" or (name[0] == "#" and bool(text) and not span_ids.isdisjoint(cells[1:2]))
        if name[0] == "R" and len(cells) == 3 and first is not None and second is not None:
            in_order = not cells[1].lower().startswith("arg2:")
            pairs.append((number, cells[0], *((first, second) if in_order else (second, first))))
        elif is_code and first is not None and (code := " ".join(cells[2:]) if name[0] == "N" else text):
            codes[first].append(code)
        elif is_code or name[0] == "R":
            document.broken.append(number)
        else:
            document.others[_UNSCORED[name[0]]] += 1
    mentions = document.mentions
    mentions += [mention for _, mention in spans]
    for index, own in codes.items():
        mentions[index] = Mention(*mentions[index][:4], tuple(own))
    document.relations.extend(Relation(line, kind, mentions[a], mentions[b]) for line, kind, a, b in pairs)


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


def _checked(mentions: list[Mention], text: str, path: Path, problems: Problems) -> list[Mention]:
    note = note_text(text)
    # brat counts a BOM and each CR, unless an editor or git added them afterwards.
    found = located(mentions, note, text, text.removeprefix("\ufeff"), note.removeprefix("\ufeff"))
    faulty = [mention for mention in found if not mention.agrees(note)]
    unit = _unit_counted(mentions, text) if faulty else None
    for mention in faulty:
        if unit:
            cause = f"they count {unit}, so count characters instead"
        elif mention.fits(note) and (mention.quoted or "").startswith(f"{mention.selected(note)} "):
            cause = "the quote goes on past their end, so mend the end, or put a tab before what follows it"
        else:
            cause = "was it edited?"
        problems.add(
            f"{path}: line {mention.line}",
            f"the offsets do not select the quoted text in {path.stem}.txt; {cause}",
        )
    return found


def _unit_counted(mentions: list[Mention], text: str) -> str | None:
    """What the offsets count in place of characters, if that makes every one of them right."""
    for unit, (encoding, size) in _UNITS.items():
        before = [*accumulate((len(each.encode(encoding)) // size for each in text), initial=0)]
        if all(mention.moved(partial(bisect_left, before)).agrees(text) for mention in mentions):
            return unit
    return None
