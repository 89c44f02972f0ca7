"""Pseudo-labels: a first model's surest answers on unlabelled text become training rows."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from baselines.tables.data import LabelData, Rows, among, read_unlabelled
from baselines.tables.models import Model
from baselines.tables.settings import TableRun
from baselines.tables.text import clean


def pseudo_labelled(teacher: TableRun, model: Model, data: LabelData) -> LabelData:
    """The same share of each predicted label is kept, or the frequent and easy ones would take it all."""
    # The teacher has trained on some of the labelled texts, and the others are there to judge its pupil.
    labelled = set(data.rows.texts)
    cleaned = dict.fromkeys(clean(text, teacher.recipe.data) for text in read_unlabelled(teacher))
    if not (texts := [text for text in cleaned if text and text not in labelled]):
        return data
    probabilities = softmax(model(texts), axis=1)
    classes, surest = probabilities.argmax(axis=1), np.argsort(-probabilities.max(axis=1), kind="stable")
    by_class = (surest[classes[surest] == index] for index in np.unique(classes))
    keep = teacher.recipe.pseudo_labels.keep
    kept = np.concatenate([rows[: int(np.ceil(keep * len(rows)))] for rows in by_class])
    added, old = [texts[row] for row in kept], data.rows
    rows = Rows(
        np.arange(len(old) + len(kept)),
        [*old.ids, *[""] * len(kept)],
        [*old.texts, *added],
        np.concatenate([old.classes, classes[kept]]),
        # Subgroups count only for held-out rows, which these never are.
        among(old.subgroups, np.pad(old.numbers, (0, len(kept)))),
    )
    return replace(data, texts=[*data.texts, *added], rows=rows)
