"""Measures how far results lie from the float model's."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..results import Accuracy, Report
from ..verification.arrays import Array, is_integral
from .calibrate import Case
from .histogram import MASK_LIMIT
from .session import Session

#: What an exact result counts as, since JSON has no infinity.
EXACT_DB = 200.0


def decibels(noise: float) -> float:
    """The SQNR for a ratio of the error's power to the signal's."""
    return max(-10 * math.log10(max(noise, 10 ** (-EXACT_DB / 10))), -EXACT_DB)


class Error:
    """Adds up over the samples of one tensor."""

    def __init__(self) -> None:
        self._signal = self._noise = 0.0

    def add(self, actual: Array, expected: Array, may_be_masked: bool = False) -> None:
        if actual.shape != expected.shape:  # Its size depends on the data. Nothing is right.
            actual = np.zeros_like(expected)
        least = MASK_LIMIT if may_be_masked else -np.inf
        if expected.size and not least < expected.min() <= expected.max() < np.inf:
            counts = (expected > least) & (expected < np.inf)
            actual, expected = actual[counts], expected[counts]
        wide = expected.astype(np.float64).reshape(-1)
        change = actual.reshape(-1) - wide
        self._signal += float(wide @ wide)
        self._noise += float(change @ change)

    @property
    def noise(self) -> float:
        """The error's power over the signal's."""
        if not self._noise < math.inf:
            return math.inf
        return self._noise / self._signal if self._signal else float(self._noise > 0)


def measure(session: Session, report: Report, cases: Iterable[Case]) -> tuple[Accuracy, ...]:
    """`report` is that of the session's file."""
    names = [output["name"] for output in report["outputs"]]
    errors = {name: Error() for name in names}
    votes = {name: np.zeros(2, np.int64) for name in names}
    reals = set()
    for case in cases:
        for name, actual, expected in zip(
            names, session.run(case.sample), case.expected, strict=False
        ):
            if not is_integral(expected.dtype):
                reals.add(name)
                errors[name].add(actual, expected)
            votes[name] += _votes(actual, expected, name in report["channels_last"])
    return tuple(
        Accuracy(
            name,
            decibels(errors[name].noise) if name in reals else None,
            float(votes[name][0] / votes[name][1]) if votes[name][1] else None,
        )
        for name in names
    )


def least_sqnr(outputs: Sequence[Accuracy]) -> float:
    return min((each.sqnr for each in outputs if each.sqnr is not None), default=EXACT_DB)


def _votes(actual: Array, expected: Array, is_channels_last: bool) -> tuple[int, int]:
    """How many of how many choices agree: integers, or the greatest of an image's channels or of
    another tensor's last axis."""
    axis = 1 if expected.ndim > 3 and not is_channels_last else -1
    if actual.shape != expected.shape:
        return 0, 1
    if not is_integral(expected.dtype):
        if not expected.ndim or not expected.size or expected.shape[axis] == 1:
            return 0, 0
        actual, expected = actual.argmax(axis), expected.argmax(axis)
    return int(np.sum(actual == expected)), expected.size
