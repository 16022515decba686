import numpy as np
import pytest
from harness import check, dynamic, random_array, single_op

REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


def sample(rng, dtype=np.float32):
    """A tensor of rank 1 to 6, declared with some dynamic dims, and another of other sizes."""
    shape = rng.integers(1, 4, rng.integers(1, 7))
    declared = [f"d{i}" if rng.random() < 0.3 else int(n) for i, n in enumerate(shape)]
    other = [n if isinstance(n, int) else rng.integers(1, 5) for n in declared]
    return dynamic(random_array(rng, shape, dtype), *declared), random_array(rng, other, dtype)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", REDUCTIONS)
def test_reduce(rng, kind, seed):
    integral = kind in ("Max", "Min", "Sum", "L1") and seed % 2
    x, other = sample(rng, rng.choice([np.int32, np.int64]) if integral else np.float32)
    rank = x.example.ndim
    axes = rng.permutation(rank)[: rng.integers(1, rank + 1)] - rank * rng.integers(2)
    keepdims = int(rng.integers(2))
    if seed < 2:
        model, feed = single_op(f"Reduce{kind}", x, axes, keepdims=keepdims)
    else:
        model, feed = single_op(f"Reduce{kind}", x, axes=axes, keepdims=keepdims, opset=11)
    check(model, feed, {"x0": other})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("op", ["ArgMax", "ArgMin"])
def test_arg_reduce(rng, op, seed):
    x, other = sample(rng, [np.float32, np.int32][seed % 2])
    axis = int(rng.integers(-x.example.ndim, x.example.ndim))
    keepdims, last = map(int, rng.integers(2, size=2))
    model, feed = single_op(op, x, axis=axis, keepdims=keepdims, select_last_index=last)
    check(model, feed, {"x0": other})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("opset", [11, 13])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_softmax(rng, op, opset, seed):
    x, other = sample(rng)
    axis = int(rng.integers(-x.example.ndim, x.example.ndim))
    model, feed = single_op(op, x, axis=axis, opset=opset)
    check(model, feed, {"x0": other})


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("op", ["ReduceL2", "ReduceLogSum", "ReduceLogSumExp"])
def test_real_functions_of_large_integers(op, dtype):
    rows = [[50000, 60000, -3], [2**30] * 3, [2**24 + 1, 0, 0], [30003, 40004, 0], [1, 1, 1]]
    rows += [[-5, -5, -6], [-7, -900, -900], [0, 0, 0]] if op != "ReduceLogSum" else []
    check(*single_op(op, dynamic(np.array(rows, dtype)), np.array([1])))
