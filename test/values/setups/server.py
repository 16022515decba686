"""The server of a Runner for the set-up that its argument names."""

import functools
import math
import sys

import numpy as np
from circlet.verification import runtimes
from circlet.verification.server import serve


def load_without_delegate(runtime):
    from ai_edge_litert import interpreter

    interpreter.Interpreter = functools.partial(
        interpreter.Interpreter,
        experimental_op_resolver_type=interpreter.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    return runtimes.load(runtime)


def load_compiled_model(runtime, brings_buffers=False):
    from ai_edge_litert.compiled_model import (
        CompiledModel,
        CpuOptions,
        HardwareAccelerator,
        Options,
    )
    from ai_edge_litert.tensor_buffer import TensorBuffer

    options = Options(HardwareAccelerator.CPU, cpu_options=CpuOptions(num_threads=2))
    # The cache keeps a model alive, so that the log ends with its error and not its destruction.
    compiled = functools.cache(lambda path: CompiledModel.from_file(path, options=options))

    def run(path, inputs):
        model = compiled(path)
        ((key, names),) = model.get_signature_list().items()
        for index, value in enumerate(inputs):
            if value.ndim:
                model.resize_input_tensor(index, value.shape)
        taken, slots = model.create_input_buffers(0), model.get_input_tensor_details(key)
        for name, buffer, value in zip(names["inputs"], taken, inputs, strict=True):
            buffer.write(np.ascontiguousarray(value, slots[name]["dtype"]))
        if brings_buffers:  # The interpreter stands in for an application that knows the shapes.
            outputs = runtimes.load(runtime)(path)(inputs)
            given = [TensorBuffer.create_from_host_memory(np.zeros_like(x)) for x in outputs]
        else:
            given = model.create_output_buffers(0)
        model.run_by_index(0, taken, given)
        slots = model.get_output_tensor_details(key)
        pairs = zip(names["outputs"], given, strict=True)
        return [read(buffer, slots[name]) for name, buffer in pairs]

    return lambda path: functools.partial(run, path)


def read(buffer, slot):
    values = buffer.read(math.prod(slot["shape"]), np.dtype(slot["dtype"]).type)
    return np.reshape(values, slot["shape"])


LOADERS = {
    "litert-builtin": load_without_delegate,
    "litert-compiled": load_compiled_model,
    "litert-compiled-sized": functools.partial(load_compiled_model, brings_buffers=True),
}

serve(LOADERS.get(sys.argv[1], runtimes.load))
