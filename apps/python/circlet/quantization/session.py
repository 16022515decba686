"""Runs a converted file on samples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import invalid, missing_package
from ..results import Report, Tensor, tensors_in
from ..verification import luci, runtimes
from ..verification.arrays import Array, is_integral, numpy_type
from ..verification.converted import Quantization
from .samples import Sample

# What each target's files run on. Without ONE's interpreter, onert runs the float files of `one`.
RUNTIMES = {"litert": "litert", "onert": "onert", "one": "luci"}


def can_run(target: str, quantized: Path) -> bool:
    return _is_runnable(target) and (RUNTIMES[target] != "luci" or luci.can_simulate(quantized))


def _is_runnable(target: str) -> bool:
    return RUNTIMES[target] != "luci" or luci.is_installed()


class Session:
    """Takes samples in the ONNX model's layout, and converts reals at a quantised interface."""

    def __init__(self, report: Report, target: str) -> None:
        """`report` is that of the command which wrote the file."""
        self.runtime = RUNTIMES[target] if _is_runnable(target) else "onert"
        self._inputs, self._outputs = tensors_in(report, "inputs"), tensors_in(report, "outputs")
        self._channels_last = set(report["channels_last"])
        try:
            open_file = runtimes.load(self.runtime)
        except ModuleNotFoundError:
            package = runtimes.PACKAGES[self.runtime]
            raise missing_package("running the model", package, "quantize") from None
        try:
            self._run = open_file(report["output"])
        except (RuntimeError, ValueError) as error:
            message = " ".join(f"{self.runtime} cannot load the model: {error}".split())
            raise invalid("bad-usage", message, "Cut off any custom operator.") from None

    def run(self, sample: Sample) -> list[Array]:
        try:
            results = self._run([self._fed(sample, tensor) for tensor in self._inputs])
        except (RuntimeError, ValueError) as error:
            message = f"{self.runtime} cannot run the model on '{sample.label}': {error}"
            hint = "Check the sample's sizes and indices against the model's."
            raise invalid("bad-data", " ".join(message.split()), hint) from None
        for index, tensor in enumerate(self._outputs):
            if quantization := _quantization_of(tensor):
                results[index] = quantization.dequantize(results[index])
        return results

    def _fed(self, sample: Sample, tensor: Tensor) -> Array:
        if tensor.name not in sample.feed:  # It is that of --seed-input.
            return np.zeros(1, np.int32)
        array = sample.feed[tensor.name]
        if tensor.name in self._channels_last:
            array = np.moveaxis(array, 1, -1)
        quantization = None if is_integral(array.dtype) else _quantization_of(tensor)
        return np.asarray(quantization.quantize(array) if quantization else array, order="C")


def sample_inputs(report: Report, seeds: Sequence[str]) -> list[Tensor]:
    """The inputs that samples must have, in the ONNX model's layout."""
    inputs = []
    for tensor in tensors_in(report, "inputs"):
        shape = tensor.shape
        if tensor.name in report["channels_last"]:
            shape = (shape[0], shape[-1], *shape[1:-1])
        if tensor.name not in seeds:
            inputs.append(Tensor(tensor.name, tensor.dtype, shape))
    return inputs


def _quantization_of(tensor: Tensor) -> Quantization | None:
    if tensor.scale is None:
        return None
    return Quantization(numpy_type(tensor.dtype).name, tensor.scale, tensor.zero_point or 0)
