"""Measures how far the reference's own runs lie apart, which no file can be blamed for."""

import contextlib
import copy
import time
from collections.abc import Iterator, Sequence

import numpy as np
from onnx import numpy_helper

from . import graph
from .arrays import Array, Feed
from .cases import Case
from .reference import Reference
from .tolerance import CUSTOM, Distance, Tolerance, distance, farthest

# An event that is rare in a small result shows only in many runs, and such runs are quick.
_LEAST_DRAWS, _MOST_DRAWS, _ENOUGH_SECONDS = 16, 512, 0.5
# So small a change of the scales makes a few values round the other way, as another runtime's
# kernels do.
_DITHER = 1e-4
_DITHERED_MODELS = 3


def spreads(
    reference: Reference, cases: Sequence[Case], tolerance: Tolerance
) -> list[list[Distance]]:
    """For each case and output. A model that neither draws nor rounds has none."""
    found = [[Distance()] * len(case.expected) for case in cases]
    if tolerance.rounds and tolerance.name != CUSTOM:
        # One run says little about a small result, so all cases count for each.
        others = _other_roundings(reference)
        rounding = _by_output(
            [_distances(case, map(other.run, [case.feed])) for other in others for case in cases]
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


def _other_roundings(reference: Reference) -> Iterator[Reference]:
    """Optimising changes nothing in a model that names its integer kernels, but dither does."""
    yield Reference(reference.model, reference.folder, optimized=True)
    rng = np.random.default_rng(0)
    for _ in range(_DITHERED_MODELS):
        model = copy.deepcopy(reference.model)
        for tensor in graph.scales(model):
            scale = numpy_helper.to_array(tensor, str(reference.folder))
            moved = scale * (1 + rng.uniform(-_DITHER, _DITHER))
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(moved, scale.dtype), tensor.name))
        yield Reference(model, reference.folder)


def _other_draws(reference: Reference, feed: Feed) -> Iterator[list[Array]]:
    deadline = time.monotonic() + _ENOUGH_SECONDS
    for count in range(_MOST_DRAWS):
        if count >= _LEAST_DRAWS and time.monotonic() > deadline:
            return
        yield reference.run(feed)
