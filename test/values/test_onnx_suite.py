"""ONNX's own backend tests, from the installed onnx package, on both runtimes."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import TARGETS, check_files, convert
from onnx import numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"
# Their results are random, or they belong to training.
LEFT_OUT = re.compile("test_(training|bernoulli|adagrad|adam|momentum|nesterov|gradient|image_dec)")
# PyTorch and onnxruntime agree on other values than these store: they divide by the whole length
# of a Resize's result, and read the indices of a MaxUnpool against its `output_shape`.
OUTDATED = {
    "test_resize_downsample_scales_linear_align_corners",
    "test_resize_downsample_scales_cubic_align_corners",
    "test_maxunpool_export_with_output_shape",
}
LOSSES = {"narrowed-type", "seeded-random"}
CONSENTS = [f"--allow={loss}" for loss in sorted(LOSSES)]
# The refusals that an operand fed at run time causes, where exporters store a constant.
WANTS_CONSTANTS = {"needs-constant", "dynamic-shape", "unknown-rank"}
NUMERIC = re.compile("BOOL|U?INT(8|16|32|64)|B?FLOAT16|FLOAT|DOUBLE")


def read_refusals():
    lines = Path(__file__).with_name("onnx_refusals.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return {(target, case): code for target, code, case in rows}


def is_numeric(value):
    return NUMERIC.fullmatch(onnx.TensorProto.DataType.Name(value.type.tensor_type.elem_type))


def is_in_scope(path):
    graph = onnx.load(path).graph
    name = path.parent.name
    is_wanted = not LEFT_OUT.match(name) and name not in OUTDATED
    return is_wanted and all(map(is_numeric, [*graph.input, *graph.output]))


REFUSALS = read_refusals()
CASES = {
    f"{path.parent.parent.name}/{path.parent.name}": path.parent
    for path in sorted(DATA.glob("*/*/model.onnx"))
    if is_in_scope(path)
}


def read_tensors(case, role, values):
    paths = (case / f"test_data_set_0/{role}_{position}.pb" for position in range(len(values)))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def with_parameters_stored(model, feed):
    """The suite feeds even axes and steps, which exporters store. They are short lists of i64."""
    parameters = {
        name: array
        for name, array in list(feed.items())[1:]
        if array.dtype == np.int64 and array.ndim < 2
    }
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in parameters.items())
    return model


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CASES)
def test_case(name, target, scratch):
    case = CASES[name]
    model = onnx.load(case / "model.onnx")
    stored = {tensor.name for tensor in model.graph.initializer}
    inputs = [value.name for value in model.graph.input if value.name not in stored]
    feed = dict(zip(inputs, read_tensors(case, "input", inputs), strict=True))
    expected = read_tensors(case, "output", model.graph.output)
    # An integer kernel may round one step apart.
    step = 1 if any(node.op_type.startswith("QLinear") for node in model.graph.node) else None

    def check(conversion, expected=expected):
        assert conversion.exit_code == 0, conversion.stderr
        fed = [feed[entry["name"]] for entry in conversion.report["inputs"]]
        if target == "onert" and not all(array.size for array in fed):
            pytest.skip("onert cannot be fed an empty tensor")
        check_files(conversion, [feed], [expected], step)

    source = case / "model.onnx"
    plain = convert(source, scratch, target)
    if WANTS_CONSTANTS & set(plain.codes()):
        source = with_parameters_stored(model, feed)
        plain = convert(source, scratch, target)
    if (target, name) in REFUSALS:
        assert plain.exit_code == 1
        codes = convert(source, scratch, target, CONSENTS).codes()
        assert REFUSALS[target, name] in codes, "take it off the list of refusals"
    elif plain.exit_code == 1:
        assert set(plain.codes()) <= LOSSES, plain.stderr
        # The consent is to f32, in which some of the stored doubles are infinite.
        with np.errstate(over="ignore"):
            single = [np.float32(a) if a.dtype == np.float64 else a for a in expected]
        check(convert(source, scratch, target, CONSENTS), single)
    else:
        check(plain)
        # The consents choose other operators only for 64-bit values.
        if any(array.itemsize == 8 for array in [*feed.values(), *expected]):
            consenting = convert(source, scratch, target, CONSENTS)
            if consenting.ops != plain.ops:
                check(consenting)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("suite")


def test_the_whole_suite_runs():
    assert len(CASES) == 1647
    assert {name for _, name in REFUSALS} <= CASES.keys()
