// Remedies for pooling.
#include "ir/ops/network.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/windows.h"

#include <algorithm>
#include <utility>

namespace circlet::passes {
namespace {

Outcome liftToTwoAxes(const PoolOp& op, Rewriter& r) {
    if (op.size.size() != 1) {
        return std::nullopt;
    }
    PoolOp pool = withUnitHeight(op);
    pool.input = unsqueeze(r[op.input], 1);
    pool.size.insert(pool.size.begin(), 1);
    return squeeze(r.add(std::move(pool)), 1);
}

/// A window is a product of its axes, so pooling along each in turn gives the same.
Outcome poolAxisByAxis(const PoolOp& op, Rewriter& r) {
    Expr x = r[op.input];
    for (int axis = 0; axis < std::ssize(op.size); ++axis) {
        const Shape lines{product(x.shape(), 0, axis + 1), x.dim(axis + 1),
                          product(x.shape(), axis + 2, x.rank())};
        const Expr pooled = r.add(PoolOp{op.kind,
                                         reshape(x, lines),
                                         {op.size[axis]},
                                         {op.strides[axis]},
                                         {op.dilations[axis]},
                                         {op.padBefore[axis]},
                                         {op.padAfter[axis]}});
        x = reshape(pooled, withElement(x.shape(), axis + 1, pooled.dim(1)));
    }
    return x;
}

/// How many elements of each window along `axis` are not padding.
Expr countsAlong(const PoolOp& op, int axis, Rewriter& r) {
    const Expr image = r[op.input];
    const Expr starts =
        iota(r, DType::I32, r.type().shape[axis + 1]) * op.strides[axis] - op.padBefore[axis];
    const Expr positions =
        unsqueeze(starts, 1) + iota(r, DType::I32, op.size[axis]) * op.dilations[axis];
    const Expr notBefore = lessEqual(0, positions);
    const Expr inside = logicalAnd(notBefore, less(positions, image.dim(axis + 1)));
    return alongAxis(reduce(ReduceKind::Sum, cast(inside, image.dtype()), {1}), axis + 1,
                     image.rank());
}

Outcome padFirst(const PoolOp& op, Rewriter& r) {
    if (op.kind == PoolKind::Max) {
        return r.add(withPaddedInput(op, r, r.least(r.type().dtype)));
    }
    // The zeros count towards the padded average, so it is corrected.
    Expr average = r.add(withPaddedInput(op, r, 0));
    for (int axis = 0; axis < std::ssize(op.size); ++axis) {
        if (op.padBefore[axis] != 0 || op.padAfter[axis] != 0) {
            average = average * (op.size[axis] / countsAlong(op, axis, r));
        }
    }
    return average;
}

/// Combines one strided slice for each position in the window.
Outcome poolBySlices(const PoolOp& op, Rewriter& r) {
    const Dims none(op.size.size(), 0);
    if (op.padBefore != none || op.padAfter != none) {
        return padFirst(op, r);
    }
    Expr x = r[op.input];
    for (int axis = 0; axis < std::ssize(op.size); ++axis) {
        const auto tap = [&](std::int64_t index) {
            return slice(x, axis + 1, index * op.dilations[axis], r.type().shape[axis + 1],
                         op.strides[axis]);
        };
        Expr combined = tap(0);
        for (std::int64_t index = 1; index < op.size[axis]; ++index) {
            combined = binary(op.kind == PoolKind::Max ? BinaryKind::Max : BinaryKind::Add,
                              combined, tap(index));
        }
        x = combined;
    }
    return op.kind == PoolKind::Max
               ? x
               : x * (1 / static_cast<double>(product(toDims(op.size)).value()));
}

/// Averages averages, so that no one sum is long.
Outcome averageInStages(const PoolOp& op, Rewriter& r) {
    if (op.kind != PoolKind::Average || r.type().quantization) {
        return std::nullopt;
    }
    const Dims none{0, 0};
    if (op.padBefore != none || op.padAfter != none) {
        return padFirst(op, r);
    }
    const Expr x = r[op.input];
    if (r.type().shape[1] == 1 && r.type().shape[2] == 1) {
        const Expr rows = slice(x, 1, 0, op.size[0]);
        return reduce(ReduceKind::Mean, slice(rows, 2, 0, op.size[1]), {1, 2});
    }
    const auto average = [&](const Expr& image, const Ints& size, const Ints& strides) {
        return r.add(PoolOp{op.kind, image, size, strides, op.dilations, none, none});
    };
    if (op.size[0] > 1 && op.size[1] > 1) {
        const Expr rows = average(x, {1, op.size[1]}, {1, op.strides[1]});
        return average(rows, {op.size[0], 1}, {op.strides[0], 1});
    }
    const int axis = op.size[0] > 1 ? 0 : 1;
    const std::int64_t taps = op.size[axis];
    if (taps == 1) {
        return std::nullopt;
    }
    const auto share = [&](std::int64_t first, std::int64_t count) {
        const Expr seen = seenByTaps(x, axis + 1, op.window(axis), first, count);
        return average(seen, withElement(op.size, axis, count), op.strides) *
               (static_cast<double>(count) / static_cast<double>(taps));
    };
    const Expr front = share(0, taps / 2);
    return front + share(taps / 2, taps - (taps / 2));
}

/// A maximum over half the window at every position, then over as many of those as span it.
Outcome maximumInStages(const PoolOp& op, Rewriter& r) {
    const auto axis = static_cast<int>(std::ranges::max_element(op.size) - op.size.begin());
    if (op.kind != PoolKind::Max || op.size[axis] <= 2) {
        return std::nullopt;
    }
    const Dims none(op.size.size(), 0);
    if (op.padBefore != none || op.padAfter != none) {
        return padFirst(op, r);
    }
    const Ints ones(op.size.size(), 1);
    const std::int64_t half = (op.size[axis] + 1) / 2;
    PoolOp rest = op;
    rest.input = r.add(
        PoolOp{op.kind, op.input, withElement(ones, axis, half), ones, op.dilations, none, none});
    rest.size[axis] -= half - 1;
    return r.add(std::move(rest));
}

/// ONNX pools no integers wider than 8 bits, so f32 holds them all.
Outcome poolAsFloats(const PoolOp& op, Rewriter& r) {
    if (op.kind != PoolKind::Max || !isInteger(r.type().dtype) || r.type().quantization) {
        return std::nullopt;
    }
    PoolOp pool = op;
    pool.input = cast(r[op.input], DType::F32);
    return cast(r.add(std::move(pool)), r.type().dtype);
}

} // namespace

Rules poolingRemedies() {
    return {
        {"lift-pool-to-two-axes", Exact, liftToTwoAxes, {Obstacle::SpatialRank}},
        {"pool-axis-by-axis", Rounds, poolAxisByAxis, {Obstacle::SpatialRank}},
        {"pad-before-pool", Rounds, padFirst, {Obstacle::ExplicitPadding}},
        {"pool-by-slices", Rounds, poolBySlices, {Obstacle::NoKernel, Obstacle::Dilation}},
        {"average-in-stages", Rounds, averageInStages, {Obstacle::LongSum, Obstacle::LargeWindow}},
        {"maximum-in-stages", Exact, maximumInStages, {Obstacle::LargeWindow}},
        {"pool-as-floats", Exact, poolAsFloats, {Obstacle::KernelType}},
    };
}

} // namespace circlet::passes
