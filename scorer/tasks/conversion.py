"""From a published corpus to a task's folder."""

import json
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from scorer.core.task import Task
from scorer.formats.conll_spans import ConllOptions
from scorer.formats.documents import Annotated, count_annotations, left_out
from scorer.formats.pubtator import concepts_of
from scorer.kinds.spans.span import Span
from scorer.reading.files import StrPath, new_folder
from scorer.reading.problems import InputError, plural
from scorer.reading.tables import table_text
from scorer.tasks.corpus import Splits, hold_out, number_labels, read_splits


def convert(
    paths: Mapping[str, StrPath],
    output: StrPath,
    settings: dict[str, Any],
    task: Task | None,
    seed: int,
    *,
    by_sentence: bool = False,
) -> tuple[str, list[str]]:
    """Write the folder, and return a summary and warnings.

    `paths` names each split's files, `settings` go into task.toml, and `task` supplies the label ids.
    """
    layout = _LAYOUTS[settings["kind"]]
    warnings: list[str] = []
    conll = ConllOptions(settings.get("word_column", 0), tuple(settings.get("tag_columns", ())), by_sentence)
    with new_folder(output) as folder:
        splits = hold_out(read_splits(paths, conll, warnings), seed, warnings)
        names = [name for split in splits.values() for document in split for name in layout.names(document)]
        if not names:
            raise InputError(f"{paths['train']}: {layout.lack}")
        labels, ids = number_labels(names, task, warnings)
        layout.write(folder, splits, labels, ids)
        unscored = count_annotations(chain.from_iterable(splits.values()))
        del unscored[layout.scored]
        warnings += left_out(unscored)
        _save(folder / "labels.csv", table_text(("label", "name"), labels.items()))
        _save(folder / "task.toml", tomlkit.dumps(settings | {"labels": "labels.csv"}))
    documents = plural(sum(map(len, splits.values())), "document")
    if len(splits) > 1:
        documents += f" ({', '.join(f'{len(splits[split]):,} {split}' for split in splits)})"
    return f"{documents}, {plural(len(names), layout.answer)}, {plural(len(labels), 'label')}", warnings


def _types(document: Annotated) -> list[str]:
    return [mention.type for mention in document.mentions]


def _write_spans(folder: Path, splits: Splits, labels: dict[int, str], ids: dict[str, int]) -> None:
    for split, documents in splits.items():
        for document in documents:
            spans = [_entry(Span.of(x.fragments, ids[x.type]), labels) for x in document.mentions]
            gold = json.dumps({"discharge_summary_id": document.name, "annotations": spans})
            _save(folder / "data" / f"{document.name}.json", gold + "\n")
            _save(folder / "raw_text" / f"{document.name}.txt", document.text)
        if len(splits) > 1:
            _save(folder / "splits" / f"{split}.txt", "".join(f"{each.name}\n" for each in documents))


def _entry(span: Span, labels: dict[int, str]) -> dict[str, object]:
    category = f"Category {span.category}: {labels[span.category]}"
    entry: dict[str, object] = {"start_offset": span.start, "end_offset": span.end, "category": category}
    return entry | {"fragments": span.fragments} if span.gaps else entry


def _write_tables(folder: Path, splits: Splits, labels: dict[int, str], ids: dict[str, int]) -> None:
    for split, documents in splits.items():
        rows = [
            (each.name, each.text, ";".join(dict.fromkeys(labels[ids[name]] for name in concepts_of(each))))
            for each in documents
        ]
        _save(folder / f"{split}.csv", table_text(("Id", "text", "labels"), rows))


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    # Never over another: where case is ignored, two ids can name one file.
    with path.open("xb") as file:
        file.write(text.encode())


class _Layout(NamedTuple):
    answer: str
    lack: str
    names: Callable[[Annotated], list[str]]
    write: Callable[[Path, Splits, dict[int, str], dict[str, int]], None]
    # Of the annotations beside mentions, those that the task scores.
    scored: str = ""


_LAYOUTS = {
    "spans": _Layout("span", "no document has a text span", _types, _write_spans),
    "multilabel": _Layout(
        "concept",
        "no concept ids; a multi-label task needs a PubTator file with them",
        concepts_of,
        _write_tables,
        scored="code",
    ),
}
