"""Converts a case, runs the file, and compares with the reference."""

import enum
import itertools
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from circlet.verification.runner import Job
from harness import TARGETS, assert_close
from harness.runtimes import shared_runner

from .conversion import Trial, convert_all
from .draft import ANY
from .rounding import is_near

LEVELS = [1, 0]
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
    trial: Trial
    detail: str = ""
    blockers: tuple = ()

    def __str__(self):
        return f"{self.verdict.value} with {self.trial.flags}: {self.detail}"


def example(tensor, run, images):
    """As the file takes or gives it."""
    array = tensor.examples[run]
    return np.moveaxis(array, 1, -1) if tensor.name in images else array


def run_file(case, target, conversion, images):
    """The outputs of each run, all from one session."""
    by_name = {tensor.name: tensor for tensor in case.inputs}
    inputs = [by_name[entry["name"]] for entry in conversion.report["inputs"]]
    runs = [[example(t, run, images) for t in inputs] for run in case.runs_on(target)]
    job = Job(target, conversion.path, runs, timeout_seconds=HANG_SECONDS)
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


def judge(trial, conversion, passed):
    """`passed` collects the files that were right, which need not run again."""
    case, report = trial.case, conversion.report

    def outcome(verdict, detail="", blockers=()):
        return Outcome(verdict, trial, " ".join(str(detail).split())[:400], blockers)

    if report is None:
        return outcome(Verdict.CRASHED, conversion.error)
    if report["status"] != "converted":
        blockers = tuple(report["blockers"])
        detail = "; ".join(f"[{b['code']}] {b['op']} {b['node']}: {b['message']}" for b in blockers)
        if report["status"] == "invalid" or any(b["code"] == "internal-error" for b in blockers):
            return outcome(Verdict.CRASHED, detail)
        return outcome(Verdict.REFUSED, detail, blockers)
    written = id(case), conversion.path.read_bytes()
    if written not in passed:
        images = report["channels_last"] if "all" in case.images else case.images
        failure = Verdict.BROKEN  # What a failed assertion means at each stage.
        try:
            results = run_file(case, trial.target, conversion, images)
            failure = Verdict.WRONG
            compare(case, trial.target, images, results)
        except AssertionError as error:
            return outcome(failure, error)
        passed.add(written)
    return outcome(Verdict.PASSED)


def outcomes(trials):
    """Converts all at once, and runs each file only when its outcome is asked for."""
    passed = set()
    with tempfile.TemporaryDirectory() as folder:
        for trial, conversion in zip(trials, convert_all(trials, Path(folder)), strict=True):
            yield judge(trial, conversion, passed)


def worst_outcomes(cases):
    """For each case, over every target and level: the first fault, else the first refusal."""
    settings = list(itertools.product(TARGETS, LEVELS))
    found = outcomes([Trial(case, *setting) for case in cases for setting in settings])
    groups = (list(itertools.islice(found, len(settings))) for _ in cases)
    return [
        max(group, key=lambda one: (one.verdict.is_fault, one.verdict is Verdict.REFUSED))
        for group in groups
    ]
