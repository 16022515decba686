#include "frontend/interface/onnx_types.h"

#include "ir/support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>

namespace circlet::frontend {
namespace {

using Onnx = onnx::TensorProto;

struct TypePair {
    std::int64_t onnx;
    DType dtype;
};

constexpr auto kTypes = std::to_array<TypePair>({
    {Onnx::FLOAT, DType::F32},
    {Onnx::FLOAT16, DType::F16},
    {Onnx::BFLOAT16, DType::BF16},
    {Onnx::DOUBLE, DType::F64},
    {Onnx::INT8, DType::I8},
    {Onnx::INT16, DType::I16},
    {Onnx::INT32, DType::I32},
    {Onnx::INT64, DType::I64},
    {Onnx::UINT8, DType::U8},
    {Onnx::UINT16, DType::U16},
    {Onnx::UINT32, DType::U32},
    {Onnx::UINT64, DType::U64},
    {Onnx::BOOL, DType::Bool},
});

} // namespace

DType toDType(std::int64_t onnxType) {
    if (const auto* found = std::ranges::find(kTypes, onnxType, &TypePair::onnx);
        found != kTypes.end()) {
        return found->dtype;
    }
    if (onnxType <= Onnx::UNDEFINED) {
        fail(Reason::MalformedModel, "a tensor has no element type");
    }
    const std::string name = onnxType <= Onnx::DataType_MAX
                                 ? Onnx::DataType_Name(static_cast<int>(onnxType))
                                 : std::to_string(onnxType);
    fail(Reason::UnsupportedType, "tensors of type {} are not supported", name);
}

int toOnnxType(DType dtype) {
    return static_cast<int>(std::ranges::find(kTypes, dtype, &TypePair::dtype)->onnx);
}

void toTypeProto(const Type& type, onnx::TypeProto& proto) {
    onnx::TypeProto_Tensor& tensor = *proto.mutable_tensor_type();
    tensor.set_elem_type(toOnnxType(type.dtype));
    onnx::TensorShapeProto& shape = *tensor.mutable_shape();
    for (const Dim& size : type.shape) {
        onnx::TensorShapeProto_Dimension& dim = *shape.add_dim();
        if (size.isStatic()) {
            dim.set_dim_value(size.value());
        }
    }
}

} // namespace circlet::frontend
