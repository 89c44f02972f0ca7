"""Record gold, and the counts behind F1, MAP and MRR."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from scorer.core.answers import AnswerSets, majority
from scorer.core.counts import Columns, Counts, Floats, entries_of, precision_recall_f1, ratio
from scorer.core.gold import AnyGold, Cohort, Gold
from scorer.core.metrics import MACRO_F1, MICRO_F1, PRECISION, RECALL, Metric
from scorer.kinds.records.submission import RecordInputs, RecordPredictions
from scorer.kinds.records.task import Record, RecordTask
from scorer.kinds.records.values import item_id
from scorer.kinds.same_documents import same_documents

MAP, MRR = Metric("map", "MAP"), Metric("mrr", "MRR")
_EXPLANATIONS = {
    "micro_f1": "Micro-F1 pools the records of all documents.",
    "macro_f1": "Macro-F1 is the mean F1 of the classes that the gold has.",
    "map": "Records rank as they are listed. MAP is the mean of the documents' average precision.",
    "mrr": "Records rank as they are listed. MRR is the mean of 1 over the rank of a document's first hit.",
}
# Every class that the gold lacks is counted in this one, so that a submission cannot add columns.
_OTHER = 0
_WORDS = re.compile(r"[^\W\d] [^\W\d]")
_UNSCORED_KEYS = ("name", "kind", "title", "labels", "id_column", "columns", "records_key", "scored_labels")


class RecordGold(Gold[RecordPredictions]):
    task: RecordTask
    inputs: RecordInputs
    item = "document"
    mark = "record"

    def __init__(
        self, task: RecordTask, records: Mapping[str, Sequence[Record]], cohort: Cohort, *, has_split: bool
    ) -> None:
        super().__init__(RecordInputs(task, [*records], has_split=has_split), cohort)
        self.records = [sorted({*own}) for own in records.values()]
        self._class_index = task.fields.index(task.class_field) if task.class_field else None
        values = (
            () if (at := self._class_index) is None else {each[at] for own in self.records for each in own}
        )
        self._classes = {name: label for label, name in enumerate(sorted(values), _OTHER + 1)}
        self.true_answers = self._keyed(self.records)
        ranking = {"average_precision": 1, "reciprocal_rank": 1, "ranked": 1} if task.is_ranked else {}
        self.columns = Columns.for_labels(1 + len(self._classes), **ranking)
        self.headline = task.metric
        averages = [MICRO_F1, MACRO_F1] if task.class_field else [MICRO_F1]
        self.metrics = [*([MAP, MRR] if task.is_ranked else []), *averages, PRECISION, RECALL]
        listed = ", ".join(task.fields[:-1]) + " and " * (len(task.fields) > 1) + task.fields[-1]
        self.explanation = (
            f"A predicted record is right if its document has a gold record with the same {listed}. "
            + _EXPLANATIONS[task.metric]
            + (f" The cutoff is {task.cutoff:,}." if task.is_ranked else "")
        )
        self.file_format = f"a table, JSON, PubTator or .ann files that give each record's {listed}"

    @property
    def holds_text(self) -> bool:
        """A field may quote the notes under any name. Codes and offsets have no two words in a row."""
        values = (value for own in self.records for record in own for value in record)
        return any("text" in name.lower() for name in self.task.fields) or any(map(_WORDS.search, values))

    @property
    def counted_labels(self) -> dict[int, str]:
        if self._class_index is None:
            return {_OTHER: "All records"}
        return {_OTHER: "(not in the gold)"} | {label: name for name, label in self._classes.items()}

    @property
    def label_names(self) -> dict[int, str]:
        return {label: name for name, label in self._classes.items()} or self.counted_labels

    def class_of(self, record: Record) -> int:
        return _OTHER if self._class_index is None else self._classes.get(record[self._class_index], _OTHER)

    def predicted(self, predictions: RecordPredictions) -> list[Sequence[Record]]:
        return [predictions.items.get(name, ()) for name in self.ids]

    def answer_sets(self, predictions: RecordPredictions) -> AnswerSets[Hashable]:
        return self._keyed(self.predicted(predictions))

    def count(self, predictions: RecordPredictions) -> Counts:
        return self._count(self.predicted(predictions))

    def count_vote(self, systems: Sequence[RecordPredictions]) -> Counts:
        """The records are ranked by their votes."""
        agreed = [majority(given) for given in zip(*map(self.predicted, systems), strict=True)]
        return self._count([own[: self.task.cutoff] for own in agreed] if self.task.is_ranked else agreed)

    def figures(self, totals: Floats) -> dict[str, Floats]:
        tp, fp, fn = self.outcomes(totals)
        figures = super().figures(totals)
        figures["macro_f1"] = ratio(
            precision_recall_f1(tp, fp, fn)[2].sum(axis=-1), (tp + fn > 0).sum(axis=-1)
        )
        if self.task.is_ranked:
            ranked = self.columns.take(totals, "ranked")[..., 0]
            for metric, column in (("map", "average_precision"), ("mrr", "reciprocal_rank")):
                figures[metric] = ratio(self.columns.take(totals, column)[..., 0], ranked)
        return figures

    def answers(self) -> list[str]:
        # No value holds a tab or a line break, and one text for each item is quick to digest.
        return ["\n".join(map("\t".join, own)) for own in self.records]

    def labels_by_item(self) -> list[list[int]]:
        return [[*map(self.class_of, own)] for own in self.records]

    def id_key(self, name: str) -> str:
        return item_id(name)

    def field_values(self) -> dict[str, list[set[str]]]:
        fields = enumerate(self.task.fields)
        return {name: [{each[index] for each in own} for own in self.records] for index, name in fields}

    def shared_items(self, other: AnyGold) -> list[tuple[int, int]]:
        if isinstance(other, RecordGold) and (self.ids, self.records) == (other.ids, other.records):
            return [(row, row) for row in range(len(self.ids))]
        return same_documents(self, other)

    def unusual_rules(self) -> dict[str, object]:
        rules = {key: value for key, value in asdict(self.task).items() if key not in _UNSCORED_KEYS}
        rules["field"] = sorted((name, sorted(rule.items())) for name, rule in self.task.field.items())
        return rules | {"worst_group_weight": float(self.task.worst_group_weight)}

    def tooling(self) -> dict[str, str]:
        return {"metric": self.task.metric}

    def _keyed(self, items: Sequence[Sequence[Record]]) -> AnswerSets[Hashable]:
        if self._class_index is None:
            filled = [row for row, own in enumerate(items) if own]
            return AnswerSets(
                len(items), 1, np.array(filled, dtype=np.int64), [{*items[row]} for row in filled]
            )
        answers = [zip(map(self.class_of, own), own, strict=True) for own in items]
        return AnswerSets.keyed(answers, 1 + len(self._classes))

    def _count(self, items: Sequence[Sequence[Record]]) -> Counts:
        blocks = self.count_blocks(self._keyed(items))
        if self.task.is_ranked:
            figures = np.array([*map(_rank_figures, self.records, items)]).T
            names = ("average_precision", "reciprocal_rank", "ranked")
            blocks |= {name: entries_of(values) for name, values in zip(names, figures, strict=True)}
        return Counts.from_blocks(self.columns, blocks)


def _rank_figures(gold: Sequence[Record], ranked: Sequence[Record]) -> tuple[float, float, float]:
    """Average precision, the reciprocal rank, and whether there is anything to find, as in trec_eval."""
    wanted = {*gold}
    ranks = [rank for rank, record in enumerate(ranked, 1) if record in wanted]
    if not ranks:
        return 0.0, 0.0, float(bool(wanted))
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(wanted), 1 / ranks[0], 1.0
