#include "checkers/kernel.h"

#include "ir/ops/elementwise.h"

#include <algorithm>

namespace circlet::checkers {

std::vector<const Sizes*> Kernel::dynamicSizes() const {
    std::vector<const Sizes*> dynamic;
    for (const auto& operand : operands) {
        if (const auto* sizes = std::get_if<Sizes>(&operand); sizes && !isStatic(sizes->values)) {
            dynamic.push_back(sizes);
        }
    }
    return dynamic;
}

const Type& Candidate::dataType() const {
    const OperandList operands = node.op.operands();
    return operands.empty() || node.op.is<SelectOp>() ? node.types.front()
                                                      : graph.type(operands.front());
}

SmallVector<const Type*> Candidate::tensorTypes() const {
    SmallVector<const Type*> types;
    for (const Value operand : node.op.operands()) {
        types.push_back(&graph.type(operand));
    }
    for (const Type& result : node.types) {
        types.push_back(&result);
    }
    return types;
}

bool Candidate::hasOneShape() const {
    const circlet::Shape& result = node.types.front().shape;
    return std::ranges::all_of(tensorTypes(),
                               [&](const Type* type) { return type->shape == result; });
}

} // namespace circlet::checkers
