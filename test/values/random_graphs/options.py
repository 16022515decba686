"""How a graph's dims are declared, and the flags that it is converted with."""

import enum
from dataclasses import dataclass

from .traits import Trait


class Naming(enum.Enum):
    BY_SIZES = enum.auto()  # Equal dims share a name, such as d2_1_3.
    DISTINCT = enum.auto()
    BLANK = enum.auto()
    SHARED = enum.auto()  # One name, whatever the sizes.
    LIKE_FRESH = enum.auto()  # As circlet prints the symbols that it makes up.


@dataclass(frozen=True)
class Options:
    naming: Naming = Naming.BY_SIZES
    slack: int | None = None  # Gives `--dim` bounds that lie so far beyond the sizes.
    pins_batch: bool = False  # Declares a static first axis as a symbol, which `--dim` fixes.
    channels_last: tuple = ()
    weights: dict | None = None  # The format for each target.
    unrolls: bool = False
    has_profile: bool = False
    allows_narrowing: bool = False

    def settings(self, target):
        """Those that do not depend on the inputs and outputs."""
        return {
            "weights": self.weights and self.weights[target],
            "unroll": self.unrolls,
            "profile": self.has_profile and "npu",
            "allow": self.allows_narrowing and ["narrowed-type"],
        }


def choose_naming(g):
    if Trait.SHARED_NAMES in g.traits:
        return Naming.SHARED
    # Only a dim with a name can have 0 among its bounds.
    blank = [] if Trait.EMPTY_INPUTS in g.traits else [Naming.BLANK]
    return g.choose(*[Naming.BY_SIZES] * 5, Naming.DISTINCT, Naming.LIKE_FRESH, *blank)


def choose_options(g, interface):
    images = [tensor.name for tensor in interface if tensor.rank >= 3 and g.chance(0.6)]
    return Options(
        naming=choose_naming(g),
        slack=g.choose(None, None, None, 0, 0, 5, 100_000),
        pins_batch=g.chance(0.1),
        channels_last=g.choose(("all",), tuple(images)) if g.chance(0.2) else (),
        weights=g.weight_formats,
        unrolls=g.chance(0.3),
        # With a profile int8 stands in for int4, and does not hold its values exactly.
        has_profile=g.chance(0.2) and "int4" not in (g.weight_formats or {}).values(),
        allows_narrowing=Trait.WIDE_INTEGERS not in g.traits and g.chance(0.2),
    )
