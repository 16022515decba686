#pragma once

#include "ir/ops/record.h"

// Quantisation has two forms. Quantize and Dequantize are arithmetic on plain integers, as in ONNX,
// so layout and every other rewrite pass through them. Integer kernels work on quantised *types*,
// which Reinterpret and Cast lead into and out of.
namespace circlet {

/// `round(input / scale) + zeroPoint`, ties to even, saturated to the type of `zeroPoint`.
struct QuantizeOp {
    Value input;
    Value scale;
    Value zeroPoint;
    bool isDynamic = false; ///< The parameters span the input's own range, so it never saturates.

    static constexpr OpTraits traits{.name = "quantize", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    static Constant evaluate(Operands operands, const Type& result);
};
BOOST_DESCRIBE_STRUCT(QuantizeOp, (), (input, scale, zeroPoint, isDynamic))

/// `(input - zeroPoint) * scale`, in the type of `scale`.
struct DequantizeOp {
    Value input;
    Value scale;
    Value zeroPoint;

    static constexpr OpTraits traits{.name = "dequantize", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    static std::optional<Constant> evaluate(Operands operands, const Type& result);
};
BOOST_DESCRIBE_STRUCT(DequantizeOp, (), (input, scale, zeroPoint))

/// The same stored integers, under another quantisation or none.
struct ReinterpretOp {
    Value input;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "reinterpret", .layout = Layout::Elementwise};
    Type infer(InferContext& context) const;
    std::optional<Expr> fold(Builder& b) const;
};
BOOST_DESCRIBE_STRUCT(ReinterpretOp, (), (input, quantization))

} // namespace circlet
