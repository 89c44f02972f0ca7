"""Permutation tests of pairs of systems."""

import numpy as np

from scorer.core.counts import Counts, Floats
from scorer.stats.resampling import TIE, Resampler


def permutation_p_values(resampler: Resampler, systems: list[Counts], pairs: list[tuple[int, int]]) -> Floats:
    """Two-sided: how often swapping the two systems' answers for half the patients gives as large a gap."""

    def gap(first: Floats, second: Floats) -> Floats:
        scores = [resampler.ranking_scores(resampler.view_scores(totals)) for totals in (first, second)]
        return np.abs(scores[0] - scores[1])

    whole = [resampler.totals(counts) for counts in systems]
    observed = [gap(whole[a], whole[b]) for a, b in pairs]
    as_large = np.zeros(len(pairs))
    for weights in resampler.swap_weights() if pairs else ():
        swapped: dict[int, Floats] = {}
        for index, (a, b) in enumerate(pairs):
            # Pairs come in order, so the totals of systems before `a` are no longer needed.
            swapped = {system: totals for system, totals in swapped.items() if system >= a}
            for system in {a, b} - swapped.keys():
                swapped[system] = resampler.totals(systems[system], weights)
            moved = swapped[b] - swapped[a]
            as_large[index] += (gap(whole[a] + moved, whole[b] - moved) >= observed[index] - TIE).sum()
    return (as_large + 1) / (resampler.resamples + 1)
