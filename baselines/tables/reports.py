"""The figures and tables that a run on a table writes. None holds any text."""

from collections.abc import Mapping
from dataclasses import asdict, fields

from baselines.runs.folder import Run
from baselines.runs.system import Metrics
from baselines.tables.data import Rows
from baselines.tables.held_out import HeldOut
from baselines.tables.rules.rule import Assessment, Decided, Rule
from scorer.core.scores import ClassScores
from scorer.output.escaping import spreadsheet_text
from scorer.reading.files import write_file
from scorer.reading.tables import table_text

# A split's name, then its rows with their raw and their tuned labels.
Splits = dict[str, tuple[Rows | HeldOut, Decided, Decided]]


def write_reports(run: Run, rule: Rule, splits: Splits) -> Metrics:
    assessed = {split: rule.assess(*splits[split]) for split in splits}
    headline: Metrics = {}
    details: Metrics = {}
    for split, assessment in assessed.items():
        for name, text in (assessment.tables | {"per_class.csv": _per_class(assessment)}).items():
            write_file(run.folder / split / name, text)
        prefix = "test_" if split == "test" else ""
        headline[f"{prefix}score"] = assessment.readings["tuned"]["score"]
        headline[f"{prefix}raw_score"] = assessment.readings["raw"]["score"]
        details[split] = {"rows": len(splits[split][0].ids), **assessment.readings}
    write_file(run.folder / "metrics.csv", _readings(assessed, rule))
    return headline | details


def write_mistakes(run: Run, rule: Rule, tuned: Decided, held: HeldOut) -> None:
    rows = (
        [held.numbers[row], *map(spreadsheet_text, [held.ids[row], *cells])]
        for row, cells in rule.mistakes(held, tuned)
    )
    header = ["row", "id", *rule.mistake_columns]
    write_file(run.folder / "validation" / "misclassified.csv", table_text(header, rows))


def _per_class(assessment: Assessment) -> str:
    rows = ([*(asdict(row) | {"name": spreadsheet_text(row.name)}).values()] for row in assessment.classes)
    return table_text([field.name for field in fields(ClassScores)], rows)


def _readings(assessed: Mapping[str, Assessment], rule: Rule) -> str:
    columns = list(dict.fromkeys([*rule.metric_columns, *assessed["validation"].readings["tuned"]]))
    rows = (
        [split, name, *(figures.get(column, "") for column in columns)]
        for split, assessment in assessed.items()
        for name, figures in assessment.readings.items()
    )
    return table_text(("split", "reading", *columns), rows)
