import numpy as np
import pytest
from harness import TARGETS, check, check_files, convert, dynamic, random_array, single_op

TYPES = [np.float32, np.int32, np.int64, bool]


def fed(rng, example, prefix):
    """The operand with about half of its dims dynamic."""
    names = [f"{prefix}{i}" if rng.random() < 0.5 else n for i, n in enumerate(example.shape)]
    return dynamic(example, *names)


def sample(rng, seed, least_rank=1):
    return random_array(rng, rng.integers(2, 5, rng.integers(least_rank, 5)), TYPES[seed % 4])


@pytest.mark.parametrize("seed", range(6))
def test_gather(rng, seed):
    x = sample(rng, seed)
    axis = int(rng.integers(-x.ndim, x.ndim))
    indices = np.asarray(rng.integers(-x.shape[axis], x.shape[axis], (3, 2)[: seed % 3]))
    given = indices if seed < 2 else fed(rng, indices, "i")
    check(*single_op("Gather", fed(rng, x, "d"), given, axis=axis))


@pytest.mark.parametrize("seed", range(5))
def test_gather_elements(rng, seed):
    x = sample(rng, seed)
    axis = int(rng.integers(-x.ndim, x.ndim))
    shape = np.array(x.shape) - rng.integers(2, size=x.ndim)
    shape[axis] = 5
    indices = rng.integers(-x.shape[axis], x.shape[axis], shape)
    given = indices if seed == 0 else fed(rng, indices, "i")
    check(*single_op("GatherElements", fed(rng, x, "d"), given, axis=axis))


@pytest.mark.parametrize("seed", range(6))
def test_gather_nd(rng, seed):
    x = sample(rng, seed, least_rank=2)
    batch = int(rng.integers(x.ndim))
    sizes = np.array(x.shape[batch : rng.integers(batch, x.ndim) + 1])
    indices = rng.integers(-sizes, sizes, (*x.shape[:batch], *(3, 2)[: seed % 3], len(sizes)))
    given = indices if seed < 2 else dynamic(indices)
    check(*single_op("GatherND", fed(rng, x, "d"), given, batch_dims=batch))


@pytest.mark.parametrize("seed", range(4))
def test_trilu(rng, seed):
    shift = np.array(rng.integers(-3, 4))
    given = [None, shift, dynamic(shift), dynamic(shift)][seed]
    x = fed(rng, sample(rng, seed, least_rank=2), "d")
    check(*single_op("Trilu", x, given, upper=seed % 2))


@pytest.mark.parametrize("seed", range(4))
def test_reverse_sequence(rng, seed):
    x, time = sample(rng, seed, least_rank=2), seed % 2
    lengths = dynamic(rng.integers(1, x.shape[time] + 1, x.shape[1 - time]))
    x = fed(rng, x, "d")
    check(*single_op("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time))


@pytest.mark.parametrize("seed", range(6))
def test_one_hot(rng, seed, tmp_path):
    indices = np.asarray(rng.integers(-7, 7, (3, 2, 4)[: seed % 3 + 1]), TYPES[seed % 3])
    depth, values = np.array(5), np.array([2, -3], TYPES[seed // 2])
    given = map(dynamic, (depth, values)) if seed % 2 else (depth, values)
    axis = int(rng.integers(-indices.ndim - 1, indices.ndim + 1))
    model, feed = single_op("OneHot", fed(rng, indices, "d"), *given, axis=axis)
    # onnxruntime lacks most of these types, and the evaluator wraps indices that are out of range.
    hot = np.where(indices < 0, indices + depth, indices)[..., None] == np.arange(depth)
    expected = np.moveaxis(values[hot.astype(int)], -1, axis)
    for target in TARGETS:
        check_files(convert(model, tmp_path, target), [feed], [[expected]])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("opset", [11, 13])
def test_hardmax(rng, opset, seed):
    x = sample(rng, 0, least_rank=2).round()
    axis = int(rng.integers(-x.ndim, x.ndim))
    check(*single_op("Hardmax", fed(rng, x, "d"), axis=axis, opset=opset))


@pytest.mark.parametrize("upper", [0, 1])
def test_trilu_with_the_greatest_shifts(rng, upper):
    x = random_array(rng, (2, 3))
    model, _ = single_op("Trilu", dynamic(x), dynamic(np.array(0)), upper=upper)
    check(model, *({"x0": x, "x1": np.array(k)} for k in [2**63 - 1, -(2**63), 2**32, 1]))
