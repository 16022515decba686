"""The steps of a verification, in order."""

import contextlib
import functools
import math
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .. import commands
from ..errors import CircletError, invalid
from ..options import Flags, with_values
from ..results import Decoding, Divergence, Run, Verification
from . import cases as case_sources
from . import graph, luci, tolerance
from .alteration import first_alteration
from .binding import Binding
from .bisection import Bisection
from .cases import Case, RandomCases
from .converted import ConvertedFile
from .data import Source
from .decoder import decoder_in
from .file_options import options_of
from .generation import decoding_of, verify_generation
from .latency import best_milliseconds
from .model_file import load_model
from .reference import Reference
from .runner import Runner
from .trial import Bench, Finding, Subject, convert_into
from .values import FeedMaker


@dataclass(frozen=True)
class Settings:
    data: Sequence[Source]
    rtol: float | None
    atol: float | None
    seed: int

    def __post_init__(self) -> None:
        for name, value in (("rtol", self.rtol), ("atol", self.atol), ("seed", self.seed)):
            if value is not None and not 0 <= value < math.inf:
                raise invalid("bad-usage", f"--{name} cannot be {value}", "Give 0 or more.")


def verify_file(
    path: Path, converted: Path | None, flags: Flags, settings: Settings
) -> Verification:
    with (
        tempfile.TemporaryDirectory(prefix="circlet-") as scratch,
        contextlib.closing(Runner()) as runner,
    ):
        folder, notes = Path(scratch), []
        file = ConvertedFile(converted or convert_into(folder, path, flags).output)
        if "calibration" in (file.options or {}):
            message = "the file is quantised from samples, so it cannot match the float model"
            raise invalid("bad-usage", message, "'circlet quantize' measures how near it comes.")
        if file.runtime == "onert" and file.path.suffix != ".circle":
            notes.append("onert loads this file only if its name ends in .circle")
            file = ConvertedFile(Path(shutil.copy(file.path, folder / "renamed.circle")))
        if "entry" in (file.options or {}):
            message = "the file holds several models, and verify compares one"
            raise invalid(
                "bad-usage", message, "Verify each model by itself, with the same options."
            )
        search = folder / "search"
        search.mkdir()
        flags = options_of(file, path, flags, search) if converted else flags
        file.choose_runtime(flags)
        subject = _subject(path, flags)
        if file.options is None:
            subject = _with_fixed_sizes(subject, file)
        bench = Bench(runner, _tolerance(subject).overridden(settings.rtol, settings.atol))
        notes += _thread_notes(file)
        if "cache" in flags:
            return _verify_cached(subject, file, bench, settings, notes)

        reference = subject.reference([tensor.name for tensor in subject.shapes.outputs])
        binding = _bind(subject, file)
        cases = _cases(subject, binding, reference, settings, notes)
        findings = bench.run(binding, cases, reference, timed=True)

        images = sorted(binding.channels_last)
        subject = replace(subject, flags=with_values(subject.flags, "nhwc", images))
        alteration = first_alteration(subject, file, search) if converted else None
        if alteration and file.options is not None and _spread_notes(findings, reference):
            # The spread excuses rounding and draws, and must not hide a changed weight.
            findings = bench.run(binding, cases, None, timed=True)
        notes += _spread_notes(findings, reference)
        runs = [
            _run(case, finding, reference) for case, finding in zip(cases, findings, strict=False)
        ]

        divergence = None
        if failed := [index for index, run in enumerate(runs) if not run.ok]:
            _require_faithful_runtime(subject, file)
            failing = cases[: failed[0] + 1]
            divergence = _locate(subject, bench, reference, failing, alteration, search)
        elif alteration:
            # A changed weight may hide within the tolerance, or on a path that no input took.
            place = f"at {alteration.op} '{alteration.node}', " if alteration.node else ""
            notes.append(f"{place}{alteration.message}")
        if failed and "profile" in (file.options or {}) and "profile" not in subject.flags:
            notes.append("the file was converted with a profile; give --profile to repeat that")
        if failed and subject.flags.get("target") == ["one"] and file.runtime == "onert":
            notes.append(
                "files for the target 'one' may hold operators that onert cannot run; "
                "ONE's interpreter, if it is installed, runs those with static shapes and no loop"
            )
        if failed and "mask-value" in subject.flags:
            notes.append("--mask-value changes the rows of a softmax that are wholly masked")
        return Verification(
            ok=not failed,
            reference=reference.name,
            runtime=file.runtime,
            tolerance=bench.tolerance.name,
            runs=tuple(runs),
            divergence=divergence,
            notes=tuple(notes),
            decoding=_decoding(subject, cases, findings, runs),
        )


def _require_faithful_runtime(subject: Subject, file: ConvertedFile) -> None:
    """onert stands in for ONE's interpreter, but its own RMS_NORM is wrong at most ranks."""
    is_stand_in = subject.flags.get("target") == ["one"] and file.runtime == "onert"
    if is_stand_in and file.has_operator("RMS_NORM"):
        message = "only ONE's interpreter can judge this file, since onert miscomputes its RMS_NORM"
        hint = (
            f"Name the folder of ONE's programs in {luci.FOLDER_VARIABLE}, and fix all sizes; "
            "or verify a conversion with --disable recognize-rms-norm."
        )
        raise invalid("missing-package", message, hint)


def _verify_cached(
    subject: Subject, file: ConvertedFile, bench: Bench, settings: Settings, notes: list[str]
) -> Verification:
    if settings.data:
        message = "with --cache, the inputs are a text that the model writes"
        raise invalid("bad-usage", message, "Leave out --data; --seed gives another text.")
    runs, decoding = verify_generation(subject, file, bench, settings.seed)
    if not (ok := all(run.ok for run in runs)):
        notes.append("to find the node at fault, verify the model without --cache")
    return Verification(
        ok,
        "onnxruntime",
        file.runtime,
        bench.tolerance.name,
        tuple(runs),
        None,
        tuple(notes),
        decoding,
    )


def _decoding(
    subject: Subject, cases: Sequence[Case], findings: Sequence[Finding], runs: Sequence[Run]
) -> Decoding | None:
    decoder = decoder_in(subject.shapes)
    if decoder is None:
        return None
    ran = [each for each in zip(cases, findings, runs, strict=False) if each[1].results]
    return decoding_of(
        [(found.results[decoder.logits], case.expected[decoder.logits]) for case, found, _ in ran],
        [(case.feed[decoder.tokens].size, run) for case, _, run in ran],
    )


def _thread_notes(file: ConvertedFile) -> list[str]:
    if file.runtime != "onert" or not file.has_ggml_blocks():
        return []
    return ["run this file with NUM_THREADS=1, as here, unless onert has its cores to itself"]


def _subject(path: Path, flags: Flags) -> Subject:
    shapes = commands.shapes(path, flags)
    [weights] = flags.get("weights", ["f32"])
    if "nhwc" in flags or weights != "f32":
        # Only the converter knows what `all` stands for, and whether it has any weight to round.
        verdict = commands.check(path, flags)
        flags = with_values(flags, "nhwc", verdict.report["channels_last"])
        if verdict.ok and all(each.code != "compressed-weights" for each in verdict.warnings):
            weights = "f32"
    model = load_model(path, flags)
    if "value" in flags:
        graph.fix_inputs(model, [tensor.name for tensor in shapes.inputs], flags["value"])
    return Subject(path, model, flags, shapes, weights)


def _with_fixed_sizes(subject: Subject, file: ConvertedFile) -> Subject:
    """For a file that records no options."""
    flags = dict(subject.flags)
    sizes = _bind(subject, file).fixed_sizes()
    if not sizes:
        return replace(subject, flags=flags)
    others = [word for word in flags.get("dim", []) if word.rpartition("=")[0] not in sizes]
    flags["dim"] = others + [f"{symbol}={size}" for symbol, size in sizes.items()]
    return replace(subject, flags=flags, shapes=commands.shapes(subject.path, flags))


def _bind(subject: Subject, file: ConvertedFile) -> Binding:
    outputs = [tensor.name for tensor in subject.shapes.outputs]
    flags, recorded = subject.flags, file.options
    narrowed = recorded is not None and any(
        flags.get(name) != recorded.get(name) for name in ("dim", "shape")
    )
    return Binding(file, subject.shapes.inputs, outputs, flags.get("nhwc", ()), narrowed)


def _tolerance(subject: Subject) -> tolerance.Tolerance:
    causes = [tolerance.OF_WEIGHTS[subject.weights]]
    if graph.computes_in_half(subject.model):
        causes.append(tolerance.HALF)
    if graph.rounds_activations(subject.model):
        causes.append(tolerance.QUANTIZED)
    return tolerance.widest(*causes)


def _cases(
    subject: Subject, binding: Binding, reference: Reference, settings: Settings, notes: list[str]
) -> list[Case]:
    """The cases to run. Adds to `notes` what the user should know about them."""
    if settings.data:
        proposed = case_sources.given(settings.data, subject.shapes, reference)
    else:
        maker = FeedMaker(subject.model.graph, subject.shapes, settings.seed)
        proposed = RandomCases(subject.shapes, maker, reference).draw()

    cases = []
    for case in proposed:
        if binding.file.runtime == "onert" and not all(a.size for a in binding.to_file(case.feed)):
            notes.append(f"'{case.name}' is left out: onert cannot be fed an empty tensor")
            continue
        cases.append(case)
        if case.has_nan():
            notes.append(f"the reference gives NaN on '{case.name}', so it proves little")
    if not cases:
        raise invalid("bad-data", notes[-1], "Give inputs that are not empty.")
    return cases


def _spread_notes(findings: Sequence[Finding], reference: Reference) -> list[str]:
    """For the outputs that pass, but would not by the tolerance alone."""
    outputs = [output for finding in findings for output in finding.outputs]
    spreads = {output.name: output.spread for output in outputs if output.ok and output.spread}
    if not spreads:
        return []
    name, spread = next(iter(spreads.items()))
    others = f" and {len(spreads) - 1} more" if len(spreads) > 1 else ""
    cause = "random draws" if graph.draws(reference.model) else "rounding"
    return [
        f"'{name}'{others} can be checked only against the reference's own spread: "
        f"through {cause}, its runs differ {spread}"
    ]


def _run(case: Case, finding: Finding, reference: Reference) -> Run:
    return Run(
        name=case.name,
        ok=finding.ok,
        sizes=case.sizes,
        outputs=finding.outputs,
        reference_ms=best_milliseconds(functools.partial(reference.run, case.feed)),
        runtime_ms=finding.milliseconds,
        failure=finding.failure,
    )


def _locate(
    subject: Subject,
    bench: Bench,
    reference: Reference,
    cases: list[Case],
    alteration: Divergence | None,
    folder: Path,
) -> Divergence:
    """Only the last of the cases fails, perhaps for what the others left in the session."""
    try:
        fresh = convert_into(folder, subject.path, subject.flags)
    except CircletError as error:
        message = f"circlet does not convert this model: {error.blockers[0]}"
        return Divergence(None, None, message, error.blockers[0].hint)
    binding = _bind(subject, ConvertedFile(fresh.output))
    whole = bench.run(binding, cases, reference)[-1]
    if whole.ok:
        return alteration or Divergence(
            None,
            None,
            "a fresh conversion is right, but has other operators than this file",
            "Convert it again, or pass the options that it was converted with to find the node.",
        )
    if not bench.run(binding, cases[-1:], reference)[0].ok:
        cases = cases[-1:]
    wrong = [output.name for output in whole.outputs if not output.ok] or binding.outputs
    return Bisection(subject, bench, cases, wrong, folder).search(whole) or Divergence(
        None, None, "the wrong outputs are constants", "If that is no rounding, please report it."
    )
