"""Times operators that need a formula, at the sizes of real models, against onnxruntime."""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from circlet.verification.arrays import Array, Feed
from contender import Contender
from latency import time_in_turns
from measure import CIRCLET, Command, print_header, print_row
from onnx import helper

Case = tuple[onnx.ModelProto, Feed]
TARGETS = {"onert": "circle", "litert": "tflite"}
rng = np.random.default_rng(1)


def floats(*shape: int) -> Array:
    return rng.standard_normal(shape, np.float32)


@dataclass
class Fed:
    example: Array
    shape: list[int | str]


def fed(example: Array, **symbols: int) -> Fed:
    """An input whose axes `symbols` are dynamic."""
    names = {axis: name for name, axis in symbols.items()}
    return Fed(example, [names.get(axis, size) for axis, size in enumerate(example.shape)])


def single_op(op: str, *operands: object, outputs: int = 1, **attributes: Any) -> Case:
    """An operand that is not fed is a constant."""
    names, results = [f"x{i}" for i in range(len(operands))], [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph([helper.make_node(op, names, results, **attributes)], op, [], [])
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    feed = {}
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, Fed):
            element = helper.np_dtype_to_tensor_dtype(operand.example.dtype)
            graph.input.append(helper.make_tensor_value_info(name, element, operand.shape))
            feed[name] = operand.example
        else:
            graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(operand), name))
    return model_of(graph), feed


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def boxes(count: int) -> Array:
    corners = rng.uniform(0, 500, (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, 140, (count, 2))]).astype(np.float32)


def top_k(scale: int) -> Case:
    return single_op("TopK", fed(floats(8 * scale, 32_000), batch=0), [40], outputs=2)


def unique(scale: int) -> Case:
    return single_op("Unique", fed(rng.integers(9000, size=50_000 * scale), n=0), outputs=4)


def nonzero(scale: int) -> Case:
    return single_op("NonZero", fed(floats(512 * scale, 512) > 2))


def scatter_add(scale: int) -> Case:
    nodes, edges = 3000 * scale, 12_000 * scale
    targets = np.repeat(rng.integers(nodes, size=(edges, 1)), 32, 1)
    given = fed(floats(nodes, 32), n=0), fed(targets, m=0), fed(floats(edges, 32), m=0)
    return single_op("ScatterElements", *given, reduction="add")


def scatter_rows(scale: int) -> Case:
    rows = rng.permutation(100_000 * scale)[: 5000 * scale, None]
    given = floats(100_000 * scale, 32), rows, floats(len(rows), 32)
    return single_op("ScatterND", *map(fed, given))


def max_unpool(scale: int) -> Case:
    x = floats(scale, 32, 96, 96)
    corners = np.arange(4 * x.size).reshape(scale, 32, 192, 192)[..., ::2, ::2]
    places = corners + rng.choice([0, 1, 192, 193], x.shape)
    return single_op("MaxUnpool", fed(x), fed(places), kernel_shape=[2, 2], strides=[2, 2])


def suppression(scale: int) -> Case:
    count = 6000 * scale
    scores = rng.random((1, 20, count), np.float32)
    settings = [200], np.array([0.5], np.float32), np.array([0.97], np.float32)
    return single_op("NonMaxSuppression", fed(boxes(count)[None]), fed(scores), *settings)


def roi_align(scale: int) -> Case:
    count = 300 * scale
    given = fed(floats(1, 128, 80, 80)), fed(boxes(count), n=0), fed(np.zeros(count, int), n=0)
    sizes = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    return single_op("RoiAlign", *given, spatial_scale=1 / 8, **sizes)


def lstm(scale: int) -> Case:
    weights = (floats(2, 512, 128) / 12 for _ in range(2))
    x = fed(floats(1500 * scale, 1, 128), steps=0)
    return single_op("LSTM", x, *weights, hidden_size=128, direction="bidirectional")


def loop(scale: int) -> Case:
    graph = onnx.parser.parse_graph("""g (int64 n, float[512] x) => (last, rows) {
        last, rows = Loop<body = b (int64 i, bool on, float[512] now) => (more, next, row) {
            more = Identity(on) next = Tanh(now) row = Abs(now) }>(n, "", x) }""")
    return model_of(graph), {"n": np.array(2000 * scale), "x": floats(512)}


def dft(scale: int) -> Case:
    return single_op("DFT", fed(floats(1, 22_050 * scale, 1), n=1), onesided=1)


def label_encoder(scale: int) -> Case:
    keys = rng.permutation(100_000 * scale)[: 20_000 * scale]
    wanted, values = fed(keys[: 5000 * scale]), floats(len(keys))
    return single_op(
        "LabelEncoder", wanted, domain="ai.onnx.ml", keys_int64s=keys, values_floats=values
    )


def bitwise_xor(scale: int) -> Case:
    a, b = rng.integers(-(2**31), 2**31, (2, 500_000 * scale), np.int32)
    return single_op("BitwiseXor", fed(a), fed(b))


CASES: dict[str, Callable[[int], Case]] = {
    "TopK, 40 of 32,000 in 8 dynamic rows": top_k,
    "Unique of 50,000, dynamic": unique,
    "NonZero of 512 x 512": nonzero,
    "Scatter-add of 12,000 rows of 32, dynamic": scatter_add,
    "ScatterND of 5,000 rows into 100,000": scatter_rows,
    "MaxUnpool to 32 x 192 x 192": max_unpool,
    "NonMaxSuppression, 3,600 candidates in 20 classes": suppression,
    "RoiAlign of 300 regions": roi_align,
    "Bidirectional LSTM, 1,500 dynamic steps": lstm,
    "Loop that collects 2,000 rows": loop,
    "DFT of 22,050, dynamic": dft,
    "LabelEncoder, 5,000 of 20,000 keys": label_encoder,
    "BitwiseXor of 500,000": bitwise_xor,
}


def compare(title: str, case: Case, scratch: Path) -> None:
    model, feed = case
    source = scratch / "model.onnx"
    onnx.save(model, source)
    contenders, marks = {"onnxruntime": Contender("onnxruntime", source, feed)}, {}
    for target, suffix in TARGETS.items():
        file = source.with_suffix(f".{suffix}")
        command: Command = [CIRCLET, "convert", source, "-o", file, "--target", target, "--json"]
        report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        if any(warning["code"] == "slow-operator" for warning in report["warnings"]):
            marks[target] = " (warns)"
        contenders[target] = Contender(target, file, feed)
    times = time_in_turns(contenders)
    cells = (
        f"{times[name]:.1f}{marks.get(name, '')}" if name in times else "-" for name in contenders
    )
    print_row(title, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="multiplies each case's main size")
    parser.add_argument("--only", default="", help="a regular expression for the cases' titles")
    options = parser.parse_args()
    print_header("Operator (ms)", "onnxruntime", *TARGETS)
    for title, build in CASES.items():
        if re.search(options.only, title):
            with tempfile.TemporaryDirectory() as scratch:
                compare(title, build(options.scale), Path(scratch))


if __name__ == "__main__":
    main()
