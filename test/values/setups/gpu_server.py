"""The server of a Runner for LiteRT's GPU accelerator, in the precision that its argument names.

After a file's outputs comes the accelerator's log, which alone tells what it left to the CPU.
"""

import functools
import math
import os
import sys

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options
from circlet.verification.server import serve


def run(path, inputs):
    options = Options(
        HardwareAccelerator.GPU | HardwareAccelerator.CPU,
        gpu_options=GpuOptions(enforce_f32=sys.argv[1] == "f32"),
    )
    model = CompiledModel.from_file(path, options=options)
    ((key, names),) = model.get_signature_list().items()
    slots = model.get_input_tensor_details(key) | model.get_output_tensor_details(key)
    taken, given = model.create_input_buffers(0), model.create_output_buffers(0)
    for name, buffer, value in zip(names["inputs"], taken, inputs, strict=True):
        buffer.write(np.ascontiguousarray(value, slots[name]["dtype"]))
    model.run_by_index(0, taken, given)

    def read(name, buffer):
        shape, dtype = slots[name]["shape"], np.dtype(slots[name]["dtype"])
        return np.reshape(buffer.read(math.prod(shape), dtype.type), shape)

    log = os.pread(2, os.fstat(2).st_size, 0).decode(errors="replace")
    return [*map(read, names["outputs"], given), np.array(log)]


serve(lambda _: lambda path: functools.partial(run, path))
