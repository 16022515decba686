"""Chooses the range of each activation."""

import math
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
# From fewer values than the first, the extremes are too small for those of new samples.
_ENOUGH_VALUES, _FEWEST_VALUES = 4000, 8


class Limits:
    """Cuts off the values of activations that make no difference to their readers."""

    def __init__(self, prepared: Probe, factors: Mapping[str, Array]) -> None:
        self._prepared = prepared.activations
        self._factors = {
            key: factors[group.tensors[0]]
            for group in prepared.groups
            for key in group.tensors
            if group.tensors[0] in factors
        }

    def factor_count(self, activation: Activation) -> int:
        """How many parts of the tensor are each scaled to their own extremes."""
        return np.size(self._factors.get(activation.key, 1))

    def floor_of(self, activation: Activation) -> Array | None:
        """Once a gate's channels are equalised, each has a floor of its own."""
        floor = self._prepared.get(activation.key, activation).floor
        if floor is None:
            return None
        return np.asarray(floor / self._factors.get(activation.key, 1), np.float32)

    def apply(self, activation: Activation, values: Array) -> Array:
        if (floor := self.floor_of(activation)) is not None:
            values = np.maximum(values, floor)
        return values if activation.ceiling is None else np.minimum(values, activation.ceiling)


class RangeFinder:
    def __init__(self, probe: Probe, limits: Limits) -> None:
        self._limits, self._activations = limits, probe.activations
        self._outputs = {
            key: each.output for key, each in probe.activations.items() if each.output is not None
        }
        self.histograms = {
            key: Histogram(probe.activations[key].may_be_masked) for key in self._outputs
        }

    def add(self, results: Sequence[Array]) -> None:
        for key, output in self._outputs.items():
            floor, values = self._limits.floor_of(self._activations[key]), results[output]
            if floor is not None and floor.ndim:  # The histogram knows no channels.
                values = np.maximum(values, floor)
            self.histograms[key].add(values)

    def ranges(self, scheme: Scheme, bits: int) -> dict[str, Range]:
        ranges, depths = {}, self._mask_depths()
        for key, histogram in self.histograms.items():
            activation = self._activations[key]
            floor, ceiling = self._bounds(activation)
            histogram.cut(floor, ceiling)
            lo, hi = histogram.lo, histogram.hi
            headroom = _headroom(histogram.count / self._limits.factor_count(activation))
            if histogram.has_masks:
                lo -= depths[key]
            elif lo == hi:
                hi = 1.0  # It was always 0, and any scale holds that.
            else:
                if activation.is_output:
                    headroom = max(headroom, _OUTPUT_HEADROOM)
                else:
                    lo, hi = histogram.best_range(2**bits - 1, scheme.symmetric)
                lo, hi = max(lo * headroom, floor), min(hi * headroom, ceiling)
            if floor > -math.inf:
                lo -= (hi - lo) / 2**bits  # Rounding the zero point must not lift it off the floor.
            ranges[key] = lo, min(hi, activation.clamp or hi)
        return ranges

    def _bounds(self, activation: Activation) -> Range:
        """If all values are negative, the floor sinks with them: a sigmoid whose results are all
        tiny still tells them apart."""
        floor = self._limits.floor_of(activation)
        least = -math.inf if floor is None else float(floor.min())
        sinking = min(self.histograms[activation.key].greatest, 0)
        return least + sinking, activation.ceiling or math.inf

    def _mask_depths(self) -> dict[str, float]:
        """How far below a tensor's other values its masks must lie to last until the softmax."""
        spans = {key: each.hi - each.lo for key, each in self.histograms.items() if each.has_masks}
        depths = dict.fromkeys(spans, _MASK_DEPTH)
        for key in reversed(spans):
            for operand in spans.keys() & self._activations[key].operands:
                # In a sum, it must take the greatest score below the least. A product shrinks it.
                for_sum = depths[key] + spans[key]
                for_product = depths[key] * spans[operand] / spans[key] if spans[key] else 0
                depths[operand] = max(depths[operand], for_sum, for_product)
        return depths


def _headroom(count: float) -> float:
    """The greatest of so many normal values grows as the root of the count's logarithm."""
    return math.sqrt(max(math.log(_ENOUGH_VALUES, max(count, _FEWEST_VALUES)), 1))
