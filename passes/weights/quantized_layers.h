#pragma once

#include "ir/build/builder.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "passes/weights/integer_matrix.h"

// Recognises layers with quantised weights in the arithmetic that they are imported as.
namespace circlet::passes {

/// The constant matrix that `x` dequantises, if its parameters go by rows or by blocks of rows.
std::optional<IntegerMatrix> asIntegerMatrix(const Expr& x);

/// The floats that `x` is a dynamic quantisation of.
std::optional<Expr> beforeDynamicRounding(const Expr& x);

struct DynamicProduct {
    Expr input; ///< Before it is quantised.
    IntegerMatrix weight;
};

/// A MatMulInteger of dynamically quantised rows, if `op` applies the two scales to its sums.
std::optional<DynamicProduct> asDynamicProduct(const BinaryOp& op, Builder& b);

struct QuantizedLookup {
    IntegerMatrix table;
    Expr indices;
};

/// Rows that are gathered from a table of blocks first, and then dequantised by `op`.
std::optional<QuantizedLookup> asQuantizedLookup(const DequantizeOp& op, Builder& b);

} // namespace circlet::passes
