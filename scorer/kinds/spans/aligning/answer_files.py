"""A file of a model's answers: each note's id, and what the model returned for it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from scorer.kinds.json_records import JSON_SUFFIXES, is_json, read_records
from scorer.kinds.spans.notes import document_id
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import plain, whole_number
from scorer.reading.problems import InputError, Problems, shown
from scorer.reading.tables import TABLE_SUFFIXES, read_table

_ID_KEYS = ("id", "file_name")


class ModelAnswer(NamedTuple):
    where: str
    name: object
    content: object


class ModelAnswers(NamedTuple):
    file: str
    by_id: dict[str, ModelAnswer]
    warnings: list[str]


def read_answers(answers: StrPath | Mapping[str, object], max_bytes: int) -> ModelAnswers:
    problems = Problems()
    warnings: list[str] = []
    if isinstance(answers, Mapping):
        file, listed = "answers", _mapped(answers, "answers")
    else:
        file, listed = str(answers), _from_file(Source.read(answers, max_bytes), max_bytes, warnings)
    found: dict[str, ModelAnswer] = {}
    for answer in listed:
        written = plain(answer.name)
        if not isinstance(written, str) and (written := whole_number(written)) is None:
            problems.add(answer.where, f"the id is {shown(answer.name)}; give the note's id")
        elif (name := document_id(str(written))) in found:
            problems.add(answer.where, f"a second answer for {shown(name)}; keep one for each note")
        else:
            found[name] = answer
    problems.raise_any()
    if not found:
        raise InputError(f"{file}: no answers")
    return ModelAnswers(file, found, warnings)


def _from_file(source: Source, max_bytes: int, warnings: list[str]) -> Iterator[ModelAnswer]:
    source = source.unpacked((*JSON_SUFFIXES, *TABLE_SUFFIXES), max_bytes)
    if not is_json(source) and not source.name.lower().endswith(JSON_SUFFIXES):
        table = read_table(source, {"id": _ID_KEYS, "answer": ("answer",)}, limited=True)
        warnings += table.warnings
        for row, cells in enumerate(zip(table.columns["id"], table.columns["answer"], strict=True)):
            yield ModelAnswer(table.where(row), *cells)
        return
    records = read_records(source, as_cells=True)
    if len(records) == 1 and isinstance(records[0], dict) and not records[0].keys() & {*_ID_KEYS, "answer"}:
        yield from _mapped(records[0], source.name)
        return
    problems = Problems()
    for number, record in enumerate(records, 1):
        where = f"{source.name}: record {number}"
        names = [record[key] for key in _ID_KEYS if key in record] if isinstance(record, dict) else []
        if names and "answer" in record:
            yield ModelAnswer(where, names[0], record["answer"])
        else:
            problems.add(where, "expected an object with the keys id and answer; rename the keys")
    problems.raise_any()


def _mapped(answers: Mapping[str, object], file: str) -> Iterator[ModelAnswer]:
    for number, (name, content) in enumerate(answers.items(), 1):
        yield ModelAnswer(f"{file}: entry {number}", name, content)
