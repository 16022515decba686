"""Quantised models. An integer kernel may round differently from the reference by one step."""

import numpy as np
import pytest
from harness import (
    check,
    check_files,
    check_text,
    convert,
    dynamic,
    random_array,
    run_converted,
    run_reference,
    single_op,
)
from harness.listing import TYPES, read_model
from harness.quantized import Network, integers, islands, middle, scales
from onnx import TensorProto, helper

MICROSOFT = {"domain": "com.microsoft"}
BYTES = [np.uint8, np.int8]


@pytest.mark.parametrize(
    ("activations", "weights", "per_channel"),
    [
        (np.uint8, np.uint8, False),
        (np.uint8, np.int8, False),
        (np.int8, np.int8, False),
        (np.uint8, np.int8, True),
        (np.int8, np.int8, True),
        (np.uint8, np.uint8, True),
    ],
)
def test_layers(rng, activations, weights, per_channel):
    net = Network(rng, activations)
    image = net.rounded(net.fed(random_array(rng, (2, 6, 7, 8))))
    rows = net.rounded(net.fed(random_array(rng, (2, 3, 20))))

    def weight(*shape, axis=0):
        return net.weights(shape, weights, axis if per_channel else None)

    def conv(channels, *window, bias=True, **attributes):
        filters = weight(channels, 6 // attributes.get("group", 1), *window)
        biases = random_array(rng, channels) if bias else None
        return net.op("Conv", image, filters, biases, **attributes)

    bounds = np.float32(0), np.float32(6)
    layers = [
        conv(4, 3, 3, pads=[1, 1, 1, 1]),
        net.op("Relu", conv(4, 3, 2, strides=[2, 2], pads=[1, 0, 0, 1], bias=False)),
        net.op("Clip", conv(12, 3, 3, group=6, pads=[1, 1, 1, 1], strides=[2, 1]), *bounds),
        conv(4, 2, 2, dilations=[2, 2]),
        net.op("MatMul", rows, weight(20, 5, axis=1)),
        net.op("Gemm", net.op("Flatten", rows), weight(4, 60), random_array(rng, 4), transB=1),
    ]
    conversions = net.check([net.rounded(layer) for layer in layers], step=1.01 * net.STEP)
    has_kernels = {"onert": not per_channel, "litert": not per_channel or weights == np.int8}
    for target, conversion in conversions.items():
        assert len(islands(conversion)) in ([0] if has_kernels[target] else range(1, 7)), target


def test_a_convolution_whose_input_grows_a_lot(rng):
    net = Network(rng)
    image = net.rounded(net.fed(random_array(rng, (6, 8, 32, 32))))
    wide = net.op("Conv", image, net.weights((4, 8, 3, 3), np.uint8))
    strided = net.op("Conv", image, net.weights((4, 8, 1, 1), np.uint8), strides=[2, 2])
    conversions = net.check([net.rounded(wide), net.rounded(strided)], step=1.01 * net.STEP)
    assert not islands(conversions["onert"])


def test_a_dead_channel_keeps_the_integer_kernel(rng):
    """Its scale is so small that its bias all but fills an i32."""
    net = Network(rng, np.int8)
    parameters = np.float32(0.04), np.int8(3)
    stored = net.op("QuantizeLinear", net.fed(random_array(rng, (2, 4, 5, 5))), *parameters)
    filters, steps = integers(rng, (2, 4, 3, 3), np.int8), np.array([0.002, 5e-9], np.float32)
    filters[1] //= 32
    weights = net.op("DequantizeLinear", filters, steps, axis=0)
    bias = np.array([0.3, 0.9999 * 2**31 * 0.04 * 5e-9], np.float32)
    layer = net.op("Conv", net.op("DequantizeLinear", stored, *parameters), weights, bias)
    assert not islands(net.check([net.rounded(layer)], step=1.01 * net.STEP)["litert"])


def test_float_layers_scale_their_few_results_and_round_with_kernels(rng):
    net = Network(rng, np.int8)
    x = net.fed(random_array(rng, (1, 128, 3, 3)))
    net.inputs[x] = dynamic(net.inputs[x].example)
    weights = net.weights((128, 128, 3, 3), np.int8, axis=0)
    layer = net.op("Conv", net.rounded(x), weights, random_array(rng, 128), pads=[1] * 4)
    ops = net.check([net.rounded(net.op("Relu", layer))], step=1.01 * net.STEP)["onert"].ops
    assert "CONV_2D" not in ops
    assert (ops["FULLY_CONNECTED"], ops["QUANTIZE"]) == (1, 1)


def test_one_gets_unsigned_weights_with_a_scale_for_each_channel(rng, tmp_path):
    net = Network(rng, np.int8)
    image = net.rounded(net.fed(random_array(rng, (1, 4, 6, 6))))
    hidden = net.rounded(net.op("Conv", image, net.weights((6, 4, 3, 3), np.int8, axis=0)))
    layer = net.op("Conv", hidden, net.weights((6, 1, 3, 3), np.int8, axis=0), group=6)
    model, feed = net.model_and_feed([net.rounded(layer)])
    conversion = convert(model, tmp_path, "one", ["--dim", "batch=1"])
    assert not islands(conversion)
    schemes = [
        (TYPES[tensor.type], tensor.quantization.quantizedDimension)
        for tensor in read_model(conversion.path).subgraphs[0].tensors
        if tensor.quantization is not None and len(tensor.quantization.scale) == 6
    ]
    assert schemes == [("UINT8", 0), ("INT32", 0), ("UINT8", 3), ("INT32", 0)]
    # LiteRT lacks this scheme. onert is slow at it, but right.
    check_files(conversion, [feed], run_reference(model, [feed]), step=1.01 * net.STEP)


def test_without_integer_kernels_layers_round_as_the_reference_does(rng):
    net = Network(rng)
    x = net.rounded(net.fed(random_array(rng, (2, 8, 12, 12))))
    for _ in range(3):
        x = net.rounded(net.op("Conv", x, net.weights((8, 8, 3, 3), np.uint8)))
    for conversion in net.check([x], flags=["--disable", "use-integer-kernel"]).values():
        assert len(islands(conversion)) == 3


def test_an_average_is_not_biased(rng, tmp_path):
    net = Network(rng)
    image = net.rounded(net.fed(random_array(rng, (4, 256, 3, 3))))
    parameters = np.float32(net.STEP / 4), np.uint8(128)
    stored = net.op("QuantizeLinear", net.op("GlobalAveragePool", image), *parameters)
    model, feed = net.model_and_feed([net.op("DequantizeLinear", stored, *parameters)])
    [[got]] = run_converted(convert(model, tmp_path), [feed])
    assert np.mean(np.abs(got - run_reference(model, [feed])[0][0]) > 1e-6) < 0.02


@pytest.mark.parametrize("dtype", BYTES)
def test_ops_between_quantized_tensors(rng, dtype):
    net = Network(rng, dtype)
    x, y = (net.rounded(net.fed(random_array(rng, (2, 4, 6, 6)))) for _ in "xy")
    window = {"kernel_shape": [3, 3], "strides": [2, 2]}
    results = [
        *[net.op(op, x, y) for op in ("Add", "Sub", "Mul", "MatMul")],
        net.op("Relu", net.op("Add", x, net.weights((4, 1, 1), dtype))),
        net.op("Concat", x, y, axis=1),
        net.op("MaxPool", x, pads=[1, 1, 1, 1], **window),
        net.op("AveragePool", x, **window),
        net.op("AveragePool", y, pads=[1, 1, 1, 1], **window),
        net.op(
            "GlobalAveragePool", net.rounded(net.op("Conv", x, net.weights((4, 4, 1, 1), dtype)))
        ),
        net.op("Conv", x, net.weights((6, 2, 3, 3), dtype), group=2),
        net.op("ConvTranspose", x, net.weights((4, 3, 2, 2), dtype), strides=[2, 2]),
        net.op("Pad", x, np.array([0, 0, 1, 2, 0, 0, 2, 1])),
        net.op("Transpose", x, perm=[0, 3, 1, 2]),
        net.op("Resize", x, None, np.array([1, 1, 2, 2], np.float32)),
        net.op("Sigmoid", x),
        net.op("Softmax", y),
    ]
    conversions = net.check([net.rounded(result) for result in results], step=1.01 * net.STEP)
    for target, conversion in conversions.items():
        reported = " ".join(islands(conversion))
        assert ("MatMul" in reported) == (target == "onert" or dtype == np.uint8)
        assert not any(op in reported for op in ("Add", "Sub", "GlobalAveragePool")), reported


@pytest.mark.parametrize("dtype", [*BYTES, np.int16, np.uint16])
def test_conversions_are_exact(rng, dtype):
    net = Network(rng, dtype)
    ties = np.arange(-24, 24, dtype=np.float32).reshape(2, 4, 6) / 4
    x = net.fed(np.concatenate([ties, 9 * random_array(rng, ties.shape)]))
    q = net.fed(integers(rng, (4, 4, 6), dtype))
    results = []
    for shape, attributes in [
        ((), {}),
        (6, {"axis": -1}),
        (4, {"axis": 1}),
    ]:
        parameters = 2.0 ** rng.integers(-4, 0, shape).astype(np.float32), middle(rng, dtype, shape)
        results.append(net.op("QuantizeLinear", x, *parameters, **attributes))
        results.append(net.op("DequantizeLinear", q, *parameters, **attributes))
    net.check(results)


@pytest.mark.parametrize(("axis", "size"), [(0, 2), (1, 4)])
def test_blocked_conversions_with_run_time_parameters(rng, axis, size):
    shape = [4, 10]
    blocks = [-(-n // size) if i == axis else n for i, n in enumerate(shape)]
    parameters = dynamic(scales(rng, blocks)), dynamic(middle(rng, np.uint8, blocks))
    for op, x in [("Q", random_array(rng, shape)), ("Deq", integers(rng, shape, np.uint8))]:
        check(*single_op(f"{op}uantizeLinear", dynamic(x), *parameters, axis=axis, block_size=size))


def nibbles(rng, shape, signed):
    dtype = helper.tensor_dtype_to_np_dtype(TensorProto.INT4 if signed else TensorProto.UINT4)
    return (rng.integers(16, size=shape) - 8 * signed).astype(dtype)


def test_quantized_weights_stay_small_and_exact(rng):
    net, shape = Network(rng), (128, 256)
    x, ids = net.fed(random_array(rng, (3, 128))), net.fed(rng.integers(-128, 128, (3, 2)))

    def blocked(values, zeros):
        return net.op(
            "DequantizeLinear", values, scales(rng, (2, 256)), zeros, axis=0, block_size=64
        )

    matrices = [
        net.weights(shape, np.uint8),
        net.weights(shape, np.uint8, axis=1),
        net.weights(shape, np.int8, axis=1),
        net.op("Transpose", net.weights(shape[::-1], np.int8, axis=0)),
        blocked(nibbles(rng, shape, True), None),
        blocked(nibbles(rng, shape, False), nibbles(rng, (2, 256), False)),
        blocked(integers(rng, shape, np.int8), middle(rng, np.int8, (2, 256))),
    ]
    tables = [net.weights(shape, np.uint8), net.weights(shape, np.int8, axis=0)]
    results = [net.op("MatMul", x, matrix) for matrix in matrices]
    results += [net.op("Gather", table, ids) for table in tables]
    results.append(
        net.op(
            "Conv",
            net.op("Unsqueeze", x, np.array([2])),
            net.weights((*shape[::-1], 1), np.int8, 0),
        )
    )
    for conversion in net.check(results).values():
        assert conversion.report["bytes"] < 1.15 * len(results) * np.prod(shape)


def test_block_ops(rng):
    net = Network(rng)
    x, ids = net.fed(random_array(rng, (2, 3, 72))), net.fed(rng.integers(-9, 9, (2, 3)))

    def product(bits, zeros=None, bias=None):
        stored = integers(rng, (10, 3, 4 * bits), np.uint8), scales(rng, 30), zeros, None, bias
        return net.op("MatMulNBits", x, *stored, K=72, N=10, bits=bits, block_size=32, **MICROSOFT)

    def lookup(table, zeros=None, **attributes):
        operands = table, ids, scales(rng, (9, 4)), zeros
        return net.op("GatherBlockQuantized", *operands, block_size=16, **attributes, **MICROSOFT)

    net.check(
        [
            product(4),
            product(4, integers(rng, 20, np.uint8), random_array(rng, 10)),
            product(4, random_array(rng, 30) + 8),
            product(8, integers(rng, 30, np.uint8)),
            product(2),
            lookup(nibbles(rng, (9, 64), True)),
            lookup(nibbles(rng, (9, 64), False)),
            lookup(nibbles(rng, (9, 64), False), nibbles(rng, (9, 4), False)),
            lookup(integers(rng, (9, 32), np.uint8)),
            lookup(integers(rng, (9, 32), np.uint8), integers(rng, (9, 2), np.uint8)),
            lookup(integers(rng, (9, 64), np.uint8), bits=8),
        ]
    )


@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_ops(rng, dtype):
    net = Network(rng, dtype)

    def operand(*shape):
        parameters = net.parameters()
        return net.op("QuantizeLinear", net.fed(random_array(rng, shape)), *parameters), *parameters

    def weight(shape, count=()):
        return integers(rng, shape, np.int8) // 2, scales(rng, count, 0.003), np.zeros(count, "i1")

    def result(op, *operands, after=(), domain="com.microsoft", **attributes):
        parameters = net.parameters()
        y = net.op(op, *operands, *parameters, *after, domain=domain, **attributes)
        return net.op("DequantizeLinear", y, *parameters)

    x, y, rows = operand(2, 4, 6, 6), operand(2, 4, 6, 6), operand(2, 12)
    bias, window = rng.integers(-900, 900, 4, np.int32), {"kernel_shape": [3, 2]}
    joined = net.parameters()
    concat = net.op("QLinearConcat", *joined, *x, *y, axis=-1, **MICROSOFT)
    results = [
        result("QLinearConv", *x, *weight((4, 4, 3, 3), 4), after=[bias], pads=[1] * 4, domain=""),
        result("QLinearConv", *x, *weight((4, 1, 2, 2)), group=4, strides=[2, 2], domain=""),
        result("QLinearMatMul", *x, *weight((6, 5), 5), domain=""),
        result("QLinearMatMul", *x, *y, domain=""),
        result("QGemm", *rows, *weight((4, 12), 4), bias, transB=1, alpha=0.5),
        net.op("QGemm", *rows, *weight((12, 4)), bias, **MICROSOFT),
        *[result(op, *x, *y) for op in ("QLinearAdd", "QLinearMul")],
        result("QLinearSigmoid", *x),
        result("QLinearLeakyRelu", *x, alpha=0.2),
        result("QLinearAveragePool", *x, strides=[2, 2], **window),
        result("QLinearAveragePool", *x, pads=[1, 0, 1, 1], channels_last=1, **window),
        *[result("QLinearGlobalAveragePool", *x, channels_last=last) for last in (0, 1)],
        result("QLinearWhere", net.fed(random_array(rng, (2, 4, 6, 6), bool)), *x, *y),
        net.op("DequantizeLinear", concat, *joined),
    ]
    shares = np.float32(1 / 256), np.array(np.iinfo(dtype).min, dtype)
    softmax = net.op("QLinearSoftmax", *x, *shares, axis=1, opset=13, **MICROSOFT)
    net.check([*results, net.op("DequantizeLinear", softmax, *shares)], step=1.01 * net.STEP)


@pytest.mark.parametrize("dtype", BYTES)
def test_integer_products_are_exact(rng, dtype):
    net = Network(rng, dtype)
    # So long and so large that the sums are beyond f32.
    rows = net.fed(integers(rng, (2, 2, 3000), np.uint8) | 0xC0)
    matrix = integers(rng, (3000, 3), dtype) // 4 + dtype(np.iinfo(dtype).max - 64)
    image = net.fed(integers(rng, (2, 64, 5, 5), np.uint8))
    filters, zero = integers(rng, (4, 32, 3, 3), dtype), middle(rng, np.uint8)
    results = [
        net.op("MatMulInteger", rows, matrix),
        net.op("MatMulInteger", rows, matrix, zero, middle(rng, dtype, 3)),
        net.op("ConvInteger", image, filters, zero, middle(rng, dtype), group=2, pads=[1, 0, 2, 1]),
    ]
    # On some processors, onnxruntime's product of u8 and i8 saturates.
    net.check(results, evaluator=dtype == np.int8)


def test_dynamic_quantization(rng):
    net = Network(rng)
    x = net.fed(random_array(rng, (2, 3, 32)))
    net.nodes.append(helper.make_node("DynamicQuantizeLinear", [x], ["q", "scale", "zero"]))
    matrix, steps, bias = integers(rng, (32, 48), np.uint8), scales(rng, 48), random_array(rng, 48)
    zeros = middle(rng, np.uint8, 48)
    attention = matrix, bias, "scale", steps / 9, None, "zero", zeros
    results = [
        net.op("MatMulInteger", "q", matrix, "zero", zeros),
        net.op(
            "MatMulIntegerToFloat", "q", matrix, "scale", steps, "zero", zeros, bias, **MICROSOFT
        ),
        net.op("DynamicQuantizeMatMul", x, matrix, steps, zeros, bias, **MICROSOFT),
        net.op("QAttention", "q", *attention, num_heads=2, **MICROSOFT),
    ]
    net.check(["q", "scale", "zero", *results])


@pytest.mark.parametrize(
    ("dtype", "direction", "per_channel"),
    [(np.uint8, "forward", False), (np.int8, "bidirectional", True)],
)
def test_dynamically_quantized_lstm(rng, dtype, direction, per_channel):
    count, hidden = 1 + (direction == "bidirectional"), 4
    shape = (count, 4 * hidden) if per_channel else (count,)
    zeros = np.full(shape, 125 if dtype == np.uint8 else 0, dtype)
    x = dynamic(random_array(rng, (4, 1, 6)), "steps", 1, 6)
    weights = [integers(rng, (count, size, 4 * hidden), dtype) // 2 for size in (6, hidden)]
    states = [random_array(rng, (count, 1, hidden)) for _ in "hc"]
    parameters = scales(rng, shape, 0.01), zeros, scales(rng, shape, 0.01), zeros
    operands = x, *weights, random_array(rng, (count, 8 * hidden)), None, *states, None, *parameters
    attributes = {"hidden_size": hidden, "direction": direction, **MICROSOFT}
    check(*single_op("DynamicQuantizeLSTM", *operands, outputs=3, **attributes))


def test_quantized_embed_layer_normalization(rng):
    ids = [dynamic(rng.integers(9, size=(2, 5), dtype=np.int32), "batch", "n") for _ in range(2)]
    stored = [integers(rng, shape, np.uint8) for shape in [(9, 8)] * 3 + [8, 8]]
    parameters = [*(scales(rng) for _ in stored), *(middle(rng, np.uint8) for _ in stored)]
    operands = *ids, *stored, None, *parameters
    check(*single_op("QEmbedLayerNormalization", *operands, outputs=2, **MICROSOFT))


def test_dequantized_constant_as_an_output(rng):
    graph = """
        g (float[2] x) => (float[2] w, float[2] y)
          <int8[2] stored = {-3, 100}, float scale = {0.25}> {
            w = DequantizeLinear(stored, scale)
            y = Sub(w, x)
        }"""
    check_text(rng, graph)


@pytest.mark.parametrize("dtype", BYTES)
def test_arg_reductions_search_the_integers(rng, dtype):
    """Coarse values tie, and the first of them counts."""
    net = Network(rng, dtype)
    x = net.rounded(net.fed(np.round(2 * random_array(rng, (2, 5, 70)))))
    searches = [net.op(op, x, axis=axis) for op in ("ArgMax", "ArgMin") for axis in (1, 2)]
    for conversion in net.check(searches).values():
        assert "DEQUANTIZE" not in conversion.ops
