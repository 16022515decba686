"""Quantises models to int8 with circlet and its peers: the SQNR of each, its time and its memory.

A folder holds model.onnx, which has one input and one output, and two arrays of samples:
calibration.npy for the tools, and inputs.npy for the SQNR against the float model in onnxruntime.
"""

import argparse
import math
import multiprocessing
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measure import (
    CIRCLET,
    MIB,
    Command,
    attempt,
    convert_command,
    print_header,
    print_row,
)
from peer_converters import PEERS

TOOLS = ["circlet", "onnxruntime", "litert-quantizer"]
LIMIT_SECONDS = 1800


def command_for(tool: str, folder: Path, scratch: Path, python: Path) -> Command:
    """It ends in the file that it writes."""
    model, samples = folder / "model.onnx", folder / "calibration.npy"
    peer: Command = [python, Path(__file__).with_name("peer_quantizers.py"), tool]
    if tool == "onnxruntime":
        return [*peer, model, samples, scratch / "int8.onnx"]
    output = scratch / "int8.tflite"
    if tool == "circlet":
        return [CIRCLET, "quantize", model, "--target", "litert", "--data", samples, "-o", output]
    floats = scratch / "float.tflite"
    subprocess.run([*convert_command(model, "--target", "litert"), floats], check=True)
    return [*peer, floats, samples, output]


def opened(path: Path) -> Callable[[Any], Any]:
    import onnxruntime
    from circlet.verification import runtimes
    from circlet.verification.converted import ConvertedFile

    if path.suffix == ".onnx":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Its fused integer kernels overflow on x86 processors without VNNI.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        reference = onnxruntime.InferenceSession(path, options)
        return lambda x: reference.run(None, {reference.get_inputs()[0].name: x})[0]
    file, session = ConvertedFile(path), runtimes.load("litert")(str(path))
    fed, given = file.inputs[0].quantization, file.outputs[0].quantization

    def run(x: Any) -> Any:
        [y] = session([fed.quantize(x) if fed else x])
        return given.dequantize(y) if given else y

    return run


def sqnr_of(path: Path, folder: Path) -> float:
    import numpy as np

    exact, rounded = opened(folder / "model.onnx"), opened(path)
    signal = noise = 0.0
    for sample in np.load(folder / "inputs.npy"):
        expected = exact(sample[None]).astype(np.float64)
        signal += np.square(expected).sum()
        noise += np.square(rounded(sample[None]) - expected).sum()
    return 10 * math.log10(signal / noise)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--peers", type=Path, default=PEERS / "quantizers", help="their prefix")
    arguments = parser.parse_args()

    print_header("Model", "Tool", "SQNR in dB", "Seconds", "CPU seconds", "Peak MiB")
    # The models run in another process, since a child starts with its parent's peak memory.
    with multiprocessing.Pool(1) as pool:
        for folder in map(Path.resolve, arguments.folders):
            for tool in arguments.tools:
                with tempfile.TemporaryDirectory() as name:
                    command = command_for(tool, folder, Path(name), arguments.peers / "bin/python")
                    if not (run := attempt(command, LIMIT_SECONDS, Path(name))):
                        print_row(folder.name, tool, "failed", "", "", "")
                        continue
                    sqnr = pool.apply(sqnr_of, (Path(command[-1]), folder))
                    times = f"{run.seconds:.0f}", f"{run.cpu_seconds:.0f}"
                    print_row(folder.name, tool, f"{sqnr:.1f}", *times, run.peak_bytes // MIB)


if __name__ == "__main__":
    main()
