#include "ir/ops/packed_weight.h"

namespace circlet {

Type PackedWeightOp::infer(InferContext& /*context*/) const {
    return {format == WeightFormat::F16 ? DType::F16 : DType::F32, toDims(shape)};
}

} // namespace circlet
