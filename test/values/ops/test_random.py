import numpy as np
import pytest
from harness import dynamic, model_of, refusal, single_op, text_model
from harness.converter import convert
from harness.runtimes import TARGETS, run_converted
from onnx import helper

COUNT = 40_000
# Six standard errors of a mean of so many values with variance 1, which fresh draws miss less than
# once in a hundred million runs.
MARGIN = 6 / COUNT**0.5


SEEDED = ["--seed-input", "seed"]
FIXED = ["--allow", "seeded-random"]
FORMS = [("litert", []), *((target, flags) for target in TARGETS for flags in (SEEDED, FIXED))]


@pytest.fixture(params=FORMS, ids=lambda form: " ".join([form[0], *form[1]]))
def draw(request, tmp_path):
    """The outputs of a model. Whether they repeat from run to run is checked on the way."""
    target, flags = request.param

    def run(model, feed, more_flags=()):
        conversion = convert(model, tmp_path, target, [*flags, *more_flags])
        assert conversion.exit_code == 0, conversion.stderr
        assert ("seeded-random" in conversion.codes("warnings")) == (flags == FIXED)
        feeds = [feed | {"seed": np.int32([seed])} for seed in (-5, -4, -5)]
        first, second, third = run_converted(conversion, feeds)
        assert np.array_equal(first[0], second[0]) == (flags == FIXED)
        assert np.array_equal(first[0], third[0]) == bool(flags)
        return first

    return run


def assert_standard_and_uncorrelated(values):
    assert abs(values.mean()) < MARGIN
    assert abs(values.std() - 1) < MARGIN
    for lag in (1, 2, 3, 200):
        assert abs(np.mean(values[lag:] * values[:-lag])) < MARGIN


def test_uniform(draw):
    (y,) = draw(*single_op("RandomUniform", shape=[200, 200], low=2.0, high=5.0, seed=7.0))
    assert y.shape == (200, 200) and y.min() >= 2 and y.max() <= 5
    assert_standard_and_uncorrelated((y.ravel() - 3.5) / 3 * 12**0.5)


def test_normal_at_a_dynamic_shape(draw):
    like = dynamic(np.zeros((2, COUNT // 2), np.float32), 2, "n")
    (y,) = draw(*single_op("RandomNormalLike", like, mean=1.0, scale=3.0))
    assert y.shape == like.example.shape
    assert_standard_and_uncorrelated((y.ravel() - 1) / 3)
    assert abs(np.mean(abs(y - 1) < 3) - 0.6827) < MARGIN


def test_nodes_without_a_seed_draw_different_noise(draw):
    nodes = [helper.make_node("RandomNormal", [], [name], shape=[COUNT]) for name in "ab"]
    a, b = draw(model_of(nodes, {}, "ab"), {})
    assert abs(np.mean(a * b)) < MARGIN


def test_bernoulli(draw):
    chances = np.tile(np.float32([0, 0.2, 1]), (COUNT, 1))
    (y,) = draw(*single_op("Bernoulli", dynamic(chances)))
    assert not y[:, 0].any() and y[:, 2].all() and abs(y[:, 1].mean() - 0.2) < MARGIN / 2


def test_multinomial(draw):
    logits = np.float32([[-np.inf, 0, np.log(3), -np.inf]])
    (y,) = draw(*single_op("Multinomial", dynamic(logits), sample_size=COUNT))
    assert set(y.ravel()) == {1, 2} and abs(np.mean(y == 2) - 0.75) < MARGIN / 2


NESTED = """
    g(bool go) => (rows) <int64 count = {3}> {
        rows = Loop(count, "") <body = outer(int64 i, bool c) => (bool more, inner) {
            more = Identity(c)
            inner = Loop(count, "") <body = body(int64 j, bool d) => (bool on, row) {
                on = Identity(d)
                row = If(go) <
                    then_branch = t() => (a) { a = RandomNormal<shape = [COUNT], seed = 1.0>() },
                    else_branch = e() => (b) { b = RandomUniform<shape = [COUNT]>() }>
            }>
        }>
    }""".replace("COUNT", str(COUNT))


@pytest.mark.parametrize("flags", [[], ["--unroll"]])
def test_each_iteration_draws_afresh(draw, flags):
    (rows,) = draw(text_model(NESTED), {"go": np.array(True)}, flags)
    rows = rows.reshape(9, COUNT)
    assert abs(rows @ rows.T / COUNT - np.eye(9)).max() < MARGIN * 2**0.5


def test_neighbouring_seeds_give_unrelated_draws(tmp_path):
    model, _ = single_op("RandomNormal", shape=[COUNT])
    feeds = [{"seed": np.int32([seed])} for seed in range(4)]
    rows = np.concatenate(run_converted(convert(model, tmp_path, "onert", SEEDED), feeds))
    assert abs(rows @ rows.T / COUNT - np.eye(4)).max() < MARGIN * 2**0.5


@pytest.mark.parametrize("target", ["onert", "one"])
def test_a_target_without_a_kernel_refuses_and_names_both_flags(target):
    refused = refusal(single_op("RandomNormal", shape=[2])[0], target)
    assert refused.codes() == ["seeded-random"]
    assert "--seed-input" in refused.stderr and "--allow seeded-random" in refused.stderr


def test_the_seed_needs_a_name_of_its_own():
    model, _ = single_op("Bernoulli", dynamic(np.float32([0.5])))
    for name in ("x0", "y0"):
        assert refusal(model, flags=["--seed-input", name], exit_code=2).codes() == ["bad-usage"]
