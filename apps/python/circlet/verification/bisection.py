"""Finds the node at which a conversion goes wrong, by converting ever smaller parts of it."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from onnx import NodeProto

from ..errors import CircletError
from ..options import with_values
from ..results import Divergence
from . import graph
from .arrays import Array
from .binding import Binding
from .cases import Case
from .converted import ConvertedFile
from .trial import Bench, Finding, Subject, convert_into


class Bisection:
    """A probe converts the first so many nodes, and compares all that they hand to the rest.

    So whatever makes an output wrong must pass through each probe, and the nodes before the cut
    are fused just as they are in the whole model.
    """

    def __init__(
        self,
        subject: Subject,
        bench: Bench,
        cases: Sequence[Case],
        outputs: Collection[str],
        folder: Path,
    ) -> None:
        """The last of `cases` is the one that fails, at `outputs`."""
        self._subject = subject
        self._bench = bench
        self._cases = cases
        self._folder = folder
        self._nodes = _varying_nodes(subject, outputs)
        self._last_read = {
            name: index for index, node in enumerate(self._nodes) for name in graph.reads(node)
        } | dict.fromkeys(outputs, len(self._nodes))

    def search(self, whole: Finding) -> Divergence | None:
        """`whole` is how the whole model does."""
        if not self._nodes:
            return None
        try:
            expected = self._inner_values()
        except Exception as error:  # Neither reference has a base class for its errors.
            message = f"the reference cannot give the model's inner tensors: {error}"
            return Divergence(None, None, message, "Narrow it down with --outputs TENSOR.")
        good, bad, finding = 0, len(self._nodes), whole
        untried = list(range(1, bad))
        while untried:
            count = untried.pop(len(untried) // 2)
            probed = self._probe(count, expected)
            if probed is None:
                continue
            if probed.ok:
                good = count
            else:
                bad, finding = count, probed
            untried = [other for other in untried if good < other < bad]
        return self._divergence(self._nodes[good:bad], finding)

    def _inner_values(self) -> list[dict[str, Array]]:
        """For each case, every tensor that a probe may ask for."""
        shapes = self._subject.shapes
        names = [
            name
            for node in self._nodes
            for name in node.output
            if name in self._last_read and name in shapes.tensors
        ]
        reference = self._subject.reference(names)
        return [dict(zip(names, reference.run(case.feed), strict=True)) for case in self._cases]

    def _probe(self, count: int, expected: list[dict[str, Array]]) -> Finding | None:
        """None if the model cannot be cut there."""
        names = [
            name
            for node in self._nodes[:count]
            for name in node.output
            if self._last_read.get(name, -1) >= count
        ]
        if any(name not in expected[-1] for name in names):
            return None
        names = [name for name in names if np.size(expected[-1][name])]
        inputs = self._subject.shapes.inputs
        flags = with_values(with_values(self._subject.flags, "nhwc", ()), "full-integer", ())
        try:
            conversion = convert_into(self._folder, self._subject.path, flags | {"outputs": names})
            kept = {tensor.name for tensor in conversion.inputs}
            fed = [tensor for tensor in inputs if tensor.name in kept]
            binding = Binding(ConvertedFile(conversion.output), fed, names)
        except CircletError:
            return None
        cases = [
            Case(case.name, case.sizes, case.feed, [values[name] for name in names])
            for case, values in zip(self._cases, expected, strict=True)
        ]
        return self._bench.run(binding, cases, self._subject.reference(names))[-1]

    def _divergence(self, suspects: Sequence[NodeProto], finding: Finding) -> Divergence:
        node = suspects[-1]
        wrong = [output for output in finding.outputs if not output.ok]
        wrong.sort(key=lambda output: output.name not in node.output)
        message = finding.failure or f"in '{wrong[0].name}', {wrong[0].problem}"
        if wrong and wrong[0].error is not None:
            message += f", by up to {wrong[0].error:.3g}"
        if len(suspects) > 1:
            message += f"; the cause may lie as far back as '{graph.name_of(suspects[0])}'"
        return Divergence(graph.name_of(node), node.op_type, message, self._hint(node, finding))

    def _hint(self, node: NodeProto, finding: Finding) -> str:
        if finding.failure:
            return "Check that the inputs are valid. If they are, please report this as a fault."
        if any(map(graph.is_random, graph.nested([node]))):
            return "Runtimes draw different numbers, so this may be chance. Try another --seed."
        if self._subject.weights != "f32":
            return "Compressed weights cost this model too much accuracy. Try finer --weights."
        return (
            "If rounding can explain that, widen --rtol or --atol. "
            "If not, it is a fault in circlet: try -O0, and please report it."
        )


def _varying_nodes(subject: Subject, outputs: Collection[str]) -> list[NodeProto]:
    """The nodes on the way from the inputs to `outputs`. Constants count with their readers."""
    varying = {tensor.name for tensor in subject.shapes.inputs}
    nodes = []
    for node in graph.nodes_between(subject.model.graph, set(varying), outputs):
        if any(map(graph.is_random, graph.nested([node]))) or not varying.isdisjoint(
            graph.reads(node)
        ):
            varying.update(node.output)
            nodes.append(node)
    return nodes
