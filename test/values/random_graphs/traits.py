"""What sets a graph apart from a small and tame one. A seed draws a few of these."""

import enum
import random


class Trait(enum.Enum):
    BROADCASTS = "broadcasts"  # A dim is 1 in some runs and its partner's size in others.
    SHARED_NAMES = "shared-names"  # Dims of different sizes have one name.
    EMPTY_INPUTS = "empty-inputs"
    WIDE_INTEGERS = "wide-integers"
    NON_FINITE = "non-finite"
    LARGE = "large"  # Thousands of channels, or a long signal.
    WEIGHTS = "weights"  # Layers that --weights compresses.


SHARES = {
    Trait.BROADCASTS: 0.2,
    Trait.SHARED_NAMES: 0.12,
    Trait.EMPTY_INPUTS: 0.12,
    Trait.WIDE_INTEGERS: 0.17,
    Trait.NON_FINITE: 0.2,
    Trait.LARGE: 0.06,
    Trait.WEIGHTS: 0.07,
}
NEED_DYNAMIC_DIMS = {Trait.BROADCASTS, Trait.SHARED_NAMES, Trait.EMPTY_INPUTS}


def traits_of(seed):
    draws = random.Random(f"traits of {seed}")
    traits = {trait for trait, share in SHARES.items() if draws.random() < share}
    # A large graph has weights that --weights would round.
    return frozenset(traits - {Trait.WEIGHTS} if Trait.LARGE in traits else traits)
