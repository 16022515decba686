// Matrix products, determinants and inverses.
#include "frontend/catalog/importers.h"
#include "frontend/graph/graph_importer.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/precision.h"
#include "frontend/ops/quantized/quantization.h"
#include "ir/build/control_flow.h"

#include <cmath>

namespace circlet::frontend {
namespace {

Results importMatMul(OnnxNode& node) {
    return matmul(node.input(0), node.input(1));
}

/// Swaps the last two axes, if there are two.
Expr transposedIf(bool wanted, const Expr& x) {
    return wanted && x.rank() >= 2 ? moveAxis(x, -1, -2) : x;
}

Results importGemm(OnnxNode& node) {
    const Expr a = transposedIf(node.flag("transA"), node.input(0));
    const Expr b = transposedIf(node.flag("transB"), node.input(1));
    require(a.rank() == 2 || node.opset() >= 29, "expected a matrix, not {}", a.type());
    require(b.rank() == 2, "expected a matrix, not {}", b.type());
    node.ignore("broadcast"); // Before opset 7, it only permitted what is now the rule.
    const double alpha = node.real("alpha", 1);
    const double beta = node.real("beta", 1);
    const auto addend = node.optionalInput(2);
    if (isInteger(a.dtype()) &&
        (alpha != std::trunc(alpha) || (addend && beta != std::trunc(beta)))) {
        fail(Reason::UnsupportedAttribute, "a product of integers needs a whole alpha and beta");
    }
    const Expr product = matmul(a, b) * alpha;
    return addend && beta != 0 ? product + *addend * beta : product;
}

Results importGroupedMatMul(OnnxNode& node) {
    const Expr tokens = node.input(0);
    const Expr weights = transposedIf(node.flag("transB"), node.input(1));
    const Expr groups = node.input(2);
    require(tokens.rank() == 2 && weights.rank() == 3 && groups.rank() == 2,
            "the tokens {}, weights {} and groups {} do not fit", tokens.type(), weights.type(),
            groups.type());
    const Expr rows = reshape(tokens, {tokens.dim(0), 1, 1, tokens.dim(1)});
    const Expr products = squeeze(matmul(rows, gather(weights, groups, 0)), 2);
    const auto bias = node.optionalInput(3);
    return bias ? products + gather(*bias, groups, 0) : products;
}

Expr sumOfRows(const Expr& x) {
    return reduce(ReduceKind::Sum, x, {1});
}

/// For each matrix, the unused row in which the column is greatest in magnitude.
Expr pivotRows(const Expr& column, const Expr& unused) {
    const Expr merits = where(equal(unused, 1), abs(column), -1);
    return unsqueeze(
        column.builder().add(ArgReduceOp{.input = merits, .axis = 1, .dtype = DType::I32}), 1);
}

/// As [batch, row, column].
Expr squareMatrices(const Expr& x) {
    require(x.rank() >= 2 && !provablyDifferent(x.dim(-2), x.dim(-1)),
            "expected square matrices, not {}", x.type());
    return mergeLeading(x, x.rank() - 2);
}

/// One step of Gaussian elimination. Rows are not swapped: `unused` is 1 for those that have not
/// held a pivot yet, and the pivot's place among them gives the sign.
Exprs eliminateColumn(const Expr& index, const Exprs& state) {
    const Expr& matrices = state[0];
    const Expr& unused = state[1];
    const Expr& determinants = state[2];
    Builder& b = matrices.builder();

    const Expr column = gather(matrices, reshape(index, {1}), 2);
    const Expr best = pivotRows(column, unused);
    const Expr rows = positionsAlong(b, matrices.shape(), 1);
    const Expr isPivot = cast(equal(rows, best), matrices.dtype());
    const Expr pivots = sumOfRows(column * isPivot);
    const Expr passed = sumOfRows(where(less(rows, best), unused, 0));
    const Expr signs = 1 - flooredRemainder(passed, 2) * 2;

    const Expr ratios = column / where(equal(pivots, 0), 1, pivots);
    return {matrices - ratios * sumOfRows(matrices * isPivot), unused - isPivot,
            determinants * pivots * signs};
}

Results importDet(OnnxNode& node) {
    const Expr x = node.input(0);
    Builder& b = node.builder();
    const Expr matrices = squareMatrices(x);
    const Exprs initial{matrices, filled(b, x.dtype(), withElement(matrices.shape(), 2, 1), 1),
                        filled(b, x.dtype(), {matrices.dim(0), 1, 1}, 1)};
    return reshape(buildFor(x.dim(-1), initial, eliminateColumn).back(),
                   subrange(x.shape(), 0, x.rank() - 2));
}

/// One step of Gauss-Jordan elimination, again without swaps.
Exprs clearColumn(const Expr& index, const Exprs& state) {
    const Expr& matrices = state[0];
    const Expr& unused = state[1];
    const Expr column = gather(matrices, reshape(index, {1}), 2);
    const Expr rows = positionsAlong(matrices.builder(), matrices.shape(), 1);
    const Expr isPivot = cast(equal(rows, pivotRows(column, unused)), matrices.dtype());
    const Expr scaled = sumOfRows(matrices * isPivot) / sumOfRows(column * isPivot);
    return {(matrices - column * scaled) * (1 - isPivot) + scaled * isPivot, unused - isPivot};
}

Results importInverse(OnnxNode& node) {
    // Cameras and poses, the usual operands, are small enough to need no loop.
    constexpr std::int64_t kMaxUnrolled = 4;
    const Expr x = node.input(0);
    Builder& b = node.builder();
    const Expr matrices = squareMatrices(widened(x));
    const Shape& shape = matrices.shape();
    const Dim& size = shape[2];
    const Expr identity =
        cast(equal(positionsAlong(b, shape, 1), positionsAlong(b, shape, 2)), matrices.dtype());
    Exprs state{concat({matrices, broadcastTo(identity, shape)}, 2),
                filled(b, matrices.dtype(), withElement(shape, 2, 1), 1)};
    if (size.isStatic() && (size.value() <= kMaxUnrolled || node.unrolls())) {
        node.importer().budget().spend(size.value());
        for (std::int64_t index = 0; index < size.value(); ++index) {
            state = clearColumn(b.size(DType::I32, index), state);
        }
    } else {
        state = buildFor(size, state, clearColumn);
    }
    // The left half is now a permutation, whose transpose puts the right half's rows in order.
    const Expr order = moveAxis(slice(state.front(), 2, 0, size), 1, 2);
    return cast(reshape(matmul(order, slice(state.front(), 2, size, size)), x.shape()), x.dtype());
}

} // namespace

Importers matrixImporters() {
    return {
        {"Det", 11, importDet},
        layer({"Gemm", 1, importGemm}),
        limited(layer({"Gemm", 29, importGemm}), "On integers, alpha and beta must be whole."),
        {"GroupedMatMul", 29, importGroupedMatMul},
        {"Inverse", 1, importInverse, kMicrosoftDomain},
        layer({"MatMul", 1, importMatMul}),
    };
}

} // namespace circlet::frontend
