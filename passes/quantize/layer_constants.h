#pragma once

#include "passes/quantize/quantized_type.h"

namespace circlet::passes {

struct LayerConstants {
    Expr weight;
    Expr bias;
};

/// What a layer's weight and bias must be stored for.
struct LayerTypes {
    const checkers::QuantizationScheme& scheme;
    QuantizedType input;
    QuantizedType result;
    int channelAxis; ///< Of the weight.
};

/// A layer's weight and bias in the scheme's types, or why there are none. Without a bias, it gets
/// zeros.
std::variant<LayerConstants, std::string_view>
quantizeLayerConstants(const Expr& weight, const std::optional<Expr>& bias,
                       const LayerTypes& types);

} // namespace circlet::passes
