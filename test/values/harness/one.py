"""Puts files for the target `one` through ONE's programs, or through LiteRT in their place."""

import dataclasses
import os

import flatbuffers
import pytest
from circlet.verification import luci

from .listing import read_model

needs_one = pytest.mark.skipif(
    not os.environ.get(luci.FOLDER_VARIABLE),
    reason=f"set {luci.FOLDER_VARIABLE} to the folder of ONE's programs",
)
# The passes of `one-optimize -O1` that remove or move operators because of their shapes.
PASSES = [
    "fold_gather",
    "fold_reshape",
    "fold_shape",
    "forward_reshape_to_unaryop",
    "forward_transpose_op",
    "remove_redundant_reshape",
    "remove_unnecessary_add",
    "remove_unnecessary_reshape",
    "remove_unnecessary_slice",
    "remove_unnecessary_strided_slice",
    "substitute_padv2_to_pad",
    "substitute_transpose_to_reshape",
]


def as_tflite(conversion):
    """The same graph in a file that LiteRT opens. The two formats share their tables."""
    model = read_model(conversion.path)
    model.version = 3
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path = conversion.path.with_suffix(".tflite")
    path.write_bytes(builder.Output())
    return dataclasses.replace(conversion, path=path)


def optimized(conversion):
    path = conversion.path.with_name("optimized.circle")
    luci.run_program(["circle2circle"], *(f"--{name}" for name in PASSES), conversion.path, path)
    return dataclasses.replace(conversion, path=path)


def inputs_of(conversion, feed):
    return [feed[entry["name"]] for entry in conversion.report["inputs"]]


def interpret(conversion, feed):
    return luci.interpret(conversion.path, inputs_of(conversion, feed))


def quantize(conversion, feed):
    """The steps of `one-quantize`, on one sample. Raises a RuntimeError if one fails."""
    path = conversion.path
    samples, rounded, ranged = (path.with_name(name) for name in ("samples", "rounded", "ranged"))
    files = luci.write_inputs(path, inputs_of(conversion, feed), path.with_name("sample"))
    samples.write_text(" ".join(map(str, files)) + "\n")

    def run_quantizer(step, source, result):
        luci.run_program(["circle-quantizer"], step, "float32", "uint8", "channel", source, result)

    run_quantizer("--quantize_dequantize_weights", path, rounded)
    data = ["--input_data", samples, "--input_data_format", "list"]
    luci.run_program(["record-minmax"], "--input_model", rounded, "--output_model", ranged, *data)
    run_quantizer("--quantize_with_minmax", ranged, path.with_name("quantized"))
