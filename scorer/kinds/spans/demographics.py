"""MedDec's stats.csv, and the nine subgroups that it defines."""

from collections.abc import Sequence

import numpy as np

from scorer.core.gold import Groups
from scorer.reading.files import Source, StrPath
from scorer.reading.numbers import whole_number
from scorer.reading.problems import InputError, Problems, plural, shown, some
from scorer.reading.tables import read_table

GROUP_NAMES = {
    "sex": ("Female", "Male"),
    "race": ("White", "African American", "Hispanic", "Asian", "Other"),
    "language": ("English", "Non-English"),
}
_KEY_COLUMNS = ("SUBJECT_ID", "HADM_ID", "ROW_ID")
_VALUE_COLUMNS = ("GENDER", "ETHNICITY", "LANGUAGE")
MIMIC_COLUMNS = {name: [name] for name in _KEY_COLUMNS + _VALUE_COLUMNS}
_USUAL_VALUES = (
    {"F", "FEMALE", "M", "MALE"},
    {"W", "WHITE", "AA", "BLACK", "AFRICAN AMERICAN", "HISP.", "HISPANIC", "ASIAN", "OTHER"},
    {"ENGL", "ENGLISH", "NON-ENGL", "NON-ENGLISH"},
)

AdmissionKey = tuple[int | None, ...]


def admission_key(document: str) -> AdmissionKey | None:
    """The subject, admission and row numbers in an id such as `12_345_6-extra`."""
    parts = document.rpartition("/")[2].rsplit(".", 1)[0].split("_")
    if len(parts) < 3:
        return None
    key = tuple(map(whole_number, (parts[0], parts[1], parts[2].partition("-")[0])))
    return None if None in key else key


def patient_of(document: str) -> str:
    key = admission_key(document)
    return document if key is None else str(key[0])


def read_groups(stats_csv: StrPath, ids: Sequence[str]) -> tuple[Groups, list[str]]:
    """The documents in each subgroup, and warnings for the organiser."""
    rows, warnings = _read_rows(stats_csv)
    values = [rows.get(admission_key(name)) for name in ids]
    absent = [shown(name) for name, row in zip(ids, values, strict=True) if row is None]
    if len(absent) == len(ids):
        raise InputError(
            f"{stats_csv}: no row matches a gold document; ids must read <SUBJECT_ID>_<HADM_ID>_<ROW_ID>"
        )
    if absent:
        warnings.append(
            f"{stats_csv}: no row, so no group, for {plural(len(absent), 'document')}: {some(absent)}"
        )
    groups = {}
    for index, (dimension, names) in enumerate(GROUP_NAMES.items()):
        group_of = {row[index]: _GROUP_OF[index](row[index]) for row in values if row}
        assigned = np.array([group_of[row[index]] if row else "" for row in values])
        groups[dimension] = {name: assigned == name for name in names}
        unusual = [
            f"{value[:40]!r} went to {group or 'no group'}"
            for value, group in sorted(group_of.items())
            if value not in _USUAL_VALUES[index]
        ]
        if unusual:
            warnings.append(f"{stats_csv}: unusual {_VALUE_COLUMNS[index]} values: {some(unusual, 20)}")
    return groups, warnings


def _read_rows(stats_csv: StrPath) -> tuple[dict[AdmissionKey | None, tuple[str, ...]], list[str]]:
    table = read_table(Source.read(stats_csv), MIMIC_COLUMNS)
    problems = Problems()
    rows: dict[AdmissionKey | None, tuple[str, ...]] = {}
    skipped = []
    for row, line in enumerate(table.lines):
        key = tuple(whole_number(table.columns[name][row]) for name in _KEY_COLUMNS)
        values = tuple(table.columns[name][row].strip().upper() for name in _VALUE_COLUMNS)
        if None in key:
            skipped.append(str(line))
        elif rows.setdefault(key, values) != values:
            problems.add(
                table.where(row), f"conflicts with an earlier row for {'_'.join(map(str, key))}; keep one"
            )
    problems.raise_any()
    return rows, [f"{stats_csv}: skipped for ids that are not whole numbers: line {some(skipped)}"] * bool(
        skipped
    )


def _sex(value: str) -> str:
    return {"F": "Female", "FEMALE": "Female", "M": "Male", "MALE": "Male"}.get(value, "")


def _race(value: str) -> str:
    if value == "W" or "WHITE" in value:
        return "White"
    if value == "AA" or "BLACK" in value or "AFRICAN" in value:
        return "African American"
    if value.startswith("HISP"):
        return "Hispanic"
    return "Asian" if "ASIAN" in value else "Other"


def _language(value: str) -> str:
    return "English" if value in ("ENGL", "ENGLISH") else "Non-English"


_GROUP_OF = (_sex, _race, _language)
