"""The assertions that value tests are made of."""

import tempfile

import numpy as np
from onnx import helper

from .build import random_array, text_model
from .converter import convert
from .reference import run_reference
from .runtimes import TARGETS, run_converted


def assert_close(actual, expected, step=None):
    """Integers match exactly, floats within a share of the value and of the tensor's peak.

    `step` is an absolute tolerance in place of those, for results of integer kernels. Infinity and
    NaN match only themselves.
    """
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    if expected.dtype.kind in "biu" and step is None:
        np.testing.assert_array_equal(actual.astype(np.int64), expected.astype(np.int64))
        return
    got, want = actual.astype(np.float64), expected.astype(np.float64)
    peak = np.abs(want[np.abs(want) < 1e30]).max(initial=0)
    if step is not None:
        relative, absolute = 0, step
    elif expected.dtype.itemsize == 2:
        relative, absolute = 1e-2, 1e-2 * peak
    else:
        relative, absolute = 1e-3, 1e-4 * peak + 1e-7
    np.testing.assert_allclose(got, want, relative, absolute, equal_nan=True)


def check_files(conversion, feeds, expected, step=None):
    assert conversion.exit_code == 0, conversion.stderr
    for got, want in zip(run_converted(conversion, feeds), expected, strict=True):
        for actual, reference in zip(got, want, strict=True):
            assert_close(actual, reference, step)


def check(model, *feeds, flags=(), targets=None, step=None, evaluator=False):
    """Converts for each target, runs every feed in one session, and compares with the reference.

    Returns the conversions by target, for assertions on their reports.
    """
    expected = run_reference(model, feeds, evaluator)
    conversions = {}
    for target in targets or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            conversions[target] = convert(model, folder, target, flags)
            check_files(conversions[target], feeds, expected, step)
    return conversions


def check_text(rng, graph, *runs, opset=21):
    """Checks a graph in ONNX's text form, at -O0 and by default.

    Each run gives the sizes of the symbols, and the values of inputs that are not random.
    """
    model = text_model(graph, opset)

    def value_of(declared, run):
        tensor = declared.type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if declared.name in run:
            return np.asarray(run[declared.name], dtype)
        shape = [run.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        return random_array(rng, shape, dtype)

    feeds = [{x.name: value_of(x, run) for x in model.graph.input} for run in runs or [{}]]
    for level in ("-O0", "-O1"):
        check(model, *feeds, flags=[level])


def refusal(model, target="onert", flags=(), exit_code=1):
    """Asserts that the model is refused and that no file appears; returns the conversion."""
    with tempfile.TemporaryDirectory() as folder:
        conversion = convert(model, folder, target, flags)
        assert conversion.exit_code == exit_code, conversion.stderr
        assert not conversion.path.exists()
    return conversion
