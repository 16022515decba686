"""`circlet quantize`: what it writes, run on the real runtimes against the float model."""

import dataclasses
import json
import struct

import circlet
import numpy as np
import onnx
import pytest
from circlet.quantization import equalization, rounding
from circlet.quantization.histogram import Histogram
from harness import convert, dynamic, run_circlet
from harness.browser import opened
from harness.calibrated import (
    Net,
    as_conversion,
    images,
    mobile_net,
    outputs_of,
    quantize,
    sqnr,
    sqnr_of,
)
from harness.listing import read_model
from harness.one import needs_one

UINT8, INT16, INT8 = 3, 7, 9


def filters_in(result):
    tensors = read_model(result.conversion.output).subgraphs[0].tensors
    return [each for each in tensors if each.name.endswith(b"::weight")]


def codes_of(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    "target, activations, weights, per_channel, least",
    [
        ("litert", None, INT8, True, 30),
        ("litert", "uint8", UINT8, False, 30),
        ("litert", "int16", INT8, True, 42),
        ("onert", None, UINT8, False, 30),
    ],
)
def test_schemes(target, activations, weights, per_channel, least, tmp_path):
    model = mobile_net()
    result = quantize(model, tmp_path, target, activations=activations)
    ops = result.conversion.ops_after
    assert (ops["QUANTIZE"], ops["DEQUANTIZE"], result.float_nodes) == (1, 1, {})
    assert not {"RELU", "MUL", "MAXIMUM"} & ops.keys() and not result.warnings
    assert {each.type for each in filters_in(result)} == {weights}
    assert {len(each.quantization.scale) > 1 for each in filters_in(result)} == {per_channel}
    assert sqnr_of(model, result) > least
    assert result.outputs[0].sqnr == pytest.approx(sqnr_of(model, result), abs=3)
    assert (result.samples, result.held_out, result.runtime) == (20, 4, target)


@pytest.mark.parametrize("activations, weights, least", [(None, UINT8, 30), ("int16", INT16, 60)])
def test_the_schemes_of_one(activations, weights, least, tmp_path):
    result = quantize(mobile_net(), tmp_path, "one", activations=activations)
    assert {each.type for each in filters_in(result)} == {weights}
    # ONE pads a pool's input with its least value only in 8 bits.
    assert set(result.float_nodes.values()) == ({"Add", "MaxPool"} if activations else set())
    assert all(len(each.quantization.scale) > 1 for each in filters_in(result))
    assert result.outputs[0].sqnr > least


@needs_one
def test_one_measures_on_its_interpreter(tmp_path):
    net = Net()
    feeds = [{"x": image.reshape(1, -1)} for image in images(24)]
    model = net.model(net.dense("x", feeds[0]["x"].size, 8), **feeds[0])
    result = quantize(model, tmp_path, "one", feeds)
    assert result.runtime == "luci" and result.outputs[0].sqnr > 30
    # ONE cannot simulate the padding of this one's pool.
    assert quantize(mobile_net(), tmp_path, "one").runtime == "a simulation"


def test_full_integer(tmp_path):
    model = mobile_net("HardSwish", 64)
    result = quantize(model, tmp_path, full_integer=True, nhwc="all", profile="ethos-u")
    [x], [y] = result.conversion.inputs, result.conversion.outputs
    assert (x.dtype, x.shape, y.dtype, result.warnings) == ("i8", (1, 12, 12, 3), "i8", ())
    assert result.outputs[0].sqnr > 25


@pytest.mark.parametrize(
    "activation, target",
    [("Relu6", "litert"), ("Swish", "litert"), ("HardSwish", "litert"), ("HardSwish", "onert")],
)
def test_equalisation_saves_small_channels(activation, target, tmp_path, monkeypatch):
    model = mobile_net(activation, spread=400 if activation == "Relu6" else 100)
    result = quantize(model, tmp_path, target)
    equalized = sqnr_of(model, result)
    assert equalized > 27 and not result.float_nodes
    monkeypatch.setattr(equalization.Equalizer, "factors", lambda *_: {})
    assert equalized > sqnr_of(model, quantize(model, tmp_path, target)) + 6


def test_equalisation_keeps_the_function(tmp_path):
    """Through every kind of op that carries factors, with all in floats afterwards."""
    net, sizes = Net(), np.geomspace(1, 30, 8)
    x = net.activation("Swish", net.conv("x", 3, 8, 3, rows=sizes))
    gate = net.op("Sigmoid", net.conv(net.op("GlobalAveragePool", x), 8, 8, columns=1 / sizes))
    x = net.op("HardSwish", net.conv(net.op("Mul", gate, x), 8, 8, 3, rows=sizes, group=2))
    x = net.op("Add", net.op("Mul", x, 0.5), 0.25)
    x = net.op("LeakyRelu", net.conv(x, 8, 16, 3, group=8))
    x = net.op("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = net.op("Relu", net.op("ConvTranspose", x, net.weights(16, 4, 2, 2), strides=[2, 2]))
    model = net.model(net.conv(x, 4, 2))
    saved = tmp_path / "saved"
    quantize(model, tmp_path, save_calibration=saved)
    header, arrays = read_calibration(saved)
    assert sum(name.startswith("factors/") for name in header) >= 4

    listed = run_circlet(
        "probe", save(model, tmp_path), "--target=litert", f"--calibration={saved}",
        "--after=equalize-channels", "--only-outputs", "-o", tmp_path, check=True,
    )  # fmt: skip
    report = json.loads(listed.stdout)
    probe = dataclasses.replace(convert(model, tmp_path, "litert"), path=tmp_path / "probe.tflite")
    assert report["ok"] and arrays and sqnr(*outputs_of(model, probe)) > 100


def test_a_square_carries_no_factors(tmp_path):
    net = Net()
    x = net.activation("Relu6", net.conv("x", 3, 8, 3, rows=np.geomspace(0.1, 1, 8)))
    model = net.model(net.conv(net.op("Mul", x, x), 8, 4))
    assert sqnr_of(model, quantize(model, tmp_path)) > 22


def test_rounding_against_the_output_helps(tmp_path, monkeypatch):
    """With 16-bit activations, the weights' rounding is all the error there is."""
    model = mobile_net()
    careful = sqnr_of(model, quantize(model, tmp_path, activations="int16"))
    original = rounding.for_integer_kernel
    monkeypatch.setattr(rounding, "for_integer_kernel", lambda a, b, _, d: original(a, b, None, d))
    assert careful > sqnr_of(model, quantize(model, tmp_path, activations="int16")) + 2


def test_a_range_leaves_out_only_what_is_rare_and_far():
    values = np.random.default_rng(0).laplace(size=4_000_000).astype(np.float32)
    histogram = Histogram()
    histogram.add(values)
    lo, hi = histogram.best_range(255, symmetric=False)
    assert values.min() < lo < -8 and 8 < hi < values.max()
    histogram = Histogram()
    histogram.add(np.linspace(0, 1, 1000, dtype=np.float32))
    assert histogram.best_range(255, symmetric=False) == (0, 1)


@pytest.mark.parametrize("activations, least", [("int8", 24), ("int16", 36)])
def test_ranges_from_few_values_leave_room(activations, least, tmp_path):
    net, rng = Net(), np.random.default_rng(0)
    x = net.op("Relu", net.dense("x", 16, 64, rows=np.geomspace(0.3, 3, 64)))
    feeds = [{"x": rng.standard_normal((1, 16), np.float32)} for _ in range(224)]
    model = net.model(net.dense(net.op("Relu", net.dense(x, 64, 32)), 32, 10), **feeds[0])
    result = quantize(model, tmp_path, data=feeds[:24], activations=activations)
    assert sqnr_of(model, result, feeds[24:]) > least


def attention(mask, before=0.25, after=1.0):
    """The scores are scaled before the mask is added, and after it."""
    net = Net()
    q, k, v = (net.dense("x", 16, 16) for _ in range(3))
    scores = net.op("MatMul", q, net.op("Transpose", k, perm=[0, 2, 1]))
    masked = net.op("Add", net.op("Mul", scores, before), mask)
    weights = net.op("Softmax", net.op("Mul", masked, after), name="softmax")
    return net, net.op("MatMul", weights, v)


@pytest.mark.parametrize(
    "is_fed, bias, scales",
    [(False, 0, ()), (True, 0, ()), (True, -0.1, (1.0, 1.0)), (True, 0, (1.0, 0.05))],
)
def test_masks_stay_out_of_ranges(is_fed, bias, scales, tmp_path):
    mask = np.triu(np.full((1, 6, 6), np.finfo(np.float32).min if is_fed else -np.inf), 1) + bias
    net, y = attention("mask" if is_fed else mask, *scales)
    rng = np.random.default_rng(0)
    feeds = [{"x": rng.standard_normal((1, 6, 16), np.float32)} for _ in range(40)]
    feeds = [feed | ({"mask": mask.astype(np.float32)} if is_fed else {}) for feed in feeds]
    model = net.model(y, **feeds[0])
    result = quantize(model, tmp_path, data=iter(feeds[:30]))
    assert not result.float_nodes and sqnr_of(model, result, feeds[30:]) > 24


def test_a_transformer_keeps_its_normalisation_in_floats_and_its_table_in_bytes(tmp_path):
    net = Net()
    x = net.op("Gather", net.weights(500, 32), "ids")
    x = net.op("Add", x, net.dense(net.op("Gelu", net.dense(x, 32, 64)), 64, 32))
    x = net.op("LayerNormalization", x, np.ones(32), np.zeros(32), name="norm")
    rng = np.random.default_rng(0)
    feeds = [{"ids": rng.integers(500, size=(1, 5 + index % 4))} for index in range(24)]
    model = net.model(net.dense(x, 32, 8), ids=dynamic(feeds[0]["ids"], 1, "length"))
    result = quantize(model, tmp_path, data=feeds)
    assert "norm" in result.float_nodes and "MatMul" not in result.float_nodes.values()
    assert codes_of(result) and set(codes_of(result)) == {"float-island"}
    assert result.conversion.bytes < 0.5 * model.ByteSize()
    assert sqnr_of(model, result, [{"ids": rng.integers(500, size=(1, 11))}]) > 28


@pytest.mark.parametrize("options", [{}, {"profile": "micro"}])
def test_a_formula_is_not_rounded_between_its_float_ops(options, tmp_path):
    net = Net()
    model = net.model(net.conv(net.op("Mish", net.conv("x", 3, 8, 3)), 8, 4))
    result = quantize(model, tmp_path, **options)
    assert sqnr_of(model, result) > 25 and "DEPTHWISE_CONV_2D" not in result.conversion.ops_after


@pytest.mark.parametrize("target, full_integer", [("onert", False), ("litert", True)])
def test_a_layer_that_shares_a_table(target, full_integer, tmp_path):
    net, rng = Net(), np.random.default_rng(0)
    table = net.constant(net.weights(100, 32))
    x = net.op("Tanh", net.dense(net.op("Gather", table, "ids"), 32, 32))
    feeds = [{"ids": rng.integers(100, size=(1, 6), dtype=np.int32)} for _ in range(24)]
    model = net.model(net.op("MatMul", x, net.op("Transpose", table)), **feeds[0])
    result = quantize(model, tmp_path, target, feeds, full_integer=full_integer)
    assert "MatMul" not in result.float_nodes.values() and result.outputs[0].sqnr > 28


def test_zeros_have_integer_kernels(tmp_path):
    """A branch that training has not begun on, and a state that starts at 0."""
    net = Net()
    x = net.op("Relu", net.conv("x", 3, 8, 3))
    branch = net.op("Conv", x, np.zeros((8, 8, 1, 1)), np.linspace(-1, 1, 8))
    state = net.op("Mul", net.op("Sigmoid", x), np.zeros((1, 8, 12, 12)))
    model = net.model(net.conv(net.op("Add", net.op("Add", x, branch), state), 8, 4))
    result = quantize(model, tmp_path, profile="micro")
    assert not result.float_nodes and sqnr_of(model, result) > 28


def test_from_pixels_to_classes_in_integers(tmp_path):
    net = Net()
    x = net.op("Relu", net.conv(net.op("Div", net.op("Cast", "x", to=1), 255.0), 3, 8, 3))
    pixels = np.uint8(np.clip(images(40) * 50 + 128, 0, 255))
    model = net.model(net.op("ArgMax", net.conv(x, 8, 4), axis=1), x=pixels[:1])
    result = quantize(model, tmp_path, data=pixels[:24], full_integer=True)
    actual, expected = outputs_of(model, as_conversion(result), [{"x": x[None]} for x in pixels])
    assert 0.95 < np.mean(actual == expected) == pytest.approx(result.outputs[0].top1, abs=0.03)
    assert {each.type for each in filters_in(result)} == {INT8} and not result.costliest
    with pytest.raises(circlet.InvalidError, match="measures float outputs"):
        quantize(model, tmp_path, data=pixels, min_sqnr=20)


def test_tiny_scores_are_told_apart(tmp_path):
    net = Net()
    logits = net.op("Conv", "x", net.weights(4, 3, 1, 1), np.full(4, -12.0))
    model = net.model(net.op("Sigmoid", logits, name="scores"))
    result = quantize(model, tmp_path, keep_float="scores", nhwc="scores")
    assert result.outputs[0].sqnr > 20


def test_layers_in_a_loop_need_unrolling(tmp_path):
    net, rng = Net(), np.random.default_rng(0)
    y = net.op("LSTM", "x", net.weights(1, 32, 6), net.weights(1, 32, 8), hidden_size=8)
    steps = rng.standard_normal((24, 3, 1, 6), np.float32)
    model = net.model(y, x=steps[0])
    [warning] = quantize(model, tmp_path, data=steps).warnings
    assert warning.code == "float-island" and "--unroll" in warning.message
    unrolled = quantize(model, tmp_path, data=steps, unroll=True, full_integer=True)
    assert unrolled.outputs[0].sqnr > 22


def detector():
    net = Net()
    x = net.op("Relu", net.conv("x", 3, 8, 3))
    boxes = net.op("Mul", net.op("Sigmoid", net.conv(x, 8, 4)), 640.0, name="boxes")
    scores = net.op("Sigmoid", net.conv(x, 8, 4), name="scores")
    joined = net.op("Concat", boxes, scores, axis=1, name="join")
    return net.model(net.op("Reshape", joined, [1, 8, -1]))


def test_a_tail_that_joins_boxes_and_scores_stays_in_floats(tmp_path):
    result = quantize(detector(), tmp_path)
    actual, expected = outputs_of(detector(), as_conversion(result))
    assert "join" in result.float_nodes and "Conv" not in result.float_nodes.values()
    assert sqnr(actual[:, :, 4:], expected[:, :, 4:]) > 35 and not result.warnings


def test_a_wholly_integer_file_says_where_to_cut(tmp_path):
    [warning] = quantize(detector(), tmp_path, full_integer=True).warnings
    assert warning.code == "joined-ranges" and warning.message.endswith("--outputs boxes,scores")
    cut = quantize(detector(), tmp_path, full_integer=True, outputs="boxes,scores")
    assert not cut.warnings and min(output.sqnr for output in cut.outputs) > 35


def with_a_fragile_layer(gives_classes=False):
    """`loud` gives one huge channel that nothing needs, and Abs keeps it from being equalised."""
    net, sizes = Net(), np.array([1000.0] + [1.0] * 7)
    x = net.op("Relu", net.conv("x", 3, 8, 3, name="first"))
    x = net.op("Relu", net.conv(x, 8, 8, 3, name="second"))
    x = net.op("Max", net.conv(x, 8, 8, rows=sizes, name="loud"), np.full((8, 1, 1), -0.5))
    x = net.op("Relu", net.conv(x, 8, 8, columns=sizes < 2, name="reader"))
    x = net.conv(x, 8, 4, name="last")
    return net.model(net.op("ArgMax", x, axis=3) if gives_classes else x)


def test_ruin_is_not_silent(tmp_path):
    result = quantize(with_a_fragile_layer(), tmp_path)
    assert codes_of(result) == ["low-accuracy"] and "--min-sqnr" in result.warnings[0].hint
    assert {layer.node for layer in result.costliest[:2]} == {"loud", "reader"}
    assert codes_of(quantize(with_a_fragile_layer(gives_classes=True), tmp_path)) == [
        "low-accuracy"
    ]


@pytest.mark.parametrize("full_integer, precision", [(False, "float32"), (True, "int16")])
def test_min_sqnr_lifts_the_fewest_layers(full_integer, precision, tmp_path):
    model = with_a_fragile_layer()
    result = quantize(model, tmp_path, min_sqnr=15, full_integer=full_integer)
    assert {(x.node, x.precision) for x in result.lifted} == {
        ("loud", precision),
        ("reader", precision),
    }
    assert result.outputs[0].sqnr >= 15 and (full_integer or sqnr_of(model, result) > 25)


def test_min_sqnr_leaves_what_the_device_has_only_in_8_bits(tmp_path):
    model = with_a_fragile_layer()
    model.graph.node.append(onnx.helper.make_node("ReduceMin", ["last"], ["peak"], "peak"))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("peak"))
    result = quantize(model, tmp_path, min_sqnr=15, full_integer=True, profile="micro")
    assert {layer.node for layer in result.lifted} == {"loud", "reader"}


def test_a_goal_that_nothing_reaches(tmp_path):
    np.save(tmp_path / "x.npy", images(6))
    done = run_circlet(
        "quantize", save(mobile_net(), tmp_path), "--data", tmp_path / "x.npy",
        "--target=litert", "--full-integer", "--min-sqnr=90",
    )  # fmt: skip
    assert done.returncode == 1 and "[accuracy-goal]" in done.stderr
    assert not list(tmp_path.glob("*.tflite"))


def test_keep_float(tmp_path):
    result = quantize(mobile_net(), tmp_path, keep_float=["project"])
    assert result.float_nodes == {"project": "Conv"}
    assert sorted(each.type for each in filters_in(result)) == [0] + [INT8] * 4
    fused = quantize(mobile_net(), tmp_path, keep_float="relu1")
    assert fused.float_nodes == {"stem": "Conv", "relu1": "Relu"}
    with pytest.raises(circlet.InvalidError, match="no node 'projet'") as raised:
        quantize(mobile_net(), tmp_path, keep_float="projet")
    assert "'project'" in raised.value.blockers[0].hint


def save(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def read_calibration(path):
    data = path.read_bytes()
    [length] = struct.unpack("<Q", data[:8])
    return json.loads(data[8 : 8 + length]), data[8 + length :]


def write_calibration(path, header, arrays):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + arrays)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder in which the command has run, and what it printed."""
    folder = tmp_path_factory.mktemp("saved")
    save(mobile_net("Swish", 64), folder)
    np.save(folder / "x.npy", images(12))
    arguments = ["model.onnx", "--data=x.npy", "--target=litert", "--save-calibration=c"]
    return folder, run_circlet("quantize", *arguments, cwd=folder, check=True).stdout


def test_the_command_tells_what_it_measured(saved):
    for words in ("2 other samples on litert", "y  SQNR", "top-1 agreement", "alone gives"):
        assert words in saved[1]


def test_a_calibration_gives_the_same_bytes(saved, tmp_path):
    folder = saved[0]
    again = convert(folder / "model.onnx", tmp_path, "litert", ["--calibration", folder / "c"])
    assert again.path.read_bytes() == (folder / "model.tflite").read_bytes()
    manifest = '[[models]]\ninput = "model.onnx"\ntarget = "litert"\ncalibration = "c"\n'
    (folder / "models.toml").write_text(manifest)
    run_circlet("batch", folder / "models.toml", "-o", tmp_path / "batch", check=True)
    assert (tmp_path / "batch/model.tflite").read_bytes() == again.path.read_bytes()


def test_a_calibration_serves_another_interface(saved, tmp_path):
    flags = ["--calibration", saved[0] / "c", "--nhwc=all", "--full-integer"]
    assert "QUANTIZE" not in convert(saved[0] / "model.onnx", tmp_path, "litert", flags).ops


def test_a_calibration_for_something_else_is_refused(saved, tmp_path):
    model, good = saved[0] / "model.onnx", saved[0] / "c"

    def refusal(model=model, calibration=good, target="litert", flags=()):
        done = convert(model, tmp_path, target, ["--calibration", calibration, *flags])
        assert (done.exit_code, done.codes()) == (2, ["bad-calibration"])
        return done.stderr

    assert "another model" in refusal(model=mobile_net("Swish", 65))
    assert "--target litert" in refusal(target="onert")
    assert "other layers" in refusal(flags=["--outputs=project"])
    header, arrays = read_calibration(good)
    bad = tmp_path / "bad"
    write_calibration(
        bad, header | {"__metadata__": header["__metadata__"] | {"version": "2"}}, b""
    )
    assert "version 2" in refusal(calibration=bad)
    write_calibration(bad, header, arrays[:-1])
    assert "not a whole" in refusal(calibration=bad)
    write_calibration(bad, {k: v for k, v in header.items() if "range/" not in k}, arrays)
    assert "no range" in refusal(calibration=bad)
    assert "not a whole" in refusal(calibration=model)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"target": "onert", "activations": "int8"}, "onert has no kernels for i8"),
        ({"activations": "int4"}, "--activations takes"),
        ({"weights": "f16"}, "samples help only"),
        ({"keep_float": "stem", "full_integer": True}, "--keep-float"),
        ({"min_sqnr": float("nan")}, "finite"),
        ({"mean": 0.5, "std": 0.5}, "images only"),
        ({"report": "missing/page.html"}, "folder does not exist"),
    ],
)
def test_bad_usage(options, words, tmp_path):
    with pytest.raises(circlet.InvalidError, match=words):
        quantize(mobile_net(), tmp_path, **options)


def test_a_report_does_not_replace_the_model(tmp_path):
    with pytest.raises(circlet.InvalidError, match="another use"):
        circlet.quantize(
            save(mobile_net(), tmp_path), data=images(2), report=tmp_path / "model.circle"
        )


def test_verify_leaves_a_calibrated_file_to_quantize(saved):
    done = run_circlet("verify", "model.onnx", "model.tflite", cwd=saved[0])
    assert done.returncode == 2 and "'circlet quantize' measures" in done.stderr


@pytest.mark.parametrize("target, weights", [("onert", "q4_0"), ("litert", "int4")])
def test_samples_improve_4_bit_weights(target, weights, tmp_path):
    net, rng = Net(), np.random.default_rng(1)
    y = net.dense(net.op("Tanh", net.dense("x", 64, 64)), 64, 32)
    mixing = rng.standard_normal((64, 64)) * np.geomspace(0.4, 0.004, 64)[:, None]
    feeds = [{"x": np.float32(rng.standard_normal((1, 32, 64)) @ mixing)} for _ in range(28)]
    model = net.model(y, **feeds[0])
    result = quantize(model, tmp_path, target, feeds[:24], weights=weights, report=tmp_path / "p")
    assert len(result.costliest) == 2 and (tmp_path / "p").exists()
    careful = sqnr_of(model, result, feeds[24:])
    plain = convert(model, tmp_path, target, ["--weights", weights])
    assert careful > sqnr(*outputs_of(model, plain, feeds[24:])) + 3
    assert result.conversion.ops_after == plain.ops


@pytest.mark.parametrize("profile", ["micro", "ethos-u"])
def test_an_op_that_the_device_lacks_is_spelt_in_floats(profile, tmp_path):
    net, rng = Net(), np.random.default_rng(1)
    y = net.dense(net.op("Gelu", net.dense("x", 64, 64)), 64, 32)
    feeds = [{"x": rng.standard_normal((8, 64), np.float32)} for _ in range(28)]
    model = net.model(y, **feeds[0])
    result = quantize(model, tmp_path, data=feeds[:24], profile=profile)
    assert set(result.float_nodes.values()) == {"Gelu"} and "float-island" in codes_of(result)
    assert "GELU" not in result.conversion.ops_after and sqnr_of(model, result, feeds[24:]) > 30


def test_the_report_in_a_browser(tmp_path):
    model, name = with_a_fragile_layer(), "</script><img src=x onerror=alert(1)>"
    model.graph.node[0].name = name
    quantize(model, tmp_path, min_sqnr=15, report=tmp_path / "page.html")
    with opened(tmp_path / "page.html") as page:
        rows = {row["Name"]: row for row in page.rows()}
        assert (rows[name]["Operator"], rows[name]["Precision"]) == ("Conv, Relu", "int8")
        assert rows["loud"]["Precision"] == "float32, lifted" and not page.find("img")
        assert "lifted: Conv 'loud' to float32" in page.text("#summary")
        bars = page.find("header .bars > *")
        assert (
            len(bars) == len(rows) and bars[-1].find_element("tag name", "div").size["height"] > 9
        )
        bars[1].click()
        assert page.details()["Name"] == name and page.details()["Range"].startswith("0 to ")
        assert len(page.find("aside .bars > .inside")) > 48
