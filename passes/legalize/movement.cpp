// Movement ops in terms of others.
#include "ir/ops/movement.h"
#include "ir/algorithms/scan.h"

#include "ir/analysis/value_range.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/symbolic/emptiness.h"
#include "passes/legalize/legalize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Outcome sliceByGather(const SliceOp& op, Rewriter& r) {
    Expr x = r[op.input];
    const Shape shape = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!op.keeps(axis, shape)) {
            const Expr steps = iota(r, DType::I32, op.size[axis]) * op.step[axis];
            const Expr indices = steps + op.begin[axis];
            const Expr part = gather(x, indices, axis);
            // The builder makes a slice again of one known index, but not of its copy.
            x = r.meets(part, Obstacle::NotQuantizable) ? gather(x, r.add(CopyOp{indices}), axis)
                                                        : part;
        }
    }
    return x;
}

Outcome transposeByGather(const TransposeOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const Dim count = x.type().elementCount();
    const Expr places = reshape(r.integers(DType::I32, range(0, count.value())), x.shape());
    return gather(reshape(x, {count}), transpose(places, op.permutation), 0);
}

Outcome gatherByVector(const GatherOp& op, Rewriter& r) {
    return squeeze(gather(r[op.input], unsqueeze(r[op.indices], 0), op.axis), op.axis);
}

Outcome storeIota(const IotaOp& op, Rewriter& r) {
    return r.integers(DType::I32, range(0, op.count.value()));
}

Outcome padByConcat(const PadOp& op, Rewriter& r) {
    Expr x = r[op.input];
    for (int axis = 0; axis < x.rank(); ++axis) {
        const auto border = [&](const Dim& size) {
            return broadcastTo(r[op.fill], withElement(x.shape(), axis, size));
        };
        x = concat({border(op.before[axis]), x, border(op.after[axis])}, axis);
    }
    return x;
}

/// Broadcasts by adding zeros, which keeps all 64 bits where BROADCAST_TO has only a 32-bit kernel.
Outcome broadcastByAdding(const BroadcastOp& op, Rewriter& r) {
    Expr x = r[op.input];
    const bool fitsKernel = exactIntegers(DType::I32).contains(valueRange(x));
    if (x.dtype() != DType::I64 || (fitsKernel && std::ranges::any_of(op.shape, mayTurnEmpty))) {
        return std::nullopt;
    }
    // ADD may go wrong when it broadcasts to an empty result, so such an axis gets a spare slice.
    Shape shape = op.shape;
    Shape kept = op.shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (!mayTurnEmpty(shape[axis])) {
            continue;
        }
        if (x.dim(axis) == shape[axis]) {
            x = nonEmpty(x, axis, 0);
            shape[axis] = x.dim(axis);
        } else if (x.dim(axis) == 1) {
            shape[axis] = beforeSpareSlice(shape[axis]) + 1;
        } else {
            return std::nullopt;
        }
        kept[axis] = beforeSpareSlice(op.shape[axis]);
    }
    const Expr sum = x + cast(filled(r, DType::I32, shape, 0), DType::I64);
    return reshape(r.add(SliceOp{sum, Dims(x.rank(), 0), kept, Ints(x.rank(), 1)}), op.shape);
}

} // namespace

Rules movementRemedies() {
    return {
        {"slice-by-gather",
         Exact,
         sliceByGather,
         {Obstacle::NoKernel, Obstacle::LongStride, Obstacle::RuntimeBounds, Obstacle::EmptySlice,
          Obstacle::LongSlice, Obstacle::NotQuantizable}},
        {"transpose-by-gather", Exact, transposeByGather, {Obstacle::NotQuantizable}},
        {"gather-by-vector", Exact, gatherByVector, {Obstacle::ScalarIndex}},
        {"store-iota", Exact, storeIota, {Obstacle::NoKernel}},
        {"pad-by-concat",
         Exact,
         padByConcat,
         {Obstacle::RuntimeBounds, Obstacle::KernelType, Obstacle::EmptyTensor, Obstacle::NoKernel,
          Obstacle::PaddingValue}},
        {"broadcast-by-adding", Exact, broadcastByAdding, {Obstacle::KernelType}},
    };
}

} // namespace circlet::passes
