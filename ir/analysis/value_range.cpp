#include "ir/analysis/value_range.h"

#include "ir/ops/ops.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace circlet {
namespace {

/// How many nodes one question may look at.
constexpr int kBudget = 48;
constexpr std::int64_t kMaxScannedElements = 1 << 20;

/// Arithmetic on bounds saturates, where that on values wraps around.
Interval unlessOverflowing(const Interval& range) {
    return range.lo == INT64_MIN || range.hi == INT64_MAX ? Interval{} : range;
}

Interval eitherSign(const Interval& range) {
    return hull(range, Interval::exactly(0) - range);
}

/// All numbers that take no more bits than those in `range`.
Interval ofSameWidth(const Interval& range) {
    const auto width = std::bit_width(static_cast<std::uint64_t>(std::max(range.hi, ~range.lo)));
    const auto ones = static_cast<std::int64_t>((std::uint64_t{1} << width) - 1);
    return {range.lo < 0 ? ~ones : 0, ones};
}

class RangeFinder {
public:
    explicit RangeFinder(const GraphView& graph) : graph_(graph) {}

    Interval of(Value value) {
        const DType dtype = graph_.type(value).dtype;
        const Interval found =
            budget_-- > 0 ? fromProducer(graph_.node(value.node).op, dtype) : Interval{};
        if (isFloat(dtype)) {
            return found;
        }
        // A u64 from 2^63 on has the bits of a negative i64.
        if (dtype == DType::U64) {
            return found.lo >= 0 ? unlessOverflowing(found) : Interval{};
        }
        // What does not fit the type wraps around, and may then be anything.
        return exactIntegers(dtype).contains(found) ? found : exactIntegers(dtype);
    }

private:
    Interval fromProducer(const Op& op, DType dtype) {
        if (const auto* clamp = op.as<ClampOp>()) {
            const bool finite = std::abs(clamp->lo) < 0x1p62 && std::abs(clamp->hi) < 0x1p62;
            return finite ? Interval{std::llround(std::floor(clamp->lo)),
                                     std::llround(std::ceil(clamp->hi))}
                          : Interval{};
        }
        if (const auto* cast = op.as<CastOp>()) {
            const bool plain = !cast->quantization && !graph_.type(cast->input).quantization;
            return plain && (!isFloat(dtype) || dtype == DType::F64) ? of(cast->input) : Interval{};
        }
        if (op.traits().movedOperands > 0) {
            OperandList moved = op.operands();
            moved.resize(std::min<std::size_t>(op.traits().movedOperands, moved.size()));
            return hullOf(moved);
        }
        return isFloat(dtype) ? Interval{} : fromIntegerProducer(op);
    }

    Interval fromIntegerProducer(const Op& op) {
        if (const auto* known = op.as<ConstOp>()) {
            return known->value.size() <= kMaxScannedElements ? known->value.integerRange()
                                                              : Interval{};
        }
        if (const auto* sizes = op.as<ShapeExprOp>()) {
            Interval range = sizes->values.front().bounds();
            for (const Dim& size : sizes->values) {
                range = hull(range, size.bounds());
            }
            // A size in i32 fits by its nature, whatever the bounds of its symbols multiply to.
            return sizes->dtype == DType::I32
                       ? Interval{std::max<std::int64_t>(range.lo, INT32_MIN),
                                  std::min<std::int64_t>(range.hi, INT32_MAX)}
                       : range;
        }
        if (const auto* iota = op.as<IotaOp>()) {
            return {0, std::clamp<std::int64_t>(iota->count.bounds().hi, 1, INT32_MAX) - 1};
        }
        if (op.is<ArgReduceOp>() || op.is<ShapeOfOp>()) {
            return {0, INT32_MAX};
        }
        if (const auto* select = op.as<SelectOp>()) {
            return hullOf({select->whenTrue, select->whenFalse});
        }
        if (const auto* unary = op.as<UnaryOp>()) {
            return fromUnary(*unary);
        }
        if (const auto* reduction = op.as<ReduceOp>()) {
            return fromReduction(*reduction);
        }
        if (const auto* sums = op.as<CumSumOp>()) {
            return sumsOf(sums->input, {sums->axis});
        }
        if (const auto* topK = op.as<TopKOp>()) {
            return hull(of(topK->input), {0, INT32_MAX});
        }
        if (const auto* bits = op.as<BitwiseXorOp>()) {
            return ofSameWidth(hullOf({bits->lhs, bits->rhs}));
        }
        const auto* binary = op.as<BinaryOp>();
        return binary && binary->is(binary->kind) ? fromBinary(*binary) : Interval{};
    }

    Interval fromUnary(const UnaryOp& op) {
        if (op.kind == UnaryKind::Sign) {
            return {-1, 1};
        }
        const Interval x = of(op.input);
        if (op.kind == UnaryKind::Neg) {
            return unlessOverflowing(Interval::exactly(0) - x);
        }
        return op.kind == UnaryKind::Abs ? unlessOverflowing({0, eitherSign(x).hi}) : Interval{};
    }

    /// Bounds on the sum of any of the elements along the axes.
    Interval sumsOf(Value terms, const Ints& axes) {
        const Dim count = product(Permutation{axes}.apply(graph_.type(terms).shape));
        return unlessOverflowing(of(terms) *
                                 Interval{0, std::min<std::int64_t>(count.bounds().hi, INT32_MAX)});
    }

    Interval fromReduction(const ReduceOp& op) {
        if (op.kind == ReduceKind::Sum) {
            return sumsOf(op.input, op.axes);
        }
        // The extreme of nothing is the end of the type's range.
        const bool hasElements = std::ranges::all_of(op.axes, [&](std::int64_t axis) {
            return provablyLess(0, graph_.type(op.input).shape[axis]);
        });
        const bool picks = op.kind == ReduceKind::Min || op.kind == ReduceKind::Max;
        return picks && hasElements ? of(op.input) : Interval{};
    }

    Interval fromBinary(const BinaryOp& op) {
        const Interval a = of(op.lhs);
        const Interval b = of(op.rhs);
        switch (op.kind) {
        case BinaryKind::Add:
            return unlessOverflowing(a + b);
        case BinaryKind::Sub:
            return unlessOverflowing(a - b);
        case BinaryKind::Mul:
            return unlessOverflowing(a * b);
        case BinaryKind::Div:
            return a.lo >= 0 && b.lo >= 0 ? floorDiv(a, b) : eitherSign(a);
        case BinaryKind::FloorDiv:
            return b.lo >= 0 ? floorDiv(a, b) : eitherSign(a);
        case BinaryKind::FloorMod:
            return b.lo > 0 ? Interval{0, b.hi - 1} : Interval{};
        case BinaryKind::Min:
            return min(a, b);
        case BinaryKind::Max:
            return max(a, b);
        default:
            return {};
        }
    }

    Interval hullOf(const OperandList& values) {
        Interval range = of(values.front());
        for (const Value value : std::span(values).subspan(1)) {
            range = hull(range, of(value));
        }
        return range;
    }

    const GraphView& graph_;
    int budget_ = kBudget;
};

bool leadsToConstants(const GraphView& graph, Value value, int depth) {
    const Op& op = graph.node(value.node).op;
    const OperandList operands = op.operands();
    if (operands.empty() || depth == 0) {
        return op.is<ConstOp>();
    }
    return std::ranges::all_of(
        operands, [&](Value operand) { return leadsToConstants(graph, operand, depth - 1); });
}

} // namespace

Interval valueRange(const GraphView& graph, Value value) {
    return RangeFinder(graph).of(value);
}

bool isConstantExpression(const Expr& x) {
    return leadsToConstants(x.graph(), x.definition(), 5);
}

} // namespace circlet
