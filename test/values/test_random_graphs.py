"""The first seeds of the random graphs, and the tool that tries them."""

import itertools
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
from harness import run_circlet
from random_graphs import Verdict, conversion, generate, shrink, try_together, worst_outcomes
from random_graphs.campaign import Summary, try_seeds
from random_graphs.draft import Draft
from random_graphs.tensor import Unfit, peak
from random_graphs.traits import Trait, traits_of

GRAPHS = 250
GRAPHS_PER_TEST = 50
MAY_BE_REFUSED = {98}  # It computes with an f64 input.


def seeds_with(*traits):
    return (seed for seed in itertools.count() if traits_of(seed) == set(traits))


def draft_with(*traits):
    return Draft(next(seeds_with(*traits)), [21])


def fed(g, values, dtype=np.float32):
    return g.given([np.asarray(values, dtype)] * g.feeds)


@pytest.mark.parametrize("first", range(0, GRAPHS, GRAPHS_PER_TEST))
def test_graphs_run_right(first):
    findings = list(try_together(range(first, first + GRAPHS_PER_TEST), shrinks=False))
    assert not [str(finding) for finding in findings if finding.verdict.is_fault]
    refused = [finding for finding in findings if finding.verdict is Verdict.REFUSED]
    assert not [str(finding) for finding in refused if finding.seed not in MAY_BE_REFUSED]


@pytest.mark.parametrize("seed", range(10))
def test_a_seed_gives_one_valid_graph(seed):
    case = generate(seed)
    onnx.checker.check_model(case.model)
    assert case.model == generate(seed).model


def changes_broadcast(case):
    """Whether an operand changes its shape between two runs, and the result does not."""
    return any(
        step.results[0].examples[a].shape == step.results[0].examples[b].shape
        and any(tensor.examples[a].shape != tensor.examples[b].shape for tensor in step.reads)
        for step in case.steps
        if step.op in ("Add", "Sub", "Mul", "Div")
        for a, b in itertools.pairwise(case.runs)
    )


def shares_a_name(case):
    shapes = case.declared_shapes.items()
    dims = {dim for t, names in shapes for dim, n in zip(t.dims, names, strict=True) if n == "n"}
    return len(dims) > 1


def compresses_exactly(case, folder):
    trials = [conversion.Trial(each, "litert", 1) for each in (case, without_weights(case))]
    small, plain = (done.report for done in conversion.convert_all(trials, folder))
    return small["ok"] and small["bytes"] < plain["bytes"] - 1500 and small["weight_error"] == 0


def without_weights(case):
    return case.with_options(replace(case.options, weights=None))


SIGNS = {
    Trait.BROADCASTS: changes_broadcast,
    Trait.SHARED_NAMES: shares_a_name,
    Trait.EMPTY_INPUTS: lambda case: any("=0.." in bound for bound in case.bounds),
    Trait.WIDE_INTEGERS: lambda case: any(peak(t.examples[0]) > 2**53 for t in case.outputs),
    Trait.NON_FINITE: lambda case: not all(t.is_finite for t in case.outputs),
    Trait.LARGE: lambda case: any(max(t.examples[0].shape, default=0) > 2048 for t in case.inputs),
}


@pytest.mark.parametrize("trait", Trait)
def test_a_trait_shows_in_its_graphs(trait, tmp_path):
    shows = SIGNS.get(trait, lambda case: compresses_exactly(case, tmp_path))
    assert any(shows(generate(seed)) for seed in itertools.islice(seeds_with(trait), 8))


def test_the_reference_is_exact_past_what_a_double_holds():
    g = draft_with(Trait.WIDE_INTEGERS)
    x = fed(g, [2**60 + 1, 2], np.int64)
    assert g.add("ReduceSum", x).examples[0].tolist() == [2**60 + 3]
    assert g.add("Mod", x, g.constant(4), fmod=1).examples[0].tolist() == [1, 2]


@pytest.mark.parametrize("op", ["ReduceMax", "GlobalMaxPool"])
def test_the_reference_keeps_nan_in_a_maximum(op):
    g = draft_with(Trait.NON_FINITE)
    for values in itertools.permutations([1, 2, np.nan]):
        assert np.isnan(g.add(op, fed(g, [[values]])).examples[0]).all()


def test_infinity_goes_only_where_it_is_promised():
    g = draft_with(Trait.NON_FINITE)
    x = fed(g, [[2, 0]])
    quotient, logarithm = g.add("Reciprocal", x), g.add("Log", x)
    assert g.promise.may_output(quotient)
    assert not g.promise.may_output(g.add("Exp", logarithm))
    with pytest.raises(Unfit):
        g.add("MatMul", quotient, fed(g, [1, 1]))
    replaced = g.add("Where", g.add("IsInf", logarithm), g.number(3), logarithm)
    assert g.add("MatMul", replaced, fed(g, [0, 1])).examples[0].tolist() == [3]


def test_near_ties_and_subnormals_are_turned_down():
    g = draft_with()
    g.add("ArgMax", fed(g, [1, 1, 0]), axis=0)
    g.add("ArgMax", g.add("Exp", fed(g, [1, 1.01, 0])), axis=0)
    for _ in range(50):  # Random errors alone would now and then keep the order.
        with pytest.raises(Unfit):
            g.add("ArgMax", g.add("Exp", fed(g, [1, 1.0000005, 0])), axis=0)
    with pytest.raises(Unfit):
        g.add("Exp", fed(g, [-50, -51]))


def test_a_failure_shrinks_to_the_node_at_fault():
    case = next(case for case in map(generate, seeds_with()) if len(case.steps) > 20)
    step = next(step for step in case.steps[10:] if step.results[0].dtype == np.float32)
    result = step.results[0]
    result.examples = [example + 100 for example in result.examples]
    case = replace(case, outputs=list(dict.fromkeys([*case.outputs, result])))

    outcome = shrink(*worst_outcomes([case]))
    least = outcome.trial.case
    assert outcome.verdict is Verdict.WRONG
    assert len(least.steps) == 1
    assert result in [*least.inputs, *least.outputs]


def test_a_crash_of_the_converter_is_laid_on_its_own_graph(monkeypatch):
    def crashing(command, manifest, *arguments):
        if "unroll" in manifest.read_text():
            return subprocess.CompletedProcess([], -11, "", "")
        return run_circlet(command, manifest, *arguments)

    monkeypatch.setattr(conversion, "run_circlet", crashing)
    case = generate(next(seeds_with()))
    cases = [case.with_options(replace(case.options, unrolls=on)) for on in (False, True)]
    assert [one.verdict for one in worst_outcomes(cases)] == [Verdict.PASSED, Verdict.CRASHED]


def test_a_failure_of_the_generator_loses_only_its_seed():
    # numpy takes no negative seed.
    summary = Summary(list(try_seeds([-1, next(seeds_with())], jobs=1)))
    assert [finding.verdict for finding in summary.findings] == [Verdict.LOST, Verdict.PASSED]
    assert str(summary).endswith("faults: -1")
