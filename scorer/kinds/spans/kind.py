"""The `spans` kind, as the rest of the kit sees it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from scorer.core.alignment import Alignment
from scorer.core.counts import Mask
from scorer.core.gold import Cohort
from scorer.core.kind import LIST, SWITCH, Findings, GoldOptions, Json, Kind, OtherSplit, TaskKey, one_of
from scorer.core.scores import Scores
from scorer.core.task import TASK_ADVICE
from scorer.kinds.spans import positions
from scorer.kinds.spans.aligning.answer_files import read_answers
from scorer.kinds.spans.aligning.placing import align_answers
from scorer.kinds.spans.annotations import read_corpus
from scorer.kinds.spans.demographics import patient_of
from scorer.kinds.spans.errors import BOUNDARY_ERRORS, span_errors, span_lengths
from scorer.kinds.spans.gold import NO_SPANS, Document, SpanGold
from scorer.kinds.spans.markup import count_conflicts, count_overlaps
from scorer.kinds.spans.matching import RULES
from scorer.kinds.spans.medexact.gold import MedexactGold
from scorer.kinds.spans.medexact.summary import MEDEXACT
from scorer.kinds.spans.notes import given_notes, read_notes, read_split
from scorer.kinds.spans.preparing import gold_type, prepare_gold, span_inputs
from scorer.kinds.spans.screening import SpanFinder
from scorer.kinds.spans.submission import SpanInputs, SpanPredictions
from scorer.kinds.spans.task import TOKENIZERS, SpanTask
from scorer.kinds.spans.viewer import stretches
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError, Problems

_MEDEXACT_RULES = {"metric": MEDEXACT, "worst_group_weight": MedexactGold.usual_weight}
_NO_METRIC = (
    'a span task must name its metric. Add the line metric = "micro_f1" for exact offsets, '
    'or metric = "medexact" for MedExACT\'s score, which ignores where a span stands and how often'
)


def _is_column(value: object) -> bool:
    return type(value) is int and value > 0


class SpanKind(Kind[SpanTask, SpanGold, SpanPredictions]):
    name = "spans"
    noun = "span"
    item = SpanGold.item
    task_type = SpanTask
    options = ("raw_text_dir", "stats_csv", "split_file", "tokenizer", "group_column")
    keys: ClassVar = {
        "metric": one_of([MEDEXACT, *(metric.name for metric in positions.METRICS)]),
        "match": one_of(RULES),
        "typed": SWITCH,
        "ignored": LIST,
        "tokenizer": one_of(TOKENIZERS),
        "word_column": TaskKey("a column's number, counted from 1", _is_column),
        "tag_columns": TaskKey(
            "a list of columns' numbers, counted from 1",
            lambda value: isinstance(value, list) and all(map(_is_column, value)),
        ),
    }

    def complete(self, settings: Json, where: str) -> Json:
        problems = Problems()
        medexact = settings.get("metric") == MEDEXACT
        if "metric" not in settings:
            problems.add(where, _NO_METRIC)
        if any(
            type(label) is not int or label in settings["labels"] for label in settings.get("ignored", ())
        ):
            problems.add(where, "ignored must list whole numbers that are not labels")
        if medexact and "match" in settings:
            problems.add(
                where, 'match goes with metric = "micro_f1" or "macro_f1"; MedExACT has its own rule'
            )
        if "scored_labels" in settings and not settings.get("typed", True):
            problems.add(
                where, "scored_labels chooses categories, which typed = false ignores; keep one of the two"
            )
        problems.raise_any()
        return (_MEDEXACT_RULES if medexact else {}) | settings

    def upgrade(self, stored: Json) -> Json:
        # The first release had no `match` and only MedExACT's metric, whatever it stored as `metric`.
        return stored if "match" in stored else stored | _MEDEXACT_RULES

    def read_gold(
        self, task: SpanTask, path: StrPath, source: Source | None, options: GoldOptions
    ) -> SpanGold:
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
        return prepare_gold(task, corpus, options.stats_csv, options.group_column)

    def read_inputs(self, task: SpanTask, path: StrPath, split_file: StrPath | None) -> SpanInputs:
        split = read_split(split_file) if split_file else None
        return span_inputs(task, read_notes(path, split), split)

    def align(
        self,
        task: SpanTask,
        notes: StrPath | Mapping[str, str],
        answers: StrPath | Mapping[str, object],
        split_file: StrPath | None,
        repeats: str,
        max_bytes: int,
    ) -> Alignment:
        split = read_split(split_file) if split_file else None
        texts = given_notes(notes, split) if isinstance(notes, Mapping) else read_notes(notes, split)
        return align_answers(span_inputs(task, texts, split), read_answers(answers, max_bytes), repeats)

    def unpack_inputs(self, task: SpanTask, stored: Json) -> SpanInputs:
        return span_inputs(task, stored["notes"], None)

    def pack(self, gold: SpanGold, kept: Mask) -> Json:
        documents = zip(gold.documents.values(), kept, strict=True)
        return gold.pack([each if keep else Document(each.text, NO_SPANS) for each, keep in documents])

    def unpack(self, task: SpanTask, stored: Json, cohort: Cohort) -> SpanGold:
        return gold_type(task).unpack(task, stored, cohort)

    def finder(self, gold: SpanGold) -> SpanFinder:
        return SpanFinder(gold)

    def report_fields(self, gold: SpanGold, predictions: SpanPredictions, scores: Scores) -> Json:
        return gold.report_fields(predictions, scores)

    def report_sections(self, gold: SpanGold, scores: Scores, report: Json) -> list[Iterable[str]]:
        return gold.report_sections(scores, report)

    def report_page(
        self, gold: SpanGold, predictions: SpanPredictions, scores: Scores, show_notes: bool
    ) -> Json:
        errors = span_errors(gold, predictions)
        sides = zip(gold.notes.items(), gold.truth, gold.predicted(predictions), strict=True)
        notes = {
            name: stretches(text, truth.refined, predicted.refined)
            for (name, text), truth, predicted in sides
            if show_notes
        }
        return {
            "outcomes": errors.outcomes,
            "all_outcomes": sum(errors.outcomes.values(), Counter[str]()),
            "boundaries": {kind: errors.boundaries[kind] for kind in BOUNDARY_ERRORS},
            "lengths": span_lengths(gold),
            **gold.page_fields(scores),
            "notes": notes,
        }

    def read_texts(self, gold: SpanGold, inputs: str | None, gold_file: str | None) -> list[str]:
        return list(gold.notes.values())

    def read_other_split(self, task: SpanTask, path: str, raw_text_dir: str | None) -> OtherSplit:
        if Path(path).is_dir():
            notes = read_notes(path)
        elif raw_text_dir:
            notes = read_notes(raw_text_dir, read_split(path))
        else:
            raise InputError(f"{path}: a pack has no other split's notes; give --against a folder of notes")
        return OtherSplit(path, list(notes.values()), [*map(patient_of, notes)])

    def audit(self, gold: SpanGold) -> dict[str, Findings]:
        overlapping = Findings("Notes with overlapping spans", [])
        faulty = Findings(
            "Notes with spans that are out of range, reversed, empty, or refined to nothing", []
        )
        for name, document in gold.documents.items():
            spans = document.markup.spans
            if overlaps := count_overlaps(spans):
                overlapping.rows.append(
                    {"id": name, "overlaps": overlaps, "across_categories": count_conflicts(spans)}
                )
            faults = {
                "bad_offsets": document.faulty_spans,
                "no_content": len(spans) - len(document.markup.refined),
            }
            if any(faults.values()):
                faulty.rows.append({"id": name, **faults})
        return {"overlapping_spans": overlapping, "faulty_spans": faulty, **gold.findings()}
