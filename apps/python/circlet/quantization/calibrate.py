"""Runs the float model on the samples, and makes a calibration of what it shows."""

import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ..errors import invalid
from ..verification.arrays import Array, numpy_type
from . import rounding
from .calibration import FLOAT, Calibration, Weights
from .equalization import Equalizer
from .histogram import Histogram
from .moments import LayerMoments
from .probe import EQUALIZED, Layer, Model, Probe
from .progress import Progress
from .ranges import Limits, RangeFinder
from .samples import Sample, Samples
from .spool import Spool

# One sample in so many is set aside, up to a number.
_HELD_OUT_SHARE = 6
_MOST_HELD_OUT = 32
# Smaller tables are not worth their scales.
_LEAST_TABLE = 1024
# Each thread that rounds a layer holds several copies of its weights.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Case:
    """A sample, and the float model's outputs."""

    sample: Sample
    expected: list[Array]


@dataclass(frozen=True)
class Findings:
    calibration: Calibration
    histograms: Mapping[str, Histogram]
    limits: Limits


class Calibrator:
    def __init__(self, model: Model, prepared: Probe, samples: Samples, progress: Progress) -> None:
        self._model, self._prepared, self._progress = model, prepared, progress
        self._samples, total = samples, len(samples)
        count = min(max(total // _HELD_OUT_SHARE, 1), _MOST_HELD_OUT)
        self._aside = {(index + 1) * total // count - 1 for index in range(count)}
        #: A single sample has to serve both ends.
        self.used = max(total - count, 1)
        self.held_out: Spool[Case] = Spool(model.scratch)

    def calibrate(self, float_nodes: Collection[str]) -> Findings:
        calibration = Calibration(self._prepared.header)
        dtype = calibration.header["activations"]
        if dtype == FLOAT:
            return Findings(self._with_blocks(calibration), {}, Limits(self._prepared, {}))

        scheme, bits = self._prepared.schemes[dtype], numpy_type(dtype).itemsize * 8
        equalizer = Equalizer(self._prepared)
        equalizes = bits == 8 and bool(self._prepared.groups)
        _feed(self._first_run("channels", equalizes), equalizer.add)
        calibration = replace(calibration, factors=equalizer.factors(scheme) if equalizes else {})

        limits = Limits(self._prepared, calibration.factors)
        with self._model.probe(EQUALIZED, calibration) as probe:
            kept = [each for each in probe.activations.values() if each.node in float_nodes]
            # A clamp and the layer that it is fused with are one kernel.
            operands = [probe.activations[key] for each in kept for key in each.operands]
            kept += [each for each in operands if each.output is None]
            exact = {each.weights for each in kept}
            layers = [
                layer
                for layer in probe.layers.values()
                if _is_rounded(layer) and layer.key not in exact
            ]
            finder, moments = RangeFinder(probe, limits), LayerMoments(layers)
            samples = enumerate(self._progress(self._samples, "ranges"))
            runs = (probe.session.run(sample) for index, sample in samples if self._is_used(index))
            _feed(runs, finder.add, moments.add)
            weights = self._rounded(
                probe,
                layers,
                lambda layer, filters: rounding.for_integer_kernel(
                    layer, filters, moments.by_key.get(layer.key), scheme
                ),
            )
        calibration = replace(
            calibration,
            ranges=finder.ranges(scheme, bits),
            weights=weights,
            precisions={each.key: FLOAT for each in kept},
        )
        return Findings(calibration, finder.histograms, limits)

    def _is_used(self, index: int) -> bool:
        return index not in self._aside or len(self._samples) == 1

    def _first_run(self, title: str, is_wanted: bool = True) -> Iterator[list[Array]]:
        """Keeps the samples that are set aside, and gives the results of the others if wanted."""
        count = len(self._prepared.report["outputs"])
        for index, sample in enumerate(self._progress(self._samples, title)):
            if index not in self._aside and not is_wanted:
                continue
            results = self._prepared.session.run(sample)
            if any(np.isnan(output).any() for output in results[:count]):
                message = f"the float model gives NaN for '{sample.label}'"
                raise invalid("bad-data", message, "Leave that sample out.")
            if index in self._aside:
                self.held_out.append(Case(sample, results[:count]))
            if is_wanted and self._is_used(index):
                yield results
        self._prepared.close()

    def _with_blocks(self, calibration: Calibration) -> Calibration:
        layers = [
            layer
            for layer in self._prepared.layers.values()
            if layer.kind == "dense"
            and layer.takes_format
            and layer.input is not None
            and layer.shape[1] % rounding.BLOCK_LENGTH == 0
            and math.prod(layer.shape) >= _LEAST_TABLE
        ]
        moments = LayerMoments(layers)
        _feed(self._first_run("inputs"), moments.add)
        signed_scales = rounding.BLOCK_FORMATS[calibration.header["weights"]]
        weights = self._rounded(
            self._prepared,
            [layer for layer in layers if moments.by_key[layer.key].count],
            lambda layer, filters: rounding.in_blocks(
                filters, moments.by_key[layer.key], signed_scales
            ),
        )
        return replace(calibration, weights=weights)

    def _rounded(
        self, probe: Probe, layers: Sequence[Layer], rounds: Callable[[Layer, Array], Weights]
    ) -> dict[str, Weights]:
        """Of the layers whose weights are finite."""

        def of(layer: Layer) -> Weights | None:
            filters = probe.filters(layer)
            return rounds(layer, filters) if np.isfinite(filters).all() else None

        with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS)) as pool:
            found = zip(self._progress(layers, "weights"), pool.map(of, layers), strict=True)
            return {layer.key: weights for layer, weights in found if weights}


def _feed(runs: Iterable[list[Array]], *observers: Callable[[list[Array]], None]) -> None:
    """Shows them each run's results, in order. They work while the next run does."""
    with ThreadPoolExecutor(len(observers)) as pool:
        pending: list[Future[None]] = []
        for results in runs:
            for each in pending:
                each.result()
            pending = [pool.submit(observer, results) for observer in observers]
        for each in pending:
            each.result()


def _is_rounded(layer: Layer) -> bool:
    return layer.kind != "gather" or math.prod(layer.shape) >= _LEAST_TABLE
