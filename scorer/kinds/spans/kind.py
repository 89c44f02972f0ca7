"""The `spans` kind, as the rest of the kit sees it."""

from dataclasses import replace

from scorer.core.kind import GoldOptions, Json, Kind, TaskKey, one_of
from scorer.core.task import TASK_ADVICE, TOKENIZERS, Task
from scorer.kinds.spans import audit, page, preparing, summary
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.notes import read_notes, read_split
from scorer.kinds.spans.submission import SpanInputs
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError

_MEDEXACT_DEFAULTS = {"worst_group_weight": 0.5}


def _complete(settings: Json, where: str) -> Json:
    if any(type(label) is not int or label in settings["labels"] for label in settings.get("ignored", ())):
        raise InputError(f"{where}: ignored must list whole numbers that are not labels")
    return _MEDEXACT_DEFAULTS | settings


def _read_gold(task: Task, path: StrPath, _source: Source | None, options: GoldOptions) -> SpanGold:
    if not options.raw_text_dir:
        raise InputError(
            f"{path}: the span task {task.name} needs --raw_text_dir, the folder of notes; {TASK_ADVICE}"
        )
    if options.tokenizer not in (None, *TOKENIZERS):
        raise InputError(f"tokenizer must be one of {', '.join(TOKENIZERS)}")
    task = replace(task, tokenizer=options.tokenizer or task.tokenizer)
    corpus = read_corpus(task, path, options.raw_text_dir, options.split_file)
    return preparing.prepare_gold(task, corpus, options.stats_csv)


def _read_inputs(task: Task, path: StrPath, split_file: StrPath | None) -> SpanInputs:
    split = read_split(split_file) if split_file else None
    return SpanInputs(task, read_notes(path, split), split)


SPANS = Kind(
    name="spans",
    noun="span",
    item=SpanGold.item,
    keys={
        "ignored": TaskKey("a list", lambda value: isinstance(value, list)),
        "tokenizer": one_of(TOKENIZERS),
    },
    options=["raw_text_dir", "stats_csv", "split_file", "tokenizer"],
    complete=_complete,
    upgrade=lambda stored: _MEDEXACT_DEFAULTS | stored,
    read_gold=_read_gold,
    read_inputs=_read_inputs,
    pack=preparing.pack,
    unpack=preparing.unpack,
    report_fields=summary.report_fields,
    report_sections=summary.report_sections,
    report_page=page.report_page,
    read_texts=lambda gold, _inputs, _file: list(gold.inputs.notes.values()),
    read_other_split=audit.read_other_split,
    audit=audit.span_findings,
)
