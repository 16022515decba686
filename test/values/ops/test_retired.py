"""The ops that ONNX has retired, and onnxruntime's that exporters write."""

import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    check_files,
    convert,
    dynamic,
    random_array,
    run_circlet,
    single_op,
    text_model,
)

MICROSOFT = {"domain": "com.microsoft"}


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Affine", {"alpha": 2.0, "beta": -1.0}),
        ("Crop", {"border": [1, 2, 0, 1]}),
        ("Crop", {"border": [1, 2, 0, 0], "scale": [2, 3]}),
        ("ImageScaler", {"scale": 0.5, "bias": [1.0, 2.0, 3.0]}),
        ("MeanVarianceNormalization", {}),
        ("MeanVarianceNormalization", {"across_channels": 1, "normalize_variance": 0}),
        ("ParametricSoftplus", {"alpha": 2.0, "beta": 3.0}),
        ("Scale", {"scale": 3.0}),
        ("ScaledTanh", {"alpha": 2.0, "beta": 0.5}),
        ("ThresholdedRelu", {"alpha": 0.3}),
    ],
)
def test_retired_ops(rng, op, attributes):
    x = dynamic(random_array(rng, [2, 3, 6, 5]), "n", 3, "h", 5)
    check(*single_op(op, x, opset=7, **attributes))


def test_dynamic_slice(rng):
    x = dynamic(random_array(rng, [4, 5]))
    bounds = [dynamic(np.int64([1])), np.int64([-1]), np.int64([1])]
    check(*single_op("DynamicSlice", x, *bounds, opset=9))


def test_constant_fill(tmp_path):
    model = text_model(
        """g (float[n] x) => (y) {
            s = Shape(x)
            y = ConstantFill <input_as_shape = 1, extra_shape = [2], value = 1.5> (s) }""",
        opset=7,
    )
    check_files(convert(model, tmp_path), [{"x": np.ones(3, "f")}], [[np.full((3, 2), 1.5, "f")]])


@pytest.mark.parametrize(("size", "declared"), [(1, 1), (3, 3), (9, 9), (5, "k")])
def test_inverse(rng, size, declared):
    # Rolled, the large entries are off the diagonal, so the pivots must be searched for.
    x = np.roll(random_array(rng, [2, size, size]) + np.eye(size, dtype="f") * 6, 1, axis=1)
    check(*single_op("Inverse", dynamic(x, "n", declared, declared), **MICROSOFT))


@pytest.mark.parametrize("quant_type", [0, 1])
@pytest.mark.parametrize(("inner", "outputs"), [(64, 8), (7, 5)])
def test_bnb4(rng, quant_type, inner, outputs):
    count = inner * outputs
    codes = rng.integers(0, 256, (count + 1) // 2, np.uint8)
    scales = random_array(rng, [-(-count // 16)])
    x = dynamic(random_array(rng, [2, 3, inner]))
    sizes = {"K": inner, "N": outputs, "block_size": 16}
    check(*single_op("MatMulBnb4", x, codes, scales, quant_type=quant_type, **sizes, **MICROSOFT))


def test_a_domain_that_onnxruntime_assumes(rng):
    model, feed = single_op("FastGelu", dynamic(random_array(rng, [2, 4])), **MICROSOFT)
    del model.opset_import[0]
    check(model, feed)


@pytest.mark.parametrize("target", TARGETS)
def test_zipmap_gives_its_probabilities(tmp_path, target):
    model = text_model("""g (float[n, 3] x) => (seq(map(int64, float)) y) {
        p = Softmax(x)
        y = ai.onnx.ml.ZipMap <classlabels_int64s = [7, 2, 5]> (p) }""")
    conversion = convert(model, tmp_path, target)
    x = np.float32([[1, 2, 5]])
    check_files(conversion, [{"x": np.log(x)}], [[x / 8]])
    [warning] = conversion.report["warnings"]
    assert warning["message"].endswith("a column for each class: 7, 2, 5")
    run_circlet("verify", tmp_path / "model.onnx", conversion.path, check=True)


def test_the_length_of_a_slices_bounds_follows_from_its_axes(rng):
    model = text_model("""g (float[n, 2] x, int64[r] starts, int64[1] at) => (y)
        <int64[1] zero = {0}, int64[1] one = {1}> {
        after = Add(at, one)
        start = Slice(starts, at, after)
        stop = Add(start, one)
        y = Slice(x, start, stop, zero) }""")
    feed = {"x": random_array(rng, [4, 2]), "starts": np.int64([3, 1]), "at": np.int64([1])}
    check(model, feed)
