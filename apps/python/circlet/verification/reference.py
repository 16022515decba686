"""The reference: onnxruntime with its optimisations off, else ONNX's own evaluator."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from .arrays import Array, Feed

_REJECTIONS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented)
_FATAL_ONLY = 4
# onnxruntime computes in these types, but cannot pass them to or from Python.
_NOT_IN_NUMPY = re.compile(r"bfloat16|float[48]|int[24]\b")


class Reference:
    def __init__(
        self, model: onnx.ModelProto, folder: Path = Path(), optimized: bool = False
    ) -> None:
        """`folder` holds the model's external data. If `optimized`, it runs as in applications."""
        self.model = model
        self.folder = folder
        self._optimized = optimized

    @property
    def name(self) -> str:
        return "onnxruntime" if self._session else "onnx.reference"

    def run(self, feed: Feed) -> list[Array]:
        """Leaves to the evaluator what onnxruntime rejects, be it the model or the feed."""
        try:
            return self.run_strictly(feed)
        except _REJECTIONS:
            return self.evaluate(feed)

    def run_strictly(self, feed: Feed) -> list[Array]:
        """For feeds that may be invalid, which the evaluator often fails to notice."""
        return list(self._session.run(None, feed)) if self._session else self.evaluate(feed)

    def evaluate(self, feed: Feed) -> list[Array]:
        with np.errstate(all="ignore"):
            return [np.asarray(output) for output in self._evaluator(None, feed)]

    @cached_property
    def _session(self) -> Any:
        options = ort.SessionOptions()
        if not self._optimized:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(self.folder.absolute())
        )
        try:
            session = ort.InferenceSession(
                self.model.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        except _REJECTIONS:
            return None
        ports = session.get_inputs() + session.get_outputs()
        return None if any(_NOT_IN_NUMPY.search(port.type) for port in ports) else session

    @cached_property
    def _evaluator(self) -> Callable[[None, Feed], Any]:
        from onnx.reference import ReferenceEvaluator  # It is slow to import, and seldom needed.

        onnx.load_external_data_for_model(self.model, str(self.folder))
        return ReferenceEvaluator(self.model).run
