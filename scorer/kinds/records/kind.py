"""The `records` kind, as the rest of the kit sees it."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from scorer.core.counts import Mask
from scorer.core.gold import Cohort
from scorer.core.kind import Findings, GoldOptions, Json, Kind, OtherSplit
from scorer.core.scores import Scores
from scorer.kinds.records.errors import record_errors
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.gold_files import read_record_gold
from scorer.kinds.records.screening import RecordFinder
from scorer.kinds.records.submission import RecordInputs, RecordPredictions, read_item_ids
from scorer.kinds.records.task import KEYS, RecordTask, faults
from scorer.kinds.records.values import item_id
from scorer.kinds.spans.notes import read_notes
from scorer.output.summary import commonest, label_lines, metric_fields, metric_lines
from scorer.reading.files import Source, StrPath
from scorer.reading.problems import InputError, plural, some


class RecordKind(Kind[RecordTask, RecordGold, RecordPredictions]):
    name = "records"
    noun = "records"
    item = RecordGold.item
    task_type = RecordTask
    options = ("stats_csv", "split_file", "group_column")
    keys = KEYS
    required = ("fields",)

    def complete(self, settings: Json, where: str) -> Json:
        if found := [f"{where}: {fault}" for fault in faults(settings)]:
            raise InputError(found)
        return settings | {"field": {name: rule for name, rule in settings.get("field", {}).items() if rule}}

    def read_gold(
        self, task: RecordTask, path: StrPath, source: Source | None, options: GoldOptions
    ) -> RecordGold:
        return read_record_gold(task, path, source, options)

    def read_inputs(self, task: RecordTask, path: StrPath, split_file: StrPath | None) -> RecordInputs:
        ids = read_item_ids(task, path)
        if not split_file:
            return RecordInputs(task, ids, has_split=False)
        chosen, known = read_item_ids(task, split_file), {*ids}
        if absent := [name for name in chosen if name not in known]:
            raise InputError(f"{path}: it lacks {plural(len(absent), 'id')} of the split: {some(absent)}")
        return RecordInputs(task, chosen, has_split=True)

    def unpack_inputs(self, task: RecordTask, stored: Json) -> RecordInputs:
        return RecordInputs(task, stored["ids"], has_split=False)

    def pack(self, gold: RecordGold, kept: Mask) -> Json:
        records = [own if keep else [] for own, keep in zip(gold.records, kept, strict=True)]
        return {"records": records, "has_split": gold.inputs.has_split}

    def unpack(self, task: RecordTask, stored: Json, cohort: Cohort) -> RecordGold:
        records = {
            name: [*map(tuple, own)] for name, own in zip(stored["ids"], stored["records"], strict=True)
        }
        return RecordGold(task, records, cohort, has_split=stored["has_split"])

    def finder(self, gold: RecordGold) -> RecordFinder:
        return RecordFinder(gold)

    def report_fields(self, gold: RecordGold, predictions: RecordPredictions, scores: Scores) -> Json:
        given = sum(name in predictions.items for name in gold.ids)
        return metric_fields(gold, scores) | {
            "statistics": {"gold_files": len(gold.ids), "prediction_files": given},
            "errors": record_errors(gold, predictions),
        }

    def report_sections(self, gold: RecordGold, scores: Scores, report: Json) -> list[Iterable[str]]:
        classes = [label_lines(f"By {gold.task.class_field}", scores)] if gold.task.class_field else []
        return [metric_lines(gold.scheme, report), *classes, _error_lines(report["errors"])]

    def report_page(
        self, gold: RecordGold, predictions: RecordPredictions, scores: Scores, show_notes: bool
    ) -> Json:
        return {"errors": record_errors(gold, predictions), "listed": commonest(scores)}

    def read_texts(self, gold: RecordGold, inputs: str | None, gold_file: str | None) -> list[str] | None:
        folder = Path(inputs or gold_file or "")
        notes = _notes_in(folder) if (inputs or gold_file) and any(folder.glob("*.txt")) else {}
        return [notes[name] for name in gold.ids] if notes.keys() >= {*gold.ids} else None

    def read_other_split(self, task: RecordTask, path: str, raw_text_dir: str | None) -> OtherSplit:
        texts = [*_notes_in(Path(path)).values()] if Path(path).is_dir() else []
        return OtherSplit(path, texts, read_item_ids(task, path))

    def audit(self, gold: RecordGold) -> dict[str, Findings]:
        scored = [
            (name, own) for name, own, kept in zip(gold.ids, gold.records, gold.scored, strict=True) if kept
        ]
        empty: list[Json] = [{"id": name} for name, own in scored if not own]
        counts = {name: sum("" in record for record in own) for name, own in scored}
        incomplete: list[Json] = [{"id": name, "records": count} for name, count in counts.items() if count]
        return {
            "no_records": Findings("Documents without a record", empty),
            "empty_fields": Findings("Documents with records that lack a field's value", incomplete),
        }


def _notes_in(folder: Path) -> dict[str, str]:
    return {item_id(name): text for name, text in read_notes(folder).items()}


def _error_lines(errors: Json) -> Iterator[str]:
    yield f"False positives: {errors['false_positives']:,}"
    for field, count in errors["wrong_in_one_field"].items():
        yield f"{count:>9,} differ from a gold record in {field} alone"
    for each in errors["reversed"]:
        pair = " and ".join(each["fields"])
        yield f"{each['records']:>9,} have {pair} reversed, in {some([*each['by_id']])}"
