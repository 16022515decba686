"""Rounds a layer's weights so that its output changes least.

Each weight's error is made up for by the weights that are not rounded yet, as far as their inputs
go together (GPTQ). What remains on average goes into the bias.
"""

import numpy as np

from ..verification.arrays import Array, numpy_type
from .calibration import Weights
from .moments import Moments
from .probe import Layer, Scheme, as_stored

#: The formats of `--weights` that gain from samples, and whether a scale may be negative.
BLOCK_FORMATS = {"q4_0": True, "int4": False}
BLOCK_LENGTH = 32

_DAMPING = 0.01
_BATCH = 64
_LEAST_SCALE = 1e-20
_SHRINKS = np.linspace(1, 0.4, 13)


def for_integer_kernel(
    layer: Layer, filters: Array, moments: Moments | None, scheme: Scheme
) -> Weights:
    dtype = numpy_type(scheme.weights)
    most = np.iinfo(dtype).max
    least = -most if dtype.kind == "i" else 0
    rows = filters.reshape(len(filters), -1)
    # A table's rows are widened to floats one by one, so each can have a scale on any target.
    per_row = scheme.per_channel or layer.kind == "gather"
    scales, zero_points = _grid(rows if per_row else rows.reshape(1, -1), least, most)
    if not per_row:
        scales = scales * _best_shrink(rows / scales, least - zero_points, most - zero_points)
    ends = least - zero_points, most - zero_points
    values, correction = np.clip(np.rint(rows / scales), *ends), None
    if moments and moments.count:
        values = _with_feedback(rows, scales, ends, moments, centred=True)
        errors = (rows - values * scales).reshape(layer.groups, -1, rows.shape[1])
        correction = (errors @ moments.mean()[:, :, None]).reshape(-1).astype(np.float32)

    shape = [1] * len(layer.shape)
    shape[layer.output_axis] = -1
    return Weights(
        as_stored((values + zero_points).reshape(filters.shape), layer).astype(dtype),
        scales.reshape(shape).astype(np.float32),
        zero_points.reshape(shape).astype(dtype),
        correction,
    )


def in_blocks(filters: Array, moments: Moments, signed_scales: bool) -> Weights:
    """Values of 4 bits. Each block takes the scale that serves its most used weights best."""
    rows = filters.reshape(len(filters), -1)
    uses = [np.diagonal(products[0]) for _, products in moments.products(centred=False)]
    importance = np.concatenate(uses).astype(np.float32).reshape(-1, BLOCK_LENGTH)
    importance += _DAMPING * importance.mean()
    blocks = rows.reshape(len(rows), -1, BLOCK_LENGTH)
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=2, keepdims=True), axis=2)
    best, least = np.ones_like(peaks), np.full_like(peaks, np.inf)
    for steps in np.arange(6.5, 9.6, 0.5, dtype=np.float32):
        scales = _storable(
            -peaks / steps if signed_scales else np.abs(peaks) / steps, signed_scales
        )
        change = np.clip(np.rint(blocks / scales), -8, 7) * scales - blocks
        errors = (change * change * importance).sum(axis=2, keepdims=True)
        best, least = np.where(errors < least, scales, best), np.minimum(errors, least)
    each = np.broadcast_to(best, blocks.shape).reshape(rows.shape)
    values = _with_feedback(rows, each, (np.array(-8), np.array(7)), moments, centred=False)
    return Weights(values.astype(np.int8), best[:, :, 0], np.zeros(1, np.int8))


def _storable(scales: Array, is_half: bool) -> Array:
    """The nearest that is not 0 and that f16 holds; for LiteRT's kernel, bf16 too."""
    halves = np.finfo(np.float16)
    magnitudes = np.clip(np.abs(scales), np.float32(halves.tiny), np.float32(2**15))
    if not is_half:
        magnitudes = ((magnitudes.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
    return np.asarray(np.copysign(magnitudes.astype(np.float16), scales), np.float32)


def _grid(rows: Array, least: int, most: int) -> tuple[Array, Array]:
    """The scale and the zero point with which each row just fits."""
    lo = np.minimum(rows.min(axis=1, keepdims=True), 0)
    hi = np.maximum(rows.max(axis=1, keepdims=True), 0)
    if least < 0:
        return np.maximum(np.maximum(-lo, hi) / most, _LEAST_SCALE), np.zeros_like(lo)
    scales = np.maximum((hi - lo) / most, _LEAST_SCALE)
    return scales, np.rint(-lo / scales)


def _best_shrink(steps: Array, least: Array, most: Array) -> np.float32:
    """With one scale for all, it pays to clip a few large weights."""
    far = steps[(steps < _SHRINKS[-1] * least) | (steps > _SHRINKS[-1] * most)]
    errors = [
        steps.size * shrink**2 / 12 + np.square(far - far.clip(shrink * least, shrink * most)).sum()
        for shrink in _SHRINKS
    ]
    return np.float32(_SHRINKS[np.argmin(errors)])


def _with_feedback(
    rows: Array, scales: Array, ends: tuple[Array, Array], moments: Moments, centred: bool
) -> Array:
    """The values, less their zero points. The scales and the ends broadcast against the rows."""
    groups = len(moments.mean())

    def by_column(array: Array) -> Array:
        return np.broadcast_to(array, rows.shape).reshape(groups, -1, rows.shape[1]).swapaxes(1, 2)

    values = np.empty(by_column(rows).shape, np.float32)
    each_group = np.arange(groups)[:, None]
    least, most = (by_column(end)[:, 0].astype(np.float32) for end in ends)
    for part, products in moments.products(centred):
        # The weights whose inputs vary most go first, while many others can make up for them.
        order = np.argsort(-np.diagonal(products, axis1=1, axis2=2), axis=1, kind="stable")
        ordered = products[each_group[:, :, None], order[:, :, None], order[:, None, :]]
        columns = each_group, part.start + order
        values[columns] = _rounded_in_turn(
            by_column(rows)[columns],
            by_column(scales)[columns],
            (least, most),
            _feedback(ordered, moments.count),
        )
    return values.swapaxes(1, 2).reshape(rows.shape)


def _feedback(products: Array, count: int) -> Array:
    """At [group, i, j], how much of the error of weight j is added to the later weight i."""
    length = products.shape[1]
    variances = np.maximum(np.diagonal(products, axis1=1, axis2=2), 0)
    # Few rows show inputs to go together that do not, so the diagonal is trusted more.
    extra = variances * (length / count) + _DAMPING * variances.mean(axis=1, keepdims=True)
    damped = products + np.eye(length) * (extra[:, None, :] + np.finfo(np.float32).tiny)
    try:
        factor = np.linalg.cholesky(damped[:, ::-1, ::-1])[:, ::-1, ::-1]
    except np.linalg.LinAlgError:  # The inputs are all but constant, and the bias does the rest.
        return np.zeros(products.shape, np.float32)
    unit = factor / np.diagonal(factor, axis1=1, axis2=2)[:, None, :]
    return np.ascontiguousarray(unit.swapaxes(1, 2), np.float32)


def _rounded_in_turn(
    columns: Array, scales: Array, ends: tuple[Array, Array], feedback: Array
) -> Array:
    """All are [groups, weights of a row, rows]."""
    values, errors = np.empty_like(columns), np.empty_like(columns)
    for start in range(0, columns.shape[1], _BATCH):
        batch = slice(start, start + _BATCH)
        wanted = columns[:, batch] + feedback[:, batch, :start] @ errors[:, :start]
        for at in range(start, start + wanted.shape[1]):
            recent = feedback[:, at, None, start:at] @ errors[:, start:at]
            steps = np.rint((wanted[:, at - start] + recent[:, 0]) / scales[:, at])
            values[:, at] = np.minimum(np.maximum(steps, ends[0]), ends[1])
            errors[:, at] = columns[:, at] - values[:, at] * scales[:, at]
    return values
