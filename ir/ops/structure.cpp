#include "ir/ops/structure.h"

#include "ir/graph/infer.h"

namespace circlet {

Type InputOp::infer(InferContext& /*context*/) const {
    return type;
}

Type ConstOp::infer(InferContext& /*context*/) const {
    return {value.dtype(), toDims(value.shape())};
}

Types PlaceholderOp::infer(InferContext& /*context*/) const {
    return results;
}

Types CustomOp::infer(InferContext& /*context*/) const {
    return results;
}

Type CopyOp::infer(InferContext& context) const {
    return context.type(input);
}

} // namespace circlet
