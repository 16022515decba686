"""The stand-in for ONE's onnx2circle."""

import subprocess
from pathlib import Path

import onnx
import pytest
from harness import convert, run_circlet, text_model
from harness.converter import CIRCLET, ROOT
from harness.listing import read_model

STAND_IN = Path(CIRCLET).parents[1] / "libexec/circlet/onnx2circle"
DYNAMIC = text_model("g (float[n, m] x, float[k, 4] z) => (y, w) { y = Relu(x)  w = Abs(z) }")
BATCHED = text_model("g (float[n, 4] x) => (y) { y = Relu(x) }")
RECURRENT = text_model("""
    g (float[3, 1, 1] x) => (y) <float[1, 1, 1] w = {0.5}, float[1, 1, 1] r = {0.25}> {
        y = RNN <hidden_size = 1> (x, w, r)
    }""")


def run(*arguments):
    return subprocess.run([STAND_IN, *arguments], capture_output=True, text=True, timeout=120)


def onnx2circle(model, folder, *flags, exit_code=0):
    onnx.save(model, folder / "in.onnx")
    done = run(*flags, folder / "in.onnx", folder / "out.circle")
    assert (done.returncode, done.stdout) == (exit_code, ""), done.stderr
    return folder / "out.circle"


def test_it_converts_for_one_and_ignores_the_obsolete_flags(tmp_path):
    model = onnx.load(ROOT / "models/resnet.onnx")
    flags = ["--keep_io_order", "--save_intermediate", "--check_rawprocessed"]
    path = onnx2circle(model, tmp_path, *flags, "--experimental_disable_batchmatmul_unfold")
    assert path.read_bytes() == convert(model, tmp_path, "one").path.read_bytes()


def test_only_the_first_dims_become_one(tmp_path):
    path = onnx2circle(DYNAMIC, tmp_path, "--dynamic_batch_to_single_batch")
    main = read_model(path).subgraphs[0]
    x, z = (main.tensors[index] for index in main.inputs)
    assert x.shapeSignature.tolist() == [1, -1]
    assert z.shape.tolist() == [1, 4] and z.shapeSignature is None


@pytest.mark.parametrize("flag", ["--unroll_rnn", "--unroll_lstm"])
def test_unrolling(flag, tmp_path):
    path = onnx2circle(RECURRENT, tmp_path, flag)
    assert len(read_model(path).subgraphs) == 1
    assert path.read_bytes() == convert(RECURRENT, tmp_path, "one", ["--unroll"]).path.read_bytes()


def test_saving_the_ops_writes_no_model(tmp_path):
    assert not onnx2circle(DYNAMIC, tmp_path, "--save_ops").exists()
    assert (tmp_path / "out.circle.ops").read_text() == "ABS\nRELU\n"


def test_checks_of_shapes(tmp_path):
    assert not onnx2circle(BATCHED, tmp_path, "--check_shapeinf", exit_code=255).exists()
    onnx2circle(BATCHED, tmp_path, "--check_shapeinf", "--dynamic_batch_to_single_batch")
    onnx2circle(BATCHED, tmp_path, "--check_dynshapeinf")
    unranked = text_model("g (float[] x) => (y) { y = Relu(x) }")
    onnx2circle(unranked, tmp_path, "--check_dynshapeinf", exit_code=255)


def test_every_failure_is_255(tmp_path):
    unknown = text_model("g (float[4] x) => (y) { y = Mystery(x) }")
    assert not onnx2circle(unknown, tmp_path, exit_code=255).exists()
    for arguments in ([], ["--unknown", "a", "b"], [tmp_path / "absent.onnx", tmp_path / "out"]):
        done = run(*arguments)
        assert done.returncode == 255 and "error" in done.stderr


def test_versions():
    version = run_circlet("--version").stdout.split()[-1]
    assert run("--version_only").stdout == f"{version}\n"
    assert run("--version").stdout == f"onnx2circle (circlet) {version}\n"
