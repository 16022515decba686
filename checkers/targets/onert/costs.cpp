// What the kernels of onert's cpu backend cost on x86-64, measured on tensors of about 1 MB.
#include "checkers/cost.h"
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;

template <OpRecord T, class Holds>
Test where(Holds holds) {
    return [holds](const Candidate& candidate) {
        return holds(*candidate.node.op.as<T>(), candidate);
    };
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

Test broadcastsOnBothSides() {
    return where<BinaryOp>([](const BinaryOp& op, const Candidate& candidate) {
        return std::ranges::any_of(Values{op.lhs, op.rhs}, [&](Value operand) {
            return isRepeatedOnBothSides(candidate.graph.type(operand).shape,
                                         candidate.node.types.front().shape);
        });
    });
}

/// Integers take the reference kernels.
Test onIntegers(bool broadcasts) {
    return [=](const Candidate& candidate) {
        const Type& type = candidate.dataType();
        return isInteger(type.dtype) && !type.quantization && candidate.hasOneShape() != broadcasts;
    };
}

/// The kernel drops axes of size 1 and leading ones that stay. It is fast on up to three others,
/// and on a rotation of any number.
Test transposesFewAxes() {
    return where<TransposeOp>([](const TransposeOp& op, const Candidate& candidate) {
        Ints order = op.permutation.significantAxes(candidate.dataType().shape);
        while (!order.empty() && order.front() == std::ranges::min(order)) {
            order.erase(order.begin());
        }
        std::ranges::rotate(order, std::ranges::min_element(order));
        return order.size() <= 3 || std::ranges::is_sorted(order);
    });
}

Test isDilated() {
    return where<ConvOp>(
        [](const ConvOp& op, const Candidate&) { return op.dilations != Ints{1, 1}; });
}

/// The kernel transposes weights that are not constant on every run, which few pixels do not repay.
Test isBoundByItsWeights() {
    constexpr double kFewPixels = 256;
    return where<ConvOp>([](const ConvOp& op, const Candidate& candidate) {
        const Type& result = candidate.node.types.front();
        return !candidate.graph.producer<ConstOp>(op.weight) &&
               nominalElements(result.withShape(withoutElement(result.shape, 3))) <= kFewPixels;
    });
}

/// The kernel transposes its right operand on every run, unless that is given transposed.
Test transposesItsOperand() {
    return where<MatMulOp>([](const MatMulOp& op, const Candidate& candidate) {
        return !op.transposeRhs && !candidate.graph.producer<ConstOp>(op.rhs);
    });
}

Test hasFewChannels() {
    constexpr std::int64_t kVectorWidth = 8;
    return where<PoolOp>([](const PoolOp&, const Candidate& candidate) {
        return provablyLess(candidate.dataType().shape.back(), kVectorWidth);
    });
}

Test hasRank(int least, int greatest) {
    return [=](const Candidate& candidate) {
        return candidate.dataType().rank() >= least && candidate.dataType().rank() <= greatest;
    };
}

} // namespace

Costs onertCosts() {
    return {
        .perOperator = 2000,
        .slowRatio = 20, // Its kernels themselves are slower.
        .copiesCaptures = true,
        .rates =
            {
                {Add, 30, onIntegers(true)},
                {Sub, 30, onIntegers(true)},
                {Mul, 30, onIntegers(true)},
                {Add, 10, onIntegers(false)},
                {Sub, 10, onIntegers(false)},
                {Mul, 10, onIntegers(false)},
                {Add, 40, broadcastsOnBothSides()},
                {Sub, 40, broadcastsOnBothSides()},
                {Mul, 40, broadcastsOnBothSides()},
                {Div, 12, &Candidate::hasOneShape},
                {Div, 45},
                {Pow, 60},
                {LeakyRelu, 27},
                {SelectV2, 5},
                {Mean, 30},
                {Softmax, 10, hasRank(4, 4)},
                {Softmax, 23, hasRank(0, 2)},
                {Softmax, 54},
                {Transpose, 3, transposesFewAxes()},
                {Transpose, 25},
                {StridedSlice, 8},
                {AveragePool2D, 75, hasFewChannels()},
                {AveragePool2D, 2},
                {FullyConnected, 0.5},
                {BatchMatMul, 2, transposesItsOperand()},
                {Conv2D, 4, isDilated()},
                {Conv2D, 0.9, isBoundByItsWeights()},
                {Conv2D, 0.3},
                {DepthwiseConv2D, 6},
            },
    };
}

} // namespace circlet::checkers
