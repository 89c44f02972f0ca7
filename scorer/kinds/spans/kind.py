"""The `spans` kind, as the rest of the kit sees it."""

from dataclasses import replace

from scorer.core.kind import LIST, SWITCH, GoldOptions, Json, Kind, one_of
from scorer.core.task import TASK_ADVICE, TOKENIZERS, Task
from scorer.kinds.spans import audit, page, positions, preparing
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.gold import SpanGold
from scorer.kinds.spans.matching import RULES
from scorer.kinds.spans.medexact.gold import MedexactGold
from scorer.kinds.spans.medexact.summary import MEDEXACT
from scorer.kinds.spans.notes import read_notes, read_split
from scorer.kinds.spans.screening import SpanFinder
from scorer.kinds.spans.submission import SpanInputs
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError, Problems

_MEDEXACT_RULES = {"metric": MEDEXACT, "worst_group_weight": MedexactGold.usual_weight}
_KEYS = {
    "metric": one_of([MEDEXACT, *(metric.name for metric in positions.METRICS)]),
    "match": one_of(RULES),
    "typed": SWITCH,
    "ignored": LIST,
    "tokenizer": one_of(TOKENIZERS),
}
_NO_METRIC = (
    'a span task must name its metric. Add the line metric = "micro_f1" for exact offsets, '
    'or metric = "medexact" for MedExACT\'s score, which ignores where a span stands and how often'
)


def _complete(settings: Json, where: str) -> Json:
    problems = Problems()
    medexact = settings.get("metric") == MEDEXACT
    if "metric" not in settings:
        problems.add(where, _NO_METRIC)
    if any(type(label) is not int or label in settings["labels"] for label in settings.get("ignored", ())):
        problems.add(where, "ignored must list whole numbers that are not labels")
    if medexact and "match" in settings:
        problems.add(where, 'match goes with metric = "micro_f1" or "macro_f1"; MedExACT has its own rule')
    if "scored_labels" in settings and not settings.get("typed", True):
        problems.add(
            where, "scored_labels chooses categories, which typed = false ignores; keep one of the two"
        )
    problems.raise_any()
    return (_MEDEXACT_RULES if medexact else {}) | settings


def _upgrade(stored: Json) -> Json:
    # The first release had no `match` and only MedExACT's metric, whatever it stored as `metric`.
    return stored if "match" in stored else stored | _MEDEXACT_RULES


def _read_gold(task: Task, path: StrPath, _source: Source | None, options: GoldOptions) -> SpanGold:
    if not options.raw_text_dir:
        raise InputError(
            f"{path}: the span task {task.name} needs --raw_text_dir, the folder of notes; {TASK_ADVICE}"
        )
    if options.tokenizer not in (None, *TOKENIZERS):
        raise InputError(f"tokenizer must be one of {', '.join(TOKENIZERS)}")
    if options.group_column and not options.stats_csv:
        raise InputError(
            "--group_column names a column of --stats_csv; give that too, or leave out --group_column"
        )
    task = replace(task, tokenizer=options.tokenizer or task.tokenizer)
    corpus = read_corpus(task, path, options.raw_text_dir, options.split_file)
    return preparing.prepare_gold(task, corpus, options.stats_csv, options.group_column)


def _read_inputs(task: Task, path: StrPath, split_file: StrPath | None) -> SpanInputs:
    split = read_split(split_file) if split_file else None
    return preparing.span_inputs(task, read_notes(path, split), split)


SPANS = Kind(
    name="spans",
    noun="span",
    item=SpanGold.item,
    keys=_KEYS,
    options=["raw_text_dir", "stats_csv", "split_file", "tokenizer", "group_column"],
    complete=_complete,
    upgrade=_upgrade,
    read_gold=_read_gold,
    read_inputs=_read_inputs,
    pack=preparing.pack,
    unpack=preparing.unpack,
    finder=SpanFinder,
    report_fields=lambda gold, predictions, scores: gold.report_fields(predictions, scores),
    report_sections=lambda gold, scores, report: gold.report_sections(scores, report),
    report_page=page.report_page,
    read_texts=lambda gold, _inputs, _file: list(gold.inputs.notes.values()),
    read_other_split=audit.read_other_split,
    audit=audit.span_findings,
)
