"""The steps of quantising a model, in order."""

import difflib
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import onnx
from threadpoolctl import threadpool_limits

from .. import commands
from ..errors import RefusedError, invalid
from ..options import Flags
from ..results import Accuracy, Diagnostic, LayerCost, LiftedLayer, Quantization
from ..verification.arrays import is_integral, numpy_type
from . import layers, rounding
from .accuracy import least_sqnr, measure
from .calibrate import Calibrator, Case
from .calibration import FLOAT, Calibration
from .layers import Inspector, Lift, Stage
from .page import Page
from .probe import PREPARED, QUANTIZED, Model, Probe
from .progress import Progress
from .samples import Data, Samples
from .session import RUNTIMES, Session, can_run, sample_inputs
from .text import PRECISIONS
from .texts import Texts

_DTYPES = {name: dtype for dtype, name in PRECISIONS.items() if dtype != FLOAT}
_LOW_SQNR = 10
_LOW_AGREEMENT = 0.5
_LAYERS_TRIED = 5


@dataclass(frozen=True)
class Settings:
    data: Data
    mean: Sequence[float] | None
    std: Sequence[float] | None
    activations: str | None
    keep_float: Sequence[str]
    min_sqnr: float | None
    report: Path | None
    save_calibration: Path | None
    progress: bool


def quantize_file(
    path: Path, output: Path | None, flags: Flags, settings: Settings
) -> Quantization:
    _check_usage(flags, settings)
    _check_destinations(path, output, flags, settings)
    # BLAS's own threads gain little on these small products, and spin on a busy machine.
    with threadpool_limits(1, "blas"), tempfile.TemporaryDirectory(prefix="circlet-") as scratch:
        texts = Texts(path, flags) if "cache" in flags else None
        model = Model(path, texts.flags if texts else flags, Path(scratch))
        progress = Progress(settings.progress)
        wanted = {"activations": [_DTYPES[settings.activations]]} if settings.activations else {}
        with model.probe(PREPARED, None, wanted) as prepared:
            _check_nodes(settings.keep_float, prepared, path)
            _check_goal(settings.min_sqnr, prepared)
            inputs = sample_inputs(prepared.report, flags.get("seed-input", []))
            samples = Samples(
                settings.data, inputs, model.scratch, settings.mean, settings.std, texts
            )
            calibrator = Calibrator(model, prepared, samples, progress)
            findings = calibrator.calibrate(settings.keep_float)
        calibration, cases = findings.calibration, calibrator.held_out
        target = prepared.report["target"]

        def sqnr_with(lifts: Sequence[Lift]) -> float:
            trial = layers.lifted(findings.calibration, lifts)
            return least_sqnr(_accuracy(model, target, trial, cases)[0])

        outputs, runtime = _accuracy(model, target, calibration, cases)
        inspector = Inspector(model, findings, cases)
        probe, noise = inspector.trace(calibration)
        stages = layers.by_suspicion(layers.stages_of(probe, calibration), probe, noise)
        goal = -math.inf if settings.min_sqnr is None else settings.min_sqnr
        must_lift = least_sqnr(outputs) < goal
        tried = stages if must_lift else stages[: _LAYERS_TRIED * _gives_reals(prepared)]
        alone = {
            stage: inspector.sqnr_of_alone(stage, probe, calibration)
            for stage in progress(tried, "layers")
        }
        ranked = sorted(alone, key=alone.__getitem__)

        lifts: list[Lift] = []
        if must_lift:
            candidates, best = layers.allowed_lifts(_candidates(ranked, flags, prepared), sqnr_with)
            if best < goal:
                raise _missed(goal, best, bool(candidates), flags)
            lifts = layers.fewest_lifts(candidates, sqnr_with, goal)
            calibration = layers.lifted(calibration, lifts)
            outputs, runtime = _accuracy(model, target, calibration, cases)
            probe, noise = inspector.trace(calibration)

        saved = calibration.write(model.scratch / "calibration")
        conversion = commands.convert(path, output, flags | {"calibration": [str(saved)]})
        if settings.save_calibration:
            _copy(saved, settings.save_calibration)
        result = Quantization(
            conversion=conversion,
            activations=PRECISIONS[calibration.header["activations"]],
            runtime=runtime,
            samples=calibrator.used,
            held_out=len(samples) - calibrator.used,
            outputs=outputs,
            costliest=tuple(
                LayerCost(stage.head.node, stage.head.op, alone[stage])
                for stage in ranked[:_LAYERS_TRIED]
            ),
            lifted=_lifted_layers(lifts),
            float_nodes=_float_nodes(probe, calibration),
            warnings=(
                *(_with_cut(warning, path) for warning in conversion.warnings),
                *_warnings(outputs, _remedy(prepared)),
            ),
        )
        if settings.report:
            page = Page(result, findings, probe, noise, alone)
            page.write(settings.report, f"{path.name}, quantised for {target}", model.scratch)
        return result


def _check_usage(flags: Flags, settings: Settings) -> None:
    def usage(message: str, hint: str = "See 'circlet quantize --help'.") -> Exception:
        return invalid("bad-usage", message, hint)

    if "calibration" in flags:
        raise usage("quantize makes a calibration, and reads none", "Use 'circlet convert'.")
    if "entry" in flags:
        raise usage("quantize takes one model, so not --entry")
    if settings.activations not in (None, *_DTYPES):
        raise usage(f"--activations takes {', '.join(_DTYPES)}, not '{settings.activations}'")
    numbers = [*(settings.mean or ()), *(settings.std or ()), settings.min_sqnr or 0]
    if not all(map(math.isfinite, numbers)):
        raise usage("--mean, --std and --min-sqnr take finite numbers")
    if settings.keep_float and "full-integer" in flags:
        raise usage("--keep-float leaves floats, which --full-integer refuses")
    if (weights := flags.get("weights", [FLOAT])[-1]) == FLOAT:
        if "cache" in flags:
            message = "a decoder with --cache keeps its activations in floats"
            raise usage(message, "Add --weights int4 for litert, or --weights q4_0 for onert.")
        return
    if weights not in rounding.BLOCK_FORMATS:
        message = f"samples help only --weights {' and '.join(rounding.BLOCK_FORMATS)}"
        raise usage(message, f"Use 'circlet convert --weights {weights}'.")
    if (
        settings.activations
        or settings.keep_float
        or settings.min_sqnr is not None
        or "full-integer" in flags
    ):
        raise usage(
            "--weights leaves the activations in floats, so it goes with none of --activations, "
            "--full-integer, --keep-float and --min-sqnr"
        )


def _check_destinations(model: Path, output: Path | None, flags: Flags, settings: Settings) -> None:
    """Before the work, which may take minutes."""
    data = settings.data if isinstance(settings.data, list | tuple) else [settings.data]
    taken = {Path(p).resolve() for p in (model, *data) if isinstance(p, str | os.PathLike)}
    if output is None and model.name:
        taken |= {model.with_suffix(suffix).resolve() for suffix in (".circle", ".tflite")}
    for path in filter(None, (output, settings.report, settings.save_calibration)):
        if path.resolve() in taken:
            raise _unwritable(path, "the command has another use for that file")
        if not path.absolute().parent.is_dir():
            raise _unwritable(path, "its folder does not exist")
        if path.is_dir() and not (path is output and "package" in flags):
            raise _unwritable(path, "it is a folder")
        taken.add(path.resolve())


def _unwritable(path: Path, reason: str | None) -> Exception:
    hint = "Choose another path, in a folder that exists, is writable and has room."
    return invalid("unwritable-output", f"cannot write '{path}': {reason}", hint)


def _copy(source: Path, destination: Path) -> None:
    try:
        shutil.copyfile(source, destination)
    except OSError as error:
        raise _unwritable(destination, error.strerror) from None


def _check_nodes(names: Sequence[str], probe: Probe, path: Path) -> None:
    known = {each.node for each in probe.activations.values() if each.op != "input"}
    for name in sorted(set(names) - known):
        if any(node.name == name for node in _nodes_of(path)):
            message = f"the node '{name}' computes no floats of its own, or is folded into another"
            raise invalid("bad-usage", message, "Name the layer that it goes with.")
        close = difflib.get_close_matches(name, known, 1)
        hint = f"Did you mean '{close[0]}'?" if close else "--report lists the nodes."
        raise invalid("bad-usage", f"--keep-float: the model has no node '{name}'", hint)


def _gives_reals(probe: Probe) -> bool:
    return not all(is_integral(numpy_type(each["dtype"])) for each in probe.report["outputs"])


def _check_goal(goal: float | None, probe: Probe) -> None:
    if goal is not None and not _gives_reals(probe):
        message = "--min-sqnr measures float outputs, and the model has none"
        raise invalid("bad-usage", message, "Make its scores an output with --outputs.")


def _nodes_of(path: Path) -> Iterable[onnx.NodeProto]:
    nodes: Iterable[onnx.NodeProto] = onnx.load(path, "protobuf", False).graph.node
    return nodes


def _accuracy(
    model: Model, target: str, calibration: Calibration, cases: Iterable[Case]
) -> tuple[tuple[Accuracy, ...], str]:
    """Also gives what it was measured on."""
    with model.converted(calibration) as report:
        if can_run(target, Path(report["output"])):
            return measure(Session(report, target), report, cases), RUNTIMES[target]
    with model.probe(QUANTIZED, calibration, {"only-outputs": []}) as probe:
        return measure(probe.session, probe.report, cases), "a simulation"


def _candidates(ranked: Sequence[Stage], flags: Flags, prepared: Probe) -> list[Lift]:
    """The cheaper lifts come first. On a CPU, floats are faster than 16 bits; NPUs have none."""
    lifts = []
    is_for_npu = "full-integer" in flags or "profile" in flags or flags.get("target") == ["one"]
    if is_for_npu and _can_widen(prepared):
        lifts += [Lift(stage, "i16") for stage in ranked]
    if "full-integer" not in flags:
        lifts += [Lift(stage, FLOAT) for stage in ranked]
        lifts += [Lift(stage, FLOAT, float_weights=True) for stage in ranked]
    return lifts


def _missed(goal: float, best: float, has_lifted: bool, flags: Flags) -> RefusedError:
    state = "all that can be lifted" if has_lifted else "no wider type to lift a layer to"
    message = f"with {state}, the SQNR is {best:.1f} dB, not {goal:g}"
    other = "leave out --full-integer" if "full-integer" in flags else "convert the float model"
    return RefusedError([Diagnostic("accuracy-goal", message, f"Ask for less, or {other}.")])


def _lifted_layers(lifts: Sequence[Lift]) -> tuple[LiftedLayer, ...]:
    highest = {lift.stage: lift for lift in lifts}
    return tuple(
        LiftedLayer(stage.head.node, stage.head.op, PRECISIONS[lift.precision], lift.float_weights)
        for stage, lift in highest.items()
    )


def _float_nodes(probe: Probe, calibration: Calibration) -> dict[str, str]:
    if calibration.header["activations"] == FLOAT:
        return {}
    computed = (each for each in probe.activations.values() if each.op != "input")
    return {each.node: each.op for each in computed if each.precision == FLOAT}


def _with_cut(warning: Diagnostic, path: Path) -> Diagnostic:
    """Only the ONNX file still has the names of the tensors that a node joins."""
    if warning.code == "joined-ranges":
        for node in _nodes_of(path):
            if warning.node in (node.name, *node.output):
                cut = f"--outputs {','.join(node.input)}"
                return replace(warning, message=f"{warning.message}; cut the model with {cut}")
    return warning


def _can_widen(prepared: Probe) -> bool:
    return "i16" in prepared.schemes and prepared.header["activations"] != "i16"


def _remedy(prepared: Probe) -> str:
    if prepared.header["activations"] == FLOAT:
        return "a wider format"
    lifting = "--min-sqnr 20" if _gives_reals(prepared) else "--keep-float"
    return lifting + ", or --activations int16" * _can_widen(prepared)


def _warnings(outputs: Sequence[Accuracy], remedy: str) -> list[Diagnostic]:
    """Integers count only where there is nothing else: a list of positions changes with any tie."""
    messages = [
        f"'{each.name}' has an SQNR of only {each.sqnr:.1f} dB"
        for each in outputs
        if each.sqnr is not None and each.sqnr < _LOW_SQNR
    ]
    if all(each.sqnr is None for each in outputs):
        messages = [
            f"only {each.top1:.1%} of '{each.name}' agrees with the float model"
            for each in outputs
            if each.top1 is not None and each.top1 < _LOW_AGREEMENT
        ]
    hint = (
        "Check that the samples are real inputs, prepared as in the application. "
        f"Then try {remedy}. --report shows where the error arises."
    )
    return [Diagnostic("low-accuracy", message, hint) for message in messages]
