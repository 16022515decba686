#pragma once

#include "passes/quantize/quantized_type.h"
#include "passes/schedule/rewriter.h"

// The integer kernels that join others: they change a tensor's quantisation, or clamp it.
namespace circlet::passes {

/// The op with the fused activation that limits a result of `type` to `bounds`, if it needs one and
/// there is one.
std::optional<Op> withActivationFor(const Op& op, const QuantizedType& type, RealRange bounds);

/// `x * factor`, whose result may be given any scale.
BinaryOp scaledBy(const Expr& x, double factor, const checkers::Target& target);

/// A Min or a Max for each bound that the type of `x` does not saturate at. `add` gives up by
/// returning nothing.
std::optional<Expr> limitedTo(const Expr& x, RealRange bounds,
                              const std::function<std::optional<Expr>(const Op&)>& add);

} // namespace circlet::passes
