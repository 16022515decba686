#pragma once

#include "ir/type.h"

namespace onnx {
class TypeProto;
}

namespace circlet::frontend {

/// From TensorProto.DataType. Refuses the types that circlet has no DType for.
DType toDType(std::int64_t onnxType);
int toOnnxType(DType dtype);
/// Symbolic dims become blank ones.
void toTypeProto(const Type& type, onnx::TypeProto& proto);

} // namespace circlet::frontend
