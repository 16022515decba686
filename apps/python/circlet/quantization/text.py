"""The result of quantising, as lines for a person."""

from collections import Counter
from collections.abc import Iterator

from ..results import Accuracy, LiftedLayer, Quantization, Tensor

PRECISIONS = {"i8": "int8", "u8": "uint8", "i16": "int16", "f32": "float32"}

_SHOWN_ROWS = 8
_SHOWN_COSTS = 3
_SHOWN_OPS = 5

#: A label, and what it says.
Line = tuple[str, str]


def summary(result: Quantization) -> Iterator[Line]:
    conversion = result.conversion
    yield from _cut("input", [_tensor(tensor) for tensor in conversion.inputs])
    yield from _cut("output", [_tensor(tensor) for tensor in conversion.outputs])
    weights = conversion.report["weights"]
    scheme = f"{result.activations} activations" if weights == "f32" else f"{weights} weights"
    yield "scheme", f"{scheme}, from {_counted(result.samples, 'sample')}"
    if result.float_nodes:
        counts = [f"{n} {op}" for op, n in Counter(result.float_nodes.values()).most_common()]
        listed = ", ".join(counts[:_SHOWN_OPS] + ["..."] * (len(counts) > _SHOWN_OPS))
        yield "float", f"{_counted(len(result.float_nodes), 'node')}: {listed}"
    yield from _cut("lifted", [f"{x.op} '{x.node}' to {lifted_to(x)}" for x in result.lifted])
    if (profile := conversion.report["profile"]) and profile["device_share"] is not None:
        yield "device", f"{profile['name']} does {profile['device_share']:.1%} of the multiply-adds"
    yield "wrote", f"{conversion.bytes / 2**20:.2f} MiB"
    others = _counted(result.held_out, "other sample") if result.held_out else "the same sample"
    yield "ran", f"{others} on {result.runtime}"
    worst_first = sorted(result.outputs, key=lambda output: (output.sqnr is None, output.sqnr))
    yield from _cut("result", [_accuracy(output) for output in worst_first])
    for layer in result.costliest[:_SHOWN_COSTS]:
        yield "costly", f"{layer.op} '{layer.node}' alone gives {layer.sqnr:.1f} dB"


def lifted_to(layer: LiftedLayer) -> str:
    return layer.precision + (", with its weights" if layer.float_weights else "")


def _cut(label: str, texts: list[str]) -> Iterator[Line]:
    yield from ((label, text) for text in texts[:_SHOWN_ROWS])
    if len(texts) > _SHOWN_ROWS:
        yield label, f"... and {len(texts) - _SHOWN_ROWS} more; --json lists them all"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _tensor(tensor: Tensor) -> str:
    text = f"{tensor.name}  {tensor.dtype}[{', '.join(map(str, tensor.shape))}]"
    if tensor.scale is None:
        return text
    return f"{text}, scale {tensor.scale:.8g}, zero point {tensor.zero_point}"


def _accuracy(output: Accuracy) -> str:
    parts = [] if output.sqnr is None else [f"SQNR {output.sqnr:.1f} dB"]
    if output.top1 is not None:
        parts.append(f"top-1 agreement {output.top1:.1%}")
    return f"{output.name}  {', '.join(parts)}"
