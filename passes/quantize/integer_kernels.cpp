// Quantize(op(Dequantize(a), ...)) becomes the op on quantised types. The op's QuantizationTrait
// says what those types are, and the target says whether it has a kernel for them.
#include "checkers/obstacle.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "ir/ops/sizes.h"
#include "ir/support/error.h"
#include "passes/quantize/integer_forms.h"
#include "passes/quantize/layer_constants.h"
#include "passes/quantize/quantize.h"
#include "passes/quantize/rescaling.h"
#include "passes/simplify/match.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace circlet::passes {
namespace {

using checkers::QuantizationScheme;
using Trait = QuantizationTrait;

/// The most that an extra rounding may move a result by, in its steps. Below 1, the result still
/// ends within one step of the model's.
constexpr double kMaxExtraError = 0.75;
/// Likewise for rounding a constant that the model has left in floats, before a kernel's own error.
constexpr double kMaxConstantError = 0.5;
/// In steps of the sum.
constexpr double kNegligibleTerm = 0x1p-10;
/// A function's table has an entry for each byte. Between them it is off by up to so many steps.
constexpr double kInterpolationError = 4;

/// Whether results that are rounded to `first` on their way end within a step of `wanted`'s own.
bool isFineEnough(const QuantizedType& first, const QuantizedType& wanted, const Trait& trait) {
    if (trait.kind != Trait::FixedRange) {
        return first.scale / 2 <= kMaxExtraError * wanted.scale;
    }
    const bool interpolates = byteWidth(first.dtype) > 1;
    const double error = (interpolates ? kInterpolationError : 0.5) * first.scale;
    const double shortfall = std::min(trait.range.hi, wanted.reals().hi) - first.reals().hi;
    return error <= kMaxExtraError * wanted.scale && shortfall <= wanted.scale;
}

double magnitudeOf(const Expr& constant) {
    const RealRange range = extremesOf(constant);
    return std::max(-range.lo, range.hi);
}

/// Whether the op's constant may as well be 0, such as the epsilon of a normalisation.
bool isNegligible(const Expr& constant, const Op& op, const QuantizedType& result) {
    const auto* sum = op.as<BinaryOp>();
    const bool isTerm = sum && (sum->is(BinaryKind::Add) || sum->is(BinaryKind::Sub));
    return magnitudeOf(constant) <= (isTerm ? kNegligibleTerm * result.scale : 0);
}

/// Searches the float ops before one Quantize for their integer kernels.
class KernelSearch {
public:
    /// `bytes` is the 8-bit type that kernels compute in. `reasons` hears why an op has no kernel.
    KernelSearch(Rewriter& r, DType bytes, FloatReasons* reasons = nullptr)
        : r_(r), bytes_(bytes), reasons_(reasons) {}

    /// What the Quantize gives, in its quantised type.
    std::optional<Expr> resultOf(const QuantizeOp& op) {
        const Expr x = r_[op.input];
        const auto wanted = QuantizedType::of(r_[op.scale], r_[op.zeroPoint]);
        if (!wanted || x.shape() != r_.type().shape) {
            return decline(x, "its result is not quantised with one constant scale");
        }
        const auto inner = wanted->restatedAs(kernelDType(wanted->dtype));
        const QuantizationScheme* scheme = r_.target().schemeFor(inner->dtype);
        if (!scheme) {
            return decline(x, fmt::format("{} has no kernels for quantised {}", r_.target().name,
                                          wanted->dtype));
        }
        const auto result = compute(x, *inner, kAllReals, kMaxDepth);
        return result ? converted(*result, *wanted, kAllReals, x) : std::nullopt;
    }

    /// The same search among quantised values, whose order is that of their reals.
    std::optional<Expr> resultOf(ArgReduceOp op) {
        const auto quantized = exact(r_[op.input]);
        if (!quantized) {
            return std::nullopt;
        }
        op.input = *quantized;
        const Expr result = r_.add(op);
        return r_.accepts(result) ? std::optional(result) : std::nullopt;
    }

private:
    DType kernelDType(DType dtype) const { return byteWidth(dtype) == 1 ? bytes_ : dtype; }

    static const OriginPtr& originOf(const Expr& x) {
        return x.graph().node(x.definition().node).origin;
    }

    std::nullopt_t decline(const Expr& x, std::string_view why) const {
        if (reasons_) {
            (*reasons_)[originOf(x)] = why;
        }
        return std::nullopt;
    }

    /// Adds a quantised op that computes `x` or part of it, if the target has the kernel.
    std::optional<Expr> kernel(const Op& op, const Expr& x) {
        Expr result = r_.add(op);
        if (r_.meets(result, Obstacle::DeferredAllocation)) {
            const Value data = op.operands().front();
            const Value dynamic = r_.add(MakeDynamicOp{data, r_.add(ShapeOfOp{data})});
            result =
                r_.add(op.withOperands([&](Value each) { return each == data ? dynamic : each; }));
        }
        const auto rejection = r_.rejectionOf(result);
        // The remedies for these split the op or merge its axes, and keep it in integers.
        if (!rejection || rejection->obstacle == Obstacle::LongStride ||
            rejection->obstacle == Obstacle::ManyChannels ||
            (rejection->obstacle == Obstacle::RankTooHigh && op.traits().movedOperands == 1)) {
            return result;
        }
        return decline(x, rejection->detail);
    }

    /// As `kernel`, with the result in `type` and within `bounds`.
    std::optional<Expr> kernel(const Op& op, const QuantizedType& type, RealRange bounds,
                               const Expr& x) {
        const Op bare = op.withQuantization(type.quantization());
        if (const auto fused = withActivationFor(bare, type, bounds)) {
            if (const auto result = kernel(*fused, x)) {
                return result;
            }
        }
        const auto result = kernel(bare, x);
        return result ? limited(*result, bounds, x) : std::nullopt;
    }

    std::optional<Expr> limited(const Expr& quantized, RealRange bounds, const Expr& x) {
        return limitedTo(quantized, bounds, [&](const Op& op) { return kernel(op, x); });
    }

    /// The quantised form of `x` in another type: by QUANTIZE, or else by a product with 1.
    std::optional<Expr> converted(const Expr& quantized, const QuantizedType& type,
                                  RealRange bounds, const Expr& x) {
        if (QuantizedType::of(quantized) == type) {
            return limited(quantized, bounds, x);
        }
        const auto result =
            kernel(CastOp{.input = quantized, .dtype = type.dtype}, type, bounds, x);
        return result || quantized.dtype() != type.dtype
                   ? result
                   : kernel(scaledBy(quantized, 1, r_.target()), type, bounds, x);
    }

    /// The same reals in a dtype that is at least as wide.
    std::optional<Expr> restated(const Expr& quantized, DType dtype, const Expr& x) {
        const auto type = QuantizedType::of(quantized).restatedAs(dtype);
        return type ? converted(quantized, *type, kAllReals, x) : std::nullopt;
    }

    /// A quantised tensor whose reals are just those of `x`.
    std::optional<Expr> exact(const Expr& x, int depth = kMaxDepth) {
        if (const auto* op = x.producer<DequantizeOp>()) {
            const auto type = QuantizedType::of(r_[op->scale], r_[op->zeroPoint]);
            if (!type || r_[op->input].shape() != x.shape() ||
                !r_.target().schemeFor(kernelDType(type->dtype))) {
                return std::nullopt;
            }
            const Expr stored = asQuantized(r_[op->input], type->quantization(), r_);
            return restated(stored, kernelDType(type->dtype), x);
        }
        if (depth == 0 || x.op().quantizationTrait().kind != Trait::Picks) {
            return std::nullopt;
        }
        std::optional<QuantizedType> shared;
        const auto op = withConvertedData(x, [&](const Expr& data) -> std::optional<Expr> {
            if (const auto reals = realConstant(data); reals && shared) {
                const bool fits = magnitudeOf(roundedConstant(*reals, *shared) - *reals) == 0;
                return fits ? std::optional(quantizedConstant(*reals, *shared)) : std::nullopt;
            }
            const auto part = exact(data, depth - 1);
            if (!part || (shared && *shared != QuantizedType::of(*part))) {
                return std::nullopt;
            }
            shared = QuantizedType::of(*part);
            return part;
        });
        return op ? kernel(*op, x) : std::nullopt;
    }

    /// As `exact`, at the price of a kernel if need be: a multiple of a quantised tensor has the
    /// same quantised values under another scale.
    std::optional<Expr> operand(const Expr& x) {
        const auto multiple = asScaled(integerFormOf(x).value_or(x));
        if (!multiple || multiple->factor <= 0) {
            return exact(x);
        }
        const auto quantized = exact(multiple->value);
        if (!quantized) {
            return std::nullopt;
        }
        auto type = QuantizedType::of(*quantized);
        type.scale *= static_cast<float>(multiple->factor);
        return kernel(scaledBy(*quantized, multiple->factor, r_.target()), type, kAllReals, x);
    }

    /// `x`, limited to `bounds`, in the wanted type.
    std::optional<Expr> compute(const Expr& x, const QuantizedType& wanted, RealRange bounds,
                                int depth) {
        if (const auto reals = realConstant(x)) {
            return quantizedConstant(clamp(*reals, bounds.lo, bounds.hi), wanted);
        }
        if (const auto quantized = exact(x)) {
            return converted(*quantized, wanted, bounds, x);
        }
        const Trait trait = x.op().quantizationTrait();
        if (depth == 0 || trait.kind == Trait::FloatOnly) {
            return decline(x, "it has no integer form");
        }
        if (!r_.hasOneUse(x)) {
            return decline(x, "its result is also read before it is quantised");
        }
        // Rounding keeps the order of values, so it may come before these two.
        if (trait.kind == Trait::Saturates) {
            return compute(x.operand(x.op().operands().front()), wanted,
                           {std::clamp(trait.range.lo, bounds.lo, bounds.hi),
                            std::clamp(trait.range.hi, bounds.lo, bounds.hi)},
                           depth - 1);
        }
        if (trait.kind == Trait::Picks) {
            const auto op = withConvertedData(
                x, [&](const Expr& data) { return compute(data, wanted, bounds, depth - 1); });
            return op ? kernel(*op, x) : std::nullopt;
        }
        r_.nameAfter(x);
        return rounded(x, wanted, bounds);
    }

    /// As `compute`, for an op that rounds. The first way that the target takes is the best.
    std::optional<Expr> rounded(const Expr& x, const QuantizedType& wanted, RealRange bounds) {
        const auto data = operand(x.operand(x.op().operands().front()));
        const bool suffices = x.op().quantizationTrait().kind == Trait::SameScale && data &&
                              QuantizedType::of(*data) == wanted;
        if (const auto form = suffices ? std::nullopt : integerFormOf(x)) {
            if (const auto result = compute(*form, wanted, bounds, 1)) {
                return result;
            }
        }
        needsMoreBits_ = false;
        auto result = computeIn(*r_.target().schemeFor(wanted.dtype), x, wanted, bounds);
        for (const QuantizationScheme& scheme : r_.target().schemes) {
            if (!result && needsMoreBits_ &&
                byteWidth(scheme.activation) > byteWidth(wanted.dtype)) {
                result = computeIn(scheme, x, wanted, bounds);
            }
        }
        return result;
    }

    std::optional<Expr> computeIn(const QuantizationScheme& scheme, const Expr& x,
                                  const QuantizedType& wanted, RealRange bounds) {
        const Trait trait = x.op().quantizationTrait();
        const QuantizedType preferred = *wanted.restatedAs(scheme.activation);
        const auto op = trait.kind == Trait::Accumulates ? onLayerOperands(x, scheme, preferred)
                                                         : onOperands(x, scheme, wanted);
        if (!op) {
            return std::nullopt;
        }
        const auto data = QuantizedType::of(r_[op->operands().front()]);
        for (const QuantizedType& type : resultTypesFor(trait, data, preferred, scheme)) {
            const auto result = kernel(*op, type, type == wanted ? bounds : kAllReals, x);
            if (result && isFineEnough(type, wanted, trait)) {
                return type == wanted ? result : converted(*result, wanted, bounds, x);
            }
            if (result) {
                needsMoreBits_ = true;
                return decline(x, "its kernel is less precise than the model's scale");
            }
        }
        return std::nullopt;
    }

    /// An operand of `x` that is no constant, in the scheme's type.
    std::optional<Expr> activation(Value value, const Expr& x, const QuantizationScheme& scheme) {
        const auto quantized = operand(x.operand(value));
        if (!quantized) {
            return decline(x, originOf(x.operand(value)) == originOf(x)
                                  ? "it takes several operators, with no scales between them"
                                  : "an operand is not quantised with one constant scale");
        }
        needsMoreBits_ |= byteWidth(quantized->dtype()) > byteWidth(scheme.activation);
        return restated(*quantized, scheme.activation, x);
    }

    std::optional<Op> onLayerOperands(const Expr& x, const QuantizationScheme& scheme,
                                      const QuantizedType& result) {
        const OperandList operands = x.op().operands();
        const auto input = activation(operands[0], x, scheme);
        if (!input) {
            return std::nullopt;
        }
        const auto constants = quantizeLayerConstants(
            r_[operands[1]], operands.size() > 2 ? std::optional(r_[operands[2]]) : std::nullopt,
            {scheme, QuantizedType::of(*input), result, x.op().quantizationTrait().channelAxis});
        if (const auto* why = std::get_if<std::string_view>(&constants)) {
            return decline(x, *why);
        }
        const auto& [weight, bias] = std::get<LayerConstants>(constants);
        const std::map<std::string_view, Value> fields{
            {"input", *input}, {"weight", weight}, {"bias", bias}};
        Op op = x.op();
        op.editFields([&](std::string_view name, FieldRef field) {
            if (fields.contains(name)) {
                *std::get<Value*>(field) = fields.at(name);
            }
        });
        return op;
    }

    std::optional<Op> onOperands(const Expr& x, const QuantizationScheme& scheme,
                                 const QuantizedType& wanted) {
        return withConvertedData(x, [&](const Expr& data) {
            return realConstant(data) ? constant(data, x, scheme, wanted)
                                      : activation(data, x, scheme);
        });
    }

    /// A constant operand of `x`, in the scheme's type.
    std::optional<Expr> constant(const Expr& data, const Expr& x, const QuantizationScheme& scheme,
                                 const QuantizedType& wanted) {
        const Expr reals = *realConstant(data);
        if (const auto* op = data.producer<DequantizeOp>()) {
            const auto own = QuantizedType::of(r_[op->scale], r_[op->zeroPoint]);
            if (const auto type = own ? own->restatedAs(scheme.activation) : std::nullopt;
                type && (!scheme.symmetric || type->zeroPoint == 0)) {
                return quantizedConstant(reals, *type);
            }
        }
        if (std::isfinite(magnitudeOf(reals))) {
            // Its own scale would then lie further from the others than kernels take.
            const auto type = isNegligible(reals, x.op(), wanted)
                                  ? *wanted.restatedAs(scheme.activation)
                                  : QuantizedType::covering(extremesOf(reals), scheme);
            if (changeOf(x, data, roundedConstant(reals, type)) <=
                kMaxConstantError * wanted.scale) {
                return quantizedConstant(reals, type);
            }
        }
        return decline(x, "a constant is not quantised, and rounding it would change the result");
    }

    /// The most that `x` changes if `rounded` stands in for its operand `original`. An elementwise
    /// op with an integer kernel changes most where its other operand is least or greatest.
    double changeOf(const Expr& x, const Expr& original, const Expr& rounded) {
        double most = x.op().traits().layout == Layout::Elementwise ? 0 : kInfinity;
        for (const auto end : {&RealRange::lo, &RealRange::hi}) {
            const auto resultWith = [&](const Expr& replacement) {
                return r_.add(x.op().withOperands([&](Value each) -> Value {
                    if (r_[each] == original) {
                        return replacement;
                    }
                    const auto other = operand(r_[each]);
                    return other ? r_.scalar(x.dtype(), QuantizedType::of(*other).reals().*end)
                                 : r_[each];
                }));
            };
            if (std::isfinite(most)) {
                const Expr change = resultWith(rounded) - resultWith(*realConstant(original));
                most = std::max(most, change.constant() ? magnitudeOf(change) : kInfinity);
            }
        }
        return most;
    }

    Rewriter& r_;
    DType bytes_;
    FloatReasons* reasons_;
    bool needsMoreBits_ = false; ///< Whether that is why the last op has no kernel in a scheme.
};

/// Removes a Quantize. A kernel's result may differ by one step.
template <DType Bytes>
Outcome useIntegerKernel(const QuantizeOp& op, Rewriter& r) {
    const auto result = KernelSearch(r, Bytes).resultOf(op);
    return result ? Outcome(r.add(ReinterpretOp{.input = *result})) : std::nullopt;
}

/// Removes a Dequantize before an ArgMax or an ArgMin. Exact.
template <DType Bytes>
Outcome searchIntegers(const ArgReduceOp& op, Rewriter& r) {
    return KernelSearch(r, Bytes).resultOf(op);
}

void addFloatReasons(const Graph& graph, DType bytes, const checkers::Target& target,
                     FloatReasons& reasons) {
    const Editor editor(graph);
    for (NodeId id = 0; id < editor.size(); ++id) {
        const auto* op = editor.isAlive(id) ? editor.node(id).op.as<QuantizeOp>() : nullptr;
        if (!op) {
            continue;
        }
        Patch patch(editor);
        Rewriter r(patch, id, target);
        const OriginPtr& origin = editor.node(op->input.node).origin;
        try {
            if (KernelSearch(r, bytes, &reasons).resultOf(*op)) {
                reasons[origin] = "use-integer-kernel is switched off";
            }
        } catch (const Error& error) {
            reasons[origin] = error.what();
        }
    }
}

} // namespace

Rules integerKernelRules(DType bytes) {
    // -O0 keeps the kernels: an NPU has no others.
    return {{"use-integer-kernel", Rounds,
             bytes == DType::U8 ? useIntegerKernel<DType::U8> : useIntegerKernel<DType::I8>,
             RuleKind::Default},
            {"search-integers", Exact,
             bytes == DType::U8 ? searchIntegers<DType::U8> : searchIntegers<DType::I8>,
             RuleKind::Default}};
}

FloatReasons findFloatReasons(const Graph& graph, DType bytes, const checkers::Target& target) {
    FloatReasons reasons;
    forEachGraph(graph, [&](const Graph& part) { addFloatReasons(part, bytes, target, reasons); });
    return reasons;
}

} // namespace circlet::passes
