"""Each bad file gets a message that names the cause, and no output, within 1 GiB of memory."""

import io
import json
import pickle
import resource
import zipfile

import onnx
import pytest
from harness import convert, run_circlet, text_model
from onnx import TensorProto, helper

GIB = 1 << 30
RELU = "g (float[2] x) => (y) { y = Relu(x) }"


@pytest.fixture
def refused(tmp_path):
    """Converts a model, its text, its bytes or a path; gives the first code and all messages."""

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))

    def run(model, *flags):
        if isinstance(model, str):
            model = text_model(model)
        if isinstance(model, onnx.ModelProto):
            model = model.SerializeToString()
        if isinstance(model, bytes):
            (tmp_path / "model.onnx").write_bytes(model)
            model = tmp_path / "model.onnx"
        before = set(tmp_path.iterdir())
        arguments = [model, "-o", tmp_path / "out.circle", "--json", "--threads=2", *flags]
        done = run_circlet("convert", *arguments, preexec_fn=cap_memory)
        assert done.returncode in (1, 2), done.stderr
        assert set(tmp_path.iterdir()) == before
        return f"{json.loads(done.stdout)['blockers'][0]['code']}: {done.stderr}"

    return run


def assert_names(report, code, cause):
    assert report.startswith(f"{code}:") and cause in report, report


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", b"")
    return buffer.getvalue()


OTHER_FILES = {
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "HTML": b"\xef\xbb\xbf\r\n  <!DOCTYPE html><html>Not found</html>",
    "JSON": b'{"error": "Entry not found"}',
    "zip archive, such as a PyTorch": zipped(),
    "pickle, such as a PyTorch": pickle.dumps({"weight": [1]}, protocol=4),
    "safetensors": (2).to_bytes(8, "little") + b"{}",
    "GGUF": b"GGUF\x03\0\0\0",
    "HDF5": b"\x89HDF\r\n\x1a\n",
    "gzip": b"\x1f\x8b\x08\0",
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_a_file_that_is_no_model_is_named_for_what_it_is(refused, kind):
    assert_names(refused(OTHER_FILES[kind]), "malformed-model", kind)


@pytest.mark.parametrize(("target", "kind"), [("onert", "Circle"), ("litert", "TensorFlow Lite")])
def test_a_converted_file(refused, tmp_path, target, kind):
    assert_names(refused(convert(text_model(RELU), tmp_path, target).path), "malformed-model", kind)


def test_a_folder_and_a_missing_file(refused, tmp_path):
    assert_names(refused(tmp_path), "unreadable-file", "directory")
    assert_names(refused(tmp_path / "none.onnx"), "unreadable-file", "No such file")


def test_a_model_cut_off_at_any_byte(refused):
    model = text_model("g (float[2] x) => (y) <float[2] w = {1, 2}> { y = Add(x, w) }")
    del model.opset_import[1:]
    whole = model.SerializeToString()
    for length in range(len(whole)):
        report = refused(whole[:length])
        assert report.startswith("malformed-model:"), (length, report)


def with_weight(**fields):
    model = text_model("g (float[2] x) => (y) { y = Add(x, w) }")
    model.graph.initializer.append(TensorProto(**{"name": "w", "data_type": 1, **fields}))
    return model


def external(**entries):
    model = with_weight(dims=[2], data_location=TensorProto.EXTERNAL)
    for key, value in entries.items():
        model.graph.initializer[0].external_data.add(key=key, value=str(value))
    return model


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({}, "names no file"),
        ({"location": "gone.bin"}, "cannot find"),
        ({"location": "../outside.bin"}, "outside the model's folder"),
        ({"location": "ABSOLUTE"}, "outside the model's folder"),
        ({"location": "link/outside.bin"}, "outside the model's folder"),
        ({"location": "data.bin", "offset": 1}, "too short"),
        ({"location": "data.bin", "offset": 2**64 - 4}, "too short"),
        ({"location": "data.bin", "offset": -1}, "not an offset"),
        ({"location": "data.bin", "length": 4}, "its shape needs 8"),
    ],
)
def test_external_data(refused, tmp_path, entries, cause):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "link").symlink_to(tmp_path)
    for data in (folder / "data.bin", tmp_path / "outside.bin"):
        data.write_bytes(bytes(8))
    if entries.get("location") == "ABSOLUTE":
        entries = {"location": tmp_path / "outside.bin"}
    (folder / "m.onnx").write_bytes(external(**entries).SerializeToString())
    assert_names(refused(folder / "m.onnx"), "bad-external-data", cause)


@pytest.mark.parametrize(
    ("fields", "code", "cause"),
    [
        ({"dims": [-2], "raw_data": bytes(8)}, "malformed-model", "negative size"),
        ({"dims": [2**40, 2**40]}, "malformed-model", "overflows"),
        ({"dims": [2**30]}, "malformed-model", "has 0 bytes"),
        ({"dims": [2], "raw_data": bytes(7)}, "malformed-model", "has 7 bytes"),
        ({"dims": [2], "raw_data": bytes(4096)}, "malformed-model", "has 4096 bytes"),
        ({"dims": [2], "float_data": [1, 2, 3]}, "malformed-model", "has 12 bytes"),
        ({"dims": [2], "data_type": 0}, "malformed-model", "element type"),
        ({"dims": [1] * 33, "raw_data": bytes(4)}, "limit-exceeded", "rank 33"),
    ],
)
def test_sizes_that_cannot_be(refused, fields, code, cause):
    assert_names(refused(with_weight(**fields)), code, cause)


def graph(body, inputs="float[1, 2, 4, 4] x", constants=""):
    return f"g ({inputs}) => (y) <float[2, 2, 1, 1] w = {{1, 2, 3, 4}}{constants}> {{ {body} }}"


def function(name, body):
    return f'<domain: "local", opset_import: ["": 21, "local": 1]> {name} (a) => (b) {{ {body} }}'


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (graph("y = Relu(y)"), "cycle"),
        (graph("y = Relu(z) z = Relu(y)"), "cycle"),
        (graph("y = Relu(z)"), "never defined"),
        (graph("z = Relu(x)"), "never defined"),
        (graph("y = Relu(x) y = Neg(x)"), "defined twice"),
        (graph("x = Neg(w) y = Relu(x)"), "defined twice"),
        (graph("y = Relu(x)", "float[1] x, float[1] x"), "defined twice"),
        (graph("y = local.F(x)") + function("F", "b = local.F(a)"), "calls itself"),
        (
            graph("y = local.F(x)")
            + function("F", "b = local.G(a)")
            + function("G", "b = local.F(a)"),
            "calls itself",
        ),
    ],
)
def test_graphs_that_break_the_rules(refused, model, cause):
    assert_names(refused(model), "malformed-model", cause)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("Softmax <axis = 4> (x)", "axis 4 is out of range"),
        ('Softmax <axis = "last"> (x)', "axis"),
        ("Conv <strides = [0, 1]> (x, w)", "stride"),
        ("Conv <strides = [1]> (x, w)", ""),
        ("Conv <dilations = [-1, 1]> (x, w)", "dilation"),
        ("Conv <group = 0> (x, w)", "groups"),
        ("ConvTranspose <strides = [0, 0]> (x, w)", "stride"),
        ("MaxPool <kernel_shape = [0, 2]> (x)", "window"),
        ("MaxPool <kernel_shape = [9, 9]> (x)", ""),
        ("MaxPool(x)", "kernel_shape"),
        ("Transpose <perm = [0, 0, 1, 2]> (x)", "no order of the axes"),
        ("DepthToSpace <blocksize = 0> (x)", "block"),
        ("Split <num_outputs = 0> (x)", ""),
        ('Einsum <equation = "ab->z"> (x)', ""),
        ("Concat <axis = 0> ()", ""),
        ("Add(x)", "input"),
    ],
)
def test_impossible_attributes(refused, node, cause):
    assert_names(refused(graph(f"y = {node}")), "invalid-node", cause)


def nested_functions(depth, body):
    functions = [function(f"F{n + 1}", body.replace("F", f"local.F{n}")) for n in range(depth)]
    return graph(f"y = local.F{depth}(x)") + function("F0", "b = Neg(a)") + "".join(functions)


def nested_loops(depth, count):
    body = "y0 = Neg(v0)"
    for n in range(depth):
        body = f"""y{n + 1} = Loop(count, , v{n + 1})
            <body = b (int64 i{n}, bool c{n}, float[2] v{n}) => (c{n}, y{n}) {{ {body} }}>"""
    return f"g (float[2] v{depth}) => (y{depth}) <int64 count = {{{count}}}> {{ {body} }}"


def sized(node, *sizes):
    listed = f", int64[{len(sizes)}] s = {{{', '.join(map(str, sizes))}}}"
    return graph(node, constants=listed)


LIMITS = {
    "calls": (nested_functions(40, "b = F(a)"), [], "nest more than 32"),
    "doubling calls": (nested_functions(30, "c = F(a) b = F(c)"), [], "nodes"),
    "unrolling": (nested_loops(1, 10**9), ["--unroll"], "nodes"),
    "endless unrolling": (nested_loops(1, 2**63 - 1), ["--unroll"], "65536 iterations"),
    "nested unrolling": (nested_loops(3, 1000), ["--unroll"], "nodes"),
    "rank": (f"g (float[{', '.join('1' * 33)}] x) => (y) {{ y = Relu(x) }}", [], "rank 33"),
    "input size": (graph("y = Relu(x)", f"float[{2**31}] x"), [], "size 2147483648"),
    "input elements": (graph("y = Relu(x)", f"float[{2**20}, {2**20}] x"), [], "elements"),
    "overflow": (graph("y = Flatten(x)", f"float[{2**30}, {2**30}, {2**30}] x"), [], "overflows"),
    "filled constant": (sized("y = ConstantOfShape(s)", 2**20, 2**20), [], "elements"),
    "tiled constant": (sized("y = Tile(w, s)", 2**14, 2**14, 2**14, 1), [], "elements"),
    "tiled input": (sized("y = Tile(x, s)", 2**14, 2**14, 2**14, 1), [], "elements"),
    "padding": (sized("y = Pad(w, s)", *[0] * 4, 0, 0, 2**20, 2**20), [], "elements"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_past_a_limit(refused, name):
    model, flags, cause = LIMITS[name]
    assert_names(refused(model, *flags), "limit-exceeded", cause)


def test_a_sparse_tensor_too_large_to_expand(refused):
    model = text_model("g (float[1] x) => (y) { y = Add(x, w) }")
    values = helper.make_tensor("w", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("i", TensorProto.INT64, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2**30]))
    assert_names(refused(model), "limit-exceeded", "too large")
