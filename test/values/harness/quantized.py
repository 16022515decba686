"""Builds quantised models."""

import numpy as np
from onnx import helper

from .build import dynamic, model_of, random_array
from .checks import check
from .reference import run_reference


def integers(rng, shape, dtype):
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


def scales(rng, shape=(), about=0.05):
    return np.asarray(about * rng.uniform(0.7, 1.4, shape), np.float32)


def middle(rng, dtype, shape=()):
    return np.asarray(rng.integers(118, 138, shape) + np.iinfo(dtype).min, dtype)


class Network:
    """Builds a model from ops that are quantised in the Q/DQ way."""

    STEP = 0.05

    def __init__(self, rng, dtype=np.uint8):
        self.rng, self.dtype = rng, dtype
        self.nodes, self.inputs, self.constants = [], {}, {}

    def name(self, operand):
        if operand is None or isinstance(operand, str):
            return operand or ""
        name = f"c{len(self.constants)}"
        self.constants[name] = operand
        return name

    def fed(self, values):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = dynamic(values, "batch", *values.shape[1:])
        return name

    def op(self, op, *operands, **attributes):
        result = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, map(self.name, operands), [result], **attributes))
        return result

    def parameters(self):
        return scales(self.rng, about=self.STEP / 1.4), middle(self.rng, self.dtype)

    def rounded(self, x):
        parameters = self.parameters()
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, *parameters), *parameters)

    def weights(self, shape, dtype, axis=None):
        count = () if axis is None else shape[axis]
        zero = middle(self.rng, dtype, count) * (dtype == np.uint8)
        stored = integers(self.rng, shape, dtype), scales(self.rng, count, 0.002), zero
        return self.op("DequantizeLinear", *stored, axis=axis or 0)

    def model_and_feed(self, outputs):
        model = model_of(self.nodes, self.inputs, outputs, self.constants)
        return model, {name: fed.example for name, fed in self.inputs.items()}

    def check(self, outputs, **options):
        model, feed = self.model_and_feed(outputs)
        small = {name: x[:1] for name, x in feed.items()}
        return check(model, small, feed, small, **options)


def islands(conversion):
    return [w["message"] for w in conversion.report["warnings"] if w["code"] == "float-island"]


def parameters_for(low, high, dtype):
    """A scale and a zero point that hold the range. Those of 16 bits are symmetric."""
    limits, low, high = np.iinfo(dtype), min(low, 0), max(high, 1e-6)
    if limits.bits == 16:
        return np.float32(max(-low, high) / 32767), dtype(limits.min + 32768)
    scale = (high - low) / 255
    return np.float32(scale), dtype(limits.min + round(-low / scale))


class CalibratedNetwork(Network):
    """Takes its scales from the values, as a quantiser does."""

    def activation(self, *shape, spread=1.0, mean=0.0):
        values = np.float32(spread) * random_array(self.rng, shape) + np.float32(mean)
        scale, zero = parameters = parameters_for(values.min(), values.max(), self.dtype)
        # On whole steps, so that the first Quantize meets no tie.
        x = self.fed(np.rint(values / scale) * scale)
        self.inputs[x] = dynamic(self.inputs[x].example)
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, scale, zero), *parameters)

    def calibrated(self, results, share=1.0):
        """Quantises each result to that share of its range. Returns the names and the scales."""
        model, feed = self.model_and_feed(results)
        names, steps = [], []
        for result, values in zip(results, run_reference(model, [feed])[0], strict=True):
            parameters = parameters_for(share * values.min(), share * values.max(), self.dtype)
            stored = self.op("QuantizeLinear", result, *parameters)
            names.append(self.op("DequantizeLinear", stored, *parameters))
            steps.append(float(parameters[0]))
        return names, steps
