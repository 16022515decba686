"""However a conversion ends, it leaves no partial file and harms no other."""

import ctypes
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import dynamic, model_of, run_circlet, single_op
from harness.converter import CIRCLET, ROOT
from harness.large import save_with_holes
from harness.listing import read_model
from onnx import helper

UNET = ROOT / "models/unet.onnx"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(params=["new file", "earlier file", "new package", "earlier package"])
def destination(request, tmp_path):
    """A folder, and the arguments that write into it."""
    folder = tmp_path / "out"
    folder.mkdir()
    arguments = ["-o", folder / "result", *["--package"] * ("package" in request.param)]
    if "earlier" in request.param:
        assert run_circlet("convert", UNET, "--dim", "batch=1", *arguments).returncode == 0
    return folder, arguments


def assert_fails_and_changes_nothing(folder, *arguments, **options):
    before = contents(folder)
    done = run_circlet("convert", *arguments, **options)
    assert done.returncode == 2
    assert "unwritable-output" in done.stderr
    assert contents(folder) == before
    return done.stderr


def test_running_out_of_room(destination):
    folder, arguments = destination

    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    message = assert_fails_and_changes_nothing(
        folder, UNET, *arguments, preexec_fn=leave_little_room
    )
    assert f"cannot write '{folder}/result" in message


def obey_permissions():
    """Even as root."""
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


def test_an_unwritable_folder(destination):
    folder, arguments = destination
    folders = [folder, *filter(Path.is_dir, folder.rglob("*"))]
    for path in folders:
        path.chmod(0o555)
    try:
        if subprocess.run(["test", "-w", folder], preexec_fn=obey_permissions).returncode == 0:
            pytest.skip("this user can write anywhere")
        message = assert_fails_and_changes_nothing(
            folder, UNET, *arguments, preexec_fn=obey_permissions
        )
        assert "Permission denied" in message
    finally:
        for path in folders:
            path.chmod(0o755)


@pytest.mark.parametrize("output", ["absent/out.circle", ".", "pipe"])
def test_an_output_that_cannot_be_a_file(tmp_path, output):
    os.mkfifo(tmp_path / "pipe")
    assert_fails_and_changes_nothing(tmp_path, UNET, "-o", output, cwd=tmp_path)


def bytes_written(process):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_in_the_middle_of_the_write(destination, tmp_path, ending):
    folder, arguments = destination
    model, _ = single_op("MatMul", dynamic(np.ones((1, 2**14), "f")), np.ones((1, 1), "f"))
    path = save_with_holes(model, tmp_path, {"x1": (2**14, 2**14)})
    before = contents(folder)

    process = subprocess.Popen(
        [CIRCLET, "convert", path, *arguments],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while process.poll() is None and bytes_written(process) == 0:
        os.sched_yield()
    process.send_signal(ending)
    assert process.wait() == -ending
    assert contents(folder) == before


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("name", ["model.onnx", "used", "cut_off", "unused"])
def test_no_file_of_the_model_is_overwritten(tmp_path, name, link):
    nodes = [
        helper.make_node("Add", ["x", "used"], ["sum"]),
        helper.make_node("Mul", ["sum", "cut_off"], ["y"]),
    ]
    weights = {weight: np.ones(4, np.float32) for weight in ("used", "cut_off", "unused")}
    apart = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    path, output = tmp_path / "model.onnx", tmp_path / name
    onnx.save(model_of(nodes, {"x": weights["used"]}, ["y"], weights), path, **apart)
    if link:
        output = tmp_path / "link"
        link(tmp_path / name, output)
    message = assert_fails_and_changes_nothing(tmp_path, path, "--outputs", "sum", "-o", output)
    assert "would overwrite a file of the model" in message


def test_a_model_that_has_the_outputs_name(tmp_path):
    assert_fails_and_changes_nothing(tmp_path, shutil.copy(UNET, tmp_path / "model.circle"))


def test_a_package_never_replaces_other_files(tmp_path):
    package = tmp_path / "package"
    assert run_circlet("convert", UNET, "--package", "-o", package).returncode == 0
    source = shutil.copy(UNET, package / "model.circle")
    assert_fails_and_changes_nothing(tmp_path, source, "--package", "-o", package)
    (package / "notes.txt").write_text("mine")
    assert_fails_and_changes_nothing(tmp_path, UNET, "--package", "-o", package)


@pytest.mark.parametrize("start", ["nothing", "an empty folder"])
def test_several_runs_write_one_package(tmp_path, start):
    for count in range(1, 5):
        nodes = [helper.make_node("Neg", ["x"], [f"y{index}"]) for index in range(count)]
        model = model_of(nodes, {"x": np.ones(2, "f")}, [node.output[0] for node in nodes])
        onnx.save(model, tmp_path / f"{count}.onnx")
    for attempt in range(5):
        package = tmp_path / f"out{attempt}/package"
        (package.parent if start == "nothing" else package).mkdir(parents=True)
        runs = [
            subprocess.Popen([CIRCLET, "convert", model, "-q", "--package", "-o", package])
            for model in 2 * list(tmp_path.glob("*.onnx"))
        ]
        assert [run.wait() for run in runs] == [0] * 8
        names = {path.name for path in package.parent.rglob("*")}
        assert names == {"package", "model.circle", "metadata", "MANIFEST"}
        listed = json.loads((package / "metadata/MANIFEST").read_text())["pkg-outputs"]
        assert len(listed) == len(read_model(package / "model.circle").subgraphs[0].outputs)


def test_the_temporary_file_of_another_run_does_not_block_a_package(tmp_path):
    assert run_circlet("convert", UNET, "--package", "-o", tmp_path).returncode == 0
    (tmp_path / ".circlet-0123abcd.tmp").touch()
    assert run_circlet("convert", UNET, "--package", "-o", tmp_path).returncode == 0


@pytest.mark.parametrize("sink", ["full disk", "closed pipe"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["convert", "m.onnx", "--json"],
        ["check", "m.onnx"],
        ["shapes", "m.onnx"],
        ["ops"],
        ["profile", "npu"],
        ["dump", "m.onnx"],
        ["diff", "m.circle", "m.circle"],
        ["batch", "m.onnx", "-o", "out"],
        ["verify", "m.onnx"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_standard_output_that_cannot_be_written(tmp_path, arguments, sink):
    onnx.save(single_op("Neg", dynamic(np.ones(2, "f")))[0], tmp_path / "m.onnx")
    assert run_circlet("convert", tmp_path / "m.onnx").returncode == 0
    if sink == "full disk":
        output = os.open("/dev/full", os.O_WRONLY)
    else:
        reader, output = os.pipe()
        os.close(reader)
    # The child then ignores SIGPIPE as Python does, and so sees the write fail.
    options = {"stderr": subprocess.PIPE, "restore_signals": False, "text": True}
    done = subprocess.run([CIRCLET, *arguments], stdout=output, cwd=tmp_path, **options)
    os.close(output)
    reason = "No space left on device" if sink == "full disk" else "Broken pipe"
    if (arguments[0], sink) == ("verify", "closed pipe"):
        assert done.returncode == -signal.SIGPIPE
    else:
        assert done.returncode == 2 and f"cannot write to standard output: {reason}" in done.stderr


def test_a_link_to_the_output_stays_a_link(tmp_path):
    (tmp_path / "v1.circle").write_text("earlier")
    (tmp_path / "latest.circle").symlink_to("v1.circle")
    assert run_circlet("convert", UNET, "-o", "latest.circle", cwd=tmp_path).returncode == 0
    assert (tmp_path / "latest.circle").is_symlink()
    assert (tmp_path / "v1.circle").read_bytes()[4:8] == b"CIR0"
