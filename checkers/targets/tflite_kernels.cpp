#include "checkers/targets/tflite_kernels.h"

#include "checkers/targets/composite_kernels.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/ops.h"

namespace circlet::checkers {
namespace {

using enum Builtin;

Predicate lhsIsNotRepeated() {
    return checkOp<BinaryOp>(Obstacle::Broadcast, "broadcasts only its slope",
                             [](const BinaryOp& op, const Candidate& candidate) {
                                 return candidate.graph.type(op.lhs).shape ==
                                        candidate.node.types.front().shape;
                             });
}

void addElementwise(Target& t) {
    const auto broadcastsUpTo = [](int rank) {
        return rankAtMost(rank) || (rankAtMost(kMaxTfLiteRank) && noBroadcast());
    };
    t.support({Add, Sub, Mul},
              types({f32, i32, i64, qu8, qi8}) && perTensorQuantization() && broadcastsUpTo(5));
    t.support({Div}, types({f32, i32}) && broadcastsUpTo(5));
    t.support({Pow}, types({f32}) && broadcastsUpTo(4));
    t.support({PRelu}, types({f32}) && lhsIsNotRepeated() && broadcastsUpTo(4));
    t.support({FloorDiv}, types({f32, i32}) && broadcastsUpTo(4));
    t.support({FloorMod}, types({f32, i32, i64}) && broadcastsUpTo(4));
    t.support({Maximum, Minimum}, types({f32, i32, i64}) && rankAtMost(5));
    t.support({Equal, NotEqual}, types({f32, i32, i64, boolean}) && broadcastsUpTo(4));
    t.support({Less, LessEqual}, types({f32, i32, i64}) && broadcastsUpTo(4));
    t.support({LogicalAnd, LogicalOr}, broadcastsUpTo(4));
    t.support({LogicalNot}, rankAtMost(kMaxTfLiteRank));
    t.support({SelectV2}, types({f32, i32, i64, boolean}) && broadcastsUpTo(4));
    t.support({Abs, Floor, Ceil, Round, Sign, Relu, Relu6, ReluN1To1, Elu, LeakyRelu, Gelu,
               HardSwish, Tanh},
              types({f32}) && rankAtMost(kMaxTfLiteRank));
    t.support({Neg}, types({f32, i32, i64}) && rankAtMost(kMaxTfLiteRank));

    const std::vector plain{f32, i8, i16, i32, i64, u8, boolean};
    t.support({Cast}, types(plain) && resultTypes(plain) && rankAtMost(kMaxTfLiteRank));
    t.support({Quantize}, types({f32, qu8, qi8}) && resultTypes({qu8, qi8, qi16}) &&
                              perTensorQuantization() && rankAtMost(kMaxTfLiteRank));
    t.support({Dequantize}, types({f16, qu8, qi8, qi16}) && rankAtMost(kMaxTfLiteRank));
}

void addMovement(Target& t) {
    const Predicate numbers = types({f32, i32, i64, qu8, qi8, qi16}) && perTensorQuantization();
    const Predicate movable = types({boolean}) || numbers;
    t.support({Reshape, Builtin::Shape, Range}, anything());
    t.support({Transpose, Concatenation, BroadcastTo}, movable && rankAtMost(kMaxTfLiteRank));
    t.support({Gather}, (types({f16}) || movable) && rankAtMost(kMaxTfLiteRank));
    t.support({Slice, StridedSlice}, movable && rankAtMost(5));
    t.support({Pad, PadV2}, numbers && rankAtMost(4));
}

/// The types come last: the other limits are judged before the layout, when types may yet change.
void addComposites(Target& t) {
    const Predicate narrow = types({f32, i32, qu8, qi8}) && perTensorQuantization();
    const Predicate numbers = types({i64}) || narrow;
    t.support({ResizeNearestNeighbor}, findsTheNearestPixels() && (types({qi16}) || narrow));
    t.support({DepthToSpace, SpaceToDepth}, blocksAreDcr() && numbers);
    t.support({MirrorPad},
              staticSizes() && reflectsOnce() && rankAtMost(kMaxTfLiteRank) && numbers);
}

void addReductions(Target& t) {
    t.support({Mean, Softmax, LogSoftmax}, types({f32}) && rankAtMost(kMaxTfLiteRank));
    t.support({Sum, ReduceMax, ReduceMin, ReduceProd, CumSum, TopKV2},
              types({f32, i32, i64}) && rankAtMost(kMaxTfLiteRank));
    t.support({ReduceAny}, rankAtMost(kMaxTfLiteRank));
    t.support({ArgMax, ArgMin}, types({f32, i32}) && rankAtMost(kMaxTfLiteRank));
}

void addLayers(Target& t) {
    t.support({AveragePool2D, MaxPool2D}, types({f32, qu8, qi8}));
    t.support({TransposeConv, ResizeBilinear}, types({f32}));
    t.support({BatchMatMul}, types({f32}) && rankAtMost(5));
}

} // namespace

Target tfLiteTarget(std::string_view name, const Format& format) {
    Target target{
        .name = name,
        .format = format,
        .computeTypes = {DType::F32, DType::I32, DType::I64, DType::Bool},
        .interfaceTypes = {DType::F32, DType::I32, DType::I64, DType::Bool, DType::U8, DType::I8,
                           DType::I16},
        .maxInterfaceRank = 8,
        .maxFileBytes = UINT64_MAX,
    };
    addElementwise(target);
    addMovement(target);
    addComposites(target);
    addReductions(target);
    addLayers(target);
    target.support({If, While, Custom}, anything());
    return target;
}

} // namespace circlet::checkers
