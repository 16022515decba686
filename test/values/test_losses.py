"""--allow, --strict and --seed-input, from each front end."""

import json
import subprocess
from pathlib import Path

import circlet
import numpy as np
import pytest
from harness import convert, dynamic, random_array, refusal, run_circlet, single_op, text_model
from harness.converter import CIRCLET, ROOT

STAND_IN = Path(CIRCLET).parents[1] / "libexec/circlet/onnx2circle"
LOSSY = text_model("""g (double[4] x) => (float[4] y) {
    square = Mul(x, x)
    narrow = Cast<to = 1>(square)
    noise = RandomUniformLike(narrow)
    y = Add(narrow, noise)
}""")
BOTH = ["narrowed-type", "seeded-random"]


def flags_for(options):
    flags = [f"--allow={code}" for code in options.get("allow", [])]
    flags += [f"--seed-input={options['seed-input']}"] if "seed-input" in options else []
    return flags + ["--strict"] * ("strict" in options)


# Each converts `path` to `output` for the target `one`, and says whether that worked.


def by_command(path, output, options):
    flags = flags_for(options)
    return run_circlet("convert", path, "-o", output, "--target=one", *flags).returncode == 0


def by_command_with_commas(path, output, options):
    joined = {"allow": [",".join(options["allow"])]} if "allow" in options else {}
    return by_command(path, output, options | joined)


def by_manifest(path, output, options):
    keys = {"input": path.name, "output": output.name, "target": "one"} | options
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    manifest = path.with_name("models.toml")
    manifest.write_text("\n".join(["[[models]]", *lines]))
    return run_circlet("batch", manifest, "-o", output.parent).returncode == 0


def by_python(path, output, options):
    keywords = {name.replace("-", "_"): value for name, value in options.items()}
    try:
        return circlet.convert(path, output, target="one", **keywords).output == output
    except circlet.RefusedError:
        return False


def by_onnx2circle(path, output, options):
    done = subprocess.run([STAND_IN, *flags_for(options), path, output], capture_output=True)
    return done.returncode == 0


@pytest.mark.parametrize(
    ("options", "blockers", "inputs"),
    [
        ({}, set(BOTH), []),
        ({"allow": ["narrowed-type"]}, {"seeded-random"}, []),
        ({"allow": BOTH}, set(), ["x"]),
        ({"allow": ["narrowed-type"], "seed-input": "seed"}, set(), ["x", "seed"]),
        ({"allow": BOTH, "strict": True}, {"interface-type"}, []),
        ({"allow": [*BOTH, "interface-type"], "strict": True}, set(), ["x"]),
    ],
)
def test_every_front_end_gives_the_same_verdict_and_file(tmp_path, options, blockers, inputs):
    expected = convert(LOSSY, tmp_path, "one", flags_for(options))
    assert set(expected.codes()) == blockers
    assert [entry["name"] for entry in expected.report["inputs"]] == inputs
    for front_end in (by_command_with_commas, by_manifest, by_python, by_onnx2circle):
        output = tmp_path / f"{front_end.__name__}.circle"
        converted = front_end(tmp_path / "model.onnx", output, options)
        assert converted == output.exists() == (not blockers), front_end.__name__
        assert blockers or output.read_bytes() == expected.path.read_bytes(), front_end.__name__


@pytest.mark.parametrize("codes", ["narrowed", "narrowed-type,", "float-island"])
def test_only_losses_can_be_allowed(codes):
    assert "there are compressed-weights" in refusal(LOSSY, "onert", ["--allow", codes], 2).stderr


def product_with(weight):
    return single_op("MatMul", dynamic(np.ones((1, len(weight)), "f")), weight)[0]


@pytest.mark.parametrize(
    ("target", "weights"), [("onert", "q4_0"), ("onert", "int8"), ("litert", "f16")]
)
def test_rounded_weights_are_a_loss(tmp_path, rng, target, weights):
    model, flags = product_with(random_array(rng, (64, 32))), ["--weights", weights]
    assert convert(model, tmp_path, target, flags).codes("warnings") == ["compressed-weights"]
    assert refusal(model, target, [*flags, "--strict"]).codes() == ["compressed-weights"]
    assert not circlet.check(model, target=target, weights=weights, strict=True).ok
    allowed = convert(model, tmp_path, target, [*flags, "--strict", "--allow=compressed-weights"])
    assert (allowed.exit_code, allowed.codes("warnings")) == (0, ["compressed-weights"])


def test_weights_that_stay_as_they_are_are_no_loss(tmp_path, rng):
    flags = ["--weights", "f16", "--strict"]
    halves = random_array(rng, (64, 32), np.float16).astype(np.float32)
    for weight in (halves, random_array(rng, (4, 4))):
        conversion = convert(product_with(weight), tmp_path, "litert", flags)
        assert (conversion.exit_code, conversion.codes("warnings")) == (0, [])
    halves[-1, -1] = 1 + 2**-20
    assert refusal(product_with(halves), "litert", flags).codes() == ["compressed-weights"]


def test_a_block_kernel_rounds_its_inputs_whatever_the_weights():
    exact = product_with(np.full((64, 32), 127, np.float32))
    assert "rounds the inputs" in refusal(exact, flags=["--weights", "q8_0", "--strict"]).stderr


@pytest.mark.parametrize(
    ("model", "flags", "rule"),
    [
        ("bert", ["--weights=int8", "--dim=batch=1", "--dim=sequence=2"], "scale-dense-results"),
        ("resnet", ["--weights=int8"], "scale-convolution-results"),
        ("resnet_qdq_u8", ["--disable=use-integer-kernel"], "round-by-kernels"),
    ],
)
def test_a_rule_that_changes_rounding_is_optional(tmp_path, model, flags, rule):
    def fires(*more):
        path = ROOT / f"models/{model}.onnx"
        steps = convert(path, tmp_path, flags=["--stats", *flags, *more]).report["steps"]
        return any(rule in step["rules"] for step in steps)

    assert (fires(), fires("-O0"), fires("--disable", rule)) == (True, False, False)
