"""Turns down the nodes that would only magnify rounding.

A right converter may round otherwise than the reference. So each node also runs with errors added,
and is turned down if they grow past the tolerance or flip a comparison, an index or a rounding.
The rules at the end cover what random errors can miss.
"""

import numpy as np
from onnx import helper

from .families import COMPARISONS, MAX_POOLS, MEASURES, MOVES, TESTS
from .tensor import is_finite, magnitudes, need, peak

ROUNDING_ERROR = 3e-6
# The square of a smaller float is subnormal, and LiteRT turns those into 0.
MIN_MAGNITUDE = 1e-18

# These compute no new floats, so ties in their operands stay ties.
EXACT = {
    *(MOVES | MEASURES | TESTS | COMPARISONS | MAX_POOLS),
    *("Abs", "ArgMax", "ArgMin", "Cast", "Ceil", "Clip", "Floor", "Hardmax", "Max", "Min", "Neg"),
    *("NonZero", "ReduceMax", "ReduceMin", "Relu", "Round", "Sign", "TopK", "Unique"),
}

# These cancel within the kernel, as in 1 + erf(x), so a tiny result has its operand's rounding.
CANCELLING = {"BiasGelu", "FastGelu", "Gelu"}


def with_errors(shadows, rng, peak_share):
    """The shadows of a tensor, each pair moved apart by an error of opposite signs."""
    if shadows[0].dtype.kind != "f":
        return shadows
    moved = []
    for high, low in zip(shadows[::2], shadows[1::2], strict=True):
        need(high.shape == low.shape)
        scale = magnitudes(high)
        if peak_share:
            scale = scale + peak_share * scale.max(initial=0)
        draws = rng.uniform(-0.4, 0.4, high.shape)
        error = (draws + np.copysign(0.6, draws)) * ROUNDING_ERROR * scale
        moved += [np.asarray(high + error, high.dtype), np.asarray(low - error, low.dtype)]
    return moved


def peak_share(op, reads):
    """How much of its tensor's peak counts towards an element's error.

    Terms of one sign cannot cancel, so their sum's error is relative, and a count of 0 stays 0.
    """
    keeps_zero = op == "ReduceSum" and all((shadow >= 0).all() for shadow in reads[0].shadows)
    return 0 if keeps_zero else 0.3


def is_near(array, example):
    """Within half of the tests' tolerance. Integers, infinity and NaN must be equal."""
    if example.dtype.kind != "f" or array.shape != example.shape:
        return np.array_equal(array, example)
    if not is_finite(example):
        return np.allclose(array, example, 5e-4, 5e-5 * peak(example), equal_nan=True)
    sizes = np.abs(example)
    return bool((np.abs(array - example) <= 5e-4 * sizes + 5e-5 * sizes.max(initial=0)).all())


def ranges(tensor):
    """For each feed, the least and the greatest value that rounding may give each element."""
    triples = zip(tensor.examples, tensor.shadows[::2], tensor.shadows[1::2], strict=True)
    return [
        (np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)) for a, b, c in triples
    ]


def are_apart(first, second):
    """Whether the ranges keep their order: they do not meet, or neither has any width."""
    (low, high), (other_low, other_high) = first, second
    meet = (low <= other_high) & (other_low <= high)
    return not (meet & ((low < high) | (other_low < other_high))).any()


def has_clear_order(tensor, axis, places, largest):
    """Whether so many of the largest or smallest elements along the axis have no near tie."""
    for example, (low, high) in zip(tensor.examples, ranges(tensor), strict=True):
        order = np.moveaxis(np.argsort(-example if largest else example, axis), axis, 0)
        low, high = (np.take_along_axis(np.moveaxis(a, axis, 0), order, 0) for a in (low, high))
        for place in range(min(places, len(order) - 1)):
            if not are_apart((low[place], high[place]), (low[place + 1 :], high[place + 1 :])):
                return False
    return True


def stays_clear_of_zero(tensor):
    """Whether rounding cannot make an element 0, which errors of either sign do not show."""
    return all(are_apart(bounds, (0, 0)) for bounds in ranges(tensor))


def outweighs_rounding_of(operand, result):
    pairs = zip(operand.examples, result.examples, strict=True)
    return all(peak(array) >= 0.01 * peak(given) for given, array in pairs)


def multiplies_in_any_order(tensor):
    """Whether no partial product can overflow or vanish, after which 0 times infinity is NaN."""
    factors = (sizes[sizes > 0] for sizes in map(magnitudes, tensor.examples))
    logs = (np.log(sizes) for sizes in factors)
    return all(log[log > 0].sum() < 80 and log[log < 0].sum() > -80 for log in logs)


def is_never_tiny(tensor):
    sizes = map(np.abs, tensor.examples)
    return not any(((size < MIN_MAGNITUDE) & (size > 0)).any() for size in sizes)


def has_no_near_ties(node, reads, results, opset):
    op, x = node.op_type, reads[0]
    if op in COMPARISONS:  # With one operand, it is the test `x != x`.
        return len(reads) == 1 or all(map(are_apart, *map(ranges, reads)))
    if op == "NonZero" or (op.startswith("Cast") and results[0].dtype == np.bool_):
        return stays_clear_of_zero(x)
    if op not in ("ArgMax", "ArgMin", "Hardmax", "TopK"):
        return True
    settings = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    axis = settings["axis"] % x.rank
    if op == "Hardmax" and opset < 13 and axis != x.rank - 1:  # It flattens the later axes.
        return False
    places = results[0].most(axis) if op == "TopK" else 1
    return has_clear_order(x, axis, places, settings.get("largest", op != "ArgMin"))


def is_stable(node, reads, results, opset):
    """The checks that go beyond `is_near` on the shadows."""
    op, x = node.op_type, reads[0]
    may_tie = x.dtype.kind == "f" and not all(tensor.is_exact for tensor in reads)
    return (
        (not may_tie or has_no_near_ties(node, reads, results, opset))
        and (op != "ReduceProd" or multiplies_in_any_order(x))
        and (op not in CANCELLING or outweighs_rounding_of(x, results[0]))
        and (op in EXACT or all(is_never_tiny(t) for t in results if t.dtype.kind == "f"))
    )
