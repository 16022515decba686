"""Each operator of a file has the version that LiteRT defines for its types and options."""

import numpy as np
import pytest
from circle_schema.v0_10.circle.BuiltinOperator import BuiltinOperator
from circle_schema.v0_10.circle.Model import Model
from harness import TARGETS, check_files, convert, random_array, run_reference
from test_profile_remedies import conv, model_and_feed, unary
from test_quantization import Network

NAMES = {code: name for name, code in vars(BuiltinOperator).items() if name.isupper()}


def versions_in(path):
    model = Model.GetRootAs(path.read_bytes())
    codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
    return {(NAMES[code.BuiltinCode()], code.Version()) for code in codes}


CASES = [
    ("CONV_2D", [1], conv()),
    ("CONV_2D", [6], conv("group = 2", "6, 2, 3, 3")),
    ("DEPTHWISE_CONV_2D", [2], conv("group = 4, dilations = [2, 2]", "4, 1, 3, 3")),
    ("FULLY_CONNECTED", [5], "g (float[2, 3, 4] x, float[4, 5] w) => (y) { y = MatMul(x, w) }"),
    ("TRANSPOSE", [4], unary("Transpose(x)", "2, 3, 2, 3, 2")),
    ("TRANSPOSE", [6], unary("Transpose(x)", "2, 3, 2, 3, 2, 2")),
    ("TRANSPOSE", [3], "g (bool[2, 3] x) => (y) { y = Transpose(x) }"),
    ("BROADCAST_TO", [2], unary("Expand(x, s)", "1, 3", "int64[2] s = {2, 3}")),
    (
        "RESIZE_BILINEAR",
        [3],
        unary('Resize <mode = "linear"> (x, , s)', constants="float[4] s = {1, 1, 2, 2}"),
    ),
    ("MUL", [1, 5], "g (float[2] x, int64[2] n) => (y, m) { y = Mul(x, x) m = Mul(n, n) }"),
]


@pytest.mark.parametrize(
    ("builtin", "versions", "graph"), CASES, ids=[f"{c[0]}-{c[1][-1]}" for c in CASES]
)
def test_versions_follow_types_and_options(rng, tmp_path, builtin, versions, graph):
    model, feed = model_and_feed(rng, graph)
    conversions = {target: convert(model, tmp_path, target) for target in TARGETS}
    for conversion in conversions.values():
        check_files(conversion, [feed], run_reference(model, [feed]))
    found = versions_in(conversions["litert"].path)
    assert sorted(version for name, version in found if name == builtin) == versions


def test_versions_of_i8_kernels(rng, tmp_path):
    net = Network(rng, np.int8)
    image = net.rounded(net.fed(random_array(rng, (1, 4, 5, 5))))
    layer = net.rounded(net.op("Conv", image, net.weights((4, 4, 1, 1), np.int8)))
    model, _ = net.model_and_feed([net.rounded(net.op("Add", layer, image))])
    found = versions_in(convert(model, tmp_path, "litert").path)
    assert {("CONV_2D", 3), ("ADD", 2), ("DEQUANTIZE", 2), ("QUANTIZE", 1)} <= found
