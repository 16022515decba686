#include "backend/options.h"

#include "ir/ops/ops.h"
#include "ir/support/error.h"

namespace circlet::backend {
namespace {

using checkers::Builtin;
using checkers::Candidate;
using Out = flatbuffers::FlatBufferBuilder;

circle::Activation activationOf(Activation activation) {
    switch (activation) {
    case Activation::Relu:
        return circle::Activation::RELU;
    case Activation::Relu6:
        return circle::Activation::RELU6;
    case Activation::ReluN1To1:
        return circle::Activation::RELU_N1_TO_1;
    default:
        return circle::Activation::NONE;
    }
}

/// The selector has made sure that any padding is SAME, which never has less after than before.
circle::Padding paddingOf(const Dims& after) {
    return after == Dims{0, 0} ? circle::Padding::VALID : circle::Padding::SAME;
}

// The format puts width before height.
int width(const Ints& pair) {
    return static_cast<int>(pair[1]);
}

int height(const Ints& pair) {
    return static_cast<int>(pair[0]);
}

float realValueOf(const ConstOp& scalar) {
    const double value = scalar.value.reals().front();
    const auto& [scales, zeroPoints, axis] = scalar.quantization;
    return static_cast<float>(
        scales.empty() ? value : (value - static_cast<double>(zeroPoints[0])) * scales[0]);
}

OptionsTable convOptions(Out& out, const ConvOp& op, const Type& result) {
    const circle::Padding padding = paddingOf(op.padAfter);
    const circle::Activation activation = activationOf(op.activation);
    if (!op.depthwise) {
        return CreateConv2DOptions(out, padding, width(op.strides), height(op.strides), activation,
                                   width(op.dilations), height(op.dilations));
    }
    const auto multiplier = static_cast<int>(result.shape.back().value() / op.groups);
    return CreateDepthwiseConv2DOptions(out, padding, width(op.strides), height(op.strides),
                                        multiplier, activation, width(op.dilations),
                                        height(op.dilations));
}

OptionsTable transposeConvOptions(Out& out, const ConvTransposeOp& op) {
    return CreateTransposeConvOptions(out, circle::Padding::VALID, width(op.strides),
                                      height(op.strides));
}

/// LiteRT's own kernel heeds the scale of each row only if it rounds its input asymmetrically.
OptionsTable denseOptions(Out& out, const DenseOp& op, const Candidate& selected) {
    const auto* packed = selected.graph.producer<PackedWeightOp>(op.weight);
    return CreateFullyConnectedOptions(out, activationOf(op.activation),
                                       selected.dataType().rank() > 2,
                                       packed && packed->scales.size() > 0);
}

OptionsTable poolOptions(Out& out, const PoolOp& op) {
    return CreatePool2DOptions(out, paddingOf(op.padAfter), width(op.strides), height(op.strides),
                               width(op.size), height(op.size));
}

OptionsTable resizeOptions(Out& out, const ResizeOp& op) {
    return circle::CreateResizeBilinearOptions(out, op.coordinates == Coordinates::AlignCorners,
                                               op.coordinates == Coordinates::HalfPixel);
}

OptionsTable resizeOptions(Out& out, const ResizeNearestOp& op) {
    return circle::CreateResizeNearestNeighborOptions(
        out, op.coordinates == Coordinates::AlignCorners, op.coordinates == Coordinates::HalfPixel);
}

OptionsTable reshapeOptions(Out& out, const checkers::Kernel& kernel) {
    std::vector<std::int32_t> shape;
    if (const auto* sizes = std::get_if<checkers::Sizes>(&kernel.operands.back());
        sizes && isStatic(sizes->values)) {
        for (const Dim& size : sizes->values) {
            shape.push_back(static_cast<std::int32_t>(size.value()));
        }
    }
    return circle::CreateReshapeOptionsDirect(out, &shape);
}

} // namespace

circle::TensorType tensorTypeOf(DType dtype) {
    switch (dtype) {
    case DType::F32:
        return circle::TensorType::FLOAT32;
    case DType::F16:
        return circle::TensorType::FLOAT16;
    case DType::I8:
        return circle::TensorType::INT8;
    case DType::I16:
        return circle::TensorType::INT16;
    case DType::I32:
        return circle::TensorType::INT32;
    case DType::I64:
        return circle::TensorType::INT64;
    case DType::U8:
        return circle::TensorType::UINT8;
    case DType::Bool:
        return circle::TensorType::BOOL;
    default:
        fail(Reason::InternalError, "a tensor of {} reached the writer", dtype);
    }
}

OptionsTable writeOptions(Out& out, const Candidate& selected, std::span<const int> subgraphs) {
    const Op& op = selected.node.op;
    const auto resultType = [&] { return tensorTypeOf(selected.node.types.front().dtype); };
    // By default, 16-bit sums take a short cut that fails for most scales that are powers of two.
    const auto takesShortCut = [&] { return resultType() != circle::TensorType::INT16; };
    switch (selected.kernel.builtin) {
    case Builtin::Add:
        return CreateAddOptions(out, activationOf(op.as<BinaryOp>()->activation), takesShortCut());
    case Builtin::Sub:
        return CreateSubOptions(out, activationOf(op.as<BinaryOp>()->activation), takesShortCut());
    case Builtin::Mul:
        return CreateMulOptions(out, activationOf(op.as<BinaryOp>()->activation));
    case Builtin::Div:
        return circle::CreateDivOptions(out);
    case Builtin::LeakyRelu:
        return circle::CreateLeakyReluOptions(
            out, realValueOf(*selected.graph.producer<ConstOp>(op.as<BinaryOp>()->rhs)));
    case Builtin::Gelu:
        return circle::CreateGeluOptions(out, op.as<UnaryOp>()->kind == UnaryKind::GeluTanh);
    case Builtin::Cast:
        return CreateCastOptions(out, tensorTypeOf(selected.dataType().dtype), resultType());

    case Builtin::Reshape:
        return reshapeOptions(out, selected.kernel);
    case Builtin::Concatenation:
        return circle::CreateConcatenationOptions(out, op.as<ConcatOp>()->axis);
    case Builtin::Gather:
        return circle::CreateGatherOptions(out, op.as<GatherOp>()->axis);
    case Builtin::MirrorPad:
        return CreateMirrorPadOptions(out, circle::MirrorPadMode::REFLECT);
    case Builtin::ResizeNearestNeighbor:
        return resizeOptions(out, *op.as<ResizeNearestOp>());
    case Builtin::DepthToSpace:
        return circle::CreateDepthToSpaceOptions(out,
                                                 static_cast<int>(op.as<DepthToSpaceOp>()->block));
    case Builtin::SpaceToDepth:
        return circle::CreateSpaceToDepthOptions(out,
                                                 static_cast<int>(op.as<SpaceToDepthOp>()->block));
    case Builtin::StridedSlice:
        return circle::CreateStridedSliceOptions(out);
    case Builtin::Shape:
        return CreateShapeOptions(out, resultType());

    case Builtin::Sum:
    case Builtin::Mean:
    case Builtin::ReduceProd:
    case Builtin::ReduceMin:
    case Builtin::ReduceMax:
    case Builtin::ReduceAny:
    case Builtin::ReduceAll:
        return circle::CreateReducerOptions(out, true);
    case Builtin::ArgMax:
        return CreateArgMaxOptions(out, resultType());
    case Builtin::ArgMin:
        return CreateArgMinOptions(out, resultType());
    case Builtin::CumSum:
        return circle::CreateCumsumOptions(out, op.as<CumSumOp>()->exclusive,
                                           op.as<CumSumOp>()->reverse);
    case Builtin::Softmax:
        return circle::CreateSoftmaxOptions(out, 1);

    case Builtin::Conv2D:
    case Builtin::DepthwiseConv2D:
        return convOptions(out, *op.as<ConvOp>(), selected.node.types.front());
    case Builtin::TransposeConv:
        return transposeConvOptions(out, *op.as<ConvTransposeOp>());
    case Builtin::AveragePool2D:
    case Builtin::MaxPool2D:
        return poolOptions(out, *op.as<PoolOp>());
    case Builtin::ResizeBilinear:
        return resizeOptions(out, *op.as<ResizeOp>());
    case Builtin::FullyConnected:
        return denseOptions(out, *op.as<DenseOp>(), selected);
    case Builtin::BatchMatMul:
        return circle::CreateBatchMatMulOptions(out, op.as<MatMulOp>()->transposeLhs,
                                                op.as<MatMulOp>()->transposeRhs);
    case Builtin::InstanceNorm:
        return circle::CreateInstanceNormOptions(
            out, static_cast<float>(op.as<InstanceNormOp>()->epsilon));
    case Builtin::RmsNorm:
        return circle::CreateRmsNormOptions(out, static_cast<float>(op.as<RmsNormOp>()->epsilon));

    case Builtin::RandomUniform:
        // The options hold no seed: given one, the kernel would repeat its draws whenever a size
        // changes.
        return circle::CreateRandomOptions(out);

    case Builtin::If:
        return circle::CreateIfOptions(out, subgraphs[0], subgraphs[1]);
    case Builtin::While:
        return circle::CreateWhileOptions(out, subgraphs[0], subgraphs[1]);
    default:
        return {};
    }
}

} // namespace circlet::backend
