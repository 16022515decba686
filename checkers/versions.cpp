// The numbering is LiteRT's, from its op_version.cc. Circle shares it.
#include "checkers/versions.h"

#include "ir/ops/composite.h"
#include "ir/ops/network.h"
#include "ir/ops/packed_weight.h"

#include <map>

namespace circlet::checkers {
namespace {

using enum Builtin;

/// What a version of some operators added.
struct Feature {
    std::vector<Builtin> builtins;
    int version;
    Test isUsed;
};

Test takes(DType dtype) {
    return [dtype](const Candidate& candidate) { return candidate.dataType().dtype == dtype; };
}

Test gives(DType dtype) {
    return [dtype](const Candidate& candidate) { return candidate.node.types[0].dtype == dtype; };
}

Test rankAbove(int rank) {
    return [rank](const Candidate& candidate) { return candidate.dataType().rank() > rank; };
}

const Type& secondOperand(const Candidate& candidate) {
    return candidate.graph.type(candidate.node.op.operands()[1]);
}

template <OpRecord T>
const T& opOf(const Candidate& candidate) {
    return *candidate.node.op.as<T>();
}

bool always(const Candidate& /*candidate*/) {
    return true;
}

bool broadcastsAboveRankFour(const Candidate& candidate) {
    return candidate.node.types.front().rank() > 4 &&
           candidate.dataType().shape != secondOperand(candidate).shape;
}

/// The kernel reads integer weights that have scales apart from their bytes.
bool readsPackedWeight(const Candidate& candidate) {
    const auto* weight = candidate.graph.producer<PackedWeightOp>(candidate.node.op.operands()[1]);
    return weight && weight->scales.size() > 0;
}

/// Float data meets i8 weights.
bool isHybrid(const Candidate& candidate) {
    return candidate.dataType().dtype == DType::F32 && secondOperand(candidate).dtype == DType::I8;
}

bool isHybridPerChannel(const Candidate& candidate) {
    return isHybrid(candidate) && secondOperand(candidate).quantization.isPerChannel();
}

bool takesI8PerChannel(const Candidate& candidate) {
    return candidate.dataType().dtype == DType::I8 &&
           candidate.dataType().quantization.isPerChannel();
}

bool scalesProductUp(const Candidate& candidate) {
    const Quantization& result = candidate.node.types.front().quantization;
    return result && candidate.dataType().quantization.scales.front() *
                             secondOperand(candidate).quantization.scales.front() >=
                         result.scales.front();
}

std::vector<Feature> typeFeatures() {
    using enum DType;
    return {
        {{Abs,
          Add,
          ArgMax,
          ArgMin,
          AveragePool2D,
          BatchMatMul,
          Concatenation,
          DepthToSpace,
          Dequantize,
          Equal,
          Exp,
          Gather,
          Gelu,
          Less,
          LessEqual,
          Log,
          Logistic,
          LogSoftmax,
          Maximum,
          MaxPool2D,
          Mean,
          Minimum,
          MirrorPad,
          Mul,
          NotEqual,
          Pad,
          PadV2,
          ReduceMax,
          ReduceMin,
          ReduceProd,
          Relu,
          Relu6,
          ResizeBilinear,
          ResizeNearestNeighbor,
          Rsqrt,
          Slice,
          Softmax,
          SpaceToDepth,
          Sqrt,
          StridedSlice,
          Sub,
          Sum,
          Tanh,
          TopKV2,
          Transpose,
          TransposeConv},
         2,
         takes(I8)},
        {{BroadcastTo, Cast, Conv2D, DepthwiseConv2D}, 3, takes(I8)},
        {{FullyConnected}, 4, takes(I8)},
        {{Cast}, 3, gives(I8)},
        {{Abs, Gelu, Relu}, 2, takes(U8)},

        {{Exp, LeakyRelu, Log, ReduceProd, Sqrt}, 2, takes(I16)},
        {{Abs,        Add,     AveragePool2D, BatchMatMul, BroadcastTo, Concatenation,
          Dequantize, Less,    Logistic,      MaxPool2D,   Mean,        MirrorPad,
          Pad,        PadV2,   ReduceMax,     ReduceMin,   Relu,        Relu6,
          Rsqrt,      Softmax, Tanh,          TopKV2},
         3,
         takes(I16)},
        {{Conv2D, DynamicUpdateSlice, Gather, Maximum, Minimum, Mul, NotEqual, ResizeBilinear,
          ResizeNearestNeighbor, Slice},
         4,
         takes(I16)},
        {{DepthwiseConv2D, Equal, Sub, Transpose}, 5, takes(I16)},
        {{FullyConnected}, 7, takes(I16)},
        {{Quantize}, 2, gives(I16)},

        {{Sign}, 2, takes(I32)},
        {{Abs}, 5, takes(I32)},
        {{Add, Sub}, 4, takes(I64)},
        {{Mul}, 5, takes(I64)},
        {{ArgMax, ArgMin, Gather, StridedSlice, Transpose}, 3, takes(Bool)},
        {{Pad, PadV2}, 5, takes(Bool)},
        {{Dequantize}, 3, takes(F16)},
        {{FloorDiv}, 2, takes(F32)},

        {{Conv2D}, 2, isHybrid},
        {{FullyConnected}, 3, isHybrid},
        {{DepthwiseConv2D}, 4, isHybrid},
        {{Conv2D}, 5, isHybridPerChannel},
        {{DepthwiseConv2D}, 6, isHybridPerChannel},
        {{FullyConnected}, 12, isHybridPerChannel},
        {{FullyConnected}, 12, readsPackedWeight},
        {{EmbeddingLookup}, 4, always},
        {{Dequantize}, 5, takesI8PerChannel},
        {{Mul}, 3, scalesProductUp},
    };
}

std::vector<Feature> optionFeatures() {
    using C = const Candidate&;
    return {
        {{BroadcastTo}, 2, always}, // It has no version 1.
        {{Div}, 2, broadcastsAboveRankFour},
        {{Maximum, Minimum, Sub}, 3, broadcastsAboveRankFour},
        {{Pad, PadV2, StridedSlice, Transpose}, 4, rankAbove(4)},
        {{Slice}, 5, rankAbove(4)},
        {{Transpose}, 6, rankAbove(5)},
        {{FullyConnected}, 5, rankAbove(2)}, // It then sets keep_num_dims.
        {{Conv2D}, 6, [](C c) { return opOf<ConvOp>(c).groups > 1; }},
        {{DepthwiseConv2D}, 2, [](C c) { return opOf<ConvOp>(c).dilations != Ints{1, 1}; }},
        {{TransposeConv}, 3, [](C c) { return static_cast<bool>(opOf<ConvTransposeOp>(c).bias); }},
        {{ResizeBilinear},
         3,
         [](C c) { return opOf<ResizeOp>(c).coordinates == Coordinates::HalfPixel; }},
        {{ResizeNearestNeighbor},
         3,
         [](C c) { return opOf<ResizeNearestOp>(c).coordinates != Coordinates::Asymmetric; }},
    };
}

} // namespace

int versionOf(const Candidate& candidate) {
    static const auto kFeatures = [] {
        std::map<Builtin, std::vector<std::pair<int, Test>>> byBuiltin;
        for (const Feature& feature : concatenated(typeFeatures(), optionFeatures())) {
            for (const Builtin builtin : feature.builtins) {
                byBuiltin[builtin].emplace_back(feature.version, feature.isUsed);
            }
        }
        return byBuiltin;
    }();
    int newest = 1;
    if (const auto row = kFeatures.find(candidate.kernel.builtin); row != kFeatures.end()) {
        for (const auto& [version, isUsed] : row->second) {
            newest = version > newest && isUsed(candidate) ? version : newest;
        }
    }
    return newest;
}

} // namespace circlet::checkers
