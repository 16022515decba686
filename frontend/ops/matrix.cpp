// Matrix products and determinants.
#include "frontend/catalog/importers.h"
#include "frontend/ops/indexing/flat_indices.h"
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

/// One step of Gaussian elimination on [batch, row, column]. Rows are not swapped: `unused` is 1
/// for those that have not held a pivot yet, and the pivot's place among them gives the sign.
Exprs eliminateColumn(const Expr& index, const Exprs& state) {
    const Expr& matrices = state[0];
    const Expr& unused = state[1];
    const Expr& determinants = state[2];
    Builder& b = matrices.builder();
    const auto sumOfRows = [](const Expr& x) { return reduce(ReduceKind::Sum, x, {1}); };

    const Expr column = gather(matrices, reshape(index, {1}), 2);
    const Expr merits = where(equal(unused, 1), abs(column), -1);
    const Expr best =
        unsqueeze(b.add(ArgReduceOp{.input = merits, .axis = 1, .dtype = DType::I32}), 1);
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
    require(x.rank() >= 2 && !provablyDifferent(x.dim(-2), x.dim(-1)),
            "expected square matrices, not {}", x.type());
    Builder& b = node.builder();
    const Expr matrices = mergeLeading(x, x.rank() - 2);
    const Exprs initial{matrices, filled(b, x.dtype(), withElement(matrices.shape(), 2, 1), 1),
                        filled(b, x.dtype(), {matrices.dim(0), 1, 1}, 1)};
    return reshape(buildFor(x.dim(-1), initial, eliminateColumn).back(),
                   subrange(x.shape(), 0, x.rank() - 2));
}

} // namespace

Importers matrixImporters() {
    return {
        {"Det", 11, importDet},
        layer({"Gemm", 1, importGemm}),
        limited(layer({"Gemm", 29, importGemm}), "On integers, alpha and beta must be whole."),
        {"GroupedMatMul", 29, importGroupedMatMul},
        layer({"MatMul", 1, importMatMul}),
    };
}

} // namespace circlet::frontend
