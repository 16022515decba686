// What the kernels of onert's cpu backend cost on x86-64, measured on tensors of about 1 MB.
#include "checkers/cost.h"
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// Singles out some uses of a kernel; why it passes over the others is never reported.
template <OpRecord T, class Holds>
Predicate where(Holds holds) {
    return checkOp<T>(Reason::NoKernel, "", holds);
}

/// Whether the operand is repeated both outside and inside the axes that it has.
bool isRepeatedOnBothSides(const circlet::Shape& operand, const circlet::Shape& result) {
    std::string pattern;
    for (std::size_t axis = 0; axis < operand.size(); ++axis) {
        if (result[axis] != 1) {
            pattern += operand[axis] == 1 ? 'r' : '-';
        }
    }
    return pattern.starts_with('r') && pattern.ends_with('r') &&
           pattern.find('-') != std::string::npos;
}

Predicate broadcastsOnBothSides() {
    return where<BinaryOp>([](const BinaryOp& op, const Candidate& candidate) {
        return std::ranges::any_of(Values{op.lhs, op.rhs}, [&](Value operand) {
            return isRepeatedOnBothSides(candidate.graph.type(operand).shape,
                                         candidate.node.types.front().shape);
        });
    });
}

/// The kernel drops axes of size 1 and leading ones that stay. It is fast on up to three others,
/// and on a rotation of any number.
Predicate transposesFewAxes() {
    return where<TransposeOp>([](const TransposeOp& op, const Candidate& candidate) {
        Ints order = op.permutation.significantAxes(candidate.dataType().shape);
        while (!order.empty() && order.front() == std::ranges::min(order)) {
            order.erase(order.begin());
        }
        std::ranges::rotate(order, std::ranges::min_element(order));
        return order.size() <= 3 || std::ranges::is_sorted(order);
    });
}

Predicate isDilated() {
    return where<ConvOp>(
        [](const ConvOp& op, const Candidate&) { return op.dilations != Ints{1, 1}; });
}

/// The kernel transposes weights that are not constant on every run, which few pixels do not repay.
Predicate isBoundByItsWeights() {
    constexpr double kFewPixels = 256;
    return where<ConvOp>([](const ConvOp& op, const Candidate& candidate) {
        const Type& result = candidate.node.types.front();
        return !candidate.graph.producer<ConstOp>(op.weight) &&
               nominalElements(result.withShape(withoutElement(result.shape, 3))) <= kFewPixels;
    });
}

Predicate hasFewChannels() {
    constexpr std::int64_t kVectorWidth = 8;
    return where<PoolOp>([](const PoolOp&, const Candidate& candidate) {
        return provablyLess(candidate.dataType().shape.back(), kVectorWidth);
    });
}

Predicate hasRankFour() {
    return where<SoftmaxOp>([](const SoftmaxOp&, const Candidate& candidate) {
        return candidate.dataType().rank() == 4;
    });
}

} // namespace

Costs onertCosts() {
    return {
        .perOperator = 2000,
        .rates =
            {
                {Add, broadcastsOnBothSides(), 40},
                {Sub, broadcastsOnBothSides(), 40},
                {Mul, broadcastsOnBothSides(), 40},
                {Div, noBroadcast(), 12},
                {Div, anything(), 45},
                {Pow, anything(), 60},
                {LeakyRelu, anything(), 27},
                {Mean, anything(), 30},
                {Softmax, hasRankFour(), 10},
                {Softmax, rankAtMost(2), 23},
                {Softmax, anything(), 54},
                {Transpose, transposesFewAxes(), 3},
                {Transpose, anything(), 25},
                {StridedSlice, anything(), 8},
                {AveragePool2D, hasFewChannels(), 75},
                {AveragePool2D, anything(), 2},
                {FullyConnected, anything(), 0.5},
                {Conv2D, isDilated(), 4},
                {Conv2D, isBoundByItsWeights(), 0.9},
                {Conv2D, anything(), 0.3},
                {DepthwiseConv2D, anything(), 6},
            },
    };
}

} // namespace circlet::checkers
