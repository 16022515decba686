"""A finished graph, with its feeds and the reference's outputs."""

import collections
import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import onnx
from onnx import helper, numpy_helper

from .options import Naming, Options
from .reference import model_of


def read_from_outside(steps, also=()):
    """What the steps read but do not make, in order of first use."""
    made = {tensor for step in steps for tensor in step.results}
    read = [*(tensor for step in steps for tensor in step.reads), *also]
    return [tensor for tensor in dict.fromkeys(read) if tensor not in made]


def nodes_of(steps):
    return [node for step in steps for node in step.nodes]


def live_steps(steps, outputs):
    live, kept = set(outputs), []
    for step in reversed(steps):
        if live.intersection(step.results):
            live.update(step.reads)
            kept.insert(0, step)
    return kept


@dataclass(frozen=True)
class Case:
    """Whatever no step makes is an input or a constant. So any step can be taken out, and all
    values stay what they were."""

    steps: list
    outputs: list
    opset: int
    runs: list  # Which of the tensors' examples are fed.
    options: Options = field(default_factory=Options)

    @cached_property
    def inputs(self):
        return [t for t in read_from_outside(self.steps, self.outputs) if not t.constant]

    def runs_on(self, target):
        """onert cannot be fed an empty tensor, and has no input that is always empty."""
        if target != "onert":
            return self.runs
        kept = [t for t in self.inputs if all(any(dim[run] for run in self.runs) for dim in t.dims)]
        return [run for run in self.runs if all(t.examples[run].size for t in kept)]

    @cached_property
    def model(self):
        inputs = [
            helper.make_tensor_value_info(t.name, t.element_type, self.declared_shapes[t])
            for t in self.inputs
        ]
        outputs = [tensor.declaration for tensor in self.outputs]
        constants = [t for t in read_from_outside(self.steps, self.outputs) if t.constant]
        return model_of(nodes_of(self.steps), inputs, outputs, constants, self.opset)

    @cached_property
    def declared_shapes(self):
        """For each input, a number, a name or None for each axis."""
        numbers = collections.defaultdict(itertools.count().__next__)

        def declared(tensor, axis, sizes):
            if len(set(sizes)) == 1:
                return f"fixed{sizes[0]}" if self.options.pins_batch and axis == 0 else sizes[0]
            return {
                Naming.BY_SIZES: "d" + "_".join(map(str, sizes)),
                Naming.DISTINCT: f"{tensor.name}_{axis}",
                Naming.BLANK: None,
                Naming.SHARED: "n",
                Naming.LIKE_FRESH: f"_n{numbers[sizes]}",
            }[self.options.naming]

        return {
            t: [declared(t, axis, self.sizes(dim)) for axis, dim in enumerate(t.dims)]
            for t in self.inputs
        }

    def sizes(self, dim):
        return tuple(dim[run] for run in dict.fromkeys(self.runs))

    @property
    def bounds(self):
        """For --dim."""
        sizes = collections.defaultdict(set)
        for tensor, shape in self.declared_shapes.items():
            for declared, dim in zip(shape, tensor.dims, strict=True):
                if isinstance(declared, str):
                    sizes[declared].update(self.sizes(dim))
        bounds, slack = [], self.options.slack
        for name, seen in sizes.items():
            if len(seen) == 1:
                bounds.append(f"{name}={min(seen)}")
            elif slack is not None or 0 in seen:
                least = min(seen) if not slack else min(*seen, 1)
                bounds.append(f"{name}={least}..{max(seen) + (slack or 0)}")
        return bounds

    @property
    def images(self):
        """The names for --nhwc."""
        known = {"all", *(tensor.name for tensor in [*self.inputs, *self.outputs])}
        return [name for name in self.options.channels_last if name in known]

    def settings(self, target):
        settings = {"dim": self.bounds, "nhwc": self.images, **self.options.settings(target)}
        return {key: value for key, value in settings.items() if value}

    def with_options(self, options):
        return replace(self, options=options)

    def without_dead_steps(self):
        return replace(self, steps=live_steps(self.steps, self.outputs))

    def save(self, folder: Path):
        """In the layout of ONNX's own test cases."""
        for number, run in enumerate(self.runs):
            data_set = folder / f"test_data_set_{number}"
            data_set.mkdir(parents=True, exist_ok=True)
            for kind, tensors in (("input", self.inputs), ("output", self.outputs)):
                for position, tensor in enumerate(tensors):
                    stored = numpy_helper.from_array(tensor.examples[run], tensor.name)
                    onnx.save_tensor(stored, data_set / f"{kind}_{position}.pb")
        onnx.save(self.model, folder / "model.onnx")

    def __str__(self):
        return f"opset {self.opset}\n{onnx.printer.to_text(self.model.graph)}"
