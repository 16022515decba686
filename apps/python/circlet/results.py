"""What the commands return. All of it is plain data, so it can be pickled."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Report = dict[str, Any]
Dim = int | str


@dataclass(frozen=True)
class Diagnostic:
    """A blocker or a warning. `node` and `op` are None where no one node is at fault.
    `nodes` lists all that share the cause, and `flags` are arguments that remove it."""

    code: str
    message: str
    hint: str
    node: str | None = None
    op: str | None = None
    flags: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()

    def __str__(self) -> str:
        place = f"{self.op} '{self.node}': " if self.op else ""
        return f"{place}{self.message}"


@dataclass(frozen=True)
class Tensor:
    """A dim of `shape` is a number, or an expression over the inputs' symbols.
    An element of a quantised input or output stands for `scale * (element - zero_point)`."""

    name: str
    dtype: str
    shape: tuple[Dim, ...]
    scale: float | None = None
    zero_point: int | None = None


@dataclass(frozen=True)
class Conversion:
    output: Path
    target: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    ops_before: dict[str, int]
    ops_after: dict[str, int]
    bytes: int
    seconds: float
    warnings: tuple[Diagnostic, ...]
    report: Report = field(repr=False)


@dataclass(frozen=True)
class Verdict:
    ok: bool
    blockers: tuple[Diagnostic, ...]
    warnings: tuple[Diagnostic, ...]
    report: Report = field(repr=False)


@dataclass(frozen=True)
class Shapes:
    """`tensors` holds every tensor by its ONNX name; `conditions` are what the sizes must meet."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    tensors: dict[str, Tensor]
    conditions: tuple[str, ...]
    report: Report = field(repr=False)


@dataclass(frozen=True)
class Comparison:
    """One output of one run. `error` is the largest absolute one, or None if there is no such
    number; `peak` is the reference's largest magnitude; `problem` says what is wrong.
    If the tolerance was not enough, `spread` says how the reference's own runs differ."""

    name: str
    ok: bool
    error: float | None
    peak: float
    problem: str | None = None
    spread: str | None = None


@dataclass(frozen=True)
class Run:
    """One set of inputs. If the runtime could not run it, `failure` says why."""

    name: str
    ok: bool
    sizes: dict[str, int]
    outputs: tuple[Comparison, ...]
    reference_ms: float
    runtime_ms: float | None
    failure: str | None = None


@dataclass(frozen=True)
class Divergence:
    """Where the results part. `node` and `op` are None if that could not be found."""

    node: str | None
    op: str | None
    message: str
    hint: str


@dataclass(frozen=True)
class Decoding:
    """For a language model: at how many positions its likeliest token is the reference's."""

    positions: int
    same_top_token: int
    tokens_per_second: float
    reference_tokens_per_second: float


@dataclass(frozen=True)
class Verification:
    ok: bool
    reference: str
    runtime: str
    tolerance: str
    runs: tuple[Run, ...]
    divergence: Divergence | None
    notes: tuple[str, ...]
    decoding: Decoding | None = None


@dataclass(frozen=True)
class Accuracy:
    """One output against the float model's. `sqnr` is in dB, and None for integers. `top1` is the
    share of equal choices: of integers, or of the greatest class. It is None if there are none."""

    name: str
    sqnr: float | None
    top1: float | None


@dataclass(frozen=True)
class LayerCost:
    """`sqnr` is that of the worst output if only this layer and the ops after it are quantised."""

    node: str
    op: str
    sqnr: float


@dataclass(frozen=True)
class LiftedLayer:
    """`precision` is int16 or float32. Its weights stay quantised unless `float_weights`."""

    node: str
    op: str
    precision: str
    float_weights: bool


@dataclass(frozen=True)
class Quantization:
    """It was calibrated on `samples` samples, and measured on `held_out` others, if there were any.
    `float_nodes` gives the op of each node that computes in floats."""

    conversion: Conversion
    activations: str
    runtime: str
    samples: int
    held_out: int
    outputs: tuple[Accuracy, ...]
    costliest: tuple[LayerCost, ...]
    lifted: tuple[LiftedLayer, ...]
    float_nodes: dict[str, str]
    warnings: tuple[Diagnostic, ...]


def diagnostics_in(report: Report, key: str) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            entry["code"],
            entry["message"],
            entry["hint"],
            entry["node"],
            entry["op"],
            tuple(entry["flags"]),
            tuple(entry["nodes"]),
        )
        for entry in report[key]
    )


def tensors_in(report: Report, key: str) -> tuple[Tensor, ...]:
    return tuple(
        Tensor(
            entry["name"],
            entry["dtype"],
            tuple(entry["shape"]),
            entry.get("scale"),
            entry.get("zero_point"),
        )
        for entry in report[key]
    )
