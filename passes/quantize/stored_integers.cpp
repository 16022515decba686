// Other views of the same stored integers: under a quantisation, or with the other signedness.
#include "ir/ops/quantization.h"
#include "passes/quantize/quantize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r, int depth) {
    if (depth > 0 && picksElements(integers.op())) {
        const Expr picked = r.add(*withConvertedData(integers, [&](const Expr& data) {
            return asQuantized(data, quantization, r, depth - 1);
        }));
        if (r.accepts(picked)) {
            return picked;
        }
    }
    return r.add(ReinterpretOp{integers, quantization});
}

/// The integers moved into the range of `storage`, if that costs nothing at run time.
std::optional<Expr> shifted(const Expr& x, DType storage, int depth) {
    if (x.constant()) {
        const std::int64_t offset = exactIntegers(storage).lo - exactIntegers(x.dtype()).lo;
        return cast(cast(x, DType::I32) + offset, storage);
    }
    if (const auto* quantize = x.producer<QuantizeOp>()) {
        const auto zeroPoint = shifted(x.operand(quantize->zeroPoint), storage, 0);
        if (!zeroPoint) {
            return std::nullopt;
        }
        x.builder().setOrigin(x.graph().node(x.definition().node).origin);
        return x.builder().add(QuantizeOp{quantize->input, quantize->scale, *zeroPoint});
    }
    if (depth == 0 || !picksElements(x.op())) {
        return std::nullopt;
    }
    const auto op =
        withConvertedData(x, [&](const Expr& data) { return shifted(data, storage, depth - 1); });
    return op ? std::optional(x.builder().add(*op)) : std::nullopt;
}

/// Removes a Dequantize of the other signedness. Exact.
template <DType Bytes>
Outcome changeSignedness(const DequantizeOp& op, Rewriter& r) {
    const DType dtype = r[op.input].dtype();
    const DType storage = byteWidth(dtype) == 1 ? Bytes : DType::I16;
    if (byteWidth(dtype) != byteWidth(storage) || dtype == storage) {
        return std::nullopt;
    }
    const auto integers = shifted(r[op.input], storage, kMaxDepth);
    const auto zeroPoint = shifted(r[op.zeroPoint], storage, kMaxDepth);
    if (!integers || !zeroPoint) {
        return std::nullopt;
    }
    r.setOrigin(r.root().origin);
    return r.add(DequantizeOp{*integers, op.scale, *zeroPoint});
}

} // namespace

bool picksElements(const Op& op) {
    return op.quantizationTrait().kind == QuantizationTrait::Picks;
}

Values dataOperandsOf(const Op& op) {
    const OperandList operands = op.operands();
    const std::ptrdiff_t moved = op.traits().movedOperands;
    return {operands.begin(),
            moved > 0 ? operands.begin() + std::min(moved, std::ssize(operands)) : operands.end()};
}

std::optional<Op> withConvertedData(const Expr& x, const Conversion& convert) {
    Exprs converted;
    for (const Value data : dataOperandsOf(x.op())) {
        const auto next = convert(x.operand(data));
        if (!next) {
            return std::nullopt;
        }
        converted.push_back(*next);
    }
    auto next = converted.begin();
    const Op op = x.op().withOperands(
        [&](Value operand) { return next == converted.end() ? operand : Value(*next++); });
    return op.withQuantization(converted.front().type().quantization);
}

Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r) {
    return asQuantized(integers, quantization, r, kMaxDepth);
}

Rules signednessRules(DType bytes) {
    return {{"change-signedness", Exact,
             bytes == DType::U8 ? changeSignedness<DType::U8> : changeSignedness<DType::I8>,
             RuleKind::Required}};
}

} // namespace circlet::passes
