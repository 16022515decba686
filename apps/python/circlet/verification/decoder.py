"""A language model with a cache, as the reference runs it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ..results import Dim, Shapes, Tensor
from . import dims
from .arrays import Array, Feed, is_integral, numpy_type
from .reference import Reference

# The one along which the caches of onnxruntime's attention operators grow.
_FUSED_AXIS = 2


@dataclass(frozen=True)
class Cache:
    """An input, and the position of the output that is longer than it along `axis`."""

    input: str
    output: int
    axis: int


@dataclass(frozen=True)
class Decoder:
    tokens: str
    positions: tuple[str, ...]
    mask: str | None
    caches: tuple[Cache, ...]
    #: The position of that output.
    logits: int

    def first_step(self, like: Feed, tokens: Array) -> Feed:
        """The other inputs, and the types, come from `like`."""
        empty = {cache.input: np.take(like[cache.input], [], cache.axis) for cache in self.caches}
        return self._with_tokens(like | empty, tokens, 0)

    def next_step(self, feed: Feed, outputs: Sequence[Array], tokens: Array, past: int) -> Feed:
        """`past` counts the tokens before these, of which a cache may hold only the latest."""
        longer = {cache.input: outputs[cache.output] for cache in self.caches}
        return self._with_tokens(feed | longer, tokens, past)

    def with_real_cache(self, feed: Feed, reference: Reference, rng: np.random.Generator) -> Feed:
        """Attention over random keys is far more sensitive to rounding than over real ones."""
        tokens = feed[self.tokens]
        past = max(feed[cache.input].shape[cache.axis] for cache in self.caches)
        if past == 0:
            return feed
        prompt = self.first_step(feed, rng.choice(tokens.ravel(), (len(tokens), past)))
        real = self.next_step(prompt, reference.run_strictly(prompt), tokens, past)
        if self.mask:  # Its padding stays.
            real[self.mask] = feed[self.mask]
        if any(real[name].shape != value.shape for name, value in feed.items()):
            raise ValueError("the sizes are not those of a step")
        return real

    def _with_tokens(self, feed: Feed, tokens: Array, past: int) -> Feed:
        batch, count = tokens.shape
        step = {self.tokens: tokens}
        for name in self.positions:
            shape = (*feed[name].shape[:-1], count)
            step[name] = np.broadcast_to(np.arange(past, past + count), shape)
        if self.mask:
            step[self.mask] = np.ones((batch, past + count))
        return feed | {name: value.astype(feed[name].dtype) for name, value in step.items()}


def decoder_in(shapes: Shapes, named: Collection[tuple[str, str]] = ()) -> Decoder | None:
    """The caches show in the shapes, but for the `named` pairs of an input and an output.

    The other inputs go by their names.
    """
    outputs = [tensor.name for tensor in shapes.outputs]
    caches = [Cache(old, outputs.index(new), _FUSED_AXIS) for old, new in named if new in outputs]
    for tensor in shapes.inputs:
        for index, output in enumerate(shapes.outputs):
            is_free = all(cache.output != index and cache.input != tensor.name for cache in caches)
            if is_free and (axis := _growing_axis(tensor, output, shapes.conditions)):
                caches.append(Cache(tensor.name, index, axis))
    names = [t.name for t in shapes.inputs if t.shape and is_integral(numpy_type(t.dtype))]
    positions = tuple(name for name in names if "pos" in name.lower())
    masks = [name for name in names if "mask" in name.lower() and "encoder" not in name.lower()]
    tokens = [
        tensor.name
        for tensor in shapes.inputs
        if tensor.name in names
        and tensor.name not in (*positions, *masks)
        and len(tensor.shape) == 2
    ]
    taken = {cache.output for cache in caches}
    others = {t.name: index for index, t in enumerate(shapes.outputs) if index not in taken}
    if not (caches and tokens and others):
        return None
    logits = others.get("logits", min(others.values()))
    return Decoder(tokens[0], positions, next(iter(masks), None), tuple(caches), logits)


def _growing_axis(before: Tensor, after: Tensor, conditions: Sequence[str]) -> int | None:
    if len(before.shape) < 3 or len(before.shape) != len(after.shape) or before.dtype[0] != "f":
        return None
    pairs = enumerate(zip(before.shape, after.shape, strict=True))
    changed = [(axis, old, new) for axis, (old, new) in pairs if axis > 0 and old != new]
    for axis, old, new in changed:
        # Any two static sizes may differ, so theirs must be the only axis that does.
        if _is_longer(new, old, conditions) and (len(changed) == 1 or not isinstance(old, int)):
            return axis
    return None


def _is_longer(new: Dim, old: Dim, conditions: Sequence[str]) -> bool:
    if isinstance(old, int):
        return new > old if isinstance(new, int) else str(new).endswith(f" + {old}")
    # Of sizes that must be equal, the outputs are given by one.
    start = f"{old} == "
    equals = [old, *(text.removeprefix(start) for text in conditions if text.startswith(start))]
    symbols = {symbol for size in equals for symbol in dims.symbols_in(size)}
    return new not in equals and not symbols.isdisjoint(dims.symbols_in(new))
