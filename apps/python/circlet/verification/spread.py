"""Measures how far the reference's own runs lie apart, which no file can be blamed for."""

import contextlib
import time
from collections.abc import Iterator, Sequence

import numpy as np

from . import graph
from .arrays import Array, Feed, is_integral
from .cases import Case
from .reference import Reference
from .tolerance import CUSTOM, Distance, Tolerance, distance, farthest

# An event that is rare in a small result shows only in many runs, and such runs are quick.
_LEAST_DRAWS, _MOST_DRAWS, _ENOUGH_SECONDS = 16, 512, 0.5
# It makes a few of an input's values round the other way, as another runtime's ties do.
_DITHER = 1e-3
_DITHERED_RUNS = 2


def spreads(
    reference: Reference, cases: Sequence[Case], tolerance: Tolerance
) -> list[list[Distance]]:
    """For each case and output. A model that neither draws nor rounds has none."""
    found = [[Distance()] * len(case.expected) for case in cases]
    if tolerance.rounds and tolerance.name != CUSTOM:
        # One run says little about a small result, so all cases count for each.
        optimized = reference.optimized()
        rounding = _by_output(
            [_distances(case, _other_roundings(reference, optimized, case.feed)) for case in cases]
        )
        found = [rounding] * len(cases)
    if graph.draws(reference.model):
        found = [
            _by_output([known, _distances(case, _other_draws(reference, case.feed))])
            for known, case in zip(found, cases, strict=True)
        ]
    return found


def _distances(case: Case, runs: Iterator[list[Array]]) -> list[Distance]:
    rows = [[Distance()] * len(case.expected)]
    # A run that fails shows no spread. Neither reference has a base class for its errors.
    with contextlib.suppress(Exception):
        for run in runs:
            rows.append(list(map(distance, run, case.expected)))
    return _by_output(rows)


def _by_output(rows: Sequence[Sequence[Distance]]) -> list[Distance]:
    return [farthest(column) for column in zip(*rows, strict=True)]


def _other_roundings(plain: Reference, optimized: Reference, feed: Feed) -> Iterator[list[Array]]:
    """Optimising changes nothing in a model that names its integer kernels, but dither does."""
    yield optimized.run(feed)
    rng = np.random.default_rng(0)
    for _ in range(_DITHERED_RUNS):
        yield plain.run({name: _dithered(array, rng) for name, array in feed.items()})


def _dithered(array: Array, rng: np.random.Generator) -> Array:
    """Whole numbers stay, since they may be masks or indices."""
    if is_integral(array.dtype):
        return array
    moved = array * (1 + rng.uniform(-_DITHER, _DITHER, array.shape))
    return np.where(array == np.round(array), array, moved.astype(array.dtype))


def _other_draws(reference: Reference, feed: Feed) -> Iterator[list[Array]]:
    deadline = time.monotonic() + _ENOUGH_SECONDS
    for count in range(_MOST_DRAWS):
        if count >= _LEAST_DRAWS and time.monotonic() > deadline:
            return
        yield reference.run(feed)
