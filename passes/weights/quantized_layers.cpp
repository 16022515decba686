#include "passes/weights/quantized_layers.h"

#include "ir/build/expr.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"

#include <algorithm>

namespace circlet::passes {
namespace {

template <OpRecord T>
Expr without(const Expr& x) {
    const auto* op = x.producer<T>();
    return op ? x.operand(op->input) : x;
}

/// From codes as [rows, blocks, length], and parameters that broadcast to them.
std::optional<IntegerMatrix> matrixOf(const Expr& codes, const Expr& scale, const Expr& zeroPoint) {
    if (!codes.constant() || codes.rank() != 3 || byteWidth(codes.dtype()) != 1 ||
        codes.type().isEmpty()) {
        return std::nullopt;
    }
    const Ints shape = toInts(codes.shape());
    std::vector<Constant> parameters;
    for (const Expr& given : {scale, zeroPoint}) {
        const Expr values = withRank(cast(given, DType::F32), 3);
        if (!values.constant() || values.dim(2) != 1 ||
            broadcastShapes(values.shape(), codes.shape()) != codes.shape()) {
            return std::nullopt;
        }
        const Ints perBlock = subrange(shape, 0, 2);
        parameters.push_back(squeeze(values, 2).constant()->broadcastTo(perBlock));
    }
    return IntegerMatrix{codes.constant()->reshaped({shape[0], shape[1] * shape[2]}), parameters[0],
                         parameters[1]};
}

/// `op` is on a matrix, whose rows are each one block. With `transposed`, its columns are.
std::optional<IntegerMatrix> wholeRowsOf(const DequantizeOp& op, const Expr& scale,
                                         bool transposed) {
    const auto inBlocks = [&](const Expr& x) {
        return unsqueeze(transposed ? moveAxis(withRank(x, 2), 0, 1) : withRank(x, 2), 1);
    };
    Builder& b = scale.builder();
    if (b[op.input].rank() != 2 || scale.rank() > 2) {
        return std::nullopt;
    }
    return matrixOf(inBlocks(b[op.input]), inBlocks(scale), inBlocks(b[op.zeroPoint]));
}

/// The Quantize that `op` undoes, but for the scale, if it is a dynamic one.
const QuantizeOp* dynamicSourceOf(const DequantizeOp& op, Builder& b) {
    const auto* quantize = b[op.input].producer<QuantizeOp>();
    return quantize && quantize->isDynamic && quantize->zeroPoint == op.zeroPoint ? quantize
                                                                                  : nullptr;
}

/// The terms of a sum, which the importer takes in parts so that f32 holds each exactly.
Exprs termsOf(const Expr& sum) {
    if (const auto* widened = sum.producer<CastOp>();
        widened &&
        (sum.dtype() == DType::I32 || sum.operand(widened->input).dtype() == DType::I32)) {
        return termsOf(sum.operand(widened->input));
    }
    const auto* add = sum.producer<BinaryOp>();
    return add && add->is(BinaryKind::Add) && sum.dtype() == DType::I32
               ? concatenated(termsOf(sum.operand(add->lhs)), termsOf(sum.operand(add->rhs)))
               : Exprs{sum};
}

/// Whether `part` is `size` elements of `whole` along `axis`, from `begin` on.
bool isPartOf(const Expr& part, const Expr& whole, int axis, const Dim& begin, const Dim& size) {
    const auto* cut = part.producer<SliceOp>();
    if (!cut) {
        return part == whole && begin == 0;
    }
    return part.operand(cut->input) == whole &&
           cut->begin == withElement(Dims(part.rank()), axis, begin) &&
           part.shape() == withElement(whole.shape(), axis, size) &&
           cut->step == Ints(part.rank(), 1);
}

/// The rows and the columns that `sums` is the matrix product of.
std::optional<std::pair<Expr, Expr>> factorsOf(const Expr& sums) {
    std::optional<std::pair<Expr, Expr>> factors;
    Dim summed = 0;
    for (const Expr& term : termsOf(sums)) {
        const auto* dense = term.producer<DenseOp>();
        if (!dense || dense->bias || dense->activation != Activation::None ||
            !term.operand(dense->weight).producer<TransposeOp>()) {
            return std::nullopt;
        }
        const Expr rows = term.operand(dense->input);
        const Expr columns = without<TransposeOp>(term.operand(dense->weight));
        factors = factors.value_or(std::pair(without<SliceOp>(rows), without<SliceOp>(columns)));
        if (!isPartOf(rows, factors->first, rows.rank() - 1, summed, rows.dim(-1)) ||
            !isPartOf(columns, factors->second, 0, summed, rows.dim(-1))) {
            return std::nullopt;
        }
        summed = summed + rows.dim(-1);
    }
    return summed == factors->second.dim(0) ? factors : std::nullopt;
}

/// What `x` multiplies `factor` by.
std::optional<Expr> otherFactor(const Expr& x, const Expr& factor) {
    const auto* product = x.producer<BinaryOp>();
    if (!product || !product->is(BinaryKind::Mul)) {
        return x == factor ? std::optional(x.builder().scalar(x.dtype(), 1)) : std::nullopt;
    }
    const Expr lhs = x.operand(product->lhs);
    const Expr rhs = x.operand(product->rhs);
    if (lhs == factor) {
        return rhs;
    }
    return rhs == factor ? std::optional(lhs) : std::nullopt;
}

std::optional<DynamicProduct> scaledProduct(const Expr& sums, const Expr& scales) {
    Builder& b = sums.builder();
    const auto factors = factorsOf(sums);
    const auto* rows = factors ? factors->first.producer<DequantizeOp>() : nullptr;
    const auto* columns = factors ? factors->second.producer<DequantizeOp>() : nullptr;
    const QuantizeOp* source = rows ? dynamicSourceOf(*rows, b) : nullptr;
    if (!source || !columns || b[rows->scale].uniformValue() != 1 ||
        b[columns->scale].uniformValue() != 1 ||
        (scales.rank() > 0 && scales.type().elementCount() != scales.dim(-1)) ||
        broadcastShapes(scales.shape(), sums.shape()) != sums.shape()) {
        return std::nullopt;
    }
    const auto scale = otherFactor(without<ReshapeOp>(scales), b[source->scale]);
    const auto weight =
        scale ? wholeRowsOf(*columns, reshape(*scale, {scale->type().elementCount()}), true)
              : std::nullopt;
    if (!weight) {
        return std::nullopt;
    }
    // A Reshape's -1 may hide that the rows are as long as the columns.
    return DynamicProduct{slice(b[source->input], -1, 0, weight->codes.shape().back()), *weight};
}

} // namespace

std::optional<IntegerMatrix> asIntegerMatrix(const Expr& x) {
    if (x.rank() != 2 || x.dtype() != DType::F32) {
        return std::nullopt;
    }
    if (const auto* whole = without<TransposeOp>(x).producer<DequantizeOp>()) {
        return wholeRowsOf(*whole, x.operand(whole->scale), x.producer<TransposeOp>());
    }
    const Expr blocks = without<ReshapeOp>(x);
    const auto* op = blocks.producer<DequantizeOp>();
    return op && blocks.rank() == 3 && blocks.dim(0) == x.dim(0)
               ? matrixOf(x.operand(op->input), x.operand(op->scale), x.operand(op->zeroPoint))
               : std::nullopt;
}

std::optional<Expr> beforeDynamicRounding(const Expr& x) {
    const auto* op = x.producer<DequantizeOp>();
    const QuantizeOp* source = op ? dynamicSourceOf(*op, x.builder()) : nullptr;
    return source && source->scale == op->scale ? std::optional(x.operand(source->input))
                                                : std::nullopt;
}

std::optional<DynamicProduct> asDynamicProduct(const BinaryOp& op, Builder& b) {
    if (!op.is(BinaryKind::Mul)) {
        return std::nullopt;
    }
    const auto product = scaledProduct(b[op.lhs], b[op.rhs]);
    return product ? product : scaledProduct(b[op.rhs], b[op.lhs]);
}

std::optional<QuantizedLookup> asQuantizedLookup(const DequantizeOp& op, Builder& b) {
    const Expr codes = b[op.input];
    const auto* lookup = without<ReshapeOp>(codes).producer<GatherOp>();
    if (!lookup || codes.rank() != b[lookup->indices].rank() + 2 ||
        subrange(codes.shape(), 0, codes.rank() - 2) != b[lookup->indices].shape()) {
        return std::nullopt;
    }
    // Each operand is one number, or has been gathered alike from a matrix of its own.
    Exprs tables;
    for (const Expr& operand : b[Values{op.input, op.scale, op.zeroPoint}]) {
        const auto* found = without<ReshapeOp>(operand).producer<GatherOp>();
        if (operand.rank() == 0) {
            tables.push_back(operand);
        } else if (found && found->indices == lookup->indices && found->axis == 0 &&
                   b[found->input].rank() == 2 &&
                   b[found->input].dim(1) == operand.dim(-2) * operand.dim(-1) &&
                   subrange(operand.shape(), 0, operand.rank() - 2) == b[found->indices].shape()) {
            tables.push_back(reshape(b[found->input],
                                     {b[found->input].dim(0), operand.dim(-2), operand.dim(-1)}));
        } else {
            return std::nullopt;
        }
    }
    const auto table = matrixOf(tables[0], tables[1], tables[2]);
    return table ? std::optional(QuantizedLookup{*table, b[lookup->indices]}) : std::nullopt;
}

} // namespace circlet::passes
