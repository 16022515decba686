"""Chooses the factors that even out the channels between layers.

A channel that is divided by a small factor uses more of its tensor's range, and more of its
producers' range if their weights have one scale. But its readers' weights for it shrink, and use
less of theirs. The factors balance the two.
"""

from collections.abc import Sequence

import numpy as np

from ..verification.arrays import Array
from .probe import Group, Layer, Probe, Scheme
from .ranges import Limits

# At 1, every channel would fill the range, and new samples would often pass it.
_STRENGTH = 0.9
# The same where readers pay for it in the precision of their weights.
_SHARED_STRENGTH = 0.6
# A channel that all but slept through the samples may wake up.
_LEAST_SHARE = 1 / 128
_CLAMP_HEADROOM = 1.5
# Factors that cost further operators must lower the noise by so much.
_LEAST_GAIN_FOR_OPS = 1.5
_SWEEPS = 4


class Equalizer:
    def __init__(self, probe: Probe) -> None:
        self._probe, self._limits = probe, Limits(probe, {})
        keys = (key for group in probe.groups for key in group.tensors)
        self._outputs = {
            key: output for key in keys if (output := probe.activations[key].output) is not None
        }
        self._extremes: dict[str, tuple[Array, Array]] = {}

    def add(self, results: Sequence[Array]) -> None:
        for key, output in self._outputs.items():
            if results[output].size:
                lo, hi = self._extremes.get(key, (np.float32(0), np.float32(0)))
                self._extremes[key] = (
                    np.fmin(lo, _by_channel(np.minimum, results[output])),
                    np.fmax(hi, _by_channel(np.maximum, results[output])),
                )

    def factors(self, scheme: Scheme) -> dict[str, Array]:
        """By the first tensor of each group that gains by them."""
        groups = [group for group in self._probe.groups if self._is_measured(group)]
        keys = {key for group in groups for key in group.producers + group.readers}
        layers = {key: _Magnitudes(self._probe, self._probe.layers[key]) for key in keys}
        factors = {}
        # Weights with one scale tie each group to its neighbours.
        for _ in range(1 if scheme.per_channel else _SWEEPS):
            for group in groups:
                found = factors[group.tensors[0]] = self._balanced(group, layers, scheme)
                for key in group.producers:
                    layers[key].output_factors = found
                for key in group.readers:
                    layers[key].input_factors = found
        return {key: found for key, found in factors.items() if (found != 1).any()}

    def _is_measured(self, group: Group) -> bool:
        return all(
            key in self._extremes and np.isfinite(self._extremes[key]).all()
            for key in group.tensors
            if key in self._outputs
        )

    def _balanced(self, group: Group, layers: dict[str, "_Magnitudes"], scheme: Scheme) -> Array:
        extremes = {
            key: [self._limits.apply(self._probe.activations[key], end) for end in ends]
            for key in group.tensors
            if (ends := self._extremes.get(key))
        }
        needs = [_shares(lo, hi) for lo, hi in extremes.values()]
        if not scheme.per_channel:
            needs += [layers[key].output_shares() for key in group.producers]
        need = np.maximum(np.max(needs, axis=0), _LEAST_SHARE)

        payers = [
            layers[key].input_shares(scheme.per_channel)
            for key in group.readers
            if not (scheme.per_channel and self._probe.layers[key].kind == "depthwise")
        ]
        factors: Array = need**_STRENGTH
        if payers:
            use = np.maximum(np.max(payers, axis=0), _LEAST_SHARE)
            factors = need**_SHARED_STRENGTH / use ** (1 - _SHARED_STRENGTH)
        factors /= factors.max()
        for key, (_, hi) in extremes.items():
            if clamp := self._probe.activations[key].clamp:
                factors = np.maximum(factors, np.minimum(_CLAMP_HEADROOM * hi / clamp, 1))

        if group.needs_ops:
            if not scheme.per_channel:  # The gate's own weights must hold them exactly.
                factors = np.ceil(factors * 255) / 255
            noise = np.mean((factors * (need / factors).max()) ** 2)
            if noise * _LEAST_GAIN_FOR_OPS > 1:
                return np.ones_like(factors)
        return factors


class _Magnitudes:
    """A layer's greatest weight for each pair of channels, under the factors so far."""

    def __init__(self, probe: Probe, layer: Layer) -> None:
        peaks = np.abs(probe.filters(layer)).max(axis=2)
        self._peaks = peaks.reshape(layer.groups, -1, peaks.shape[1])
        self.output_factors: Array = np.ones(peaks.shape[0], np.float32)
        self.input_factors: Array = np.ones(layer.groups * peaks.shape[1], np.float32)

    def output_shares(self) -> Array:
        scaled = self._peaks * self.input_factors.reshape(len(self._peaks), 1, -1)
        return _relative(scaled.max(axis=2).reshape(-1))

    def input_shares(self, per_channel: bool) -> Array:
        scaled = self._peaks / self.output_factors.reshape(len(self._peaks), -1, 1)
        return _relative((_relative(scaled, 2) if per_channel else scaled).max(axis=1).reshape(-1))


def _relative(magnitudes: Array, axis: int = 0) -> Array:
    peak = magnitudes.max(axis, keepdims=True)
    return np.asarray(magnitudes / np.maximum(peak, np.finfo(np.float32).tiny))


def _shares(lo: Array, hi: Array) -> Array:
    """How much of the tensor's range each channel needs, with 0 where that suits most channels."""
    negative = np.linspace(0.02, 0.98, 25)[:, None]
    widths = np.maximum(-lo / negative, hi / (1 - negative))
    return _relative(widths[np.sqrt(widths).sum(axis=1).argmin()])


def _by_channel(extreme: np.ufunc, values: Array) -> Array:
    """NumPy reduces short rows slowly, so this takes many pixels as one row first."""
    channels = values.shape[-1]
    pixels = np.gcd(values.size // channels, 64)
    rows = extreme.reduce(values.reshape(-1, pixels * channels), axis=0)
    return np.asarray(extreme.reduce(rows.reshape(-1, channels), axis=0))
