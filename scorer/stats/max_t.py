"""Studentised step-down max-t over all pairs of systems (Romano and Wolf's procedure)."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from scorer.core.counts import Floats, Ints, ratio
from scorer.stats.draws import Draws
from scorer.stats.resampling import LEVEL, TIE

ALPHA = round(1 - LEVEL, 12)
_BATCH_CELLS = 100_000


class Pairs:
    """All pairs of systems, which `draws` must hold best first, in the order of `itertools.combinations`.

    A pair makes two claims, one for either system being ahead. A claim is accepted if its evidence
    exceeds, in 95% of the resamples, the largest noise among all the claims that are still open.

    Evidence is t / sqrt(patients + t²), and noise is on the same scale. docs/statistics.md derives both.
    """

    def __init__(self, draws: Draws) -> None:
        self.draws = draws
        self.first, self.second = np.triu_indices(len(draws.scores), 1)
        # Not centred on its own mean: the bias of a worst group, or of macro-F1, is error too.
        self._noise = draws.resampled - draws.scores[:, None]
        self._spread = self._root_mean_squares(self._noise)
        # A small group's few patients can agree by chance, which hides its noise from the bootstrap.
        self.errors = np.max([self._spread, *map(self._root_mean_squares, draws.group_noise)], axis=0)
        leads = draws.scores[self.first] - draws.scores[self.second]
        self.leads = np.where(leads > TIE, leads, 0)
        self.evidence = ratio(self.leads, np.sqrt(draws.patients * self.errors**2 + self.leads**2))

    @cached_property
    def p_values(self) -> Floats:
        """Adjusted for all pairs: the least level at which the step-down would accept each lead."""
        weakest_first = np.argsort(self.evidence, kind="stable")
        largest = self._against
        as_large = np.zeros(len(self.leads))
        for batch, noise in self.noise(weakest_first):
            noise[0] = np.maximum(noise[0], largest)
            np.maximum.accumulate(noise, axis=0, out=noise)
            as_large[batch] = (noise >= self.evidence[batch, None]).sum(axis=1)
            largest = noise[-1]
        strongest_first = weakest_first[::-1]
        as_large[strongest_first] = np.maximum.accumulate(as_large[strongest_first])
        return np.maximum((as_large + 1) / (len(largest) + 1), self._least_p_value)

    def leads_needed(self) -> Floats:
        """The lead beyond which each pair would be clear at the last step; infinite if none would be."""
        largest = self._against
        for _, noise in self.noise(np.flatnonzero(self.p_values > ALPHA)):
            largest = np.maximum(largest, noise.max(axis=0))
        allowed = int(ALPHA * (len(largest) + 1) + 1e-9)
        if not allowed or self._least_p_value > ALPHA or (critical := np.sort(largest)[-allowed]) >= 1:
            return np.full(len(self.leads), np.inf)
        return self.errors * critical * np.sqrt(self.draws.patients / (1 - critical**2))

    def noise(self, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
        """Batches of pairs, with the evidence that each resample's noise alone gives the first system."""
        per_resample = ratio(np.ones(1), self.draws.distances)
        for batch, differences in self._differences(self._noise, pairs):
            differences *= ratio(np.ones(1), self._spread[batch, None])
            differences *= per_resample
            yield batch, differences

    @property
    def _least_p_value(self) -> float:
        # Even a lead on every one of n patients comes about by chance once in 2**(n - 1) times.
        return 0.5 ** (self.draws.patients - 1)

    @cached_property
    def _against(self) -> Floats:
        """The largest noise among the claims that go against the observed order, which never close."""
        largest = np.zeros(self._noise.shape[1])
        for _, noise in self.noise(np.arange(len(self.leads))):
            largest = np.maximum(largest, -noise.min(axis=0))
        return largest

    def _root_mean_squares(self, noise: Floats) -> Floats:
        squares = np.zeros(len(self.first))
        for batch, differences in self._differences(noise, np.arange(len(squares))):
            squares[batch] = np.einsum("pr,pr->p", differences, differences)
        spread = np.sqrt(squares / noise.shape[1])
        return np.where(spread > TIE, spread, 0)

    def _differences(self, noise: Floats, pairs: Ints) -> Iterator[tuple[Ints, Floats]]:
        size = max(1, _BATCH_CELLS // noise.shape[1])
        for start in range(0, len(pairs), size):
            batch = pairs[start : start + size]
            yield batch, noise[self.first[batch]] - noise[self.second[batch]]
