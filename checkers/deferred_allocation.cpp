#include "checkers/deferred_allocation.h"

#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

#include <algorithm>

namespace circlet::checkers {

bool defersAllocation(const Node& node) {
    const auto* input = node.op.as<InputOp>();
    if ((input && input->name.empty()) || node.op.is<MakeDynamicOp>() || !node.sizes.empty() ||
        !node.op.regions().empty()) {
        return true;
    }
    bool isSymbolic = !std::ranges::all_of(node.types, &Type::isStatic);
    node.op.withDims([&](const Dim& dim) {
        isSymbolic = isSymbolic || !dim.isStatic();
        return dim;
    });
    return isSymbolic;
}

} // namespace circlet::checkers
