"""The mean and the covariance of what a layer's weights multiply."""

import math
import threading
from collections.abc import Iterator, Sequence

import numpy as np

from ..verification.arrays import Array
from .probe import Layer

# Only weights within so long a stretch of a row make up for each other. It bounds time and memory.
_STRETCH = 1152
# So many of a sample's pixels or tokens are drawn: more, the longer the rows are.
_LEAST_ROWS, _MOST_ROWS = 32, 256
# The squares of greater values would overflow their sums.
_GREATEST = 1e15


class Moments:
    """Of [groups, length] values, in the order of a row of `Probe.filters`."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer
        self._random = np.random.default_rng(0)
        length = math.prod(layer.shape) // layer.shape[layer.output_axis]
        self._stretches = [
            slice(at, min(at + _STRETCH, length)) for at in range(0, length, _STRETCH)
        ]
        self._most_rows = min(max(2 * length, _LEAST_ROWS), _MOST_ROWS)
        self._sums = np.zeros((layer.groups, length))
        self._products = [
            np.zeros((layer.groups, part.stop - part.start, part.stop - part.start), np.float32)
            for part in self._stretches
        ]
        self._pending: list[Array] = []
        self._flushing = threading.Lock()  # Layers that share these are rounded side by side.
        self.count = 0

    def add(self, values: Array) -> None:
        if values.size and (np.abs(rows := self._rows(values)) < _GREATEST).all():
            self._pending.append(rows)
            self.count += len(rows)
        if sum(map(len, self._pending)) >= _MOST_ROWS:
            self._flush()

    def mean(self) -> Array:
        with self._flushing:
            self._flush()
        return np.asarray(self._sums / self.count)

    def products(self, centred: bool) -> Iterator[tuple[slice, Array]]:
        """The mean products of each two values within each stretch."""
        mean = self.mean() * centred
        for part, sums in zip(self._stretches, self._products, strict=True):
            yield part, sums / self.count - mean[:, part, None] * mean[:, None, part]

    def _flush(self) -> None:
        if not self._pending:
            return
        rows = np.concatenate(self._pending)
        self._pending.clear()
        grouped = rows.reshape(len(rows), *self._sums.shape)
        self._sums += grouped.sum(axis=0)
        for part, sums in zip(self._stretches, self._products, strict=True):
            block = np.ascontiguousarray(grouped[:, :, part].transpose(1, 0, 2))
            sums += block.transpose(0, 2, 1) @ block

    def _drawn(self, count: int) -> Array:
        return self._random.choice(count, min(count, self._most_rows), replace=False)

    def _rows(self, values: Array) -> Array:
        window = self._layer.window
        if window is None:
            rows = values.reshape(-1, values.shape[-1])
            return np.asarray(rows[self._drawn(len(rows))])
        # Each axis gets the index of every pixel of every window, as [windows, pixels].
        sizes, pads = self._layer.shape[1:-1], window["pads"]
        counts = [
            (length + sum(pad) - (size - 1) * dilation - 1) // stride + 1
            for length, pad, size, stride, dilation in zip(
                values.shape[1:-1], pads, sizes, window["strides"], window["dilations"], strict=True
            )
        ]
        places = (len(values), *(max(count, 1) for count in counts))
        image, *corners = np.unravel_index(self._drawn(math.prod(places)), places)
        indices, is_inside = [image[:, None]], np.True_
        for axis, offsets in enumerate(np.indices(sizes).reshape(len(sizes), -1)):
            at = corners[axis][:, None] * window["strides"][axis] - pads[axis][0]
            at = at + offsets * window["dilations"][axis]
            indices.append(at.clip(0, values.shape[axis + 1] - 1))
            is_inside = is_inside & (indices[-1] == at)
        patches = values[tuple(indices)] * np.expand_dims(is_inside, -1)
        return np.asarray(patches.transpose(0, 2, 1).reshape(len(patches), -1))


class LayerMoments:
    """Those of several layers. Layers that read one tensor alike share them."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._shared: dict[tuple[int, str], Moments] = {}
        self.by_key: dict[str, Moments] = {}
        for layer in layers:
            if layer.input is not None:
                reading = layer.input, repr((layer.kind, layer.shape[1:], layer.window))
                if reading not in self._shared:
                    self._shared[reading] = Moments(layer)
                self.by_key[layer.key] = self._shared[reading]

    def add(self, results: Sequence[Array]) -> None:
        for (output, _), moments in self._shared.items():
            moments.add(results[output])
