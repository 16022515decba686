"""Quantises to int8 with another tool: peer_quantizers.py TOOL MODEL SAMPLES.npy OUTPUT.

It runs in the environment that `./dev peers` installs. Both tools give each channel of the weights
a scale. litert-quantizer takes circlet's float .tflite file.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def with_onnxruntime(model: Path, samples: Any, output: Path) -> None:
    """Percentiles are its most accurate setting."""
    import onnx
    from onnxruntime import quantization

    name = onnx.load(model).graph.input[0].name
    feeds = ({name: sample[None]} for sample in samples)

    class Reader(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> Any:
            return next(feeds, None)

    folded = output.with_name("folded.onnx")
    quantization.quant_pre_process(model, folded, skip_symbolic_shape=True)
    method = quantization.CalibrationMethod.Percentile
    quantization.quantize_static(
        folded, output, Reader(), per_channel=True, calibrate_method=method
    )


def with_litert_quantizer(model: Path, samples: Any, output: Path) -> None:
    from ai_edge_litert.interpreter import Interpreter
    from litert_quantizer import quantizer, recipe

    [(key, signature)] = Interpreter(str(model)).get_signature_list().items()
    feeds = [{signature["inputs"][0]: sample[None]} for sample in samples]
    tool = quantizer.Quantizer(str(model), recipe.static_wi8_ai8())
    tool.quantize(tool.calibrate({key: feeds}, num_threads=2)).export_model(str(output))


if __name__ == "__main__":
    run = {"onnxruntime": with_onnxruntime, "litert-quantizer": with_litert_quantizer}[sys.argv[1]]
    run(Path(sys.argv[2]), np.load(sys.argv[3]), Path(sys.argv[4]))
