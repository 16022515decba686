#include "ir/build/evaluate.h"

#include "ir/build/moved_elements.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/symbolic/polynomial.h"

#include <algorithm>
#include <bit>

namespace circlet {
namespace {

/// A result may be this much larger than its operands. Beyond that, the runtime makes it.
constexpr std::int64_t kMaxGrowth = 4096;

std::optional<Op> evaluateConstants(const Op& op, const Type& result, const GraphView& graph) {
    // Moving quantised numbers is the same as moving plain ones, unless they have several scales.
    const bool moves = op.traits().movedOperands > 0;
    std::vector<Constant> operands;
    std::int64_t operandElements = 0;
    for (const Value operand : op.operands()) {
        const auto* known = graph.producer<ConstOp>(operand);
        if (!known ||
            (moves ? known->quantization.isPerChannel() : static_cast<bool>(known->quantization))) {
            return std::nullopt;
        }
        // Only the elementwise ops are evaluated unsigned.
        if (!moves && op.traits().layout != Layout::Elementwise &&
            known->value.dtype() == DType::U64 && known->value.integerRange().lo < 0) {
            return std::nullopt;
        }
        operands.push_back(known->value);
        operandElements += known->value.size();
    }
    if (result.elementCount().value() > operandElements + kMaxGrowth) {
        return std::nullopt;
    }
    auto value = op.info().evaluate(op.record(), operands, result);
    return value ? std::optional<Op>(ConstOp{std::move(*value), result.quantization})
                 : std::nullopt;
}

/// With numbers this large, an expression is no size but arithmetic that needs its own type.
bool outgrowsSizes(const Dim& value) {
    constexpr std::int64_t kMaxConstant = std::int64_t{1} << 30U;
    constexpr std::int64_t kMaxCoefficient = std::int64_t{1} << 24U;
    const auto exceeds = [](std::int64_t number, std::int64_t limit) {
        return number <= -limit || limit <= number;
    };
    return !value.isStatic() && (exceeds(value.constantTerm(), kMaxConstant) ||
                                 std::ranges::any_of(value.terms(), [&](const Term& term) {
                                     return exceeds(term.coefficient, kMaxCoefficient);
                                 }));
}

/// Whether floats would give something other than the exact integer: a size times a sample rate
/// loses its low bits, and a power of a size passes 64 bits.
bool outgrowsFloats(const Dim& value, DType dtype) {
    // Leaves 20 of f32's bits to the size. Factors of 2 take none.
    constexpr std::uint64_t kMaxOddFactor = 15;
    const auto takesBits = [](const Term& term) {
        const auto factor = static_cast<std::uint64_t>(std::abs(term.coefficient));
        return factor >> static_cast<unsigned>(std::countr_zero(factor)) > kMaxOddFactor;
    };
    const Interval bounds = value.bounds();
    return !exactIntegers(dtype).contains(bounds) &&
           (bounds.lo == INT64_MIN || bounds.hi == INT64_MAX ||
            (dtype != DType::F64 && std::ranges::any_of(value.terms(), takesBits)));
}

/// Whether the type may wrap the value around, which a size does not. Sizes themselves fit i32.
bool mayWrap(const Dim& value, DType dtype) {
    const bool isSize = !value.isStatic() && (dtype == DType::I32 || dtype == DType::I64);
    return isInteger(dtype) && !isSize && !exactIntegers(dtype).contains(value.bounds());
}

std::optional<Dims> mapSizes(const Op& op, const Type& result, const GraphView& graph) {
    const OperandList operands = op.operands();
    ElementPool<Dim> pool;
    std::vector<Dims> rows(result.elementCount().value());
    for (const Value operand : operands) {
        const auto contents = graph.contents(operand);
        if (!contents) {
            return std::nullopt;
        }
        const Dims column =
            pool.at(pool.add(*contents, graph.type(operand)).broadcastTo(toInts(result.shape)));
        for (std::size_t index = 0; index < rows.size(); ++index) {
            rows[index].push_back(column[index]);
        }
    }
    Dims values;
    for (const Dims& row : rows) {
        const auto value =
            op.info().evaluateDim(op.record(), row, graph.type(operands.back()).dtype);
        if (!value || outgrowsSizes(*value) || mayWrap(*value, result.dtype) ||
            (isFloat(result.dtype) && outgrowsFloats(*value, result.dtype))) {
            return std::nullopt;
        }
        values.push_back(*value);
    }
    return values;
}

std::optional<Op> evaluateSizes(const Op& op, const Type& result, const GraphView& graph) {
    if (result.elementCount().value() > ShapeExprOp::kMaxElements) {
        return std::nullopt;
    }
    std::optional<Dims> values;
    if (op.traits().movedOperands > 0) {
        values = movedElements<Dim>(op, result, graph,
                                    [&](Value operand) { return graph.contents(operand); });
    } else if (op.info().evaluateDim) {
        values = mapSizes(op, result, graph);
    }
    return values ? std::optional<Op>(ShapeExprOp{result.dtype, toInts(result.shape), *values})
                  : std::nullopt;
}

} // namespace

std::optional<Op> evaluate(const Op& op, const Type& result, const GraphView& graph) {
    const OperandList operands = op.operands();
    if (!result.isStatic() || operands.empty()) {
        return std::nullopt;
    }
    if (result.isEmpty() && !op.is<ShapeOfOp>() && !op.is<CopyOp>() && !op.is<MakeDynamicOp>()) {
        return ConstOp{Constant::fromBytes(result.dtype, toInts(result.shape), {}),
                       result.quantization};
    }
    if (!op.info().evaluate) {
        return std::nullopt;
    }
    const bool symbolic = std::ranges::any_of(
        operands, [&](Value operand) { return graph.producer<ShapeExprOp>(operand); });
    return symbolic ? evaluateSizes(op, result, graph) : evaluateConstants(op, result, graph);
}

} // namespace circlet
