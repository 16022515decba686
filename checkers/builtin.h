#pragma once

#include <cstdint>
#include <string_view>

// The operators that circlet writes: enumerator, name in the schema, and code.
#define CIRCLET_FOR_EACH_BUILTIN(X)                                                                \
    X(Abs, "ABS", 101)                                                                             \
    X(Add, "ADD", 0)                                                                               \
    X(ArgMax, "ARG_MAX", 56)                                                                       \
    X(ArgMin, "ARG_MIN", 79)                                                                       \
    X(AveragePool2D, "AVERAGE_POOL_2D", 1)                                                         \
    X(BatchMatMul, "BATCH_MATMUL", 126)                                                            \
    X(BitwiseXor, "BITWISE_XOR", 160)                                                              \
    X(BroadcastTo, "BROADCAST_TO", 130)                                                            \
    X(Cast, "CAST", 53)                                                                            \
    X(Ceil, "CEIL", 104)                                                                           \
    X(Concatenation, "CONCATENATION", 2)                                                           \
    X(Conv2D, "CONV_2D", 3)                                                                        \
    X(Cos, "COS", 108)                                                                             \
    X(CumSum, "CUMSUM", 128)                                                                       \
    X(Custom, "CUSTOM", kCustomCode)                                                               \
    X(DepthToSpace, "DEPTH_TO_SPACE", 5)                                                           \
    X(DepthwiseConv2D, "DEPTHWISE_CONV_2D", 4)                                                     \
    X(Dequantize, "DEQUANTIZE", 6)                                                                 \
    X(Div, "DIV", 42)                                                                              \
    X(DynamicUpdateSlice, "DYNAMIC_UPDATE_SLICE", 151)                                             \
    X(Elu, "ELU", 111)                                                                             \
    X(EmbeddingLookup, "EMBEDDING_LOOKUP", 7)                                                      \
    X(Equal, "EQUAL", 71)                                                                          \
    X(Erf, "Erf", kCustomCode)                                                                     \
    X(Exp, "EXP", 47)                                                                              \
    X(Floor, "FLOOR", 8)                                                                           \
    X(FloorDiv, "FLOOR_DIV", 90)                                                                   \
    X(FloorMod, "FLOOR_MOD", 95)                                                                   \
    X(FullyConnected, "FULLY_CONNECTED", 9)                                                        \
    X(Gather, "GATHER", 36)                                                                        \
    X(Gelu, "GELU", 150)                                                                           \
    X(HardSwish, "HARD_SWISH", 117)                                                                \
    X(If, "IF", 118)                                                                               \
    X(InstanceNorm, "INSTANCE_NORM", -2)                                                           \
    X(LeakyRelu, "LEAKY_RELU", 98)                                                                 \
    X(Less, "LESS", 58)                                                                            \
    X(LessEqual, "LESS_EQUAL", 63)                                                                 \
    X(Log, "LOG", 73)                                                                              \
    X(LogicalAnd, "LOGICAL_AND", 86)                                                               \
    X(LogicalNot, "LOGICAL_NOT", 87)                                                               \
    X(LogicalOr, "LOGICAL_OR", 84)                                                                 \
    X(Logistic, "LOGISTIC", 14)                                                                    \
    X(LogSoftmax, "LOG_SOFTMAX", 50)                                                               \
    X(Maximum, "MAXIMUM", 55)                                                                      \
    X(MaxPool2D, "MAX_POOL_2D", 17)                                                                \
    X(Mean, "MEAN", 40)                                                                            \
    X(Minimum, "MINIMUM", 57)                                                                      \
    X(MirrorPad, "MIRROR_PAD", 100)                                                                \
    X(Mul, "MUL", 18)                                                                              \
    X(Neg, "NEG", 59)                                                                              \
    X(NotEqual, "NOT_EQUAL", 72)                                                                   \
    X(Pad, "PAD", 34)                                                                              \
    X(PadV2, "PADV2", 60)                                                                          \
    X(Pow, "POW", 78)                                                                              \
    X(PRelu, "PRELU", 54)                                                                          \
    X(Quantize, "QUANTIZE", 114)                                                                   \
    X(RandomUniform, "RANDOM_UNIFORM", 148)                                                        \
    X(Range, "RANGE", 96)                                                                          \
    X(ReduceAll, "REDUCE_ALL", 140)                                                                \
    X(ReduceAny, "REDUCE_ANY", 91)                                                                 \
    X(ReduceMax, "REDUCE_MAX", 82)                                                                 \
    X(ReduceMin, "REDUCE_MIN", 89)                                                                 \
    X(ReduceProd, "REDUCE_PROD", 81)                                                               \
    X(Relu, "RELU", 19)                                                                            \
    X(Relu6, "RELU6", 21)                                                                          \
    X(ReluN1To1, "RELU_N1_TO_1", 20)                                                               \
    X(Reshape, "RESHAPE", 22)                                                                      \
    X(ResizeBilinear, "RESIZE_BILINEAR", 23)                                                       \
    X(ResizeNearestNeighbor, "RESIZE_NEAREST_NEIGHBOR", 97)                                        \
    X(RmsNorm, "RMS_NORM", -6)                                                                     \
    X(Round, "ROUND", 116)                                                                         \
    X(Rsqrt, "RSQRT", 76)                                                                          \
    X(ScatterNd, "SCATTER_ND", 122)                                                                \
    X(SelectV2, "SELECT_V2", 123)                                                                  \
    X(Shape, "SHAPE", 77)                                                                          \
    X(Sign, "SIGN", 158)                                                                           \
    X(Sin, "SIN", 66)                                                                              \
    X(Slice, "SLICE", 65)                                                                          \
    X(Softmax, "SOFTMAX", 25)                                                                      \
    X(SpaceToDepth, "SPACE_TO_DEPTH", 26)                                                          \
    X(Sqrt, "SQRT", 75)                                                                            \
    X(StridedSlice, "STRIDED_SLICE", 45)                                                           \
    X(Sub, "SUB", 41)                                                                              \
    X(Sum, "SUM", 74)                                                                              \
    X(Tanh, "TANH", 28)                                                                            \
    X(TopKV2, "TOPK_V2", 48)                                                                       \
    X(Transpose, "TRANSPOSE", 39)                                                                  \
    X(TransposeConv, "TRANSPOSE_CONV", 67)                                                         \
    X(While, "WHILE", 119)

namespace circlet::checkers {

/// The code of an operator that the file identifies by its name.
inline constexpr int kCustomCode = 32;

enum class Builtin : std::uint8_t {
#define CIRCLET_ENUMERATOR(enumerator, name, code) enumerator,
    CIRCLET_FOR_EACH_BUILTIN(CIRCLET_ENUMERATOR)
#undef CIRCLET_ENUMERATOR
};

std::string_view nameOf(Builtin builtin);
int codeOf(Builtin builtin);

} // namespace circlet::checkers
