"""Finds the layers whose rounding costs most, and lifts them to a higher precision."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import RefusedError
from .accuracy import Error, decibels, least_sqnr, measure
from .calibrate import Case, Findings
from .calibration import FLOAT, Calibration
from .probe import EQUALIZED, QUANTIZED, Activation, Model, Probe

# A few samples are enough to rank layers.
_RANKING_SAMPLES = 4
# Each try to do without a lifted layer is a conversion and a run.
_MOST_RETRIES = 16


@dataclass(eq=False)
class Stage:
    """A layer, with the cheap ops that follow it."""

    activations: list[Activation] = field(default_factory=list)

    @property
    def head(self) -> Activation:
        return self.activations[0]


@dataclass(frozen=True)
class Lift:
    stage: Stage
    precision: str
    float_weights: bool = False


#: Converts and runs the model with some lifts, and gives the SQNR of its worst output.
Trial = Callable[[Sequence[Lift]], float]


def stages_of(probe: Probe, calibration: Calibration) -> list[Stage]:
    """Those that round anything, in the graph's order. An op goes with its latest operand."""
    stages: list[Stage] = []
    places: dict[str, int] = {}
    for activation in probe.activations.values():
        if activation.op == "input":
            continue
        place = max((places[key] for key in activation.operands if key in places), default=None)
        is_part = place is not None and stages[place].head.node == activation.node
        if place is None or ((activation.is_product or activation.weights) and not is_part):
            place = len(stages)
            stages.append(Stage())
        places[activation.key] = place
        stages[place].activations.append(activation)
    return [
        stage
        for stage in stages
        if any(a.precision != FLOAT or a.weights in calibration.weights for a in stage.activations)
    ]


def lifted(calibration: Calibration, lifts: Iterable[Lift]) -> Calibration:
    precisions, weights = dict(calibration.precisions), dict(calibration.weights)
    for lift in lifts:
        for activation in lift.stage.activations:
            if precisions.get(activation.key) != FLOAT:
                precisions[activation.key] = lift.precision
            if lift.float_weights:
                weights.pop(activation.weights, None)
    return replace(calibration, precisions=precisions, weights=weights)


class Inspector:
    """Looks into the quantised model, on the first samples of those that were set aside."""

    def __init__(self, model: Model, findings: Findings, cases: Iterable[Case]) -> None:
        self._model, self._limits = model, findings.limits
        self._cases = list(itertools.islice(cases, _RANKING_SAMPLES))

    def trace(self, calibration: Calibration) -> tuple[Probe, dict[str, float]]:
        """The quantised model's probe, and the noise that has built up in each of its tensors."""
        with (
            self._model.probe(EQUALIZED, replace(calibration, weights={})) as exact,
            self._model.probe(QUANTIZED, calibration) as rounded,
        ):
            errors = {key: Error() for key in rounded.activations}
            for case in self._cases:
                expected, actual = exact.session.run(case.sample), rounded.session.run(case.sample)
                for key, each in rounded.activations.items():
                    ours, theirs = each.output, exact.activations[key].output
                    if ours is not None and theirs is not None:
                        errors[key].add(
                            self._limits.apply(each, actual[ours]),
                            self._limits.apply(each, expected[theirs]),
                            each.may_be_masked,
                        )
        shown = (key for key, each in rounded.activations.items() if each.output is not None)
        return rounded, {key: errors[key].noise for key in shown}

    def sqnr_of_alone(self, stage: Stage, probe: Probe, calibration: Calibration) -> float:
        """That of the worst output, if only this stage is quantised."""
        own = {each.key for each in stage.activations}
        weights = {each.weights for each in stage.activations} & calibration.weights.keys()
        others = {key: FLOAT for key in probe.activations if key not in own}
        alone = replace(
            calibration,
            precisions={**calibration.precisions, **others},
            weights={key: calibration.weights[key] for key in weights},
        )
        with self._model.probe(QUANTIZED, alone, {"only-outputs": []}) as trial:
            return least_sqnr(measure(trial.session, trial.report, self._cases))


def by_suspicion(stages: Sequence[Stage], probe: Probe, noise: Mapping[str, float]) -> list[Stage]:
    """A guess at the order of their cost. Early in a network, a costly stage multiplies the noise,
    and later on it adds much to it. So the two orders take turns."""

    # A tensor that is not measured has the noise of its operands, which come before it.
    levels: dict[str, float] = {}
    for key, each in probe.activations.items():
        inherited = max((levels[operand] for operand in each.operands), default=0)
        levels[key] = noise.get(key, inherited)
    level = levels.__getitem__

    before = {stage: max(map(level, stage.head.operands), default=0) for stage in stages}
    after = {stage: max(level(each.key) for each in stage.activations) for stage in stages}
    by_factor = sorted(stages, key=lambda s: decibels(after[s]) - decibels(before[s]))
    by_amount = sorted(stages, key=lambda s: before[s] - after[s])
    return list(dict.fromkeys(itertools.chain(*zip(by_factor, by_amount, strict=True))))


def allowed_lifts(candidates: Sequence[Lift], sqnr_with: Trial) -> tuple[Sequence[Lift], float]:
    """Leaves out those to a type that the device refuses. Gives the SQNR with all the others."""
    try:
        return candidates, sqnr_with(candidates)
    except RefusedError as refusal:
        refused = {node for each in refusal.blockers for node in (each.node, *each.nodes)}
        others = [
            lift
            for lift in candidates
            if lift.precision == FLOAT or refused.isdisjoint(a.node for a in lift.stage.activations)
        ]
        if len(others) == len(candidates):
            raise
    return allowed_lifts(others, sqnr_with)


def fewest_lifts(candidates: Sequence[Lift], sqnr_with: Trial, goal: float) -> list[Lift]:
    """The shortest start of `candidates` that reaches the goal, less those it can do without.
    All of them together must reach it."""

    def reaches(lifts: Sequence[Lift]) -> bool:
        try:
            return sqnr_with(lifts) >= goal
        except RefusedError:
            return False

    count = bisect.bisect_left(
        range(len(candidates)), True, lo=1, key=lambda count: reaches(candidates[:count])
    )
    lifts = list(candidates[:count])
    for lift in lifts[-2::-1][:_MOST_RETRIES]:
        others = [each for each in lifts if each is not lift]
        if reaches(others):
            lifts = others
    return lifts
