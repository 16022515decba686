"""Files whose inputs and outputs are quantised."""

import json

import circlet
import numpy as np
import onnx
import pytest
from harness import (
    TARGETS,
    assert_close,
    check_files,
    convert,
    random_array,
    refusal,
    run_circlet,
    run_converted,
    run_reference,
)
from harness.listing import TYPES, read_model
from harness.quantized import CalibratedNetwork, Network, integers, islands


def squeeze_and_excitation(rng, dtype, per_channel):
    """A block of MobileNetV3, quantised after every op."""
    net = CalibratedNetwork(rng, dtype)

    def op(name, *operands, **attributes):
        [result], [step] = net.calibrated([net.op(name, *operands, **attributes)])
        return result, step

    def conv(x, *shape):
        weights = net.weights(shape, np.int8, 0 if per_channel else None)
        return op("Conv", x, weights, 0.1 * random_array(rng, shape[0]))[0]

    x, _ = op("HardSwish", conv(net.activation(1, 3, 20, 20), 8, 3, 3, 3))
    gate, _ = op("HardSigmoid", conv(op("GlobalAveragePool", x)[0], 8, 8, 1, 1))
    y, step = op("Mul", x, gate)
    return *net.model_and_feed([y]), step


def types_in(path):
    return {TYPES[tensor.type] for tensor in read_model(path).subgraphs[0].tensors}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_no_float_is_left_and_the_ports_tell_their_scales(rng, dtype, tmp_path):
    model, feed, step = squeeze_and_excitation(rng, dtype, per_channel=True)
    conversion = convert(model, tmp_path, "litert", ["--full-integer"])
    assert types_in(conversion.path) == {"INT8", "INT32"}

    graph = read_model(conversion.path).subgraphs[0]
    [fed], [given] = conversion.report["inputs"], conversion.report["outputs"]
    for port, index in [(fed, graph.inputs[0]), (given, graph.outputs[0])]:
        stored = graph.tensors[index].quantization
        assert (port["scale"], port["zero_point"]) == (stored.scale[0], stored.zeroPoint[0])

    values = np.rint(feed["x0"] / fed["scale"]) + fed["zero_point"]
    [[got]] = run_converted(conversion, [{"x0": values.astype(np.int8)}])
    reals = (got.astype(np.float32) - given["zero_point"]) * given["scale"]
    # Each of the layers may be a step off, and the product adds them up.
    assert_close(reals, run_reference(model, [feed])[0][0], 3.01 * step)


@pytest.mark.parametrize("target", TARGETS)
def test_every_front_end_has_the_option(rng, target, tmp_path):
    net = CalibratedNetwork(rng, np.int8)
    outputs, [step] = net.calibrated([net.op("Sigmoid", net.activation(1, 3, 8, 8))])
    source = tmp_path / "model.onnx"
    onnx.save(net.model_and_feed(outputs)[0], source)

    result = circlet.convert(source, target=target, full_integer=True, nhwc="all")
    [given] = result.outputs
    assert (given.dtype, given.scale) == ({"onert": "u8", "litert": "i8"}[target], step)
    assert circlet.verify(source, result.output).ok
    assert "--full-integer" in run_circlet("dump", result.output, "--summary").stdout
    summary = run_circlet("convert", source, "--target", target, "--full-integer").stdout
    assert f"scale {np.float32(step)!s}, zero point {given.zero_point}" in summary

    manifest = tmp_path / "models.toml"
    manifest.write_text(
        f'[[models]]\ninput = "model.onnx"\ntarget = "{target}"\nfull-integer = true'
    )
    batch = run_circlet("batch", manifest, "-o", tmp_path / "out", "--json")
    [[port]] = [model["outputs"] for model in json.loads(batch.stdout)["models"]]
    assert (port["dtype"], port["scale"]) == (given.dtype, step)


def test_a_model_that_only_moves_data_and_rounds_it_again(rng, tmp_path):
    net = Network(rng, np.int8)
    parameters = net.parameters()

    def rounded(x):
        return net.op("DequantizeLinear", net.op("QuantizeLinear", x, *parameters), *parameters)

    moved = net.op("Transpose", rounded(net.fed(random_array(rng, (2, 3)))))
    model, _ = net.model_and_feed([rounded(moved)])
    assert convert(model, tmp_path, "litert", ["--full-integer"]).ops == {"TRANSPOSE": 1}


def test_each_float_operator_is_refused_with_its_reason(rng):
    net = CalibratedNetwork(rng)
    [inner], _ = net.calibrated([net.op("HardSwish", net.activation(2, 8))])
    model, _ = net.model_and_feed([net.op("Exp", inner)])
    blockers = refusal(model, "onert", ["--full-integer"]).report["blockers"]
    assert {entry["code"] for entry in blockers} == {"float-operator"}
    messages = {entry["op"]: entry["message"] for entry in blockers}
    assert set(messages) == {"HardSwish", "Exp", None}
    assert "onert has no HARD_SWISH kernel" in messages["HardSwish"]
    assert "its result is not quantised" in messages["Exp"]
    assert "output 'Exp" in messages[None]


@pytest.mark.parametrize(
    ("target", "dtype", "axis"),
    [("litert", np.int8, 0), ("litert", np.uint8, 0), ("onert", np.uint8, None)],
)
def test_an_integer_interface_keeps_its_type_and_gets_its_scales(
    rng, target, dtype, axis, tmp_path
):
    net = Network(rng, dtype)
    fed, given = net.parameters(), net.parameters()
    x = net.op("DequantizeLinear", net.fed(integers(rng, (2, 4, 6, 6), dtype)), *fed)
    layer = net.op("Conv", x, net.weights((5, 4, 3, 3), np.int8, axis))
    model, feed = net.model_and_feed([net.op("QuantizeLinear", layer, *given)])
    conversion = convert(model, tmp_path, target)
    check_files(conversion, [feed], run_reference(model, [feed]), step=1)
    assert not islands(conversion)
    assert "FLOAT32" not in types_in(conversion.path)
    ports = conversion.report["inputs"] + conversion.report["outputs"]
    assert [(port["scale"], port["zero_point"]) for port in ports] == [fed, given]


@pytest.mark.parametrize("flags", [[], ["--full-integer"]])
def test_on_one_an_integer_interface_gets_its_scales_only_on_request(rng, flags, tmp_path):
    net = Network(rng, np.uint8)
    x = net.op(
        "DequantizeLinear", net.fed(integers(rng, (1, 4, 6, 6), np.uint8)), *net.parameters()
    )
    layer = net.op("Conv", x, net.weights((5, 4, 3, 3), np.uint8))
    model, _ = net.model_and_feed([net.op("QuantizeLinear", layer, *net.parameters())])
    report = convert(model, tmp_path, "one", ["--dim", "batch=1", *flags]).report
    assert {"scale" in port for port in report["inputs"] + report["outputs"]} == {bool(flags)}


def test_an_int8_model_with_float_layers_holds_no_uint8(rng, tmp_path):
    net = Network(rng, np.int8)
    layer = net.op(
        "Conv", net.fed(random_array(rng, (1, 4, 6, 6))), random_array(rng, (4, 4, 3, 3))
    )
    model, feed = net.model_and_feed([net.op("Erf", net.rounded(layer))])
    conversion = convert(model, tmp_path, "litert")
    check_files(conversion, [feed], run_reference(model, [feed]), step=1.2 * net.STEP)
    assert {"INT8", "UINT8"} & types_in(conversion.path) == {"INT8"}
