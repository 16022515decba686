"""The runtimes, each as a function that opens a file and returns a way to run it."""

import functools
import importlib
import mmap
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from . import decoder_sessions, native_onert
from .arrays import Array

Session = Callable[[Sequence[Array]], list[Array]]

PACKAGES = {"onert": "onert", "litert": "ai_edge_litert", "luci": "circle_schema"}
#: After a runtime's name, it asks for a session that keeps the cache of a file made with --cache.
DECODER = ":decoder"
# The C API wants buffers before it knows the outputs' sizes. Untouched pages cost nothing, and
# those of a shared mapping do not count towards a limit on the process's data.
_OUTPUT_ELEMENTS = 2**27


def load(runtime: str) -> Callable[[str], Session]:
    """Loads the runtime's libraries, so that no process forked from this one has to."""
    if runtime.endswith(DECODER):
        return decoder_sessions.BY_RUNTIME[runtime.removesuffix(DECODER)]
    if runtime == "litert":
        importlib.import_module("ai_edge_litert.interpreter")
        return _open_litert
    if runtime == "luci":
        from .luci import interpret

        return lambda path: functools.partial(interpret, Path(path))
    native_onert.library("nnfw/backend/libbackend_cpu.so")
    return _open_onert


def _open_litert(path: str) -> Session:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path, num_threads=1)
    slots = interpreter.get_input_details()
    results = [slot["index"] for slot in interpreter.get_output_details()]

    def run(inputs: Sequence[Array]) -> list[Array]:
        for slot, value in zip(slots, inputs, strict=True):
            interpreter.resize_tensor_input(slot["index"], value.shape, strict=True)
        interpreter.allocate_tensors()
        for slot, value in zip(slots, inputs, strict=True):
            interpreter.set_tensor(slot["index"], value.astype(slot["dtype"]))
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return run


def _open_onert(path: str) -> Session:
    from onert import infer

    session = infer.session(path, native_onert.backends())
    input_types = [slot.dtype for slot in session.get_inputs_tensorinfo()]
    output_types = [slot.dtype for slot in session.get_outputs_tensorinfo()]
    # The Python binding cannot set the size of a uint8 input.
    infer_on = _open_native(path, output_types) if "uint8" in input_types else session.infer

    def run(inputs: Sequence[Array]) -> list[Array]:
        pairs = zip(inputs, input_types, strict=True)
        arrays = [np.asarray(value, dtype, order="C") for value, dtype in pairs]
        return [np.array(output) for output in infer_on(arrays)]

    return run


def _open_native(path: str, output_types: Sequence[str]) -> Session:
    room = [
        np.frombuffer(mmap.mmap(-1, _OUTPUT_ELEMENTS * np.dtype(dtype).itemsize), dtype)
        for dtype in output_types
    ]
    return functools.partial(native_onert.NativeOnert(path).infer, room=room)
