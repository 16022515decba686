"""A model that changes during its conversion gives an error, and no file."""

import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import dynamic, single_op
from harness.converter import CIRCLET
from harness.large import save_with_holes

ELEMENTS = 2**27


def field_start(number, length):
    """The tag and the length of a Protobuf field."""
    groups = [length >> shift & 127 for shift in range(0, length.bit_length(), 7)]
    return bytes([number << 3 | 2, *(group | 128 for group in groups[:-1]), groups[-1]])


def save_with_a_hole_inside(model, folder):
    """Messages merge when they are concatenated, so the weight can be the file's end."""
    del model.graph.initializer[:]
    weight = onnx.TensorProto(name="x1", dims=[ELEMENTS], data_type=onnx.TensorProto.FLOAT)
    size = 4 * ELEMENTS
    head = weight.SerializeToString() + field_start(weight.RAW_DATA_FIELD_NUMBER, size)
    for number in (model.graph.INITIALIZER_FIELD_NUMBER, model.GRAPH_FIELD_NUMBER):
        head = field_start(number, len(head) + size) + head
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString() + head)
    os.truncate(path, path.stat().st_size + size)
    return path


@pytest.fixture(params=["model.onnx", "x1"])
def weights(request, tmp_path):
    """The file that holds the weights of `model.onnx` beside it."""
    model, _ = single_op("Add", dynamic(np.ones(1, "f")), np.ones(1, "f"))
    if request.param == "x1":
        save_with_holes(model, tmp_path, {"x1": (ELEMENTS,)})
    else:
        save_with_a_hole_inside(model, tmp_path)
    return tmp_path / request.param


def convert_during(change, weights):
    """Makes the change once the converter has begun to write."""
    command = [CIRCLET, "convert", weights.with_name("model.onnx"), "--threads=1", "--quiet"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        counters = Path(f"/proc/{process.pid}/io")
        while process.poll() is None and re.search(r"wchar: 0\b", counters.read_text()):
            os.sched_yield()
        process.send_signal(signal.SIGSTOP)
        change(weights)
        process.send_signal(signal.SIGCONT)
        return process.stderr.read(), process.wait()


def cut_short(path):
    os.truncate(path, 100)


def overwrite(path):
    with open(path, "r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(np.float32(7).tobytes())


def overwrite_and_keep_the_time(path):
    before = path.stat()
    overwrite(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", [cut_short, overwrite, overwrite_and_keep_the_time])
def test_a_change_is_an_error(weights, change):
    before = set(weights.parent.iterdir())
    message, status = convert_during(change, weights)
    assert status == 2 and f"{weights.name}' changed while it was being read" in message
    assert set(weights.parent.iterdir()) == before


def test_a_file_that_only_loses_its_name_still_converts(weights):
    with open(weights, "rb") as file:
        file.seek(-4, os.SEEK_END)
        last = file.read()
    assert convert_during(Path.unlink, weights) == ("", 0)
    output = weights.with_name("model.circle")
    with open(output, "rb") as file:
        file.seek(-4, os.SEEK_END)
        assert file.read() == last and file.tell() > 4 * ELEMENTS
    output.unlink()
