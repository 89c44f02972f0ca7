"""How each subgroup's texts and labels differ from the rest of the gold."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from scorer.core.gold import Gold
from scorer.core.kind import Json
from scorer.stats.holm import holm
from scorer.stats.mann_whitney import mann_whitney

# Each label tested costs a pass over the items, and raises every other test's corrected p-value.
_MOST_TESTED_LABELS = 100
_WORD = re.compile(r"[A-Za-z]+")
_SENTENCE_END = re.compile(r"[.!?]+(?:\s|$)|\n\s*\n")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][A-Z0-9]{1,4}\b|(?:[A-Za-z]\.){2,}|[A-Za-z]/[A-Za-z]\b)")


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
    if len({len(own) for own, scored in zip(labels, gold.scored, strict=True) if scored}) > 1:
        measures[f"{gold.mark}s per {gold.item}"] = [len(own) for own in labels]
    commonest = Counter(label for own in labels for label in own).most_common(_MOST_TESTED_LABELS)
    for label, _ in sorted(commonest):
        measures[f"share of label {label}"] = [
            own.count(label) / len(own) if own else np.nan for own in labels
        ]
    return measures


def group_differences(gold: Gold[Any], texts: Sequence[str] | None, labels: list[list[int]]) -> list[Json]:
    measures = _measures(gold, texts, labels)
    findings: list[Json] = []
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
