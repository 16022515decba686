// Ops that cut tensors apart, join them and pad them.
#include "frontend/catalog/importers.h"
#include "frontend/graph/sizes.h"
#include "ir/build/control_flow.h"
#include "ir/ops/composite.h"

#include <algorithm>
#include <variant>

namespace circlet::frontend {
namespace {

/// Where a slice starts or ends on one axis: a size, or else a tensor of one element.
using Bound = std::variant<Dim, Expr>;

/// The number of axes that are sliced, if one of the lists shows it.
std::optional<Dim> slicedAxisCount(OnnxNode& node) {
    for (int position = 1; position < node.inputCount(); ++position) {
        const auto list = node.optionalInput(position);
        if (list && list->type().isStatic()) {
            return list->type().elementCount();
        }
    }
    return node.input(0).rank() == 1 ? std::optional<Dim>(1) : std::nullopt;
}

std::vector<Bound> sliceBounds(OnnxNode& node, std::string_view name, int position) {
    if (!node.hasInput(1) && node.opset() < 10) {
        const Dims bounds = toDims(node.integers(name));
        return {bounds.begin(), bounds.end()};
    }
    const Expr given = node.input(position);
    require(given.rank() == 1, "the bounds must be vectors");
    const Expr bounds = reshape(given, {slicedAxisCount(node).value_or(given.dim(0))});
    std::vector<Bound> result;
    for (const auto& known : knownElements(bounds)) {
        result.push_back(known ? Bound(*known) : Bound(slice(bounds, 0, std::ssize(result), 1)));
    }
    return result;
}

/// A bound as a position from `lo` to `hi`, on an axis of `size`.
Dim boundPosition(const Bound& given, const Dim& size, std::int64_t lo, const Dim& hi) {
    if (const Expr* tensor = std::get_if<Expr>(&given)) {
        const Expr fromFront = wrapIndices(*tensor, size);
        return min(
            bindSize(clamp(fromFront, static_cast<double>(lo), limits::kDim), {lo, limits::kDim}),
            hi);
    }
    const Dim& bound = std::get<Dim>(given);
    if (provablyLessEqual(limits::kDim, bound)) {
        return hi;
    }
    if (provablyLessEqual(bound, -limits::kDim)) {
        return min(lo, hi);
    }
    return clamp(bound + isLess(bound, 0) * size, lo, hi);
}

Expr sliceAxis(const Expr& x, int axis, const Bound& start, const Bound& end, std::int64_t step) {
    require(step != 0, "a step is 0");
    step = std::clamp(step, -limits::kDim, limits::kDim);
    const Dim& size = x.dim(axis);
    const Dim first = boundPosition(start, size, 0, step > 0 ? size : size - 1);
    const Dim stop =
        step > 0 ? boundPosition(end, size, 0, size) : boundPosition(end, size, -1, size - 1);
    const Dim distance = step > 0 ? stop - first : first - stop;
    return slice(x, axis, first, max(ceilDiv(distance, std::abs(step)), 0), step);
}

Results importSlice(OnnxNode& node) {
    Expr x = node.input(0);
    const std::vector<Bound> starts = sliceBounds(node, "starts", 1);
    const std::vector<Bound> ends = sliceBounds(node, "ends", 2);
    // DynamicSlice, a retired op, took inputs before Slice did.
    const std::int64_t inputsSince = node.hasInput(1) ? 1 : 10;
    const Ints axes =
        node.listOperand("axes", 3, inputsSince).value_or(range(0, std::ssize(starts)));
    const Ints steps = node.listOperand("steps", 4, 10).value_or(Ints(starts.size(), 1));
    require(ends.size() == starts.size() && axes.size() == starts.size() &&
                steps.size() == starts.size(),
            "starts, ends, axes and steps differ in length");
    for (std::size_t index = 0; index < axes.size(); ++index) {
        x = sliceAxis(x, normalizeAxis(axes[index], x.rank()), starts[index], ends[index],
                      steps[index]);
    }
    return x;
}

Dims splitSizes(OnnxNode& node, const Dim& total) {
    if (node.hasInput(1)) {
        return node.sizesInput(1);
    }
    if (node.has("split")) {
        return toDims(node.integers("split"));
    }
    const int count = node.outputCount();
    require(count > 0 && node.integer("num_outputs", count) == count,
            "num_outputs is not the number of outputs");
    // Only since opset 18 may the last part be smaller.
    const Dim part = node.opset() >= 18 ? ceilDiv(total, count) : floorDiv(total, count);
    return concatenated(Dims(count - 1, part),
                        {node.opset() >= 18 ? total - part * (count - 1) : part});
}

Results importSplit(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 0);
    Exprs parts;
    Dim begin = 0;
    for (const Dim& size : splitSizes(node, x.dim(axis))) {
        parts.push_back(slice(x, axis, begin, size));
        begin = begin + size;
    }
    require(!provablyDifferent(begin, x.dim(axis)), "the parts add up to {}, not {}", begin,
            x.dim(axis));
    return parts;
}

Results importConcat(OnnxNode& node) {
    return concat(node.inputsFrom(0), node.axis("axis", node.input(0).rank(), 1));
}

enum class PadMode : std::uint8_t { Constant, Reflect, Edge, Wrap };

/// No builtin repeats the edge or wraps around, so this gathers the position that each one repeats.
Expr padWithItself(const Expr& x, int axis, const Dim& before, const Dim& after, PadMode mode) {
    const Dim& size = x.dim(axis);
    const Expr positions = iota(x.builder(), DType::I32, before + size + after) - before;
    return gather(x,
                  mode == PadMode::Edge ? minimum(maximum(positions, 0), size - 1)
                                        : flooredRemainder(positions, size),
                  axis);
}

Dims positiveParts(Dims amounts) {
    for (Dim& amount : amounts) {
        amount = max(amount, 0);
    }
    return amounts;
}

/// Cuts off what the negative amounts say.
Expr cropped(Expr x, const Dims& before, const Dims& after) {
    for (int axis = 0; axis < x.rank(); ++axis) {
        const Dim first = max(before[axis], 0) - before[axis];
        const Dim last = max(after[axis], 0) - after[axis];
        x = slice(x, axis, first, x.dim(axis) - first - last);
    }
    return x;
}

Results importPad(OnnxNode& node) {
    Expr x = node.input(0);
    const auto mode = node.choice<PadMode>("mode", {{"constant", PadMode::Constant},
                                                    {"reflect", PadMode::Reflect},
                                                    {"edge", PadMode::Edge},
                                                    {"wrap", PadMode::Wrap}});
    const bool hasInputs = node.opset() >= 11;
    const Dims pads = hasInputs ? node.sizesInput(1, {-limits::kDim, limits::kDim})
                                : toDims(node.integers("pads"));
    const Ints axes = node.listOperand("axes", 3, 18).value_or(range(0, x.rank()));
    const auto value = node.optionalInput(2);
    const Operand fill = value && !value->type().isEmpty() ? Operand(reshape(*value, {}))
                                                           : Operand(node.real("value", 0));
    require(pads.size() == 2 * axes.size(), "expected two pads for each axis");

    Dims before(x.rank(), 0);
    Dims after(x.rank(), 0);
    for (std::size_t index = 0; index < axes.size(); ++index) {
        const int axis = normalizeAxis(axes[index], x.rank());
        before[axis] = pads[index];
        after[axis] = pads[index + axes.size()];
    }
    if (mode == PadMode::Constant) {
        return cropped(pad(x, positiveParts(before), positiveParts(after), fill), before, after);
    }
    if (mode == PadMode::Reflect) {
        return node.builder().add(MirrorPadOp{x, before, after});
    }
    // As in PyTorch, only wrapping does not repeat what is cropped at the other end.
    if (mode == PadMode::Wrap) {
        x = cropped(x, before, after);
        before = positiveParts(before);
        after = positiveParts(after);
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (before[axis] != 0 || after[axis] != 0) {
            x = padWithItself(x, axis, before[axis], after[axis], mode);
        }
    }
    return x;
}

} // namespace

Importers slicingImporters() {
    return {
        {"Concat", 1, importConcat},
        limited({"Pad", 2, importPad}, "The axes must be constants."),
        {"DynamicSlice", 1, importSlice},
        limited({"Slice", 1, importSlice}, "The axes and steps must be constants."),
        {"Split", 2, importSplit},
    };
}

} // namespace circlet::frontend
