#include "passes/non_finite/magnitude.h"

#include "ir/ops/elementwise.h"
#include "ir/ops/network.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"
#include "passes/non_finite/float_range.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

/// How many nodes one question may look at.
constexpr int kBudget = 48;

/// Infinity times zero leaves no bound.
FloatRange within(float magnitude) {
    return std::isnan(magnitude) ? FloatRange{} : FloatRange{-magnitude, magnitude, false};
}

/// How far any integer of the type lies from any zero point.
FloatRange rangeOfStored(const Type& type) {
    const Interval range = exactIntegers(type.dtype);
    const float values = static_cast<float>(range.hi) - static_cast<float>(range.lo);
    return within(type.quantization ? values * std::ranges::max(type.quantization.scales) : values);
}

/// Whether rangeOf can tell its range from those of its operands.
bool followsFromOperands(const Op& op) {
    return op.traits().layout == Layout::Elementwise || op.traits().movedOperands > 0 ||
           op.is<ReduceOp>() || op.is<PoolOp>() || op.is<SoftmaxOp>() || op.is<ResizeOp>();
}

class RangeFinder {
public:
    FloatRange of(const Expr& x) {
        if (!isFloat(x.dtype())) {
            return rangeOfStored(x.type());
        }
        return x.dtype() == DType::F32 && budget_-- > 0 ? fromProducer(x) : FloatRange{};
    }

private:
    FloatRange fromProducer(const Expr& x) {
        const auto most = [&](Value value) { return value ? of(x.operand(value)).magnitude() : 0; };
        const auto sumOfProducts = [&](Value lhs, Value rhs, const Dim& terms, Value bias) {
            const float left = most(lhs);
            const float products = left * most(rhs) * static_cast<float>(terms.bounds().hi);
            return within(products + most(bias));
        };
        if (const auto* op = x.producer<DequantizeOp>()) {
            return within(most(op->input) * most(op->scale));
        }
        if (const auto* op = x.producer<ConvOp>()) {
            const Shape& filter = x.operand(op->weight).shape();
            const Dim terms = product(filter, 1, x.rank() - (op->depthwise ? 1 : 0));
            return sumOfProducts(op->input, op->weight, terms, op->bias);
        }
        if (const auto* op = x.producer<DenseOp>()) {
            return sumOfProducts(op->input, op->weight, x.operand(op->weight).dim(1), op->bias);
        }
        if (const auto* op = x.producer<MatMulOp>()) {
            const Dim terms = x.operand(op->lhs).dim(op->transposeLhs ? -2 : -1);
            return sumOfProducts(op->lhs, op->rhs, terms, {});
        }
        if (const auto* op = x.producer<CastOp>(); op && x.operand(op->input).type().quantization) {
            return of(x.operand(op->input));
        }
        return x.constant() || followsFromOperands(x.op()) ? fromOperands(x) : FloatRange{};
    }

    FloatRange fromOperands(const Expr& x) {
        std::vector<FloatRange> ranges;
        for (const Value operand : x.op().operands()) {
            if (isFloat(x.operand(operand).dtype())) {
                ranges.push_back(of(x.operand(operand)));
            }
        }
        return rangeOf(x.graph().node(x.definition().node), x.graph(), ranges);
    }

    int budget_ = kBudget;
};

} // namespace

float magnitudeBound(const Expr& x) {
    return RangeFinder().of(x).magnitude();
}

} // namespace circlet::passes
