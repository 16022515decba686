"""The list of recipes. A recipe takes a draft and a value, adds nodes, and gives their result."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from ..draft import ALL_RANKS, FLOAT
from ..tensor import Unfit, need
from ..traits import Trait

ATTEMPTS_PER_NODE = 30


@dataclass(frozen=True)
class Recipe:
    extend: Callable
    weight: float
    dtypes: tuple
    ranks: range
    trait: Trait | None  # Only graphs with this trait follow it.

    def __call__(self, g, x, **choices):
        need(x.dtype in self.dtypes and x.rank in self.ranks)
        return self.extend(g, x, **choices)


BOOK = []


def recipe(weight, dtypes=FLOAT, ranks=ALL_RANKS, trait=None):
    def enter(extend):
        BOOK.append(Recipe(extend, weight, dtypes, ranks, trait))
        return BOOK[-1]

    return enter


def from_rank(least):
    return range(least, ALL_RANKS.stop)


def is_short(x, *axes):
    """For recipes whose cost grows with the square of a size, or that take a node per index."""
    return all(x.most(axis) <= 100 for axis in axes)


@contextlib.contextmanager
def attempt(g):
    """Takes back what was added, if it turns out unfit."""
    steps, tensors = len(g.steps), len(g.tensors)
    try:
        yield
    except Unfit:
        del g.steps[steps:], g.tensors[tensors:]


def maybe(g, x, *recipes, probability=0.5):
    """What one of the recipes makes of `x`, or else `x`."""
    if g.chance(probability):
        with attempt(g):
            return g.choose(*recipes)(g, x)
    return x


def grow(g, nodes):
    """Follows random recipes until the draft has that many nodes."""
    known = [entry for entry in BOOK if entry.trait is None or entry.trait in g.traits]
    ordered = sorted(known, key=lambda entry: (entry.extend.__module__, entry.extend.__name__))
    weights = [entry.weight for entry in ordered]
    for _ in range(ATTEMPTS_PER_NODE * nodes):
        if len(g.steps) >= nodes:
            return
        (chosen,) = g.random.choices(ordered, weights)
        with attempt(g):
            chosen(g, g.pick(chosen.dtypes, chosen.ranks))
