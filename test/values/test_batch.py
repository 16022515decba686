"""`circlet batch`: folders, manifests, reports, golden files and expectations."""

import json
import re
from xml.etree import ElementTree

import onnx
import pytest
from harness import run_circlet, text_model
from harness.hostile import HOSTILE, assert_inert, hostile_model


def save(path, middle="Tanh"):
    """A chain of ops that no rewrite merges."""
    model = text_model(f"""
        g (float[batch, 4] x) => (y) {{
            ["/first/op"] a = Exp(x)
            ["/second/op"] b = Sin(a)
            ["/third/op"] c = {middle}(b)
            ["/fourth/op"] d = Cos(c)
            ["/fifth/op"] y = Abs(d)
        }}""")
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def batch(folder, *arguments, exit_code=0):
    done = run_circlet("batch", *arguments, "-o", "out", cwd=folder)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done


def models_of(folder, *arguments, exit_code=0):
    return json.loads(batch(folder, *arguments, "--json", exit_code=exit_code).stdout)["models"]


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def zoo(tmp_path):
    save(tmp_path / "zoo/a/model.onnx")
    save(tmp_path / "zoo/b/model.onnx", "Sigmoid")
    return tmp_path


@pytest.mark.parametrize(
    "inputs",
    [["zoo"], ["zoo/"], ["zoo/a", "zoo/b"], ["zoo/a/model.onnx", "./zoo/b/model.onnx", "zoo/a"]],
)
def test_folders_are_mirrored(zoo, inputs):
    save(zoo / "zoo/.venv/other.onnx")
    (zoo / "zoo/notes.txt").touch()
    assert "2 models in" in batch(zoo, *inputs).stdout
    assert files_in(zoo / "out") == ["a/model.circle", "b/model.circle"]


@pytest.mark.parametrize("threads", [1, 4])
def test_the_bytes_are_those_of_convert(zoo, threads):
    flags = ["--target", "litert", "--dim", "batch=3"]
    batch(zoo, "zoo", *flags, "--threads", threads)
    for name in "ab":
        run_circlet("convert", zoo / f"zoo/{name}/model.onnx", "-o", zoo / "single", *flags)
        assert (zoo / f"out/{name}/model.tflite").read_bytes() == (zoo / "single").read_bytes()


def test_a_failure_stops_no_other_model_and_the_worst_decides(zoo):
    save(zoo / "zoo/a/refused.onnx", "Mystery")
    assert "2 converted, 1 refused" in batch(zoo, "zoo", exit_code=1).stdout
    (zoo / "zoo/a/invalid.onnx").write_text("<html>")
    done = batch(zoo, "zoo", "--report", "ci/report.json", "--junit", "ci/junit.xml", exit_code=2)
    assert "unknown-operator" in done.stdout and "malformed-model" in done.stdout
    assert files_in(zoo / "out") == ["a/model.circle", "b/model.circle"]

    invalid, first, refused, last = json.loads((zoo / "ci/report.json").read_text())["models"]
    statuses = [model["status"] for model in (invalid, first, refused, last)]
    assert statuses == ["invalid", "converted", "refused", "converted"]
    assert (first["input"], first["output"]) == ("zoo/a/model.onnx", "out/a/model.circle")
    assert first["bytes"] == (zoo / first["output"]).stat().st_size
    assert first["ops_after"]["TANH"] == 1 and first["seconds"] > 0
    assert refused["output"] is None and refused["blockers"][0]["op"] == "Mystery"

    suite = ElementTree.parse(zoo / "ci/junit.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert [[part.tag for part in case] for case in suite] == [["error"], [], ["failure"], []]
    assert "Mystery" in suite[2][0].text


def test_a_long_batch_lists_only_what_needs_attention(tmp_path):
    for index in range(60):
        save(tmp_path / f"zoo/{index}.onnx", "Mystery" if index == 7 else "Tanh")
    text = batch(tmp_path, "zoo", exit_code=1).stdout
    assert set(re.findall(r"\d+\.onnx", text)) == {"7.onnx"}
    assert len(files_in(tmp_path / "out")) == 59


MANIFEST = """\
# Modèles
[defaults]
target = "litert"
dim = { batch = 2 }
package = false

[[models]]
input = 'a\\model.onnx'

[[models]]
input = "a/model.onnx"
output = "wide/é.circle"
target = "onert"
dim = []
shape = { x = [5, 4] }
optimize = 0

[[models]]
input = "b"
dim = "batch=3"
"""


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_manifest_as_any_editor_saves_it(zoo, encoding, newline):
    (zoo / "zoo/models.toml").write_text(MANIFEST, encoding, newline=newline)
    models = models_of(zoo, "zoo/models.toml")
    assert [(m["output"], m["target"], m["inputs"][0]["shape"]) for m in models] == [
        ("out/a/model.tflite", "litert", [2, 4]),
        ("out/wide/é.circle", "onert", [5, 4]),
        ("out/b/model.tflite", "litert", [3, 4]),
    ]


def test_the_command_line_overrides_the_manifest(zoo):
    (zoo / "zoo/models.toml").write_text(MANIFEST)
    assert {m["target"] for m in models_of(zoo, "zoo/models.toml", "--target", "one")} == {"one"}


def test_inputs_outside_the_manifests_folder_stay_within_the_output(zoo):
    (zoo / "zoo/a/models.toml").write_text('[[models]]\ninput = "../b/model.onnx"\npackage = true')
    batch(zoo, "zoo/a/models.toml", "--golden", "golden", "--update")
    assert (zoo / "out/b/model.nnpackage/model.circle").exists()
    assert files_in(zoo / "golden") == ["b/model.nnpackage.txt"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('taget = "one"', "unknown key 'taget'; the nearest is 'target'"),
        ('target = "tpu"', "tpu"),
        ("target = one", "Error while parsing"),
        ('unroll = "yes"', "unroll: expected true or false"),
        ("dim = { batch = 1.5 }", "dim: --dim 'batch=1.5': expected a name and sizes"),
        ('output = "x/../../x.circle"', "within the folder"),
        ('output = "/x.circle"', "within the folder"),
        ('expect = ["TRANSPOS <= 1"]', "the nearest is 'TRANSPOSE'"),
        ('expect = ["ops about 7"]', "is no expectation"),
        ("[[model]]", "the nearest is 'models'"),
        ("[[models]]", "has no input"),
    ],
)
def test_a_mistake_in_a_manifest_gets_its_line(zoo, line, message):
    (zoo / "models.toml").write_text(f'[[models]]\ninput = "zoo"\n{line}\n')
    done = batch(zoo, "models.toml", exit_code=2)
    assert "models.toml:3: " in done.stderr and message in done.stderr
    assert not (zoo / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected either"),
        (["twice.toml", "zoo"], "expected either"),
        (["zoo", "--update"], "--golden must"),
        (["empty"], "no .onnx file"),
        (["twice.toml"], "would be both the output of"),
        (["zoo", "--report", "zoo/a/model.onnx"], "both an input and a report"),
        (["zoo", "--report", "r", "--junit", "r"], "both a report and a report"),
    ],
)
def test_bad_usage_writes_nothing(zoo, arguments, message):
    (zoo / "empty").mkdir()
    (zoo / "twice.toml").write_text('[[models]]\ninput = "zoo"\n' * 2)
    assert message in batch(zoo, *arguments, exit_code=2).stderr
    assert not (zoo / "out").exists()


def test_golden_files(zoo):
    golden = ["zoo", "--golden", "golden"]
    assert "'golden/a/model.circle.txt' is missing" in batch(zoo, *golden, exit_code=1).stdout
    assert "2 golden files written" in batch(zoo, *golden, "--update").stdout
    stored = zoo / "golden/a/model.circle.txt"
    text = stored.read_text()
    assert text == run_circlet("dump", zoo / "out/a/model.circle").stdout
    stored.write_text(text, newline="\r\n")  # As Git checks it out on Windows.
    assert "golden" not in batch(zoo, *golden).stdout

    save(zoo / "zoo/a/model.onnx", "Sigmoid")
    changed, same = models_of(zoo, *golden, exit_code=1)
    assert (changed["status"], same["status"]) == ("changed", "converted")
    marks = [line.split("(")[0] for line in changed["diff"]]
    assert marks == ["@@ line 6", "-  TANH", "-  COS", "+  LOGISTIC", "+  COS"]
    assert "\n+  LOGISTIC(" in batch(zoo, *golden, exit_code=1).stdout
    assert stored.read_text() == text

    assert "1 golden file written" in batch(zoo, *golden, "--update").stdout
    batch(zoo, *golden)


def test_a_refusal_keeps_the_golden_file(zoo):
    batch(zoo, "zoo", "--golden", "golden", "--update")
    text = (zoo / "golden/a/model.circle.txt").read_text()
    save(zoo / "zoo/a/model.onnx", "Mystery")
    batch(zoo, "zoo", "--golden", "golden", "--update", exit_code=1)
    assert (zoo / "golden/a/model.circle.txt").read_text() == text


def test_expectations_outlive_an_update(zoo):
    (zoo / "models.toml").write_text("""
        [defaults]
        expect = ["warnings == 0", "TANH < 1", "TRANSPOSE <= 0"]
        [[models]]
        input = "zoo/a"
        expect = ["ops >= 5", "ops > 5", "bytes <= 0.1 KiB", "bytes < 1 MB"]
        [[models]]
        input = "zoo/b"
    """)
    broken, kept = models_of(zoo, "models.toml", "--golden", "golden", "--update", exit_code=1)
    assert (broken["status"], kept["status"]) == ("changed", "converted")
    assert broken["changes"] == [
        "expected TANH < 1, but found 1",
        "expected ops > 5, but found 5",
        f"expected bytes <= 0.1 KiB, but found {broken['bytes']}",
    ]


def test_a_warning_breaks_the_expectation_of_none(tmp_path):
    onnx.save(text_model("g (double[4] x) => (y) { y = Abs(x) }"), tmp_path / "wide.onnx")
    (tmp_path / "m.toml").write_text(
        '[[models]]\ninput = "wide.onnx"\nallow = "narrowed-type"\nexpect = "warnings == 0"'
    )
    (model,) = models_of(tmp_path, "m.toml", exit_code=1)
    assert model["changes"] == [f"expected warnings == 0, but found {len(model['warnings'])}"]


def test_names_stay_text(tmp_path):
    name = HOSTILE.replace("../", "")
    (tmp_path / "zoo").mkdir()
    onnx.save(hostile_model(), tmp_path / f"zoo/{name}.onnx")
    onnx.save(hostile_model(f"Op{HOSTILE}"), tmp_path / "zoo/refused.onnx")
    (tmp_path / "golden").mkdir()
    (tmp_path / f"golden/{name}.circle.txt").write_bytes(HOSTILE.encode() + b"\xff\x00\n")
    reports = ["--report", "report.json", "--junit", "junit.xml"]

    assert_inert(batch(tmp_path, "zoo", "--golden", "golden", *reports, exit_code=1).stdout)
    assert files_in(tmp_path / "out") == [f"{name}.circle"]
    refused, changed = json.loads((tmp_path / "report.json").read_text())["models"]
    assert refused["blockers"][0]["op"] == f"Op{HOSTILE}"
    assert changed["input"] == f"zoo/{name}.onnx"
    for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase"):
        (failure,) = case
        assert "<b>&amp;]]>" in failure.text and len(failure) == 0


def test_annotations_for_github(zoo):
    save(zoo / "zoo/c,100%/model.onnx", "local.Odd")
    onnx.save(hostile_model("Unheard"), zoo / "zoo/d.onnx")
    flags = ["zoo", "--format", "github", "--golden", "golden"]
    printed = batch(zoo, *flags, exit_code=1).stdout
    assert_inert(printed)
    *annotations, totals = printed.splitlines()
    assert totals.endswith("2 changed, 2 refused")
    assert [line.split("::")[1] for line in annotations] == [
        "error file=zoo/a/model.onnx,title=a/model.circle [changed]",
        "error file=zoo/b/model.onnx,title=b/model.circle [changed]",
        "error file=zoo/c%2C100%25/model.onnx,title=c%2C100%25/model.circle [unknown-operator]",
        "error file=zoo/d.onnx,title=d.circle [unknown-operator]",
    ]
    assert "::Odd '/third/op': circlet cannot convert local.Odd of opset 1%0Ahint: " in printed
    batch(zoo, *flags, "--json", exit_code=2)
