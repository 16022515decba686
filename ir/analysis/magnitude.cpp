#include "ir/analysis/magnitude.h"

#include "ir/ops/elementwise.h"
#include "ir/ops/network.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reduction.h"

#include <algorithm>
#include <cmath>

namespace circlet {
namespace {

/// How many nodes one question may look at.
constexpr int kBudget = 48;
constexpr std::int64_t kMaxScannedElements = 1 << 16;

double mostOf(const Dim& count) {
    return static_cast<double>(count.bounds().hi);
}

/// Nothing times a value without a bound has none either, since that value may be infinite.
double times(double a, double b) {
    return std::isinf(a) || std::isinf(b) ? kInfinity : a * b;
}

double magnitudeOfType(const Type& type) {
    if (isFloat(type.dtype)) {
        return kInfinity;
    }
    const Interval range = exactIntegers(type.dtype);
    const double steps = static_cast<double>(range.hi) - static_cast<double>(range.lo);
    return type.quantization ? steps * std::ranges::max(type.quantization.scales) : steps;
}

double magnitudeOfElements(const Constant& known) {
    double greatest = 0;
    for (const double element : known.reals()) {
        greatest = std::max(greatest, std::abs(element));
    }
    return greatest;
}

class MagnitudeFinder {
public:
    double of(const Expr& x) {
        if (const Constant* known = x.constant(); known && known->size() <= kMaxScannedElements) {
            return magnitudeOfElements(*known);
        }
        return isFloat(x.dtype()) && budget_-- > 0 ? fromProducer(x) : magnitudeOfType(x.type());
    }

private:
    double fromProducer(const Expr& x) {
        const auto operand = [&](Value value) { return value ? of(x.operand(value)) : 0; };
        if (const auto* op = x.producer<DequantizeOp>()) {
            return times(operand(op->input) + operand(op->zeroPoint), operand(op->scale));
        }
        if (const auto* op = x.producer<ClampOp>()) {
            const double widest = std::max(std::abs(op->lo), std::abs(op->hi));
            const double nearestToZero = std::abs(std::clamp(0.0, op->lo, op->hi));
            return std::isfinite(widest) ? widest : std::max(operand(op->input), nearestToZero);
        }
        if (const auto* op = x.producer<UnaryOp>()) {
            return fromUnary(op->kind, x.operand(op->input));
        }
        if (const auto* op = x.producer<BinaryOp>()) {
            return fromBinary(op->kind, x.operand(op->lhs), x.operand(op->rhs));
        }
        if (const auto* op = x.producer<ConvOp>()) {
            const Shape& filter = x.operand(op->weight).shape();
            const Dim terms = product(filter, 1, x.rank() - (op->depthwise ? 1 : 0));
            return ofProducts(x, op->input, op->weight, terms) + operand(op->bias);
        }
        if (const auto* op = x.producer<DenseOp>()) {
            const Dim terms = x.operand(op->weight).dim(1);
            return ofProducts(x, op->input, op->weight, terms) + operand(op->bias);
        }
        if (const auto* op = x.producer<MatMulOp>()) {
            const Dim terms = x.operand(op->lhs).dim(op->transposeLhs ? -2 : -1);
            return ofProducts(x, op->lhs, op->rhs, terms);
        }
        if (const auto* op = x.producer<SoftmaxOp>()) {
            return op->log ? kInfinity : 1;
        }
        return ofGreatestOperand(x);
    }

    double ofProducts(const Expr& x, Value lhs, Value rhs, const Dim& terms) {
        const double left = of(x.operand(lhs));
        return times(times(left, of(x.operand(rhs))), mostOf(terms));
    }

    /// For the ops that pick or average the elements of their first operands.
    double ofGreatestOperand(const Expr& x) {
        const auto* reduction = x.producer<ReduceOp>();
        const bool keepsRange = x.producer<CastOp>() || x.producer<PoolOp>() ||
                                x.producer<ResizeOp>() ||
                                (reduction && reduction->kind == ReduceKind::Mean);
        const Values operands = x.op().operands();
        const std::ptrdiff_t count = std::min<std::ptrdiff_t>(
            keepsRange ? 1 : x.op().traits().movedOperands, std::ssize(operands));
        double greatest = count > 0 ? 0 : kInfinity;
        for (const Value operand : subrange(operands, 0, count)) {
            greatest = std::max(greatest, of(x.operand(operand)));
        }
        return greatest;
    }

    double fromUnary(UnaryKind kind, const Expr& input) {
        using enum UnaryKind;
        switch (kind) {
        case Sign:
        case Sin:
        case Cos:
        case Erf:
        case Tanh:
        case Sigmoid:
            return 1;
        case Abs:
        case Neg:
        case Elu:
        case Gelu:
        case GeluTanh:
        case HardSwish:
            return of(input);
        default:
            return kInfinity;
        }
    }

    double fromBinary(BinaryKind kind, const Expr& lhs, const Expr& rhs) {
        const double a = of(lhs);
        const double b = of(rhs);
        switch (kind) {
        case BinaryKind::Add:
        case BinaryKind::Sub:
            return a + b;
        case BinaryKind::Mul:
            return times(a, b);
        case BinaryKind::Div:
            return rhs.uniformValue() && b > 0 ? times(a, 1 / b) : kInfinity;
        case BinaryKind::Min:
        case BinaryKind::Max:
            return std::max(a, b);
        case BinaryKind::PRelu:
            return times(a, std::max(b, 1.0));
        default:
            return kInfinity;
        }
    }

    int budget_ = kBudget;
};

} // namespace

double magnitudeBound(const Expr& x) {
    return MagnitudeFinder().of(x);
}

} // namespace circlet
