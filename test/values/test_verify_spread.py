"""`verify` blames no file for the reference's own spread, and still finds faults beside it."""

import circlet
import numpy as np
import onnx
import pytest
from circlet import commands
from harness import model_of, text_model
from harness.listing import read_model, write_model
from onnx import helper

WIDTH, DEPTH = 64, 14


def deep_quantized_model():
    """Each layer magnifies what has been rounded the other way before it."""
    rng = np.random.default_rng(0)
    constants = {"scale": np.float32(1 / 64), "zero": np.uint8(128)}
    nodes = []

    def rounded(name):
        nodes.append(helper.make_node("QuantizeLinear", [name, "scale", "zero"], [f"{name}q"]))
        nodes.append(
            helper.make_node("DequantizeLinear", [f"{name}q", "scale", "zero"], [f"{name}r"])
        )
        return f"{name}r"

    x = rounded("x")
    for layer in range(DEPTH):
        weight = f"w{layer}"
        constants[weight] = rng.integers(104, 153, (WIDTH, WIDTH), np.uint8)
        nodes.append(
            helper.make_node("DequantizeLinear", [weight, "scale", "zero"], [f"{weight}r"])
        )
        nodes.append(helper.make_node("MatMul", [x, f"{weight}r"], [f"layer{layer}"]))
        x = rounded(f"layer{layer}")
    return model_of(nodes, {"x": np.ones((32, WIDTH), "f")}, [x], constants)


@pytest.fixture
def plant_fault(monkeypatch, tmp_path):
    """Makes the converter read another model than the reference does."""

    def plant(model):
        onnx.save(model, tmp_path / "faulty.onnx")
        convert = commands.convert
        monkeypatch.setattr(
            commands, "convert", lambda _, *rest: convert(tmp_path / "faulty.onnx", *rest)
        )

    return plant


def test_rounding_that_the_reference_shows_too_is_no_fault():
    result = circlet.verify(deep_quantized_model())
    assert (result.ok, result.tolerance) == (True, "quantized")
    assert "through rounding, its runs differ by" in result.notes[0]
    assert max(run.outputs[0].error / run.outputs[0].peak for run in result.runs) > 0.1


def test_a_fault_among_that_rounding_is_traced(plant_fault):
    faulty = deep_quantized_model()
    next(node for node in faulty.graph.node if node.output[0] == "layer3").input[1] = "w2r"
    plant_fault(faulty)
    result = circlet.verify(deep_quantized_model())
    assert (result.ok, result.divergence.node) == (False, "layer3")


def test_the_spread_does_not_hide_an_altered_weight(tmp_path):
    model = deep_quantized_model()
    file = read_model(circlet.convert(model, tmp_path / "out.circle").output)
    [tensor] = [t for t in file.subgraphs[0].tensors if t.name == b"layer9::weight"]
    buffer = file.buffers[tensor.buffer]
    buffer.data = np.concatenate([buffer.data[:1] + 40, buffer.data[1:]])
    result = circlet.verify(model, write_model(file, tmp_path / "altered.circle"))
    assert not result.ok and "'layer9::weight' differs" in result.divergence.message


def noisy_model(middle="Tanh"):
    return text_model(f"""g (float[n, 64] x, float[1] level) => (y, fine) {{
        fine = Neg(x)
        b = {middle}(x)
        noise = RandomNormalLike(b)
        scaled = Mul(noise, level)
        y = Add(b, scaled)
    }}""")


def noise_of(level):
    return {"x": np.linspace(-3, 3, 128).reshape(2, 64), "level": [level]}


@pytest.mark.parametrize(
    "options", [{"target": "litert"}, {"seed_input": "seed"}, {"allow": "seeded-random"}]
)
def test_draws_are_compared_only_as_far_as_they_can_be(tmp_path, options):
    model = noisy_model()
    converted = circlet.convert(model, tmp_path / "out.circle", **options).output
    result = circlet.verify(model, converted)
    assert result.ok and result.notes[0].startswith("'y' can be checked only against")
    assert "through random draws" in result.notes[0]
    assert [output.spread is None for output in result.runs[0].outputs] == [False, True]
    silent = circlet.verify(model, converted, data=noise_of(0))
    assert silent.ok and not silent.notes


@pytest.mark.parametrize("level", [0, 0.01])
def test_a_fault_that_stands_out_from_the_draws_is_traced(plant_fault, level):
    plant_fault(noisy_model("Sigmoid"))
    result = circlet.verify(noisy_model(), data=noise_of(level), seed_input="seed")
    assert [output.ok for output in result.runs[0].outputs] == [False, True]
    assert (result.divergence.node, result.divergence.op) == ("b", "Tanh")
