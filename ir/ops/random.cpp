#include "ir/ops/random.h"

#include "ir/support/error.h"

namespace circlet {

Type RandomOp::infer(InferContext& /*context*/) const {
    require(keys.size() == kKeyCount, "expected {} keys", kKeyCount);
    return {DType::F32, {count}};
}

} // namespace circlet
