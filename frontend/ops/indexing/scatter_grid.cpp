#include "frontend/ops/indexing/scatter_grid.h"

#include "frontend/ops/indexing/flat_indices.h"
#include "ir/algorithms/scan.h"
#include "ir/algorithms/scatter.h"
#include "ir/analysis/value_range.h"
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

/// One coordinate of all tuples, with size 1 on the axes along which it is known to repeat.
Expr coordinateOf(const Expr& indices, int position) {
    const auto* parts = indices.producer<ConcatOp>();
    const bool isStacked =
        parts && parts->axis == indices.rank() - 1 && indices.dim(-1) == std::ssize(parts->inputs);
    const Expr column = squeeze(
        isStacked ? indices.operand(parts->inputs[position]) : slice(indices, -1, position, 1), -1);
    const auto* repeated = column.producer<BroadcastOp>();
    return repeated ? column.operand(repeated->input) : column;
}

/// Whether each element, in row-major order, is known to be one more than the one before.
bool countsUp(Expr x) {
    while (x.type().elementCount() != 1 && !x.producer<IotaOp>()) {
        if (const Constant* known = x.constant()) {
            const Ints values = known->integers();
            return !values.empty() &&
                   values == range(values.front(), values.front() + known->size());
        }
        const auto* part = x.producer<SliceOp>();
        const auto* sum = x.producer<BinaryOp>();
        const bool keepsSteps =
            x.producer<ReshapeOp>() || x.producer<CastOp>() || (part && part->step == Ints{1}) ||
            (sum && sum->kind == BinaryKind::Add && x.operand(sum->rhs).type().elementCount() == 1);
        if (!keepsSteps) {
            return false;
        }
        x = x.operand(x.op().operands().front());
        if (x.dtype() != DType::I32 && x.dtype() != DType::I64) {
            return false;
        }
    }
    return true;
}

/// Negative coordinates count from the end, so a run that passes zero is not one stretch.
bool isStretch(const Expr& line) {
    return line.dim(0) == 1 || (countsUp(line) && valueRange(line).lo >= 0);
}

Expr wrapped(const Expr& line, const Dim& size) {
    return wrapIndices(cast(line, DType::I32), size);
}

Expr writeBlock(const Expr& data, const Exprs& lines, const Expr& block) {
    Builder& b = data.builder();
    Exprs start(data.rank(), b.integers(DType::I32, {0}));
    for (int axis = 0; axis < std::ssize(lines); ++axis) {
        if (block.dim(axis) != data.dim(axis)) {
            start[axis] = slice(nonEmpty(wrapped(lines[axis], data.dim(axis)), 0, 0), 0, 0, 1);
        }
    }
    return b.add(UpdateSliceOp{data, block, concat(start, 0)});
}

/// Writes the block along the axes from `axis` on. Along each that it does not simply cover, the
/// slices that it meets are taken out, written to, and put back.
Expr spreadBlock(const Expr& data, const Exprs& lines, const Expr& block, int axis) {
    if (axis == std::ssize(lines)) {
        return block;
    }
    if (block.dim(axis) == data.dim(axis) && isStretch(lines[axis])) {
        return spreadBlock(data, lines, block, axis + 1);
    }
    const Expr line = wrapped(lines[axis], data.dim(axis));
    const Expr written = spreadBlock(gather(data, line, axis), lines, block, axis + 1);
    return replaceSlices(data, line, written, axis);
}

Shape withoutOnes(Shape shape) {
    std::erase(shape, Dim(1));
    return shape;
}

} // namespace

std::optional<Exprs> gridLines(const Expr& indices) {
    Exprs lines;
    // The sizes that the coordinates so far vary over, each along a later axis than the last.
    Shape spanned(indices.rank() - 1, 1);
    auto free = spanned.begin();
    for (int position = 0; position < indices.dim(-1).value(); ++position) {
        const Expr coordinate = coordinateOf(indices, position);
        for (int axis = 0; axis < coordinate.rank(); ++axis) {
            if (coordinate.dim(axis) == 1) {
                continue;
            }
            if (spanned.begin() + axis < free || withoutOnes(coordinate.shape()).size() > 1) {
                return std::nullopt;
            }
            spanned[axis] = coordinate.dim(axis);
            free = spanned.begin() + axis + 1;
        }
        lines.push_back(flatten(coordinate));
    }
    const bool isComplete = spanned == withoutElement(indices.shape(), indices.rank() - 1);
    return isComplete && !lines.empty() ? std::optional(lines) : std::nullopt;
}

Expr scatterOnGrid(const Expr& data, const Exprs& lines, const Expr& updates) {
    Shape shape = data.shape();
    std::ranges::transform(lines, shape.begin(), [](const Expr& line) { return line.dim(0); });
    const Expr block = reshape(updates, shape);
    if (block.type().isEmpty()) {
        return data;
    }
    return std::ranges::all_of(lines, isStretch) ? writeBlock(data, lines, block)
                                                 : spreadBlock(data, lines, block, 0);
}

} // namespace circlet::frontend
