#pragma once

#include "checkers/target.h"
#include "ir/build/expr.h"

namespace circlet::passes {

using RealRange = QuantizationTrait::Range;
inline constexpr RealRange kAllReals{-kInfinity, kInfinity};

/// The element type of a tensor with one scale.
struct QuantizedType {
    DType dtype;
    float scale;
    std::int64_t zeroPoint;

    static QuantizedType of(const Expr& quantized);
    /// That of a Quantize or Dequantize, if its parameters are two constant numbers.
    static std::optional<QuantizedType> of(const Expr& scale, const Expr& zeroPoint);
    static std::optional<QuantizedType> of(const GraphView& graph, Value scale, Value zeroPoint);
    /// The finest type of the scheme that holds `range` and 0.
    static QuantizedType covering(RealRange range, const checkers::QuantizationScheme& scheme);

    Quantization quantization() const { return {.scales = {scale}, .zeroPoints = {zeroPoint}}; }
    /// The quantised value of a real one, saturated.
    std::int64_t quantize(double real) const;
    RealRange reals() const;
    /// The type of `other` that holds the same reals; none if that is narrower.
    std::optional<QuantizedType> restatedAs(DType other) const;

    bool operator==(const QuantizedType&) const = default;
};

/// What an op's kernel may give, if it reads `data` and its reader wants `wanted`.
std::vector<QuantizedType> resultTypesFor(const QuantizationTrait& trait, const QuantizedType& data,
                                          const QuantizedType& wanted,
                                          const checkers::QuantizationScheme& scheme);

/// The least range that holds 0 and a float constant. A NaN makes it all reals.
RealRange extremesOf(const Expr& constant);
/// `x` as a float constant, if it is one or is dequantised from one.
std::optional<Expr> realConstant(const Expr& x);
/// A float constant, rounded and saturated.
Expr quantizedConstant(const Expr& reals, const QuantizedType& type);
/// The float constant that `quantizedConstant` stands for.
Expr roundedConstant(const Expr& reals, const QuantizedType& type);

} // namespace circlet::passes
