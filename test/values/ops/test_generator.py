import numpy as np
import pytest
from harness import check, dynamic, random_array, single_op
from onnx import TensorProto, numpy_helper


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_range(dtype):
    def feed(*bounds):
        return {f"x{i}": np.array(bound, dtype) for i, bound in enumerate(bounds)}

    model, rising = single_op("Range", *map(dynamic, feed(1, 11, 3).values()))
    check(model, rising, feed(4, 4, 1), feed(7, -6, -2), feed(3, 9, -1), rising)


def bounds_of(dtype, *rows):
    return [{f"x{i}": np.array(bound, dtype) for i, bound in enumerate(row)} for row in rows]


def check_ranges(feeds):
    check(single_op("Range", *map(dynamic, feeds[0].values()))[0], *feeds)


def test_range_that_ends_within_rounding_of_a_step(rng):
    steps = np.float32(rng.choice([0.1, -0.1, 0.3, 0.02, -1.7, 1 / 3, 0.5], 400))
    starts = np.float32(rng.choice([0, 0, 1e-9, -1e-9, 0.1, -0.7, 5, -2.05], 400))
    limits = starts + np.float32(rng.integers(-2, 60, 400)) * steps
    check_ranges(bounds_of(np.float32, *zip(starts, limits, steps, strict=True)))


@pytest.mark.parametrize("bounds", [(0, 0.3, 0.1), (-1e-9, 1, 1), (0, 0.7, 0.1)])
def test_constant_range_counts_in_f64(bounds):
    check(*single_op("Range", *np.float32(bounds)))


@pytest.mark.parametrize(("dtype", "step"), [(np.int16, 10**4), (np.int32, 10**9)])
def test_range_across_more_than_the_type_holds(dtype, step):
    rows = [(-2 * step, 2 * step, step), (2 * step, -2 * step, -step), (2 * step, -2 * step, 1)]
    check_ranges(bounds_of(dtype, *rows))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, bool])
def test_constant_of_shape(dtype):
    value = numpy_helper.from_array(np.array([3], dtype))
    model, feed = single_op("ConstantOfShape", dynamic(np.array([2, 3])), value=value)
    check(model, feed, {"x0": np.array([0, 4])}, {"x0": np.array([5, 1])})


@pytest.mark.parametrize(
    ("k", "dtype"), [(0, None), (2, TensorProto.INT64), (-1, TensorProto.FLOAT)]
)
def test_eye_like(rng, k, dtype):
    like = dynamic(random_array(rng, (3, 5), np.int32), "n", "m" if k else 5)
    model, feed = single_op("EyeLike", like, k=k, dtype=dtype)
    check(model, feed, {"x0": np.zeros((6, 5), np.int32)})
