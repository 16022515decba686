"""Every way to install circlet. `./dev test-packages` builds the packages and then runs this."""

import functools
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"
SYSTEM_COMPILER = shutil.which("g++", path=os.defpath)
GLIBC_PARTS = r"ld-linux|lib(c|m|dl|rt|pthread)\.so"
REUSE_OBJECTS = {"CMAKE_CXX_COMPILER_LAUNCHER": f"{sys.executable};-IS;{HERE / 'reuse_objects.py'}"}


def run(*command, status=0, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@functools.cache
def hiding_prefix():
    """Runs a command with empty folders mounted over the environment and the checkout.

    It is empty on a system that allows no mount namespaces.
    """
    hide = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", hide, "sh", sys.prefix, ROOT]
    return prefix if subprocess.run([*prefix, "true"], cwd="/").returncode == 0 else []


def run_as_user(*command, **options):
    return run(*hiding_prefix(), *command, env={"PATH": os.defpath}, cwd="/", **options)


def only(paths):
    [path] = paths
    return path


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return Path(shutil.copy(ROOT / "models/unet.onnx", tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="session")
def expected(model):
    """The file that the build tree's program writes, which the value tests vouch for."""
    run(BUILD / "bin/circlet", "convert", model)
    return model.with_suffix(".circle").read_bytes()


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    run("tar", "-xf", only(BUILD.glob("packages/*.tar.gz")), "-C", folder)
    return only(folder.iterdir())


@pytest.fixture(scope="session")
def wheel_file():
    return only(BUILD.glob("packages/*.whl"))


@pytest.fixture(scope="session")
def wheel(wheel_file, tmp_path_factory):
    """The part of the wheel that corresponds to the archive."""
    folder = tmp_path_factory.mktemp("wheel")
    with zipfile.ZipFile(wheel_file) as packed:
        packed.extractall(folder)
    return folder / "circlet/native"


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository of the working tree as it is, which is what was built."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}"]
    run("git", "init", "--bare", "--initial-branch=main", folder)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--message=test", cwd=ROOT)
    return folder.as_uri()


def binaries_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return [path for path in files if path.read_bytes().startswith(b"\x7fELF")]


def build_consumer(folder, *definitions):
    configure = ["cmake", "-S", HERE / "consumer", "-B", folder, "-G", "Ninja", *definitions]
    run(*configure, "-DCMAKE_BUILD_TYPE=Release", env=os.environ | REUSE_OBJECTS)
    run("cmake", "--build", folder, "--target", "consumer")
    return folder / "consumer"


def test_the_build_environment_is_out_of_a_users_reach():
    if not hiding_prefix():
        pytest.skip("this system allows no mount namespaces")
    for path in (Path(sys.prefix) / "lib/libonnx.so", BUILD / "bin/circlet"):
        assert path.exists()
        run_as_user("test", "-e", path, status=1)


@pytest.mark.parametrize("kind", ["archive", "wheel"])
def test_a_package_stands_alone(kind, request):
    folder = request.getfixturevalue(kind)
    binaries = binaries_in(folder)
    assert {"circlet", "libstdc++.so.6", "libgcc_s.so.1"} <= {path.name for path in binaries}
    headers = run("objdump", "--private-headers", *binaries)
    search_paths = re.findall(r"^\s+R(?:UN)?PATH\s+(.*)", headers, re.MULTILINE)
    assert len(search_paths) == len(binaries)
    assert all(re.fullmatch(r"\$ORIGIN[^:]*", path) for path in search_paths)
    needed = set(re.findall(r"^\s+NEEDED\s+(.*)", headers, re.MULTILINE))
    assert all(re.match(GLIBC_PARTS, name) for name in needed - {path.name for path in binaries})

    licenses = folder / "share/doc/circlet/licenses"
    licensed = {path.name.rpartition("-")[0] for path in licenses.iterdir() if any(path.iterdir())}
    assert {"libonnx", "libprotobuf", "libabseil", "libboost", "tbb", "flatbuffers"} <= licensed
    assert len(list(licenses.glob("libstdcxx-*/*"))) == 2  # The GPL, and the exception to it.


def test_the_manual_and_the_wheels_tag_state_the_oldest_glibc(archive, wheel_file):
    symbols = run("objdump", "--dynamic-syms", *binaries_in(archive))
    minor = max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))
    assert f"-py3-none-manylinux_2_{minor}_" in wheel_file.name
    assert f"glibc 2.{minor} or newer" in (ROOT / "docs/install.md").read_text()


def assert_completions_below(prefix):
    for shell, path in {
        "bash": "bash-completion/completions/circlet",
        "fish": "fish/vendor_completions.d/circlet.fish",
        "zsh": "zsh/site-functions/_circlet",
    }.items():
        script = run(BUILD / "bin/circlet", "completions", shell)
        assert (prefix / "share" / path).read_text() == script
        assert run_as_user(prefix / "bin/circlet", "completions", shell) == script


def test_the_archive_has_every_command_and_its_completions(archive):
    assert_completions_below(archive)
    assert "exit code 1" in run_as_user(archive / "bin/circlet", "explain", "no-kernel")


def test_the_archive_converts(archive, model, expected, tmp_path):
    run_as_user(archive / "bin/circlet", "convert", model, "-o", tmp_path / "out.circle")
    assert (tmp_path / "out.circle").read_bytes() == expected
    static = shutil.copy(ROOT / "models/resnet.onnx", tmp_path)  # ONE would lose dynamic dims.
    run_as_user(archive / "libexec/circlet/onnx2circle", static, tmp_path / "one.circle")
    assert (tmp_path / "one.circle").read_bytes()[4:8] == b"CIR0"
    assert "circlet[verify]" in run_as_user(archive / "bin/circlet", "verify", model, status=2)


def test_the_wheel_converts_and_with_its_extras_runs_models(wheel_file, model, expected, tmp_path):
    run(os.environ["USERS_PYTHON"], "-m", "venv", "--without-pip", tmp_path / "venv")
    scripts = tmp_path / "venv/bin"
    install = [sys.executable, "-m", "pip", "--python", scripts / "python", "install"]

    run(*install, wheel_file)
    assert_completions_below(tmp_path / "venv")
    run_as_user(scripts / "circlet", "convert", model, "-o", tmp_path / "command.circle")
    call = "import circlet, sys; circlet.convert(*sys.argv[1:])"
    run_as_user(scripts / "python", "-c", call, model, tmp_path / "call.circle")
    assert {path.read_bytes() for path in tmp_path.glob("*.circle")} == {expected}
    assert "circlet[verify]" in run_as_user(scripts / "circlet", "verify", model, status=2)

    run(*install, "--no-compile", f"{wheel_file}[quantize]")  # It includes verify.
    for command in (
        [scripts / "circlet", "verify", model, tmp_path / "command.circle"],
        [scripts / "circlet-verify", model, "--target", "litert"],
    ):
        assert "\nmatch at the float tolerance" in run_as_user(*command)
    samples = tmp_path / "samples.npy"
    np.save(samples, np.random.default_rng(0).standard_normal((6, 3, 8, 8), np.float32))
    flags = ["--data", samples, "-o", tmp_path / "int8.tflite", "--target", "litert"]
    assert "SQNR" in run_as_user(scripts / "circlet", "quantize", model, *flags)


def test_a_plain_installation_runs_with_no_environment(model, expected, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path)
    run(tmp_path / "bin/circlet", "convert", model, "-o", tmp_path / "out.circle", env={})
    assert (tmp_path / "out.circle").read_bytes() == expected


def test_pip_installs_from_git(git_url, model, expected, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    scripts = tmp_path / "venv/bin"
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    run(*pip, "install", "--no-cache-dir", f"git+{git_url}", env=os.environ | REUSE_OBJECTS)
    run(scripts / "circlet", "convert", model, "-o", tmp_path / "out.circle", env={})
    assert (tmp_path / "out.circle").read_bytes() == expected


def test_fetch_content(git_url, model, expected, tmp_path):
    consumer = build_consumer(tmp_path / "build", f"-DCIRCLET_URL={git_url}")
    run(consumer, model, tmp_path / "out.circle")
    assert (tmp_path / "out.circle").read_bytes() == expected


def test_find_package_and_the_cpp_api(archive, model, expected, tmp_path):
    consumer = build_consumer(tmp_path / "build", f"-DCMAKE_PREFIX_PATH={archive}")
    output = tmp_path / "out.circle"
    unknown = tmp_path / "unknown.onnx"
    graph = "g (float[1] x) => (float[1] y) { y = local.Mystery(x) }"
    header = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'
    onnx.save(onnx.parser.parse_model(header + graph), unknown)

    assert "unfit\nunknown-operator at 'y'" in run(consumer, unknown, output, status=1)
    for options in (["colour", "red"], ["unroll", "yes"], ["target", "one", "target", "one"]):
        assert "bad-usage" in run(consumer, model, output, *options, status=2)
    assert not output.exists()

    printed = run(consumer, model, output, "dim", "batch=1", "dim", "width=8", "unroll", "")
    assert printed == run(BUILD / "bin/circlet", "--version") + "fit\ninput f32 1 3 height 8\n"
    run(consumer, model, output)
    assert output.read_bytes() == expected

    quantized = tmp_path / "quantized.onnx"
    graph = """g (float[2] x) => (float[2] y) <float s = {0.5}, uint8 z = {3}> {
        q = QuantizeLinear(x, s, z)  y = DequantizeLinear(q, s, z) }"""
    onnx.save(onnx.parser.parse_model(header + graph), quantized)
    assert run(consumer, quantized, output, "full-integer", "").endswith(
        "x u8 2 scale 0.5 zero 3\n"
    )

    lossy = tmp_path / "lossy.onnx"
    graph = "g (double[1] x) => (double[1] y) { n = RandomUniformLike(x)  y = Mul(x, n) }"
    onnx.save(onnx.parser.parse_model(header + graph), lossy)
    assert "seeded-random at 'n'" in run(consumer, lossy, output, status=1)
    consents = ["allow", "narrowed-type", "seed-input", "seed"]
    assert run(consumer, lossy, output, *consents).endswith("seed i32 1\n")
    assert "interface-type" in run(consumer, lossy, output, *consents, "strict", "", status=1)


@pytest.mark.skipif(not SYSTEM_COMPILER, reason="the system has no compiler of its own")
def test_the_archive_serves_the_systems_compiler(archive, model, expected, tmp_path):
    definitions = [f"-DCMAKE_PREFIX_PATH={archive}", f"-DCMAKE_CXX_COMPILER={SYSTEM_COMPILER}"]
    consumer = build_consumer(tmp_path / "build", *definitions)
    run_as_user(consumer, model, tmp_path / "out.circle")
    assert (tmp_path / "out.circle").read_bytes() == expected


def test_the_library_exports_only_its_api(archive):
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", archive / "lib/libcirclet.so")
    exported = set(re.findall(r" (circlet::[\w:]+)\(", symbols))
    assert exported == {f"circlet::v1::{name}" for name in ("convert", "check", "version")}
