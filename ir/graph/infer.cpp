#include "ir/graph/infer.h"

#include "ir/support/error.h"
#include "ir/support/limits.h"

namespace circlet {

Types InferContext::infer(const Op& op) {
    Types types = op.info().infer(op.record(), *this);
    if (op.quantizationTrait().kind != QuantizationTrait::FloatOnly) {
        const Type& data = type(op.operands().front());
        const Quantization& result = types.front().quantization;
        require(op.quantizationTrait().rescales() ? !data.quantization == !result
                                                  : data.quantization == result,
                "{} does not give {}", data, types.front());
    }
    for (const Type& result : types) {
        if (result.rank() > limits::kRank) {
            fail(Reason::LimitExceeded, "a tensor has rank {}; the limit is {}", result.rank(),
                 limits::kRank);
        }
        for (const Dim& size : result.shape) {
            require(!provablyLess(size, 0), "the result would have the negative size {}", size);
            if (provablyLess(limits::kDim, size)) {
                fail(Reason::LimitExceeded, "a tensor has the size {}; the limit is {}", size,
                     limits::kDim);
            }
        }
    }
    return types;
}

const Type& InferContext::type(Value operand) const {
    require(static_cast<bool>(operand), "an operand is missing");
    return graph_.type(operand);
}

const Type& InferContext::typeWithAxis(Value operand, std::int64_t axis) const {
    const Type& result = type(operand);
    require(axis >= 0 && axis < result.rank(), "{} has no axis {}", result, axis);
    return result;
}

Dim InferContext::equate(const Dim& a, const Dim& b, std::string_view what) {
    if (a == b) {
        return a;
    }
    require(!provablyDifferent(a, b), "{} differ: {} and {}", what, a, b);
    equalities_.push_back({a, b});
    return b.isStatic() || (b.symbolName() && !a.isStatic() && !a.symbolName()) ? b : a;
}

Shape InferContext::elementwiseShape(const Values& operands) const {
    Shape shape;
    for (const Value operand : operands) {
        const Shape& next = type(operand).shape;
        require(shape.empty() || next.empty() || shape.size() == next.size(),
                "the operands' ranks differ");
        shape = broadcastShapes(shape, next);
    }
    return shape;
}

void InferContext::requireSameDType(Value a, Value b) const {
    require(type(a).dtype == type(b).dtype, "the operands' types differ: {} and {}", type(a).dtype,
            type(b).dtype);
}

} // namespace circlet
