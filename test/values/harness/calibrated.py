"""Small float models that are hard to quantise, and checks of what `quantize` makes of them."""

import circlet
import numpy as np
from onnx import helper

from .build import model_of
from .converter import SUFFIXES, Conversion
from .reference import run_reference
from .runtimes import run_converted

SIDE = 12


class Net:
    """Builds a model with seeded weights. Each node and its result have the same name."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.nodes, self.constants = [], {}

    def op(self, op, *inputs, name=None, **attributes):
        name = name or f"{op.lower()}{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [name], name, **attributes))
        return name

    def constant(self, value):
        array, name = np.asarray(value), f"c{len(self.constants)}"
        self.constants[name] = array.astype(np.float32) if array.dtype.kind == "f" else array
        return name

    def weights(self, *shape):
        return self.rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))

    def conv(self, x, inputs, outputs, size=1, rows=1.0, columns=1.0, shifts=None, group=1, **more):
        """`rows` and `columns` scale the weights of each output and each input channel, and
        `shifts` the biases, which otherwise follow the rows."""
        weights = self.weights(outputs, inputs // group, size, size)
        weights *= np.reshape(rows, (-1, 1, 1, 1)) * np.reshape(columns, (1, -1, 1, 1))
        bias = self.rng.standard_normal(outputs) * 0.1 * (rows if shifts is None else shifts)
        return self.op("Conv", x, weights, bias, group=group, pads=[size // 2] * 4, **more)

    def dense(self, x, inputs, outputs, rows=1.0, columns=1.0, **more):
        weights = self.weights(outputs, inputs) * np.reshape(rows, (-1, 1)) * columns
        return self.op("MatMul", x, weights.T, **more)

    def activation(self, kind, x):
        if kind == "Swish":
            return self.op("Mul", x, self.op("Sigmoid", x))
        return self.op("Clip", x, 0.0, 6.0) if kind == "Relu6" else self.op(kind, x)

    def model(self, *outputs, **inputs):
        return model_of(self.nodes, inputs or {"x": images(1)}, outputs, self.constants)


def images(count, seed=0):
    """Neighbouring pixels go together, as in photographs."""
    rng = np.random.default_rng(seed)
    coarse = rng.standard_normal((count, 3, SIDE // 3, SIDE // 3)).repeat(3, 2).repeat(3, 3)
    return (coarse + 0.2 * rng.standard_normal(coarse.shape)).astype(np.float32)


def mobile_net(activation="Relu", spread=1.0):
    """An inverted residual block and a classifier. Its wide channels differ `spread`-fold."""
    net = Net()
    sizes = np.geomspace(1, spread, 16) / (spread if activation == "Relu6" else 1)
    stem = net.op("Relu", net.conv("x", 3, 8, 3, name="stem"))
    x = net.activation(activation, net.conv(stem, 8, 16, rows=sizes, name="expand"))
    x = net.conv(x, 16, 16, 3, rows=1 / sizes, shifts=np.minimum(1 / sizes, 1), group=16)
    x = net.op("Relu", x)
    x = net.op("Add", stem, net.conv(x, 16, 8, name="project"))
    x = net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    return net.model(net.dense(net.op("Flatten", x), 8 * (SIDE // 2) ** 2, 10, name="y"))


def quantize(model, folder, target="litert", data=None, **options):
    output = folder / f"model{SUFFIXES.get(target, '.circle')}"
    data = images(24) if data is None else data
    return circlet.quantize(model, output, data=data, target=target, verify_each=True, **options)


def as_conversion(result):
    made = result.conversion
    return Conversion(0, made.report, "", made.output, made.target)


def outputs_of(model, conversion, feeds=None):
    """The file's first output and the reference's, on samples that `quantize` has not seen."""
    feeds = feeds or [{"x": image[None]} for image in images(16, seed=1)]
    actual = [outputs[0] for outputs in run_converted(conversion, feeds)]
    return np.stack(actual), np.stack([outputs[0] for outputs in run_reference(model, feeds)])


def sqnr(actual, expected):
    return 20 * np.log10(np.linalg.norm(expected) / np.linalg.norm(actual - expected))


def sqnr_of(model, result, feeds=None):
    return sqnr(*outputs_of(model, as_conversion(result), feeds))
