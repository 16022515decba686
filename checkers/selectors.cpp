#include "checkers/selectors.h"

#include "checkers/obstacle.h"
#include "ir/ops/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::checkers {
namespace {

using enum Builtin;
using Kernels = std::vector<Kernel>;

Choices only(Builtin builtin, decltype(Kernel::operands) operands) {
    return Kernels{{builtin, std::move(operands)}};
}

Choices onValues(Builtin builtin, const Values& operands) {
    return only(builtin, {operands.begin(), operands.end()});
}

Sizes scalarSize(std::string_view role, const Dim& value) {
    return {role, {value}, Ints{}};
}

Rejection noKernel(std::string_view what) {
    return {Obstacle::NoKernel, fmt::format("the format has no operator for {}", what)};
}

// Elementwise

Builtin builtinFor(UnaryKind kind) {
    switch (kind) {
    case UnaryKind::Abs:
        return Abs;
    case UnaryKind::Neg:
        return Neg;
    case UnaryKind::Sign:
        return Sign;
    case UnaryKind::Floor:
        return Floor;
    case UnaryKind::Ceil:
        return Ceil;
    case UnaryKind::Round:
        return Round;
    case UnaryKind::Exp:
        return Exp;
    case UnaryKind::Log:
        return Log;
    case UnaryKind::Sqrt:
        return Sqrt;
    case UnaryKind::Rsqrt:
        return Rsqrt;
    case UnaryKind::Sin:
        return Sin;
    case UnaryKind::Cos:
        return Cos;
    case UnaryKind::Erf:
        return Erf;
    case UnaryKind::Tanh:
        return Tanh;
    case UnaryKind::Sigmoid:
        return Logistic;
    case UnaryKind::Elu:
        return Elu;
    case UnaryKind::Gelu:
    case UnaryKind::GeluTanh:
        return Gelu;
    case UnaryKind::HardSwish:
        return HardSwish;
    case UnaryKind::Not:
        return LogicalNot;
    }
    return Abs;
}

Builtin builtinFor(BinaryKind kind) {
    switch (kind) {
    case BinaryKind::Add:
        return Add;
    case BinaryKind::Sub:
        return Sub;
    case BinaryKind::Mul:
        return Mul;
    case BinaryKind::Div:
        return Div;
    case BinaryKind::FloorDiv:
        return FloorDiv;
    case BinaryKind::FloorMod:
        return FloorMod;
    case BinaryKind::Pow:
        return Pow;
    case BinaryKind::Min:
        return Minimum;
    case BinaryKind::Max:
        return Maximum;
    case BinaryKind::And:
        return LogicalAnd;
    case BinaryKind::Or:
        return LogicalOr;
    case BinaryKind::PRelu:
        return PRelu;
    }
    return Add;
}

Builtin builtinFor(CompareKind kind) {
    switch (kind) {
    case CompareKind::Equal:
        return Equal;
    case CompareKind::NotEqual:
        return NotEqual;
    case CompareKind::Less:
        return Less;
    case CompareKind::LessEqual:
        return LessEqual;
    }
    return Equal;
}

Choices choose(const UnaryOp& op, const GraphView& /*graph*/) {
    return only(builtinFor(op.kind), {op.input});
}

Choices choose(const BinaryOp& op, const GraphView& graph) {
    const bool hasActivation =
        op.kind == BinaryKind::Add || op.kind == BinaryKind::Sub || op.kind == BinaryKind::Mul;
    if (op.activation != Activation::None && !hasActivation) {
        return Rejection{Obstacle::FusedActivation, "this operator has no fused activation"};
    }
    Kernels kernels{{builtinFor(op.kind), {op.lhs, op.rhs}}};
    if (op.kind == BinaryKind::PRelu && graph.producer<ConstOp>(op.rhs) &&
        graph.type(op.rhs).rank() == 0) {
        kernels.insert(kernels.begin(), {LeakyRelu, {op.lhs}});
    }
    return kernels;
}

Choices choose(const BitwiseXorOp& op, const GraphView& /*graph*/) {
    return only(BitwiseXor, {op.lhs, op.rhs});
}

Choices choose(const CompareOp& op, const GraphView& /*graph*/) {
    return only(builtinFor(op.kind), {op.lhs, op.rhs});
}

Choices choose(const SelectOp& op, const GraphView& /*graph*/) {
    return only(SelectV2, {op.condition, op.whenTrue, op.whenFalse});
}

Choices choose(const ClampOp& op, const GraphView& /*graph*/) {
    switch (op.asActivation()) {
    case Activation::Relu:
        return only(Relu, {op.input});
    case Activation::Relu6:
        return only(Relu6, {op.input});
    case Activation::ReluN1To1:
        return only(ReluN1To1, {op.input});
    default:
        return noKernel("this clamp");
    }
}

Choices choose(const CastOp& op, const GraphView& graph) {
    if (op.quantization) {
        return only(Quantize, {op.input});
    }
    const Type& source = graph.type(op.input);
    return only(source.quantization || source.dtype == DType::F16 ? Dequantize : Cast, {op.input});
}

// Movement

Choices reshapeTo(Value input, Dims shape) {
    // The runtime works out one size itself, which saves computing the shape.
    const auto isDynamic = [](const Dim& size) { return !size.isStatic(); };
    if (std::ranges::count_if(shape, isDynamic) == 1 &&
        std::ranges::find(shape, Dim(0)) == shape.end()) {
        std::ranges::replace_if(shape, isDynamic, -1);
    }
    return only(Reshape, {input, Sizes{"shape", std::move(shape)}});
}

Choices choose(const ReshapeOp& op, const GraphView& /*graph*/) {
    return reshapeTo(op.input, op.shape);
}

Choices choose(const CopyOp& op, const GraphView& graph) {
    return reshapeTo(op.input, graph.type(op.input).shape);
}

Choices choose(const MakeDynamicOp& op, const GraphView& /*graph*/) {
    return only(Reshape, {op.input, op.shape});
}

Choices choose(const TransposeOp& op, const GraphView& /*graph*/) {
    return only(Transpose, {op.input, Sizes{"perm", toDims(op.permutation.axes)}});
}

Choices choose(const BroadcastOp& op, const GraphView& graph) {
    Kernels kernels{{BroadcastTo, {op.input, Sizes{"shape", op.shape}}}};
    // LiteRT's BROADCAST_TO goes element by element, even where it only copies.
    if (graph.type(op.input).shape == op.shape) {
        kernels.insert(
            kernels.begin(),
            {Slice, {op.input, Sizes{"begin", Dims(op.shape.size(), 0)}, Sizes{"size", op.shape}}});
    }
    return kernels;
}

/// A position as STRIDED_SLICE takes it: counted from the end, where that makes it a constant.
Dim stridedBound(const Dim& position, const Dim& size) {
    const Dim fromEnd = position - size;
    return !position.isStatic() && fromEnd.isStatic() && fromEnd.value() < 0 ? fromEnd : position;
}

/// Going down, an empty slice may begin at -1, which would mean the last element.
Dim stridedBegin(const Dim& begin, std::int64_t step, const Dim& size) {
    return step > 0 || provablyLessEqual(0, begin) ? stridedBound(begin, size) : begin - size;
}

/// A whole step past the last element, which is also right when there is no element.
Dim stridedEnd(const Dim& begin, const Dim& count, std::int64_t step, const Dim& size) {
    const Dim past = begin + count * step;
    if (step > 0) {
        // LiteRT's GPU accelerator does not clamp an end that lies beyond the axis.
        const Dim last = size.isStatic() ? size : INT32_MAX;
        return provablyLessEqual(size, past) ? last : stridedBound(past, size);
    }
    // Going down, -1 would mean the last element, not "before the first".
    return provablyLess(past, 0) ? -INT32_MAX : past - size;
}

Choices choose(const SliceOp& op, const GraphView& graph) {
    const circlet::Shape& shape = graph.type(op.input).shape;
    Dims sizes;
    Dims begins;
    Dims ends;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const bool toTheEnd = op.begin[axis] + op.size[axis] == shape[axis];
        sizes.push_back(toTheEnd && !op.size[axis].isStatic() ? -1 : op.size[axis]);
        begins.push_back(stridedBegin(op.begin[axis], op.step[axis], shape[axis]));
        ends.push_back(stridedEnd(op.begin[axis], op.size[axis], op.step[axis], shape[axis]));
    }
    Kernels kernels{{StridedSlice,
                     {op.input, Sizes{"begin", begins}, Sizes{"end", ends},
                      Sizes{"strides", toDims(op.step)}}}};
    if (std::ranges::all_of(op.step, [](std::int64_t step) { return step == 1; })) {
        kernels.insert(kernels.begin(),
                       {Slice, {op.input, Sizes{"begin", op.begin}, Sizes{"size", sizes}}});
    }
    return kernels;
}

Choices choose(const ConcatOp& op, const GraphView& /*graph*/) {
    return onValues(Concatenation, op.inputs);
}

Sizes paddingsOf(const Dims& before, const Dims& after) {
    Sizes paddings{"paddings", {}, Ints{std::ssize(before), 2}};
    for (std::size_t axis = 0; axis < before.size(); ++axis) {
        paddings.values.push_back(before[axis]);
        paddings.values.push_back(after[axis]);
    }
    return paddings;
}

Choices choose(const PadOp& op, const GraphView& graph) {
    const Sizes paddings = paddingsOf(op.before, op.after);
    const auto* fill = graph.producer<ConstOp>(op.fill);
    if (fill && fill->value.uniformValue() ==
                    (fill->quantization ? fill->quantization.zeroPoints.front() : 0)) {
        return only(Pad, {op.input, paddings});
    }
    return only(PadV2, {op.input, paddings, op.fill});
}

Choices choose(const GatherOp& op, const GraphView& graph) {
    if (const auto* table = graph.producer<PackedWeightOp>(op.input);
        table && table->scales.size() > 0) {
        return only(EmbeddingLookup, {op.indices, op.input});
    }
    return only(Gather, {op.input, op.indices});
}

Choices choose(const UpdateSliceOp& op, const GraphView& /*graph*/) {
    return only(DynamicUpdateSlice, {op.input, op.update, op.start});
}

Choices choose(const MirrorPadOp& op, const GraphView& /*graph*/) {
    return only(MirrorPad, {op.input, paddingsOf(op.before, op.after)});
}

Choices choose(const ResizeNearestOp& op, const GraphView& /*graph*/) {
    return only(ResizeNearestNeighbor, {op.input, Sizes{"size", op.size}});
}

Choices choose(const DepthToSpaceOp& op, const GraphView& /*graph*/) {
    return only(DepthToSpace, {op.input});
}

Choices choose(const SpaceToDepthOp& op, const GraphView& /*graph*/) {
    return only(SpaceToDepth, {op.input});
}

// Along axes

Builtin builtinFor(ReduceKind kind) {
    switch (kind) {
    case ReduceKind::Sum:
        return Sum;
    case ReduceKind::Mean:
        return Mean;
    case ReduceKind::Prod:
        return ReduceProd;
    case ReduceKind::Min:
        return ReduceMin;
    case ReduceKind::Max:
        return ReduceMax;
    case ReduceKind::Any:
        return ReduceAny;
    case ReduceKind::All:
        return ReduceAll;
    }
    return Sum;
}

Choices choose(const ReduceOp& op, const GraphView& /*graph*/) {
    return only(builtinFor(op.kind), {op.input, Sizes{"axes", toDims(op.axes)}});
}

Choices choose(const ArgReduceOp& op, const GraphView& /*graph*/) {
    return only(op.least ? ArgMin : ArgMax, {op.input, scalarSize("axis", op.axis.index)});
}

Choices choose(const CumSumOp& op, const GraphView& /*graph*/) {
    return only(CumSum, {op.input, scalarSize("axis", op.axis.index)});
}

Choices choose(const SegmentSumOp& op, const GraphView& graph) {
    const Sizes shape{"shape", withElement(graph.type(op.input).shape, 0, op.count)};
    return only(ScatterNd, {op.segments, op.input, shape});
}

Choices choose(const TopKOp& op, const GraphView& /*graph*/) {
    return only(TopKV2, {op.input, scalarSize("k", op.count)});
}

Choices choose(const SoftmaxOp& op, const GraphView& graph) {
    if (op.axis != graph.type(op.input).rank() - 1) {
        return Rejection{Obstacle::AxisNotLast, "softmax works on the last axis only"};
    }
    return only(op.log ? LogSoftmax : Softmax, {op.input});
}

// Layers

/// The format knows two spatial axes, and two paddings: none, and TensorFlow's SAME.
template <class WindowOp, class WindowAt>
std::optional<Rejection> checkWindow(const WindowOp& op, const Type& image, WindowAt windowAt) {
    if (image.rank() != 4) {
        return Rejection{Obstacle::SpatialRank,
                         fmt::format("windows slide along 2 axes, not {}", image.rank() - 2)};
    }
    const auto isSame = [&](int axis) {
        const Dim total = max(windowAt(axis).samePadding(image.shape[axis + 1]), 0);
        return op.padBefore[axis] == floorDiv(total, 2) &&
               op.padBefore[axis] + op.padAfter[axis] == total;
    };
    const Dims none{0, 0};
    if ((op.padBefore == none && op.padAfter == none) || (isSame(0) && isSame(1))) {
        return std::nullopt;
    }
    return Rejection{Obstacle::ExplicitPadding, "the padding is neither VALID nor SAME"};
}

Choices choose(const ConvOp& op, const GraphView& graph) {
    const auto windowAt = [&](int axis) { return op.window(axis, graph.type(op.weight).shape); };
    if (const auto problem = checkWindow(op, graph.type(op.input), windowAt)) {
        return *problem;
    }
    return only(op.depthwise ? DepthwiseConv2D : Conv2D, {op.input, op.weight, op.bias});
}

Choices choose(const ConvTransposeOp& op, const GraphView& graph) {
    if (op.groups != 1 || op.dilations != Ints{1, 1}) {
        return noKernel("a transposed convolution that is grouped, dilated or not 2-D");
    }
    const circlet::Shape& image = graph.type(op.input).shape;
    const circlet::Shape& weight = graph.type(op.weight).shape;
    const auto sizeAlong = [&](int axis) {
        return (image[axis] - 1) * op.strides[axis - 1] + weight[axis];
    };
    const Sizes shape{"shape", {image[0], sizeAlong(1), sizeAlong(2), weight[0]}};
    return op.bias ? only(TransposeConv, {shape, op.weight, op.input, op.bias})
                   : only(TransposeConv, {shape, op.weight, op.input});
}

Choices choose(const PoolOp& op, const GraphView& graph) {
    if (const auto problem =
            checkWindow(op, graph.type(op.input), [&](int axis) { return op.window(axis); })) {
        return *problem;
    }
    if (op.dilations != Ints{1, 1}) {
        return Rejection{Obstacle::Dilation, "pooling has no dilation"};
    }
    return only(op.kind == PoolKind::Max ? MaxPool2D : AveragePool2D, {op.input});
}

Choices choose(const ResizeOp& op, const GraphView& /*graph*/) {
    return only(ResizeBilinear, {op.input, Sizes{"size", op.size}});
}

Choices choose(const DenseOp& op, const GraphView& /*graph*/) {
    return only(FullyConnected, {op.input, op.weight, op.bias});
}

Choices choose(const MatMulOp& op, const GraphView& /*graph*/) {
    return only(BatchMatMul, {op.lhs, op.rhs});
}

Choices choose(const InstanceNormOp& op, const GraphView& /*graph*/) {
    return only(InstanceNorm, {op.input, op.weight, op.bias});
}

Choices choose(const RmsNormOp& op, const GraphView& /*graph*/) {
    return only(RmsNorm, {op.input, op.weight});
}

// Sizes and control flow

Choices choose(const ShapeOfOp& op, const GraphView& /*graph*/) {
    return only(Builtin::Shape, {op.input});
}

Choices choose(const IotaOp& op, const GraphView& /*graph*/) {
    return only(Range,
                {scalarSize("start", 0), scalarSize("limit", op.count), scalarSize("delta", 1)});
}

Choices choose(const RandomOp& op, const GraphView& /*graph*/) {
    return only(RandomUniform, {Sizes{"shape", {op.count}}});
}

Choices choose(const IfOp& op, const GraphView& /*graph*/) {
    return onValues(If, concatenated({op.condition}, op.captures));
}

Choices choose(const WhileOp& op, const GraphView& /*graph*/) {
    return onValues(While, concatenated(op.initial, op.captures));
}

Choices choose(const CustomOp& op, const GraphView& /*graph*/) {
    return onValues(Custom, op.inputs);
}

using Selector = Choices (*)(const Op&, const GraphView&);

/// A record that has no `choose` has no kernel.
template <OpRecord Record>
Choices selectFor(const Op& op, const GraphView& graph) {
    if constexpr (requires(const Record& record) { choose(record, graph); }) {
        return choose(*op.as<Record>(), graph);
    } else {
        return noKernel(Record::traits.name);
    }
}

} // namespace

Choices kernelsFor(const Node& node, const GraphView& graph) {
#define CIRCLET_SELECTOR(Record) {&opInfo<Record>(), selectFor<Record>},
    static const std::map<const OpInfo*, Selector> kSelectors{
        CIRCLET_FOR_EACH_OP(CIRCLET_SELECTOR)};
    return kSelectors.at(&node.op.info())(node.op, graph);
}

} // namespace circlet::checkers
