#pragma once

#include "ir/ops/network.h"
#include "ir/ops/packed_weight.h"
#include "passes/schedule/rewriter.h"

// The kernels that read packed weights. Each function gives nothing if the target has none.
namespace circlet::passes {

/// Whether packing a weight of this shape saves more than its scales and operators cost.
bool isWorthPacking(const Ints& shape);

/// The format in which the target multiplies by weights of so many bits.
std::optional<WeightFormat> kernelFormat(int bits, const checkers::Target& target);

/// `op` with another weight. The kernel rounds its input to 8 bits.
std::optional<Expr> multiplyPacked(DenseOp op, const PackedWeightOp& weight, Rewriter& r);
/// The rows at `indices`, an i32 vector, as an f32 matrix.
std::optional<Expr> lookUpPacked(const PackedWeightOp& table, const Expr& indices, Rewriter& r);
/// Indices of any type and shape as that vector.
Expr asIndexVector(const Expr& indices);

/// Integers that Cast widens to their own values.
Expr unscaled(Constant integers, std::int64_t zeroPoint, Builder& b);

} // namespace circlet::passes
