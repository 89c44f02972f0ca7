"""Holm's correction of p-values for the number of tests."""

import numpy as np

from scorer.core.counts import Floats


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty_like(p_values)
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1.0)
