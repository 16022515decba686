#pragma once

#include "ir/support/reason.h"

#include <cstdint>
#include <string_view>

// Each obstacle: its enumerator, its name, and the reason that the user sees if no remedy removes
// it. docs/profiles.md lists those that a profile's limits lead to.
#define CIRCLET_FOR_EACH_OBSTACLE(X)                                                               \
    /* The op and its types. */                                                                    \
    X(NoKernel, "no-kernel", NoKernel)                                                             \
    X(FusedActivation, "fused-activation", NoKernel)                                               \
    X(KernelType, "kernel-type", KernelType)                                                       \
    X(QuantizationScheme, "quantization-scheme", QuantizationScheme)                               \
    /* Axes. */                                                                                    \
    X(RankTooHigh, "rank-too-high", RankTooHigh)                                                   \
    X(RankTooLow, "rank-too-low", NoKernel)                                                        \
    X(Broadcast, "broadcast", NoKernel)                                                            \
    X(AxisNotLast, "axis-not-last", AxisNotLast)                                                   \
    X(ChannelOrder, "channel-order", NoKernel)                                                     \
    X(AxisSize, "axis-size", KernelLimit)                                                          \
    /* Windows. */                                                                                 \
    X(SpatialRank, "spatial-rank", SpatialRank)                                                    \
    X(ExplicitPadding, "explicit-padding", ExplicitPadding)                                        \
    X(PaddingValue, "padding-value", ExplicitPadding)                                              \
    X(GroupedConvolution, "grouped-convolution", GroupedConvolution)                               \
    X(Dilation, "dilation", Dilation)                                                              \
    X(LongStride, "long-stride", KernelLimit)                                                      \
    X(LargeWindow, "large-window", KernelLimit)                                                    \
    X(RoundedPositions, "rounded-positions", KernelLimit)                                          \
    /* Amounts. */                                                                                 \
    X(LongSum, "long-sum", KernelLimit)                                                            \
    X(LongSlice, "long-slice", KernelLimit)                                                        \
    X(ManyChannels, "many-channels", KernelLimit)                                                  \
    X(ManyOperands, "many-operands", KernelLimit)                                                  \
    X(LargeTensor, "large-tensor", LimitExceeded)                                                  \
    /* Operands. */                                                                                \
    X(MissingBias, "missing-bias", MissingBias)                                                    \
    X(ConstantOperand, "constant-operand", ConstantOperand)                                        \
    X(FedWeights, "fed-weights", NeedsConstant)                                                    \
    X(ScalarIndex, "scalar-index", NoKernel)                                                       \
    X(NotQuantizable, "not-quantizable", NoKernel)                                                 \
    /* Sizes that only the run tells. */                                                           \
    X(DynamicShape, "dynamic-shape", DynamicShape)                                                 \
    X(DeferredAllocation, "deferred-allocation", DynamicShape)                                     \
    X(LostDynamicDim, "lost-dynamic-dim", DynamicShape)                                            \
    X(RuntimeBounds, "runtime-bounds", RuntimeBounds)                                              \
    X(EmptyTensor, "empty-tensor", EmptyTensor)                                                    \
    X(EmptySlice, "empty-slice", EmptyTensor)                                                      \
    /* Control flow. */                                                                            \
    X(ControlFlow, "control-flow", NoKernel)                                                       \
    X(NoCaptures, "no-captures", NoKernel)                                                         \
    X(BranchShapes, "branch-shapes", BranchShapes)                                                 \
    X(StaticBranchResults, "static-branch-results", BranchShapes)                                  \
    X(ZeroIterations, "zero-iterations", ZeroIterations)

namespace circlet::checkers {

/// What keeps a kernel from computing a node. Predicates give one, and remedies are filed under
/// those that they remove. Most headers only declare this type, so a new obstacle rebuilds little.
enum class Obstacle : std::uint8_t {
#define CIRCLET_ENUMERATOR(enumerator, name, reason) enumerator,
    CIRCLET_FOR_EACH_OBSTACLE(CIRCLET_ENUMERATOR)
#undef CIRCLET_ENUMERATOR
};

struct ObstacleInfo {
    Obstacle obstacle;
    std::string_view name;
    Reason reason;
};

std::span<const ObstacleInfo> allObstacles();
const ObstacleInfo& describe(Obstacle obstacle);

} // namespace circlet::checkers
