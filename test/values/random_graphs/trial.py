"""Converts a case, runs the file, and compares with the reference."""

import enum
import itertools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from circlet.verification.runner import Job
from harness import TARGETS, assert_close, convert
from harness.runtimes import shared_runner

from .draft import ANY
from .rounding import is_near

LEVELS = ["-O1", "-O0"]
HANG_SECONDS = 15


class Verdict(enum.Enum):
    PASSED = "passed"
    REFUSED = "refused"
    CRASHED = "crashed"  # The converter did, or it called the valid graph invalid.
    BROKEN = "broken"  # The runtime cannot run the file, or hangs.
    WRONG = "wrong"
    LOST = "lost"  # The generator failed, so nothing was tried.

    @property
    def is_fault(self):
        return self not in (Verdict.PASSED, Verdict.REFUSED)


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    target: str
    level: str
    detail: str = ""
    codes: tuple = ()  # Of a refusal.

    def __str__(self):
        return f"{self.verdict.value} for {self.target} at {self.level}: {self.detail}"


def example(tensor, run, images):
    """As the file takes or gives it."""
    array = tensor.examples[run]
    return np.moveaxis(array, 1, -1) if tensor.name in images else array


def run_file(case, conversion, images):
    """The outputs of each run, all from one session."""
    by_name = {tensor.name: tensor for tensor in case.inputs}
    inputs = [by_name[entry["name"]] for entry in conversion.report["inputs"]]
    runs = [[example(t, run, images) for t in inputs] for run in case.runs_on(conversion.target)]
    job = Job(conversion.target, conversion.path, runs, timeout_seconds=HANG_SECONDS)
    outcome = shared_runner().run(job)
    assert outcome.failure is None, f"in run {len(outcome.results)}: {outcome.failure}"
    return [result.outputs for result in outcome.results]


def assert_right(actual, expected, step):
    assert expected.dtype not in ANY or actual.dtype == expected.dtype, f"it is {actual.dtype}"
    if is_near(actual, expected):  # It is stricter than what follows, and much quicker.
        return
    assert_close(actual, expected, step)
    special = ~(np.isfinite(actual) & np.isfinite(expected))
    np.testing.assert_array_equal(actual[special], expected[special])


def compare(case, target, images, results):
    for number, (run, actuals) in enumerate(zip(case.runs_on(target), results, strict=True)):
        assert len(actuals) == len(case.outputs), f"it has {len(actuals)} outputs"
        for tensor, actual in zip(case.outputs, actuals, strict=True):
            try:
                assert_right(actual, example(tensor, run, images), tensor.step)
            except AssertionError as error:
                raise AssertionError(f"{tensor.name} in run {number}: {error}") from None


def judge_in(folder, case, target, level, passed):
    """`passed` collects the files that were right, which need not run again."""

    def outcome(verdict, detail="", codes=()):
        return Outcome(verdict, target, level, " ".join(str(detail).split())[:400], codes)

    failure = Verdict.CRASHED  # What a failed assertion means at each stage.
    try:
        flags = [level, "--threads=1", *case.flags(target)]
        conversion = convert(folder / "model.onnx", folder, target, flags)
        if conversion.exit_code == 1 and "internal-error" not in conversion.codes():
            return outcome(Verdict.REFUSED, conversion.stderr, (*sorted(set(conversion.codes())),))
        assert conversion.exit_code == 0, conversion.stderr
        written = conversion.path.read_bytes()
        if written not in passed:
            images = conversion.report["channels_last"] if "all" in case.images else case.images
            failure = Verdict.BROKEN
            results = run_file(case, conversion, images)
            failure = Verdict.WRONG
            compare(case, target, images, results)
            passed.add(written)
    except (AssertionError, subprocess.TimeoutExpired) as error:
        return outcome(failure, error)
    return outcome(Verdict.PASSED)


def outcomes(case, trials):
    """For each pair of a level and a target."""
    passed = set()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.onnx").write_bytes(case.model.SerializeToString())
        for level, target in trials:
            yield judge_in(folder, case, target, level, passed)


def judge(case, target, level):
    (outcome,) = outcomes(case, [(level, target)])
    return outcome


def first_failure(case):
    """Tries every target and level. Gives the first fault, else the first refusal, else None."""
    refusal = None
    for outcome in outcomes(case, itertools.product(LEVELS, TARGETS)):
        if outcome.verdict.is_fault:
            return outcome
        if outcome.verdict is Verdict.REFUSED:
            refusal = refusal or outcome
    return refusal
