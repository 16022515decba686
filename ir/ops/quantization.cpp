#include "ir/ops/quantization.h"

#include "ir/build/expr.h"
#include "ir/constant/map_elements.h"
#include "ir/graph/infer.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <algorithm>
#include <cmath>

namespace circlet {

Type QuantizeOp::infer(InferContext& context) const {
    context.requireSameDType(input, scale);
    const DType dtype = context.type(zeroPoint).dtype;
    require(isFloat(context.type(input).dtype) && isInteger(dtype),
            "expected floats and an integer zero point");
    return {dtype, context.elementwiseShape({input, scale, zeroPoint})};
}

Constant QuantizeOp::evaluate(Operands operands, const Type& result) {
    const auto quantize = [range = exactIntegers(result.dtype)](double x, double step,
                                                                double zero) {
        const double rounded = std::nearbyint(static_cast<float>(x / step)) + zero;
        return std::clamp(rounded, static_cast<double>(range.lo), static_cast<double>(range.hi));
    };
    return mapElements<double>(traits.name, result.dtype, quantize, operands[0], operands[1],
                               operands[2]);
}

Type DequantizeOp::infer(InferContext& context) const {
    context.requireSameDType(input, zeroPoint);
    const DType dtype = context.type(scale).dtype;
    require(isInteger(context.type(input).dtype) && isFloat(dtype),
            "expected integers and a float scale");
    return {dtype, context.elementwiseShape({input, scale, zeroPoint})};
}

std::optional<Constant> DequantizeOp::evaluate(Operands operands, const Type& result) {
    if (byteWidth(operands[0].dtype()) <= 2) { // Quantised weights stay so in the file.
        return std::nullopt;
    }
    const auto dequantize = [](double x, double step, double zero) { return (x - zero) * step; };
    return mapElements<double>(traits.name, result.dtype, dequantize, operands[0], operands[1],
                               operands[2]);
}

Type ReinterpretOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    require(isInteger(type.dtype), "only integers can be quantised");
    return {type.dtype, type.shape};
}

std::optional<Expr> ReinterpretOp::fold(Builder& b) const {
    const Expr x = b[input];
    if (x.type().quantization == quantization) {
        return x;
    }
    if (const auto* inner = x.producer<ReinterpretOp>()) {
        return b.add(ReinterpretOp{inner->input, quantization});
    }
    if (const auto* stored = x.producer<ConstOp>()) {
        return b.add(ConstOp{stored->value, quantization});
    }
    return std::nullopt;
}

} // namespace circlet
