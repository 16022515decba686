#include "passes/types/doubles.h"

#include "ir/analysis/value_range.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace circlet::passes {
namespace {

bool onlyMoves(const Op& op) {
    return op.traits().movedOperands > 0 || op.is<SelectOp>();
}

/// Whether it gives the same for an f64 as for the nearest f32.
bool ignoresLowBits(const Op& op) {
    const auto* cast = op.as<CastOp>();
    return (cast && isFloat(cast->dtype)) || op.is<ShapeOfOp>() || op.is<PlaceholderOp>();
}

/// Whether the least change of an operand can change the result by a whole step.
bool decides(const Op& op) {
    if (const auto* unary = op.as<UnaryOp>()) {
        using enum UnaryKind;
        return unary->kind == Floor || unary->kind == Ceil || unary->kind == Round;
    }
    if (const auto* binary = op.as<BinaryOp>()) {
        return binary->kind == BinaryKind::FloorDiv || binary->kind == BinaryKind::FloorMod;
    }
    const auto* cast = op.as<CastOp>();
    return op.is<CompareOp>() || (cast && isInteger(cast->dtype));
}

/// The nearest f32 on the side of `direction`.
double roundedTowards(double value, float direction) {
    const auto nearest = static_cast<float>(value);
    const bool isOnOtherSide = direction > 0 ? nearest < value : nearest > value;
    return isOnOtherSide ? std::nextafter(nearest, direction) : nearest;
}

/// Lengths and positions count as held, though those past 2^24 round. Their products do not.
bool holdsIntegers(const Graph& graph, Value value) {
    const Op& op = graph.node(value.node).op;
    const auto* cast = op.as<CastOp>();
    if (op.is<IotaOp>() || (cast && graph.producer<IotaOp>(cast->input))) {
        return true;
    }
    if (const auto* sizes = op.as<ShapeExprOp>()) {
        return std::ranges::all_of(sizes->values, [](const Dim& size) {
            return Interval{INT32_MIN, std::int64_t{1} << 32}.contains(size.bounds());
        });
    }
    return exactIntegers(DType::F32).contains(valueRange(graph, value));
}

} // namespace

DoubleAnalysis::DoubleAnalysis(const Graph& graph) : graph_(graph) {
    for (NodeId id = 0; id < graph.size(); ++id) {
        entries_.push_back(classify(id));
    }
}

DoubleAnalysis::Fit DoubleAnalysis::fitOf(const Constant& value) {
    Fit fit = Fit::Exact;
    for (const double number : value.reals()) {
        const auto nearest = static_cast<float>(number);
        if (nearest == number || std::isnan(number)) {
            continue;
        }
        // Beyond 2^63 a number is a limit or a mask, and no longer a count.
        const bool losesUnits = std::abs(number) > 0x1p24 && std::abs(number) < 0x1p63;
        if (losesUnits || !std::isnormal(nearest)) {
            return Fit::Wide;
        }
        fit = Fit::RoundedConstant;
    }
    return fit;
}

DoubleAnalysis::Entry DoubleAnalysis::classify(NodeId id) const {
    const Node& node = graph_.node(id);
    if (std::ranges::count(node.types, DType::F64, &Type::dtype) == 0) {
        return {};
    }
    if (const auto* input = node.op.as<InputOp>()) {
        // What enters a region has been judged at the op that owns it.
        return {input->name.empty() ? Fit::Computed : Fit::Wide, id};
    }
    if (const auto* known = node.op.as<ConstOp>()) {
        return {fitOf(known->value), id};
    }
    if (const auto* cast = node.op.as<CastOp>()) {
        const bool holds =
            !isInteger(graph_.type(cast->input).dtype) || holdsIntegers(graph_, cast->input);
        return {holds ? Fit::Exact : Fit::Wide, id};
    }
    if (node.op.is<ShapeExprOp>()) {
        return {holdsIntegers(graph_, {id}) ? Fit::Exact : Fit::Wide, id};
    }
    const bool computes = !onlyMoves(node.op);
    Entry worst{computes ? Fit::Computed : Fit::Exact, id};
    for (const Value operand : node.op.operands()) {
        if (graph_.type(operand).dtype == DType::F64 && entries_[operand.node].fit > worst.fit) {
            worst = entries_[operand.node];
        }
    }
    // A wide operand is reported where it is first computed with, and not again.
    return computes && worst.fit == Fit::Wide ? Entry{Fit::Computed, id} : worst;
}

std::string DoubleAnalysis::describeSource(const Entry& entry) const {
    const Op& op = graph_.node(entry.source).op;
    if (const auto* input = op.as<InputOp>()) {
        return fmt::format("the f64 input '{}'", input->name);
    }
    if (op.is<ConstOp>()) {
        return entry.fit == Fit::Wide ? "an f64 constant" : "an f64 threshold or scale";
    }
    return "integers that may pass 2^24";
}

std::optional<std::string> DoubleAnalysis::lossOf(Value value) const {
    const Entry& entry = entries_[value.node];
    return entry.fit == Fit::Wide ? std::optional(describeSource(entry)) : std::nullopt;
}

std::optional<std::string> DoubleAnalysis::lossAt(const Node& node) const {
    if (onlyMoves(node.op) || ignoresLowBits(node.op) || exactThreshold(node)) {
        return std::nullopt;
    }
    const Fit harmful = decides(node.op) ? Fit::RoundedConstant : Fit::Wide;
    for (const Value operand : node.op.operands()) {
        if (const Entry& entry = entries_[operand.node]; entry.fit >= harmful) {
            return describeSource(entry);
        }
    }
    return std::nullopt;
}

std::optional<DoubleAnalysis::Threshold> DoubleAnalysis::exactThreshold(const Node& node) const {
    const auto* op = node.op.as<CompareOp>();
    if (!op || (op->kind != CompareKind::Less && op->kind != CompareKind::LessEqual)) {
        return std::nullopt;
    }
    const bool isRight = entries_[op->lhs.node].fit == Fit::Exact;
    const bool isLeft = entries_[op->rhs.node].fit == Fit::Exact;
    const Constant* threshold = graph_.constant(isRight ? op->rhs : op->lhs);
    if (isRight == isLeft || !threshold) {
        return std::nullopt;
    }
    // For an f32 x, x < t holds if x is below t rounded up, and x <= t unless it is above t rounded
    // down.
    constexpr float kUp = std::numeric_limits<float>::infinity();
    const float direction = (op->kind == CompareKind::Less) == isRight ? kUp : -kUp;
    std::vector<double> values = threshold->reals();
    for (double& value : values) {
        value = roundedTowards(value, direction);
    }
    return Threshold{isRight ? &CompareOp::rhs : &CompareOp::lhs,
                     Constant::fromReals(DType::F32, threshold->shape(), values)};
}

} // namespace circlet::passes
