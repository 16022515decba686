"""Runs converted files on cases, and judges their results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

from onnx import ModelProto

from .. import commands
from ..options import Flags, with_values
from ..results import Comparison, Conversion, Shapes
from . import graph
from .arrays import Array
from .binding import Binding
from .cases import Case
from .reference import Reference
from .runner import Job, Result, Runner
from .spread import spreads
from .tolerance import Distance, Tolerance


@dataclass(frozen=True)
class Subject:
    """An ONNX model, as its options leave it."""

    path: Path
    model: ModelProto
    flags: Flags
    shapes: Shapes
    #: The format that its weights are rounded to; f32 if `--weights` changes none.
    weights: str

    def reference(self, outputs: Sequence[str]) -> Reference:
        return Reference(graph.cut(self.model, self.shapes.inputs, outputs), self.path.parent)


@dataclass(frozen=True)
class Finding:
    """How a file did on one case."""

    outputs: tuple[Comparison, ...] = ()
    milliseconds: float | None = None
    failure: str | None = None
    #: The file's outputs, as the model has them.
    results: Sequence[Array] = ()

    @property
    def ok(self) -> bool:
        return self.failure is None and all(output.ok for output in self.outputs)


@dataclass(frozen=True)
class Bench:
    runner: Runner
    tolerance: Tolerance

    def run(
        self,
        binding: Binding,
        cases: Sequence[Case],
        reference: Reference | None,
        timed: bool = False,
    ) -> list[Finding]:
        """Runs the cases in one session. The findings end with the first that could not run.

        Where the tolerance is not enough, the spread of `reference` counts too.
        """
        file = binding.file
        runs = [binding.to_file(case.feed) for case in cases]
        # ONE's interpreter loads the file for each run, so its time would say nothing.
        timed = timed and file.runtime != "luci"
        outcome = self.runner.run(Job(file.runtime, file.path, runs, timed))

        def judge(case: Case, result: Result, spread: Iterable[Distance | None]) -> Finding:
            actual = binding.from_file(result.outputs, case.expected)
            outputs = map(self.tolerance.compare, binding.outputs, actual, case.expected, spread)
            return Finding(tuple(outputs), result.milliseconds, results=actual)

        findings = list(map(judge, cases, outcome.results, repeat(repeat(None))))
        if reference and not all(finding.ok for finding in findings):
            measured = spreads(reference, cases, self.tolerance)
            findings = list(map(judge, cases, outcome.results, measured))
        if outcome.failure is not None:
            findings.append(Finding(failure=f"{file.runtime} cannot run it: {outcome.failure}"))
        return findings


def convert_into(folder: Path, model: Path, flags: Flags) -> Conversion:
    """Writes a plain file, whatever the flags say about packages."""
    # onert insists on this suffix, and LiteRT takes any.
    return commands.convert(model, folder / "model.circle", with_values(flags, "package", ()))
