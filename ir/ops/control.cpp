#include "ir/ops/control.h"

#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

Types typesOf(const InferContext& context, const Values& values) {
    Types types;
    for (const Value value : values) {
        types.push_back(context.type(value));
    }
    return types;
}

void checkSignature(const Region& region, const Types& inputs, const Types& outputs) {
    require(region != nullptr, "a region is missing");
    require(std::ranges::equal(region->inputTypes(), inputs, areCompatible),
            "a region's inputs do not fit the operands");
    require(std::ranges::equal(region->outputTypes(), outputs, areCompatible),
            "a region's outputs do not fit the results");
}

Type conditionType() {
    return {DType::Bool, {}};
}

} // namespace

Types IfOp::infer(InferContext& context) const {
    require(context.type(condition) == conditionType(), "the condition must be one bool");
    checkSignature(thenBranch, typesOf(context, captures), results);
    checkSignature(elseBranch, typesOf(context, captures), results);
    return results;
}

Types WhileOp::infer(InferContext& context) const {
    const Types inputs = typesOf(context, concatenated(initial, captures));
    checkSignature(condition, inputs, {conditionType()});
    Types carried = subrange(condition->inputTypes(), 0, std::ssize(initial));
    require(body != nullptr, "a region is missing");
    // A carried size that is a symbol may be another in the next iteration.
    Types next = carried;
    const Types given = body->outputTypes();
    for (std::size_t index = 0; index < std::min(next.size(), given.size()); ++index) {
        for (int axis = 0; axis < std::min(next[index].rank(), given[index].rank()); ++axis) {
            if (next[index].shape[axis].symbolName()) {
                next[index].shape[axis] = given[index].shape[axis];
            }
        }
    }
    checkSignature(body, inputs, next);
    return carried;
}

} // namespace circlet
