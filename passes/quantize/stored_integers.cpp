// Other views of the same stored integers: under a quantisation, or with the other signedness.
#include "ir/ops/network.h"
#include "ir/ops/quantization.h"
#include "passes/quantize/quantize.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r, int depth) {
    if (depth > 0 && picksElements(integers.op())) {
        const auto picked = onConvertedData(integers, [&](const Expr& data) {
            return asQuantized(data, quantization, r, depth - 1);
        });
        if (picked && r.accepts(*picked)) {
            return *picked;
        }
    }
    return r.add(ReinterpretOp{integers, quantization});
}

/// The integers moved by 128 into the range of `storage`, if that costs nothing at run time.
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
    return onConvertedData(x, [&](const Expr& data) { return shifted(data, storage, depth - 1); });
}

/// Removes a Dequantize of the other 8-bit type. Exact.
template <DType Storage>
Outcome changeSignedness(const DequantizeOp& op, Rewriter& r) {
    const DType dtype = r[op.input].dtype();
    if (byteWidth(dtype) != 1 || dtype == Storage) {
        return std::nullopt;
    }
    const auto integers = shifted(r[op.input], Storage, kMaxDepth);
    const auto zeroPoint = shifted(r[op.zeroPoint], Storage, kMaxDepth);
    if (!integers || !zeroPoint) {
        return std::nullopt;
    }
    r.setOrigin(r.root().origin);
    return r.add(DequantizeOp{*integers, op.scale, *zeroPoint});
}

} // namespace

std::optional<Quantization> perTensorParameters(const Expr& scale, const Expr& zeroPoint) {
    const auto step = scale.uniformValue();
    const auto zero = zeroPoint.uniformValue();
    if (!step || !zero || !std::isnormal(static_cast<float>(*step)) || *step < 0 ||
        byteWidth(zeroPoint.dtype()) != 1) {
        return std::nullopt;
    }
    return Quantization{.scales = {static_cast<float>(*step)},
                        .zeroPoints = {static_cast<std::int64_t>(*zero)}};
}

bool picksElements(const Op& op) {
    const auto* pool = op.as<PoolOp>();
    return op.traits().movedOperands > 0 || (pool && pool->kind == PoolKind::Max);
}

std::optional<Expr> onConvertedData(const Expr& x, const Conversion& convert) {
    const int dataOperands = std::max<int>(x.op().traits().movedOperands, 1);
    int position = 0;
    bool complete = true;
    const Op op = x.op().withOperands([&](Value operand) -> Value {
        if (!complete || position++ >= dataOperands) {
            return operand;
        }
        const auto converted = convert(x.operand(operand));
        complete = converted.has_value();
        return converted ? Value(*converted) : operand;
    });
    return complete ? std::optional(x.builder().add(op)) : std::nullopt;
}

Expr asQuantized(const Expr& integers, const Quantization& quantization, Rewriter& r) {
    return asQuantized(integers, quantization, r, kMaxDepth);
}

Rules signednessRules(DType storage) {
    return {{"change-signedness", Exact,
             storage == DType::U8 ? changeSignedness<DType::U8> : changeSignedness<DType::I8>,
             RuleKind::Required}};
}

} // namespace circlet::passes
