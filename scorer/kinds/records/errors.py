"""How false positives differ from the gold. This gives counts and ids, never a record's values."""

from collections import Counter
from itertools import combinations

import numpy as np

from scorer.core.kind import Json
from scorer.kinds.records.collecting import swapped
from scorer.kinds.records.gold import RecordGold
from scorer.kinds.records.submission import RecordPredictions


def record_errors(gold: RecordGold, predictions: RecordPredictions) -> Json:
    """The false positives that differ from a gold record in one field alone, and those that are reversed."""
    fields, predicted = gold.task.fields, gold.predicted(predictions)
    unordered = sorted(map(fields.index, gold.task.unordered))
    pairs = [pair for pair in combinations(range(len(fields)), 2) if [*pair] != unordered]
    false_positives, alone = 0, [0] * len(fields)
    reversals: dict[tuple[int, int], Counter[str]] = {pair: Counter() for pair in pairs}
    for row in np.flatnonzero(gold.scored).tolist():
        truth = {*gold.records[row]}
        wrong = [record for record in predicted[row] if record not in truth]
        false_positives += len(wrong)
        if not wrong or len(fields) < 2:
            continue
        # The order of two unordered values says nothing, so the gold is taken in both.
        either = truth | {swapped(record, *unordered) for record in truth} if unordered else truth
        for index in range(len(fields)):
            rests = {record[:index] + record[index + 1 :] for record in either}
            alone[index] += sum(record[:index] + record[index + 1 :] in rests for record in wrong)
        for (first, second), by_id in reversals.items():
            # Most pairs of fields share no value, and need no closer look.
            seconds = {record[second] for record in truth}
            candidates = (record for record in wrong if record[first] in seconds)
            if count := sum(swapped(record, first, second) in truth for record in candidates):
                by_id[gold.ids[row]] = count
    return {
        "false_positives": false_positives,
        "wrong_in_one_field": dict(zip(fields, alone, strict=True)) if len(fields) > 1 else {},
        "reversed": [
            {"fields": [fields[first], fields[second]], "records": by_id.total(), "by_id": dict(by_id)}
            for (first, second), by_id in reversals.items()
            if by_id
        ],
    }
