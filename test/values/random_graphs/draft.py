"""A graph under construction, with what recipes need to extend it."""

import copy
import itertools
import math
import random
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper

from .evaluate import evaluate
from .promise import Promise
from .tensor import MAX_RANK, Tensor, Unfit, need, twice
from .traits import NEED_DYNAMIC_DIMS, Trait, traits_of

FLOAT = (np.float32,)
INTEGER = (np.int32, np.int64)
NUMBER = (*FLOAT, *INTEGER)
BOOL = (np.bool_,)
ANY = (*NUMBER, *BOOL)
ALL_RANKS = range(MAX_RANK + 1)

# Few sizes, so that dims are often equal or 1, which hides and provokes mistakes.
STATIC_SIZES = [1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 8]
DYNAMIC_SIZES = [(2, 1, 3), (3, 5, 2), (4, 6, 4), (1, 4, 2), (6, 3, 8)]
# With a size that repeats, a result can keep its shape while an operand's changes.
STEADY_SIZES = [(3, 3, 2), (2, 2, 4), (4, 4, 1), (1, 1, 3)]
SIZES_WITH_ZERO = [(3, 0, 2), (0, 2, 1), (2, 4, 0), (0, 3, 0)]
EMPTY_SHARE = 0.1
MAX_ELEMENTS, MAX_ELEMENTS_IF_LARGE = 3000, 45_000

# Past what f32, i32, u32 and f64 hold, a time in milliseconds, and the ends of the types.
WIDE_VALUES = {
    np.dtype(np.int32): [2**16, 2**24, 2**30, 2**31 - 4],
    np.dtype(np.int64): [
        2**24,
        2**31,
        2**32,
        3 * 2**32,
        1_700_000_000_000,
        2**53,
        2**60,
        2**63 - 4,
    ],
}


@dataclass(eq=False)
class Step:
    nodes: list  # One, after those that make the sequence that it reads.
    reads: list  # With what its subgraphs capture.
    results: list

    @property
    def op(self):
        return self.nodes[-1].op_type


@dataclass
class Sequence:
    """It has no examples, so its nodes become a part of the one step that reads it."""

    name: str
    nodes: list
    reads: list


class Draft:
    def __init__(self, seed, opsets):
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.traits = traits_of(seed)
        # Earlier opsets lack IsInf, and most ops on integers.
        is_modern = self.traits & {Trait.NON_FINITE, Trait.WIDE_INTEGERS}
        self.opset = self.choose(*(opset for opset in opsets if opset >= 12 or not is_modern))
        dynamic = self.traits & NEED_DYNAMIC_DIMS or self.chance(0.25)
        self.feeds = 3 if dynamic else 2
        self.symbols = self.random.sample(DYNAMIC_SIZES, self.between(1, 3)) if dynamic else []
        if Trait.BROADCASTS in self.traits and self.chance(0.75):
            self.symbols = self.random.sample(STEADY_SIZES, len(self.symbols))
        if Trait.SHARED_NAMES in self.traits:
            self.symbols = list(dict.fromkeys(self.symbols + self.random.sample(DYNAMIC_SIZES, 2)))
        if Trait.EMPTY_INPUTS in self.traits:
            self.symbols.append(self.choose(*SIZES_WITH_ZERO))
        self.allows_empty = Trait.EMPTY_INPUTS in self.traits or self.chance(EMPTY_SHARE)
        self.max_elements = MAX_ELEMENTS_IF_LARGE if Trait.LARGE in self.traits else MAX_ELEMENTS
        self.promise = Promise()
        self.weight_formats = None
        self.depth = 0
        self.steps = []
        self.tensors = []
        self.numbers = itertools.count()

    def subgraph(self):
        """A draft that sees this one's values, and keeps its own nodes."""
        inner = copy.copy(self)
        inner.depth, inner.steps, inner.tensors = self.depth + 1, [], list(self.tensors)
        return inner

    # Choices

    def chance(self, probability):
        return self.random.random() < probability

    def choose(self, *options):
        need(options)
        return self.random.choice(options)

    def between(self, low, high):
        need(low <= high)
        return self.random.randint(low, high)

    def flag(self):
        return self.between(0, 1)

    def axis(self, rank):
        return self.between(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank, count=None):
        chosen = self.random.sample(range(rank), count or self.between(1, rank))
        return [axis - rank * (self.opset >= 11 and self.chance(0.4)) for axis in chosen]

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def divisor(self, number):
        return self.choose(*(part for part in range(1, number + 1) if number % part == 0))

    def spanned(self, x):
        """Dims that broadcast to those of `x`."""
        return [self.or_one(dim, 0.5) for dim in x.dims[self.between(0, x.rank) :]]

    def or_one(self, dim, probability):
        """The dim or 1. With changing broadcasts, each feed may choose for itself."""
        if Trait.BROADCASTS in self.traits and self.chance(0.4):
            return tuple(self.choose(1, size) for size in dim)
        return 1 if self.chance(probability) else dim

    def stretching(self, x):
        """Dims that broadcast with those of `x`, and in some feeds stretch them."""
        return [
            tuple(self.choose(1, 3, 3) if size == 1 else self.choose(1, size, size) for size in dim)
            for dim in x.dims
        ]

    def dim(self):
        if self.symbols and self.chance(0.35):
            return self.choose(*self.symbols)
        return self.choose(*STATIC_SIZES)

    def readable(self):
        return [tensor for tensor in self.tensors if tensor.readable]

    def pick(self, dtypes=ANY, ranks=ALL_RANKS, where=lambda tensor: True):
        """An earlier value, most often the latest that fits."""
        fitting = [t for t in self.readable() if t.dtype in dtypes and t.rank in ranks and where(t)]
        return self.choose(*(fitting[-1:] if self.chance(0.6) else fitting))

    # Operands. A dim is a number, or a tuple with a size for each feed.

    def sizes(self, dim):
        return dim if isinstance(dim, tuple) else (dim,) * self.feeds

    def array(self, shape, dtype):
        if dtype in BOOL:
            return np.asarray(self.rng.random(shape) < 0.5)
        if Trait.WIDE_INTEGERS in self.traits and dtype in INTEGER and self.chance(0.6):
            return self.wide_array(shape, dtype)
        if np.issubdtype(dtype, np.integer):
            return np.asarray(self.rng.integers(-6, 7, shape)).astype(dtype)
        return np.asarray(self.rng.standard_normal(shape), dtype)

    def wide_array(self, shape, dtype):
        """Mostly clusters, whose members differ in the low bits, and their centres in the high."""
        limits = np.iinfo(dtype)
        if self.chance(0.2):
            shift = self.choose(0, 2, 8, limits.bits // 3)
            return np.asarray(self.rng.integers(limits.min, limits.max, shape, dtype) >> shift)
        centres = [self.choose(*WIDE_VALUES[limits.dtype]) for _ in range(self.between(1, 2))]
        if self.chance(0.6):
            centres += [0, *(-centre - self.flag() for centre in centres)]
        return np.asarray(self.rng.choice(centres, shape) + self.rng.integers(-3, 4, shape), dtype)

    def given(self, examples, constant=False):
        name = f"{'c' if constant else 'x'}{next(self.numbers)}"
        return Tensor(name, examples, twice(examples), constant)

    def constant(self, values, dtype=None):
        return self.given([np.asarray(values, dtype)] * self.feeds, constant=True)

    def number(self, value):
        return self.constant(value, np.float32)

    def formal(self, first):
        """An input of a subgraph, which holds `first` in the first iteration."""
        return replace(first, name=f"i{next(self.numbers)}", constant=False)

    def input(self, dims, dtype=np.float32, fill=None):
        """A new input of the model. `fill` makes an array of a shape."""
        shapes = [[self.sizes(dim)[feed] for dim in dims] for feed in range(self.feeds)]
        counts = [math.prod(shape) for shape in shapes]
        need(0 < max(counts) <= self.max_elements)
        need(min(counts) > 0 or Trait.EMPTY_INPUTS in self.traits)
        fill = fill or (lambda shape: self.array(shape, dtype))
        return self.given([np.asarray(fill(shape), dtype) for shape in shapes])

    def operand(self, dims, dtype=np.float32, fill=None, fed=0.15):
        """A constant if it can be, unless it is one of the share that is `fed`."""
        if any(len(set(self.sizes(dim))) > 1 for dim in dims) or self.chance(fed):
            return self.input(dims, dtype, fill)
        shape = [self.sizes(dim)[0] for dim in dims]
        # Only weights that are made for --weights may be large enough for it to round them.
        need(math.prod(shape) <= (200 if Trait.WEIGHTS in self.traits else 4 * self.max_elements))
        return self.constant(fill(shape) if fill else self.array(shape, dtype), dtype)

    def integers(self, dims, low, high, dtype=np.int64):
        need(low <= high)
        return self.operand(dims, dtype, lambda shape: self.rng.integers(low, high + 1, shape), 0.3)

    def weights(self, shape, terms):
        """Of a size that keeps a sum of so many products near the size of its inputs."""
        return self.operand(shape, fill=lambda _: self.rng.normal(0, terms**-0.5, shape), fed=0.05)

    def partner(self, x, dtype=None):
        """Something that broadcasts with `x`: an earlier value, a constant or a new input."""
        dtype = dtype or x.dtype
        if self.chance(0.45):
            fitting = [t for t in self.readable() if t.dtype == dtype and self.broadcasts(t, x)]
            if fitting:
                return self.choose(*fitting)
        stretches = Trait.BROADCASTS in self.traits and self.chance(0.5)
        dims = self.stretching(x) if stretches else self.spanned(x)
        if self.chance(0.2):  # The values that rewrites look out for.
            value = self.choose(0, 1, -1, 2, 0.5, 6)
            return self.operand(dims, dtype, lambda shape: np.full(shape, value))
        return self.operand(dims, dtype)

    def broadcasts(self, a, b):
        """Whether they do, and to a result that is not too large."""
        pairs = list(itertools.zip_longest(a.dims[::-1], b.dims[::-1], fillvalue=self.sizes(1)))
        if Trait.BROADCASTS in self.traits:
            fit = all(m == n or 1 in (m, n) for p, q in pairs for m, n in zip(p, q, strict=True))
        else:
            fit = all(p == q or self.sizes(1) in (p, q) for p, q in pairs)
        return fit and math.prod(max(p + q) for p, q in pairs) <= self.max_elements

    # Nodes

    def arrange(self, op, inputs, settings):
        """Makes each setting an attribute or an input, as the opset has it, or else drops it."""
        try:
            schema = onnx.defs.get_schema(op, self.opset)
        except onnx.defs.SchemaError as error:
            raise Unfit from error
        operands = dict(enumerate(inputs))
        attributes = {}
        positions = {formal.name: position for position, formal in enumerate(schema.inputs)}
        for name, value in settings.items():
            if value is not None and name in schema.attributes:
                need(not isinstance(value, Tensor))
                attributes[name] = value.item() if isinstance(value, np.generic) else value
            elif value is not None and name in positions:
                is_tensor = isinstance(value, Tensor)
                operands[positions[name]] = value if is_tensor else self.constant(value)
        return [operands.get(position) for position in range(max(operands) + 1)], attributes

    def make_nodes(self, op, inputs, outputs, settings, domain=None):
        """The nodes of a step, and the tensors that they read."""
        listed, attributes = (inputs, settings) if domain else self.arrange(op, inputs, settings)
        nodes, reads = [], []
        for operand in filter(None, listed):
            is_sequence = isinstance(operand, Sequence)
            nodes += operand.nodes if is_sequence else []
            reads += operand.reads if is_sequence else [operand]
        operands = [operand.name if operand else "" for operand in listed]
        names = [f"v{next(self.numbers)}" for _ in range(outputs)]
        node = helper.make_node(op, operands, names, names[0], domain=domain, **attributes)
        return [*nodes, node], reads

    def sequence(self, op, *inputs, **settings):
        nodes, reads = self.make_nodes(op, inputs, 1, settings)
        return Sequence(nodes[-1].output[0], nodes, reads)

    def add(self, op, *inputs, outputs=1, captures=(), domain=None, step=None, **settings):
        """Adds a node and gives its result, or its results if there are several.

        A `step` says how far an integer kernel may be off. No later node sees such a result.
        """
        nodes, reads = self.make_nodes(op, inputs, outputs, settings, domain)
        reads = list(dict.fromkeys([*reads, *captures]))
        need(self.promise.may_read(nodes[-1], reads))
        results = evaluate(self, nodes, reads, step)
        need(self.allows_empty or not any(result.may_be_empty for result in results))
        for result in results:
            result.dequantized = op == "DequantizeLinear" or any(t.dequantized for t in reads)
        added = Step(nodes, reads, results)
        need(self.promise.follow(added))
        self.steps.append(added)
        self.tensors += results
        return results[0] if outputs == 1 else results
