"""What an organiser should know of the gold. Findings name ids and counts, never text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorer.core.gold import PRIVATE, PUBLIC, Gold
from scorer.core.kind import Findings, Json, OtherSplit
from scorer.kinds.registry import KINDS
from scorer.output.tables import TextTable
from scorer.reading.problems import some
from scorer.results.audit.differences import group_differences

SMALL_GROUP = 10
_PRINTED_ROWS = {"labels": 100, "groups": None}
_USUAL_PRINTED_ROWS = 15


def audit(gold: Gold[Any], texts: Sequence[str] | None, others: Sequence[OtherSplit]) -> dict[str, Findings]:
    """`texts` follow `gold.ids`. Without them, the checks that need text are left out."""
    labels = [own if scored else [] for own, scored in zip(gold.labels_by_item(), gold.scored, strict=True)]
    unit = gold.scheme.unit
    found = {"labels": Findings("Labels", list(_label_counts(gold, labels)))}
    if gold.groups:
        title = f"Subgroups (small: under {SMALL_GROUP} {unit}s, so noisy and often the worst)"
        found["groups"] = Findings(title, list(_group_sizes(gold)))
    found |= KINDS[gold.task.kind].audit(gold)
    if texts is not None:
        title = "Equal texts with different labels"
        found["conflicting_texts"] = Findings(title, list(_conflicting_texts(gold, texts)))
    if others or (gold.usage == PRIVATE).any():
        title = f"Items whose text or {'patient' if gold.has_patients else 'id'} is also in another split"
        found["shared_between_splits"] = Findings(title, list(_shared(gold, texts, others)))
    if gold.groups:
        title = "Each subgroup against the rest, strongest first (Mann-Whitney, Holm-corrected)"
        found["group_differences"] = Findings(title, group_differences(gold, texts, labels))
    return found


def audit_text(gold: Gold[Any], findings: dict[str, Findings]) -> str:
    sections = []
    for key, found in findings.items():
        if not found.rows:
            sections.append(f"{found.title}: none")
            continue
        listed = found.rows[: _PRINTED_ROWS.get(key, _USUAL_PRINTED_ROWS)]
        cut = f": the first {len(listed)} of {len(found.rows):,}" if len(listed) < len(found.rows) else ""
        names = [name for name in listed[0] if name != "patients" or gold.has_patients]
        text_columns = next((n for n, name in enumerate(names) if not isinstance(listed[0][name], str)), 1)
        header = [name.replace("_", " ") for name in names]
        cells = [[_cell(row[name]) for name in names] for row in listed]
        sections.append(TextTable(found.title + cut, header, cells, text_columns).terminal())
    return "\n\n".join(sections)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, list):
        return some([*map(str, value)])
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _label_counts(gold: Gold[Any], labels: list[list[int]]) -> Iterator[Json]:
    counts = Counter(label for own in labels for label in own)
    for label, name in gold.label_names.items():
        yield {
            "name": name,
            "label": label,
            "count": counts[label],
            "share": counts[label] / max(1, counts.total()),
        }


def _group_sizes(gold: Gold[Any]) -> Iterator[Json]:
    for dimension, groups in gold.members().items():
        for name, members in groups.items():
            rows = [row for row in members if gold.scored[row]]
            patients = len({gold.patients[row] for row in rows})
            sizes = {"items": len(rows), "patients": patients, "small": patients < SMALL_GROUP}
            yield {"dimension": dimension, "group": name, **sizes}


def _comparable(text: str) -> str:
    return " ".join(text.casefold().split())


def _conflicting_texts(gold: Gold[Any], texts: Sequence[str]) -> Iterator[Json]:
    answers = gold.true_answers.by_item()
    rows_by_text = defaultdict(list)
    for row, text in enumerate(texts):
        rows_by_text[_comparable(text)].append(row)
    for rows in rows_by_text.values():
        if (different := len({answers[row] for row in rows})) > 1:
            yield {"ids": [gold.ids[row] for row in rows], "different_answers": different}


def _shared(gold: Gold[Any], texts: Sequence[str] | None, others: Sequence[OtherSplit]) -> Iterator[Json]:
    comparisons = [(other.name, list(range(len(gold.ids))), other) for other in others]
    if private := np.flatnonzero(gold.usage == PRIVATE).tolist():
        public = np.flatnonzero(gold.usage == PUBLIC).tolist()
        part = OtherSplit(
            "", [texts[row] for row in public] if texts else [], [gold.patients[row] for row in public]
        )
        comparisons.append(("Public rows (of Private ones)", private, part))
    for name, rows, other in comparisons:
        matches = {}
        if texts is not None:
            known = set(map(_comparable, other.texts))
            matches["text"] = [gold.ids[row] for row in rows if _comparable(texts[row]) in known]
        if patients := set(other.patients):
            # Without a patient column, each row is its own patient.
            what = "patient" if gold.has_patients else "id"
            matches[what] = [gold.ids[row] for row in rows if gold.patients[row] in patients]
        for what, ids in matches.items():
            if ids:
                yield {"also_in": name, "shared": what, "items": len(ids), "ids": ids}
