"""A tensor's distribution, and the range that quantises it with the least error."""

import numpy as np

from ..verification.arrays import Array
from .calibration import Range

#: In a tensor that leads to a softmax, a value below this is a mask and not a score.
MASK_LIMIT = -1000.0

# A bin is a float's sign, exponent and first five bits of fraction. So no range has to be known
# beforehand, and each bin is at most 3% wide.
_DROPPED_BITS = 18
_BINS = 2 ** (32 - _DROPPED_BITS)
_STARTS = np.arange(_BINS, dtype=np.uint32) << _DROPPED_BITS
with np.errstate(invalid="ignore"):
    _CENTRES = (_STARTS + 2 ** (_DROPPED_BITS - 1)).view(np.float32).astype(np.float64)
_IS_COUNTED = np.isfinite(_CENTRES) & (_STARTS << 1 != 0)  # Zeros are exact in any range.
# So many values are counted at a time, which keeps them in the cache.
_CHUNK = 2**17
# How far each end of the range may move inwards.
_SHRINKS = np.geomspace(1, 1 / 32, 61)
# Clipping errs in one direction, at the values that mean most, and new samples reach further.
_CLIPPING_WEIGHT = 8.0


class Histogram:
    def __init__(self, may_be_masked: bool = False) -> None:
        self._counts = np.zeros(_BINS)
        self._least = MASK_LIMIT if may_be_masked else -np.inf
        self.lo = self.hi = 0.0
        self.has_masks = False
        self.count = 0
        self.greatest = -np.inf

    def add(self, values: Array) -> None:
        if not values.size:
            return
        lo, hi = values.min(), values.max()
        if not self._least < lo <= hi < np.inf:
            self.has_masks |= bool(lo <= self._least)
            self.add(values[(values > self._least) & (values < np.inf)])
            return
        self.lo, self.hi = min(self.lo, float(lo)), max(self.hi, float(hi))
        self.greatest = max(self.greatest, float(hi))
        self.count += values.size
        bits = values.reshape(-1).view(np.uint32)
        for start in range(0, bits.size, _CHUNK):
            bins = bits[start : start + _CHUNK] >> _DROPPED_BITS
            self._counts += np.bincount(bins, minlength=_BINS)

    def cut(self, floor: float, ceiling: float) -> None:
        """Counts the values beyond these as at them."""
        self.lo, self.hi = max(self.lo, floor), min(self.hi, ceiling)

    def best_range(self, steps: int, symmetric: bool) -> Range:
        """The one with the least sum of squared errors from rounding and from clipping."""
        values, counts = self._filled()
        los, his = self.lo * _SHRINKS[:, None], self.hi * _SHRINKS[None, :]
        below = np.maximum(los - values, 0) ** 2 @ counts
        above = np.maximum(values - his.T, 0) ** 2 @ counts
        widths = 2 * np.maximum(-los, his) if symmetric else his - los
        rounding = counts.sum() * (widths / steps) ** 2 / 12
        errors = rounding + _CLIPPING_WEIGHT * (below[:, None] + above[None, :])
        row, column = np.unravel_index(errors.argmin(), errors.shape)
        return float(los[row, 0]), float(his[0, column])

    def outline(self, bars: int) -> list[float]:
        """The counts in equal bins from `lo` to `hi`, without zeros."""
        values, counts = self._filled()
        widths = np.abs(values) / 32  # Each count is spread over its own bin.
        spread = values[:, None] + widths[:, None] * np.linspace(-0.5, 0.5, 8)
        weights = np.broadcast_to(counts[:, None] / 8, spread.shape)
        found, _ = np.histogram(spread, bars, (self.lo, self.hi), weights=weights)
        return [float(count) for count in found]

    def _filled(self) -> tuple[Array, Array]:
        filled = _IS_COUNTED & (self._counts > 0)
        return np.clip(_CENTRES[filled], self.lo, self.hi), self._counts[filled]
