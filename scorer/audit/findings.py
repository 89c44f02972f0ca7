"""What an organiser should know of the gold. Findings name ids and counts, never text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from scorer.audit.other_splits import Split
from scorer.core.gold import PRIVATE, PUBLIC, Gold
from scorer.kinds.labels.gold import LabelGold
from scorer.kinds.spans.gold import POOR_COVERAGE, SpanGold, faulty_spans
from scorer.kinds.spans.markup import count_conflicts, count_overlaps
from scorer.kinds.spans.tokens import token_coverage
from scorer.output.tables import TextTable
from scorer.reading.problems import some
from scorer.stats.comparison import holm
from scorer.stats.mann_whitney import mann_whitney

SMALL_GROUP = 10
_PRINTED_ROWS = 15
_WORD = re.compile(r"[A-Za-z]+")
_SENTENCE_END = re.compile(r"[.!?]+(?:\s|$)|\n\s*\n")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][A-Z0-9]{1,4}\b|(?:[A-Za-z]\.){2,}|[A-Za-z]/[A-Za-z]\b)")

Finding = dict[str, Any]
Findings = dict[str, list[Finding]]

_TITLES = {
    "labels": "Labels",
    "groups": f"Subgroups (small: under {SMALL_GROUP} patients, so noisy and often the worst)",
    "overlapping_spans": "Notes with overlapping spans (across categories, the first listed wins a token)",
    "faulty_spans": "Notes with spans that are out of range, reversed, empty, or refined to nothing",
    "poor_token_coverage": f"Notes whose tokens cover under {POOR_COVERAGE:.0%} of the text",
    "conflicting_texts": "Equal texts with different labels",
    "shared_between_splits": "Items whose text or patient is also in another split",
    "group_differences": "Each subgroup against the rest, strongest first (Mann-Whitney, Holm-corrected)",
}


def audit(gold: Gold[Any], texts: Sequence[str] | None, others: Sequence[Split]) -> Findings:
    """`texts` follow `gold.ids`. Without them, the checks that need text are left out."""
    labels = _labels_by_item(gold)
    findings = {"labels": list(_label_counts(gold, labels))}
    if gold.groups:
        findings["groups"] = list(_group_sizes(gold))
    if isinstance(gold, SpanGold):
        findings |= _span_findings(gold)
    if texts is not None:
        findings["conflicting_texts"] = list(_conflicting_texts(gold, texts))
    if others or (gold.usage == PRIVATE).any():
        findings["shared_between_splits"] = list(_shared(gold, texts, others))
    if gold.groups:
        findings["group_differences"] = _group_differences(gold, _measures(gold, texts, labels))
    return findings


def audit_text(findings: Findings) -> str:
    sections = []
    for key, rows in findings.items():
        if not rows:
            sections.append(f"{_TITLES[key]}: none")
            continue
        listed = rows if key in ("labels", "groups") else rows[:_PRINTED_ROWS]
        title = _TITLES[key] + (
            f": the first {len(listed)} of {len(rows):,}" if len(listed) < len(rows) else ""
        )
        text_columns = next((n for n, value in enumerate(rows[0].values()) if not isinstance(value, str)), 1)
        header = [name.replace("_", " ") for name in rows[0]]
        sections.append(
            TextTable(title, header, [[*map(_cell, row.values())] for row in listed], text_columns).terminal()
        )
    return "\n\n".join(sections)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, list):
        return some([*map(str, value)])
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _labels_by_item(gold: Gold[Any]) -> list[list[int]]:
    if isinstance(gold, SpanGold):
        return [[span.category for span in document.markup.spans] for document in gold.documents.values()]
    assert isinstance(gold, LabelGold)
    return [[label] if scored else [] for label, scored in zip(gold.labels, gold.scored, strict=True)]


def _label_counts(gold: Gold[Any], labels: list[list[int]]) -> Iterator[Finding]:
    counts = Counter(label for own in labels for label in own)
    for label, name in gold.task.labels.items():
        yield {
            "name": name,
            "label": label,
            "count": counts[label],
            "share": counts[label] / max(1, counts.total()),
        }


def _group_sizes(gold: Gold[Any]) -> Iterator[Finding]:
    for dimension, groups in gold.members().items():
        for name, members in groups.items():
            rows = [row for row in members if gold.scored[row]]
            patients = len({gold.patients[row] for row in rows})
            sizes = {"items": len(rows), "patients": patients, "small": patients < SMALL_GROUP}
            yield {"dimension": dimension, "group": name, **sizes}


def _span_findings(gold: SpanGold) -> Findings:
    findings: Findings = {"overlapping_spans": [], "faulty_spans": [], "poor_token_coverage": []}
    for name, document in gold.documents.items():
        spans = document.markup.spans
        if overlaps := count_overlaps(spans):
            counts = {"overlaps": overlaps, "across_categories": count_conflicts(spans)}
            findings["overlapping_spans"].append({"id": name, **counts})
        faults = {
            "bad_offsets": faulty_spans(document),
            "no_content": len(spans) - len(document.markup.refined),
        }
        if any(faults.values()):
            findings["faulty_spans"].append({"id": name, **faults})
        if (coverage := token_coverage(document.text, document.tokens)) < POOR_COVERAGE:
            findings["poor_token_coverage"].append({"id": name, "coverage": coverage})
    return findings


def _comparable(text: str) -> str:
    return " ".join(text.casefold().split())


def _conflicting_texts(gold: Gold[Any], texts: Sequence[str]) -> Iterator[Finding]:
    if isinstance(gold, SpanGold):
        answers: list[object] = [frozenset(d.markup.keys(d.text)) for d in gold.documents.values()]
    else:
        answers = gold.answers()
    rows_by_text = defaultdict(list)
    for row, text in enumerate(texts):
        rows_by_text[_comparable(text)].append(row)
    for rows in rows_by_text.values():
        if (different := len({answers[row] for row in rows})) > 1:
            yield {"ids": [gold.ids[row] for row in rows], "different_answers": different}


def _shared(gold: Gold[Any], texts: Sequence[str] | None, others: Sequence[Split]) -> Iterator[Finding]:
    comparisons = [(other.name, list(range(len(gold.ids))), other) for other in others]
    if private := np.flatnonzero(gold.usage == PRIVATE).tolist():
        public = np.flatnonzero(gold.usage == PUBLIC).tolist()
        part = Split(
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
            what = "id, taken as patient" if gold.patients == gold.ids else "patient"
            matches[what] = [gold.ids[row] for row in rows if gold.patients[row] in patients]
        for what, ids in matches.items():
            if ids:
                yield {"also_in": name, "shared": what, "items": len(ids), "ids": ids}


def reading_grade(text: str) -> float:
    """The Flesch-Kincaid grade, with syllables counted as groups of vowels. For English only."""
    words = _WORD.findall(text.lower())
    if not words:
        return float("nan")
    sentences = sum(bool(_WORD.search(sentence)) for sentence in _SENTENCE_END.split(text))
    syllables = sum(max(1, len(re.findall("[aeiouy]+", word.removesuffix("e")))) for word in words)
    return 0.39 * len(words) / sentences + 11.8 * syllables / len(words) - 15.59


def _measures(
    gold: Gold[Any], texts: Sequence[str] | None, labels: list[list[int]]
) -> dict[str, list[float]]:
    measures: dict[str, list[float]] = {}
    if texts is not None:
        lengths = [float(len(text.split())) for text in texts]
        measures["words"] = lengths
        measures["reading grade"] = [reading_grade(text) for text in texts]
        measures["abbreviations per 100 words"] = [
            100 * len(_ABBREVIATION.findall(text)) / max(1, length)
            for text, length in zip(texts, lengths, strict=True)
        ]
    if isinstance(gold, SpanGold):
        measures["spans per note"] = [len(own) for own in labels]
    for label in sorted({label for own in labels for label in own}):
        measures[f"share of label {label}"] = [
            own.count(label) / len(own) if own else np.nan for own in labels
        ]
    return measures


def _group_differences(gold: Gold[Any], measures: Mapping[str, list[float]]) -> list[Finding]:
    findings: list[Finding] = []
    for dimension, groups in gold.groups.items():
        filled = {name: members for name, members in groups.items() if members.any()}
        grouped = np.any(list(groups.values()), axis=0)
        # With two groups, the second's test would repeat the first's.
        for name in list(filled)[: 1 if len(filled) == 2 else None]:
            for measure, listed in measures.items():
                values = np.array(listed)
                inside, outside = (
                    values[rows & gold.scored & ~np.isnan(values)]
                    for rows in (filled[name], grouped & ~filled[name])
                )
                if len(inside) and len(outside):
                    test = mann_whitney(inside, outside)
                    means = {"mean": float(inside.mean()), "mean_of_rest": float(outside.mean())}
                    subject = {"dimension": dimension, "group": name, "measure": measure}
                    findings.append({**subject, **means, "effect": test.effect, "p": test.p_value})
    for finding, corrected in zip(findings, holm(np.array([x["p"] for x in findings])).tolist(), strict=True):
        finding["holm_p"] = corrected
    return sorted(findings, key=lambda finding: finding["p"])
