"""Records from a file of any format. Tables, brat and PubTator are read here."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from pathlib import PurePosixPath

from scorer.formats.brat import read_annotations
from scorer.formats.documents import Annotated, Mention, check_size, count_annotations, left_out
from scorer.formats.pubtator import is_pubtator, opens_with_relation, read_articles
from scorer.kinds.json_records import JSON_SUFFIXES, is_json
from scorer.kinds.records.collecting import RecordSets
from scorer.kinds.records.json_reader import read_json
from scorer.kinds.records.task import RecordTask
from scorer.kinds.records.values import item_id, offsets_text
from scorer.kinds.table_task import id_columns
from scorer.reading.files import Source
from scorer.reading.problems import InputError, plural, shown, shown_name, some
from scorer.reading.tables import (
    TABLE_SUFFIXES,
    Header,
    MissingColumnError,
    Roles,
    column_name,
    find_header,
    header_name,
    table_rows,
)

# A .txt file may be PubTator's, but beside any of these it is a note or a README.
_SUFFIXES = (*TABLE_SUFFIXES, *JSON_SUFFIXES, ".pubtator")
_OFFERED = {"mentions": ("type", "offsets", "text", "code"), "relations": ("type", "head", "tail")}


def read_file(source: Source, found: RecordSets, max_bytes: int) -> None:
    """A zip holds .ann files, or one file of another format."""
    if not (annotations := source.members((".ann",), max_bytes)):
        return parse(source.unpacked(_SUFFIXES, max_bytes, otherwise=(".txt",)), found)
    others = source.members(_SUFFIXES, max_bytes)
    if names := [shown_name(PurePosixPath(each.name).name) for each in others]:
        found.warnings.append(f"{source.name}: its .ann files are read, and not {some(names)}")
    return read_brat(annotations, found)


def parse(source: Source, found: RecordSets) -> None:
    if source.name.lower().endswith(".ann"):
        raise InputError(f"{source.name}: give the .ann files together, as a folder or a zip")
    if is_json(source):
        return read_json(source, found)
    try:
        header = table_header(source, found.task)
    except MissingColumnError:
        if not (is_pubtator(source) or _lists_relations(source, found.task)):
            raise
        if found.limited:
            check_size(source.name, [source])
        return _add_documents(read_articles(source, found.problems), found, "PubTator")
    return _read_table(source, header, found)


def _lists_relations(source: Source, task: RecordTask) -> bool:
    """PubTator's relation lines look like a table whose header is missing, or lacks only the id's name."""
    with suppress(MissingColumnError):
        find_header(source, {name: [name] for name in task.fields})
        return False
    return opens_with_relation(source) and (task.source == "relations" or not task.columns)


def table_header(source: Source, task: RecordTask) -> Header:
    if re.match(rb"(\xef\xbb\xbf)?\s*[\w.-]+\|t\|", source.data):
        raise MissingColumnError(f"{source.name}: this is a PubTator file")
    required: Roles = {"id": id_columns(task)} | {name: [name] for name in task.fields}
    return find_header(replace(source, layouts=task.layouts), required)


def read_brat(sources: Sequence[Source], found: RecordSets) -> None:
    if found.limited:
        check_size(found.file, list(sources))
    documents: dict[str, Annotated] = {}
    for source in sources:
        name = PurePosixPath(source.name.replace("\\", "/")).stem
        where = f"{found.file}: {shown(name)}.ann"
        if item_id(name) in documents:
            found.problems.add(where, "two files have this id; give one run at a time")
            continue
        try:
            documents[item_id(name)] = replace(
                read_annotations(Source(where, source.data), found.problems), name=name
            )
        except InputError as error:
            found.problems.include(error)
    _add_documents([*documents.values()], found, "brat")


def _read_table(source: Source, header: Header, found: RecordSets) -> None:
    task, names = found.task, header.names
    identifier = names.index(column_name(names, id_columns(task)) or "")
    fields = [names.index(header_name(name)) for name in task.fields]
    filters = [names.index(key) if (key := header_name(name)) in names else None for name in task.filters]
    used = [names[index] for index in (identifier, *fields, *filters) if index is not None]
    if twice := [name for name in used if names.count(name) > 1]:
        raise InputError(f"{source.name}: two columns are named {twice[0]}; keep one")
    # The columns that the task file lists and does not compare are no news to anyone.
    known = {"", *used, *map(header_name, task.columns)}
    found.unused.update(shown_name(name) for name in names if name not in known)
    # With the id at its end, this gives a tuple even of one field.
    width, values_in = len(names), itemgetter(*fields, identifier)
    for line, row in table_rows(
        source, header, found.problems, limited=found.limited, warnings=found.warnings
    ):
        try:
            cells = row if len(row) >= width else _trimmed(row, width, header.delimiter)
            kept = [None if index is None else cells[index] for index in filters] if filters else ()
            found.add(line, cells[identifier], values_in(cells)[:-1], kept)
        except InputError as error:
            found.fault(line, error)
    if not header.line and _has_foreign_header(found):
        fault = "this looks like a header with other names than the task's columns; remove it"
        found.problems.add(f"{source.name}: its first row", fault)


def _has_foreign_header(found: RecordSets) -> bool:
    """Whether the first id is unlike the others: a word among numbered ids, or the 0 of pandas."""
    first, *others = [*found.items] or [""]
    if first == "0":
        return bool(others) and not any(map(str.isdecimal, others))
    return len(others) > 1 and not re.search(r"\d", first) and all(re.search(r"\d", name) for name in others)


def _trimmed(cells: list[str], width: int, delimiter: str) -> dict[int, str]:
    """An editor may have cut a row's last, empty cells. One cell with separators is no id."""
    if len(cells) == 1 and re.search(r"\S[\s,;]+\S", cells[0]):
        raise InputError(f"one cell, where the table has {width}; put {delimiter!r} between them")
    return defaultdict(str, enumerate(cells))


def _add_documents(documents: list[Annotated], found: RecordSets, format_name: str) -> None:
    task, offered = found.task, _OFFERED[found.task.source]
    if absent := [name for name in task.fields if name not in offered]:
        raise InputError(
            f"{found.file}: {format_name}'s {task.source} have {', '.join(offered)}, "
            f"but the task compares {some(absent)}; give a table, or change the task's fields or source"
        )
    filtered = task.filters
    needs_links = task.source == "relations" or "code" in (*task.fields, *filtered)
    for document in documents:
        for line in document.broken if needs_links else ():
            fault = "this code or relation is malformed, or does not name exactly one span by its id; mend it"
            found.problems.add(f"{document.file}: line {line}", fault)
        place = f"id {shown(document.name)}"
        try:
            found.item(document.name)
            for line, row in _rows_of(document, task.source):
                values, filters = [row[name] for name in task.fields], [*map(row.get, filtered)]
                found.add(f"{place}, line {line}", document.name, values, filters)
        except InputError as error:
            found.fault(place, error)
    # Whether mentions or relations count is the task's own choice.
    unscored = count_annotations(documents)
    del unscored["code"], unscored["relation"]
    found.warnings += left_out(unscored)
    relations = sum(len(each.relations) for each in documents)
    if task.source == "mentions" and relations and not any(each.mentions for each in documents):
        found.warnings.append(
            f"{found.file}: the task scores mentions, not its {plural(relations, 'relation')}"
        )


def _rows_of(document: Annotated, source: str) -> Iterator[tuple[int, dict[str, str]]]:
    if source == "relations":
        for line, kind, *arguments in document.relations:
            head, tail = (offsets_text(x.fragments) if isinstance(x, Mention) else x for x in arguments)
            yield line, {"type": kind, "head": head, "tail": tail}
        return
    for mention in document.mentions:
        offsets = ";".join(f"{start} {end}" for start, end in mention.fragments)
        for code in mention.codes or [""]:
            yield (
                mention.line,
                {"type": mention.type, "offsets": offsets, "text": mention.quoted or "", "code": code},
            )
