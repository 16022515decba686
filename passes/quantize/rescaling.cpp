#include "passes/quantize/rescaling.h"

#include <array>
#include <utility>

namespace circlet::passes {
namespace {

bool limitAlike(const QuantizedType& type, RealRange a, RealRange b) {
    return type.quantize(a.lo) == type.quantize(b.lo) && type.quantize(a.hi) == type.quantize(b.hi);
}

std::optional<Op> withActivation(Op op, Activation activation) {
    bool fused = false;
    op.editFields([&](std::string_view name, FieldRef field) {
        if (name == "activation") {
            std::uint8_t& value = *std::get<EnumField>(field).value;
            fused = static_cast<Activation>(value) == Activation::None;
            value = static_cast<std::uint8_t>(activation);
        }
    });
    return fused ? std::optional(std::move(op)) : std::nullopt;
}

} // namespace

std::optional<Op> withActivationFor(const Op& op, const QuantizedType& type, RealRange bounds) {
    if (limitAlike(type, bounds, kAllReals)) {
        return std::nullopt;
    }
    for (const RealRange range : std::to_array<RealRange>({{0, kInfinity}, {0, 6}, {-1, 1}})) {
        if (limitAlike(type, bounds, range)) {
            return withActivation(op, ClampOp{.lo = range.lo, .hi = range.hi}.asActivation());
        }
    }
    return std::nullopt;
}

BinaryOp scaledBy(const Expr& x, double factor, const checkers::Target& target) {
    const checkers::QuantizationScheme* scheme = target.schemeFor(x.dtype());
    const auto type = QuantizedType::covering({factor, factor}, *scheme);
    return {BinaryKind::Mul, x, quantizedConstant(x.builder().scalar(DType::F32, factor), type)};
}

std::optional<Expr> limitedTo(const Expr& x, RealRange bounds,
                              const std::function<std::optional<Expr>(const Op&)>& add) {
    const auto type = QuantizedType::of(x);
    std::optional<Expr> result = x;
    const auto limit = [&](BinaryKind kind, double bound, double none) {
        if (result && type.quantize(bound) != type.quantize(none)) {
            const Expr stored = quantizedConstant(x.builder().scalar(DType::F32, bound), type);
            result = add(Op(BinaryOp{kind, *result, stored}).withQuantization(type.quantization()));
        }
    };
    limit(BinaryKind::Max, bounds.lo, -kInfinity);
    limit(BinaryKind::Min, bounds.hi, kInfinity);
    return result;
}

} // namespace circlet::passes
