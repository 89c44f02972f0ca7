"""The last step of training: tune the cuts on validation, and record how the system does."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from baselines.labels.data import LabelData, read_test
from baselines.labels.held_out import DECISION, HeldOut
from baselines.labels.reports import headline_scores, stored_test_logits, write_per_class, write_readings
from baselines.labels.safety import settled_held_out
from baselines.multilabel.data import read_label_sets
from baselines.multilabel.decision import Cuts, SetJudge, fit_cuts, shared_cut
from baselines.runs.folder import Run
from scorer.core.counts import Floats, Mask
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import write_file
from scorer.reading.tables import table_text


def tune(run: Run, dataset: Callable[[], LabelData]) -> dict[str, Any]:
    def score(held: HeldOut) -> float:
        judge = SetJudge(run.task, held.classes, held.subgroups)
        return shared_cut(judge, held.logits, held.counts, run.recipe.tuning)[1]

    run, held = settled_held_out(run, dataset, score)
    judge = SetJudge(run.task, held.classes, held.subgroups)
    cuts = fit_cuts(judge, held.logits, held.counts, run.recipe.tuning)
    run.write_json(DECISION, asdict(cuts))
    _list_mistakes(run, held, cuts.chosen(held.logits))
    splits = {"validation": _record(run, "validation", cuts, held.logits, judge)}
    if test := read_test(run, read_label_sets):
        judge = SetJudge(run.task, test.classes, test.subgroups)
        splits["test"] = _record(run, "test", cuts, stored_test_logits(run, test.texts), judge)
    write_readings(run, splits)
    return headline_scores(splits) | splits


def _record(run: Run, split: str, cuts: Cuts, logits: Floats, judge: SetJudge) -> dict[str, Any]:
    raw, tuned = (judge.scores(np.flatnonzero(one.chosen(logits))) for one in (Cuts.raw(cuts.counts), cuts))
    write_per_class(run, split, tuned.classes)
    return {
        "rows": len(logits),
        "raw": raw.metrics | {"score": raw.score},
        "tuned": tuned.metrics | {"score": tuned.score},
    }


def _list_mistakes(run: Run, held: HeldOut, chosen: Mask) -> None:
    """The rows with the most wrong labels first. It holds no text."""
    names, wrong = np.array(list(run.task.labels.values())), chosen != held.classes

    def cells(row: int) -> list[Any]:
        missed, spurious = (";".join(names[wrong[row] & side[row]]) for side in (held.classes, chosen))
        return [held.numbers[row], *map(spreadsheet_text, (held.ids[row], missed, spurious))]

    rows = [cells(row) for row in np.argsort(-wrong.sum(axis=1), kind="stable") if wrong[row].any()]
    header = ["row", "id", "missed", "spurious"]
    write_file(run.folder / "validation" / "misclassified.csv", table_text(header, rows))
