"""Chooses the range of each activation."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..verification.arrays import Array
from .calibration import Range
from .histogram import Histogram
from .probe import Activation, Probe, Scheme

# An output's extremes are what it is read for, and new samples may pass those that were seen.
_OUTPUT_HEADROOM = 1.1
# A score that lies so far below all others gets no weight in 8 bits.
_MASK_DEPTH = 8.0


class Limits:
    """Cuts off the values of activations that make no difference to their readers."""

    def __init__(self, prepared: Probe, factors: Mapping[str, Array]) -> None:
        """Once a gate's channels are equalised, each has a floor of its own."""
        self._floors: dict[str, Array] = {}
        divisors = {
            key: factors[group.tensors[0]]
            for group in prepared.groups
            for key in group.tensors
            if group.tensors[0] in factors
        }
        for key, activation in prepared.activations.items():
            if activation.floor is not None:
                self._floors[key] = np.asarray(activation.floor / divisors.get(key, 1), np.float32)

    def apply(self, activation: Activation, values: Array) -> Array:
        floor = self._floors.get(activation.key, activation.floor)
        if floor is not None:
            values = np.maximum(values, floor)
        return values if activation.ceiling is None else np.minimum(values, activation.ceiling)

    def has_floor(self, activation: Activation) -> bool:
        return activation.key in self._floors


class RangeFinder:
    def __init__(self, probe: Probe, limits: Limits) -> None:
        self._limits = limits
        self._shown = [(each, each.output) for each in probe.activations.values()]
        self.histograms = {
            each.key: Histogram(each.may_be_masked)
            for each, output in self._shown
            if output is not None
        }

    def add(self, results: Sequence[Array]) -> None:
        for activation, output in self._shown:
            if output is not None:
                self.histograms[activation.key].add(self._limits.apply(activation, results[output]))

    def ranges(self, scheme: Scheme, bits: int) -> dict[str, Range]:
        masked = [each for each in self.histograms.values() if each.has_masks]
        # A mask must take the greatest score below the least one.
        depth = max((each.hi - each.lo for each in masked), default=0) + _MASK_DEPTH
        ranges = {}
        for activation, output in self._shown:
            if output is None:
                continue
            histogram = self.histograms[activation.key]
            lo, hi = histogram.lo, histogram.hi
            if histogram.has_masks:
                lo -= _MASK_DEPTH if hi > lo else depth
            elif lo == hi:
                hi = 1.0  # It was always 0, and any scale holds that.
            elif activation.is_output:
                lo, hi = lo * _OUTPUT_HEADROOM, hi * _OUTPUT_HEADROOM
            else:
                lo, hi = histogram.best_range(2**bits - 1, scheme.symmetric)
            if self._limits.has_floor(activation):
                lo -= (hi - lo) / 2**bits  # Rounding the zero point must not lift it off the floor.
            ranges[activation.key] = lo, min(hi, activation.clamp or hi)
        return ranges
