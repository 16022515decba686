"""How far a result may be from the reference."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..results import Comparison
from .arrays import Array, is_integral

# Masks hold values that stand for infinity, and must not widen the tolerance of the rest.
_LARGEST_PEAK = 1e30
_SMALLEST_ERROR = 1e-7
# Two runs of the reference lie about as far apart as a right file lies from either, but by chance
# the file may lie further.
_SPREAD_FACTOR = 2


@dataclass(frozen=True)
class Distance:
    """How far one result lies from another."""

    #: The largest error, over the peak.
    error: float = 0
    #: The root mean square of the errors, over that of the values.
    noise: float = 0
    #: The share of the values that differ.
    unequal: float = 0
    #: Whether they differ in shape, or in their infinities and NaNs.
    irregular: bool = False


def distance(actual: Array, expected: Array) -> Distance:
    if actual.shape != expected.shape:
        return Distance(irregular=True)
    got, want = actual.astype(np.float64), expected.astype(np.float64)
    errors = _errors(got, want)
    finite = np.isfinite(errors)
    return Distance(
        error=float(errors[finite].max(initial=0)) / max(_peak(want), _SMALLEST_ERROR),
        noise=_noise(errors[finite], want[finite]),
        unequal=int(np.count_nonzero(errors)) / max(errors.size, 1),
        irregular=not finite.all(),
    )


def farthest(distances: Iterable[Distance]) -> Distance:
    """The worst in each respect."""
    return Distance(*map(max, zip(*map(astuple, distances), strict=True)))


@dataclass(frozen=True)
class Tolerance:
    """A value may be off by `rtol` of itself, plus `atol` or else `share` of its tensor's peak."""

    name: str
    rtol: float
    share: float
    atol: float | None = None
    #: The most noise in a tensor.
    noise: float | None = None
    #: Whether 8- and 16-bit integers are rounded values, and not exact ones.
    rounds: bool = False

    def overridden(self, rtol: float | None, atol: float | None) -> "Tolerance":
        if rtol is None and atol is None:
            return self
        rtol = self.rtol if rtol is None else rtol
        return replace(self, name=CUSTOM, rtol=rtol, atol=atol, noise=None)

    def compare(
        self, name: str, actual: Array, expected: Array, spread: Distance | None = None
    ) -> Comparison:
        """`spread` is how far the reference's own runs lie from `expected`."""
        got, want = actual.astype(np.float64), expected.astype(np.float64)
        errors = _errors(got, want) if actual.shape == expected.shape else np.array(np.nan)
        largest = float(errors.max(initial=0))
        error = largest if np.isfinite(largest) else None
        problem = self._problem(actual, expected, Distance())
        if problem is None or spread is None or spread == Distance():
            return Comparison(name, problem is None, error, _peak(want), problem)
        problem = self._problem(actual, expected, spread)
        return Comparison(name, problem is None, error, _peak(want), problem, _describe(spread))

    def _problem(self, actual: Array, expected: Array, spread: Distance) -> str | None:
        if spread.irregular and actual.ndim == expected.ndim:
            return None
        if actual.shape != expected.shape:
            return f"the shape is {list(actual.shape)}, not {list(expected.shape)}"
        if self._is_exact(expected):
            count = np.count_nonzero(actual.astype(np.int64) != expected.astype(np.int64))
            excused = _SPREAD_FACTOR * spread.unequal * expected.size
            return f"{count} of {expected.size} values differ" if count > excused else None

        got, want = actual.astype(np.float64), expected.astype(np.float64)
        scale = max(_peak(want), _SMALLEST_ERROR)
        absolute = max(self._absolute(expected, scale), _SPREAD_FACTOR * spread.error * scale)
        errors = _errors(got, want)
        if count := np.count_nonzero(~np.isclose(got, want, self.rtol, absolute, equal_nan=True)):
            problem = f"{count} of {want.size} values differ"
            if np.isfinite(errors).all():
                return problem
            return f"{problem}; only one side has {'NaN' if np.isnan(errors).any() else 'infinity'}"

        # A step of a whole number may be any share of it.
        is_one_step = is_integral(expected.dtype) and errors.max(initial=0) <= 1
        if is_one_step or (self.noise is None and not spread.noise):
            return None
        noise = _noise(errors, want)
        is_wrong = noise > max(self.noise or 0, _SPREAD_FACTOR * spread.noise)
        return f"the noise is {noise:.0%} of the signal" if is_wrong else None

    def _is_exact(self, expected: Array) -> bool:
        is_rounded = self.rounds and expected.dtype.kind in "iu" and expected.dtype.itemsize <= 2
        return is_integral(expected.dtype) and not is_rounded and self.atol is None

    def _absolute(self, expected: Array, peak: float) -> float:
        if self.atol is not None:
            return self.atol
        return max(self.share * peak, 1 if is_integral(expected.dtype) else _SMALLEST_ERROR)


def _describe(spread: Distance) -> str:
    if spread.irregular:
        return "in shape, infinity or NaN, so a match proves only the rank"
    if _SPREAD_FACTOR * spread.noise >= 1:  # Even zeros would pass.
        return "by half of the signal or more, so a match proves little"
    return f"by {100 * spread.noise:.2g}% of the signal"


def _errors(got: Array, want: Array) -> Array:
    """Infinity or NaN where only one side has it, and 0 where both do."""
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.abs(got - want))


def _peak(values: Array) -> float:
    return float(np.abs(values[np.abs(values) < _LARGEST_PEAK]).max(initial=0))


def _noise(errors: Array, expected: Array) -> float:
    ordinary = np.abs(expected) < _LARGEST_PEAK
    signal = max(float(np.linalg.norm(expected[ordinary])), _SMALLEST_ERROR)
    return float(np.linalg.norm(errors[ordinary])) / signal


CUSTOM = "custom"
FLOAT = Tolerance("float", rtol=1e-3, share=1e-4)
HALF = Tolerance("half", rtol=1e-2, share=1e-2)
# A value that rounds the other way moves by a whole step, and that spreads through later layers.
# The largest of many such errors varies widely, so it is the noise that tells right from wrong.
QUANTIZED = Tolerance("quantized", rtol=0, share=0.1, noise=0.08, rounds=True)
OF_WEIGHTS = {
    "f32": FLOAT,
    "f16": replace(HALF, name="f16"),
    "int8": Tolerance("int8", rtol=0, share=0.2, noise=0.08),
    "q8_0": Tolerance("q8_0", rtol=0, share=0.2, noise=0.08),
    "q4_0": Tolerance("q4_0", rtol=0, share=1, noise=0.5),
    "int4": Tolerance("int4", rtol=0, share=1, noise=0.5),
}


def widest(*tolerances: Tolerance) -> Tolerance:
    chosen = max(tolerances, key=lambda tolerance: tolerance.share)
    return replace(chosen, rounds=any(tolerance.rounds for tolerance in tolerances))
