"""`circlet opt`, and the options that look for a fault in the passes."""

import re

import onnx
import pytest
from harness import text_model
from harness.converter import ROOT, run_circlet

MODELS = ROOT / "models"
EXP = """graph {
  %x = input(name=x, type=f32[2, 3])
  %y = unary(kind=Exp, input=%x)
  return y: %y
}"""


def output_of(*arguments, **options):
    done = run_circlet(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def ir_of(model, after, *flags):
    return output_of("dump", MODELS / model, "--after", after, "--format", "ir", *flags)


@pytest.fixture(scope="module")
def passes():
    return re.findall(
        r"^\| `\w+` \| `([\w-]+)`", output_of("opt", "--list", "passes"), re.MULTILINE
    )


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("bert.onnx", ""),
        ("decoder/llama.onnx", "--target litert --weights int8"),
        ("keras_mobilenet.onnx", "--profile npu"),
        ("resnet.onnx", "--weights q4_0 --nhwc all"),
        ("resnet_qdq_u8.onnx", ""),
        ("script_if_loop.onnx", ""),
        ("unet.onnx", "--target litert"),
    ],
)
def test_piping_pass_by_pass_equals_the_pipeline(passes, model, flags):
    text = ir_of(model, "import", *flags.split())
    for name in passes:
        text = output_of("opt", "-", "--passes", name, *flags.split(), input=text)
    whole = ir_of(model, passes[-1], "--verify-each", *flags.split())
    assert text.splitlines() == whole.splitlines()


def test_a_file_is_read_and_passes_run_in_the_order_given(tmp_path):
    path = tmp_path / "ceil.ir"
    path.write_text(EXP.replace("Exp", "Ceil"))
    assert "kind=Ceil" in output_of("opt", path)
    assert "kind=Floor" in output_of("opt", path, "--passes", "legalize,check-support")
    early = run_circlet("opt", path, "--passes", "check-support,legalize")
    assert early.returncode == 1
    assert "onert has no CEIL kernel" in early.stderr


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (EXP.replace("input=%x", "input=%z"), "", "line 3: the value is not defined"),
        (EXP.replace("=%x)", "=%x) : f32[3]"), "", "line 3: its types are not the inferred ones"),
        ("", "", "line 1: expected 'graph'"),
        (EXP, "--passes simplfy", "there is no pass 'simplfy'"),
        (EXP, "--dim n=1", "give it to `circlet dump`"),
    ],
)
def test_bad_text_and_bad_usage(text, flags, message):
    done = run_circlet("opt", "-", *flags.split(), input=text)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


LOWER = "cure-deferred-allocation,separate-outputs,lower-shapes,legalize-shapes"
WORKAROUNDS = (
    "cure-early-shape-inference,separate-size-outputs,copy-shared-results,cure-reallocated-outputs,"
    "cure-empty-outputs,cure-stale-shapes,cure-branch-storage,cure-in-place-reshapes"
)


def test_verify_each_names_the_stage_whose_invariant_breaks():
    text = (
        "symbol n [1, 8]\ngraph { %x = input(name=x, type=f32[n, n, 2])"
        " %y = reshape(input=%x, shape=[2*n, n]) return y: %y }"
    )
    output_of("opt", "-", "--passes", f"{LOWER},{WORKAROUNDS}", "--verify-each", input=text)
    done = run_circlet("opt", "-", "--passes", WORKAROUNDS, "--verify-each", input=text)
    assert done.returncode == 1
    assert "'workarounds' breaks its invariant at %1 (reshape): a dynamic size" in done.stderr


def test_a_refused_model_breaks_no_invariant(passes):
    text = (
        "symbol n [1, 8]\ngraph { %x = input(name=x, type=f32[1, 2, 2, n])"
        " %w = input(name=w, type=f32[n, 1, 1, n]) %y = conv(input=%x, weight=%w, strides=[1, 1],"
        " dilations=[1, 1], padBefore=[0, 0], padAfter=[0, 0]) return y: %y }"
    )
    done = run_circlet("opt", "-", "--passes", ",".join(passes), "--verify-each", input=text)
    assert done.returncode == 1
    assert "CONV_2D" in done.stderr
    assert "internal-error" not in done.stderr


def test_the_profile_judges_what_the_last_passes_add(tmp_path):
    """onert needs a copy of an output that another operator reads."""
    profile = tmp_path / "device.toml"
    profile.write_text(
        'name = "device"\n[[limit]]\nops = ["copy"]\ncode = "copy-rank"\nhint = "Use rank 4."\n'
        "require.input_ranks = 4\n"
    )
    model = tmp_path / "model.onnx"
    onnx.save(
        text_model("g (float[2,3] x) => (float[2,3] y, float[2,3] z) { y = Exp(x) z = Neg(y) }"),
        model,
    )
    report = output_of("check", model, "--profile", profile, "--target", "litert")
    assert "rejects 0 of 2 nodes, and runs 1 of 1 segment" in report
    report = run_circlet("check", model, "--profile", profile).stdout
    assert "rejected [copy-rank]" in report
    assert "rejects 1 of 2 nodes, and runs 1 of 2 segments" in report


def test_only_the_named_rules_fire():
    text = EXP.replace("Exp", "Ceil")
    assert "Floor" in output_of("opt", "-", "--passes=legalize", "--rules=expand-unary", input=text)
    assert "Ceil" in output_of("opt", "-", "--passes=legalize", "--rules=all-by-any", input=text)
    assert "the nearest is 'expand-unary'" in run_circlet("opt", "-", "--rules=expand-unry").stderr


def test_the_rules_that_can_be_disabled_are_those_listed_as_optional():
    table = output_of("opt", "--list", "rules")
    assert "| `take-static-count` | exact | repairs `dynamic-shape`, `" in table
    optional = re.findall(r"^\| `([\w-]+)` \| \w+ \| optional", table, re.MULTILINE)
    refusal = run_circlet("opt", "-", "--disable", "expand-unary").stderr
    assert f"there are {', '.join(sorted(optional))};" in refusal


def limited(model, count, *flags):
    done = run_circlet("dump", model, "--after=check-support", f"--max-rewrites={count}", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.splitlines()[-1]


def test_each_further_rewrite_changes_one_node_at_any_thread_count(tmp_path):
    square = "Constant <value_float = 2.0> ()"
    model = tmp_path / "model.onnx"
    graph = f"""g (float[4] x, bool c) => (float[4] y) {{
        two = {square} [outer] p = Pow(x, two)
        y = If(c) <
            then_branch = t () => (float[4] a) {{ [first] a = Pow(p, two) }},
            else_branch = e () => (float[4] b) {{ s = Sin(p) [second] b = Pow(s, two) }}> }}"""
    onnx.save(text_model(graph), model)
    for count, node in enumerate(["outer", "first", "second"], start=1):
        text, note = limited(model, count, "--threads=4")
        assert (text, note) == limited(model, count, "--threads=1")
        assert text.count("Pow") == 3 - count
        assert note == (
            f"{count} of at most {count} optional rewrites fired;"
            f" the last was expand-small-power in simplify, at Pow '{node}'"
        )


@pytest.mark.parametrize("model", ["resnet.onnx", "resnet_qdq_u8.onnx"])
def test_a_file_is_right_wherever_the_rewrites_stop(model):
    text, note = limited(MODELS / model, 10**6)
    assert text == output_of("dump", MODELS / model, "--after=check-support")
    total = int(note.split()[0])
    assert total > 10
    for count in (0, total // 2):
        done = run_circlet("verify", MODELS / model, f"--max-rewrites={count}")
        assert done.returncode == 0, done.stdout + done.stderr
