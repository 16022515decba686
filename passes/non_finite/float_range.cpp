#include "passes/non_finite/float_range.h"

#include "ir/analysis/value_range.h"
#include "ir/ops/ops.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace circlet::passes {
namespace {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();
constexpr float kLeastNormal = std::numeric_limits<float>::min();
/// Sums of such values stay finite, even with the least float for a mask. Their squares do not.
constexpr FloatRange kModerate{-0x1p64F, 0x1p64F, false};
constexpr std::int64_t kBlockElements = 1 << 14;

FloatRange rangeOfIntegers(Interval integers) {
    return {static_cast<float>(integers.lo), static_cast<float>(integers.hi), false};
}

FloatRange rangeOfConstant(const Constant& constant) {
    // One range for each lane of a vector lets the compiler use vector instructions.
    constexpr std::int64_t kLanes = 16;
    std::array<float, kLanes> lo{};
    std::array<float, kLanes> hi{};
    std::array<std::int32_t, kLanes> nans{};
    lo.fill(kUnbounded);
    hi.fill(-kUnbounded);
    std::vector<float> block;
    for (std::int64_t first = 0; first < constant.size(); first += kBlockElements) {
        block.resize(std::min(kBlockElements, constant.size() - first));
        constant.read(first, std::ssize(block), reinterpret_cast<std::byte*>(block.data()));
        block.resize((block.size() + kLanes - 1) / kLanes * kLanes, float{block.back()});
        for (const float* row = block.data(); row != block.data() + block.size(); row += kLanes) {
            for (std::int64_t lane = 0; lane < kLanes; ++lane) {
                lo[lane] = row[lane] < lo[lane] ? row[lane] : lo[lane];
                hi[lane] = row[lane] > hi[lane] ? row[lane] : hi[lane];
                nans[lane] |= std::isnan(row[lane]) ? 1 : 0;
            }
        }
    }
    const FloatRange range{std::ranges::min(lo), std::ranges::max(hi), std::ranges::max(nans) != 0};
    return range.lo <= range.hi ? range : FloatRange{0, 0, range.mayBeNaN};
}

FloatRange rangeOfSizes(const Dims& sizes) {
    std::vector<FloatRange> ranges;
    for (const Dim& size : sizes) {
        ranges.push_back(rangeOfIntegers(size.bounds()));
    }
    return hull(ranges);
}

FloatRange magnitudes(const FloatRange& x) {
    return {std::max({x.lo, -x.hi, 0.0F}), x.magnitude(), x.mayBeNaN};
}

FloatRange clamped(const FloatRange& x, float lo, float hi) {
    return {std::clamp(x.lo, lo, hi), std::clamp(x.hi, lo, hi), x.mayBeNaN};
}

/// For a function that is monotonic in each operand. Infinity in either may give NaN.
template <class Function>
FloatRange betweenCorners(const FloatRange& a, const FloatRange& b, Function function) {
    FloatRange range{kUnbounded, -kUnbounded,
                     a.mayBeNaN || b.mayBeNaN || a.mayBeInfinite() || b.mayBeInfinite()};
    for (const float left : {a.lo, a.hi}) {
        for (const float right : {b.lo, b.hi}) {
            range.lo = std::fmin(range.lo, function(left, right));
            range.hi = std::fmax(range.hi, function(left, right));
        }
    }
    return range.lo <= range.hi ? range : FloatRange{};
}

FloatRange rangeOfUnary(UnaryKind kind, const FloatRange& x) {
    const FloatRange positive = clamped(x, 0, kUnbounded);
    const bool needsPositive = x.mayBeNaN || x.lo < 0;
    const bool needsFinite = x.mayBeNaN || x.mayBeInfinite();
    switch (kind) {
    case UnaryKind::Abs:
        return magnitudes(x);
    case UnaryKind::Neg:
        return {-x.hi, -x.lo, x.mayBeNaN};
    case UnaryKind::Floor:
    case UnaryKind::Ceil:
    case UnaryKind::Round:
        return {std::floor(x.lo), std::ceil(x.hi), x.mayBeNaN};
    case UnaryKind::Exp:
        return {std::exp(x.lo), std::exp(x.hi), x.mayBeNaN};
    case UnaryKind::Log:
        return {std::log(positive.lo), std::log(positive.hi), needsPositive};
    case UnaryKind::Sqrt:
        return {std::sqrt(positive.lo), std::sqrt(positive.hi), needsPositive};
    case UnaryKind::Rsqrt:
        return x.mayBeZero() ? FloatRange{}
                             : FloatRange{0, 1 / std::sqrt(positive.lo), needsPositive};
    case UnaryKind::Sin:
    case UnaryKind::Cos:
        return {-1, 1, needsFinite};
    case UnaryKind::Sign:
    case UnaryKind::Erf:
    case UnaryKind::Tanh:
        return {x.lo < 0 ? -1.0F : 0.0F, 1, x.mayBeNaN};
    case UnaryKind::Sigmoid:
        return {0, 1, x.mayBeNaN};
    case UnaryKind::Elu:
    case UnaryKind::Gelu:
    case UnaryKind::GeluTanh:
    case UnaryKind::HardSwish:
        return {-1, positive.hi, needsFinite};
    default:
        return {};
    }
}

FloatRange rangeOfPower(const FloatRange& base, const FloatRange& exponent) {
    FloatRange range =
        betweenCorners(magnitudes(base), exponent, [](float a, float b) { return std::pow(a, b); });
    const auto exponentIsMultipleOf = [&](float divisor) {
        return exponent.lo == exponent.hi && std::fmod(exponent.lo, divisor) == 0;
    };
    if (base.lo < 0 && !exponentIsMultipleOf(2)) {
        range.lo = -range.hi;
        range.mayBeNaN = range.mayBeNaN || !exponentIsMultipleOf(1);
    }
    return range;
}

FloatRange rangeOfBinary(const BinaryOp& op, const FloatRange& a, const FloatRange& b) {
    const bool eitherIsNaN = a.mayBeNaN || b.mayBeNaN;
    switch (op.kind) {
    case BinaryKind::Add:
        return betweenCorners(a, b, std::plus());
    case BinaryKind::Sub:
        return betweenCorners(a, b, std::minus());
    case BinaryKind::Mul:
        return op.lhs == op.rhs ? rangeOfPower(a, {2, 2, false})
                                : betweenCorners(a, b, std::multiplies());
    case BinaryKind::Div:
        return b.mayBeZero() ? FloatRange{} : betweenCorners(a, b, std::divides());
    case BinaryKind::FloorDiv:
        return b.mayBeZero() ? FloatRange{}
                             : rangeOfUnary(UnaryKind::Floor, betweenCorners(a, b, std::divides()));
    case BinaryKind::FloorMod:
        return {std::min(b.lo, 0.0F), std::max(b.hi, 0.0F),
                eitherIsNaN || a.mayBeInfinite() || b.mayBeZero()};
    case BinaryKind::Pow:
        return rangeOfPower(a, b);
    case BinaryKind::Min:
        return {std::min(a.lo, b.lo), std::min(a.hi, b.hi), eitherIsNaN};
    case BinaryKind::Max:
        return {std::max(a.lo, b.lo), std::max(a.hi, b.hi), eitherIsNaN};
    case BinaryKind::PRelu:
        return hull(std::array{a, betweenCorners(a, b, std::multiplies())});
    default:
        return {};
    }
}

FloatRange activated(const FloatRange& x, Activation activation) {
    switch (activation) {
    case Activation::Relu:
        return clamped(x, 0, kUnbounded);
    case Activation::Relu6:
        return clamped(x, 0, 6);
    case Activation::ReluN1To1:
        return clamped(x, -1, 1);
    default:
        return x;
    }
}

/// `where(x == 0, 1, x)` is how a divisor is kept from zero.
FloatRange rangeOfSelect(const SelectOp& op, const GraphView& graph, FloatRanges choices) {
    FloatRange otherwise = choices[1];
    const auto* test = graph.producer<CompareOp>(op.condition);
    if (test && test->kind == CompareKind::Equal && test->lhs == op.whenFalse &&
        graph.uniformValue(test->rhs) == 0 && otherwise.lo == 0) {
        otherwise = clamped(otherwise, kLeastNormal, kUnbounded);
    }
    return hull(std::array{choices[0], otherwise});
}

FloatRange rangeOfSum(const FloatRange& terms, Interval count) {
    return betweenCorners(terms, rangeOfIntegers(count), std::multiplies());
}

FloatRange rangeOfAverage(const FloatRange& x) {
    return {x.lo, x.hi, x.mayBeNaN || x.mayBeInfinite()};
}

FloatRange rangeOfReduction(const ReduceOp& op, const GraphView& graph, const FloatRange& x) {
    const Interval count = product(Permutation{op.axes}.apply(graph.type(op.input).shape)).bounds();
    if (op.kind == ReduceKind::Sum) {
        return rangeOfSum(x, count);
    }
    if (op.kind == ReduceKind::Prod || count.lo <= 0) {
        return {};
    }
    return op.kind == ReduceKind::Mean ? rangeOfAverage(x) : x;
}

FloatRange rangeOfSoftmax(const SoftmaxOp& op, const FloatRange& x) {
    // The logarithm of the greatest number of elements is below this.
    constexpr float kLogOfCount = 22;
    const bool mayBeNaN = x.mayBeNaN || x.mayBeInfinite();
    return op.log ? FloatRange{-2 * x.magnitude() - kLogOfCount, 0, mayBeNaN}
                  : FloatRange{0, 1, mayBeNaN};
}

FloatRange rangeOfSource(const Op& op, const GraphView& graph) {
    if (const auto* known = op.as<ConstOp>()) {
        return rangeOfConstant(known->value);
    }
    if (const auto* sizes = op.as<ShapeExprOp>()) {
        return rangeOfSizes(sizes->values);
    }
    if (const auto* cast = op.as<CastOp>(); cast && !graph.type(cast->input).quantization) {
        const DType from = graph.type(cast->input).dtype;
        return isFloat(from) ? FloatRange{} : rangeOfIntegers(valueRange(graph, cast->input));
    }
    return op.is<InputOp>() ? FloatRange{} : kModerate;
}

} // namespace

float FloatRange::magnitude() const {
    return std::max(-lo, hi);
}

bool FloatRange::mayBeInfinite() const {
    return std::isinf(magnitude());
}

bool FloatRange::mayBeZero() const {
    return lo < kLeastNormal && hi > -kLeastNormal;
}

FloatRange hull(FloatRanges ranges) {
    FloatRange all = ranges.empty() ? FloatRange{} : ranges.front();
    for (const FloatRange& range : ranges) {
        all = {std::min(all.lo, range.lo), std::max(all.hi, range.hi),
               all.mayBeNaN || range.mayBeNaN};
    }
    return all;
}

FloatRange rangeOf(const Node& node, const GraphView& graph, FloatRanges operands) {
    const Op& op = node.op;
    if (operands.empty()) {
        return rangeOfSource(op, graph);
    }
    const FloatRange& x = operands.front();
    if (const auto* unary = op.as<UnaryOp>()) {
        return rangeOfUnary(unary->kind, x);
    }
    if (const auto* binary = op.as<BinaryOp>()) {
        return activated(rangeOfBinary(*binary, x, operands[1]), binary->activation);
    }
    if (const auto* clamp = op.as<ClampOp>()) {
        return clamped(x, static_cast<float>(clamp->lo), static_cast<float>(clamp->hi));
    }
    if (const auto* select = op.as<SelectOp>()) {
        return rangeOfSelect(*select, graph, operands);
    }
    if (const auto* reduction = op.as<ReduceOp>()) {
        return rangeOfReduction(*reduction, graph, x);
    }
    if (const auto* softmax = op.as<SoftmaxOp>()) {
        return rangeOfSoftmax(*softmax, x);
    }
    if (op.is<CumSumOp>() || op.is<SegmentSumOp>()) {
        return rangeOfSum(x, {0, INT32_MAX});
    }
    const auto* pool = op.as<PoolOp>();
    const bool averages = op.is<ResizeOp>() || (pool && pool->kind == PoolKind::Average);
    return averages ? rangeOfAverage(x) : hull(operands);
}

bool mayMeetPole(const Op& op, FloatRanges operands) {
    if (const auto* unary = op.as<UnaryOp>()) {
        return (unary->kind == UnaryKind::Log || unary->kind == UnaryKind::Rsqrt) &&
               operands[0].mayBeZero();
    }
    const auto* binary = op.as<BinaryOp>();
    if (!binary) {
        return false;
    }
    using enum BinaryKind;
    if (binary->kind == Pow) {
        return operands[0].mayBeZero() && operands[1].lo < 0;
    }
    const bool divides =
        binary->kind == Div || binary->kind == FloorDiv || binary->kind == FloorMod;
    return divides && operands[1].mayBeZero();
}

} // namespace circlet::passes
