#pragma once

#include "ir/ops/composite.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/normalization.h"
#include "ir/ops/packed_weight.h"
#include "ir/ops/quantization.h"
#include "ir/ops/random.h"
#include "ir/ops/reduction.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

/// Every op record. The registry and the kernel selectors are derived from this list.
// clang-format off
#define CIRCLET_FOR_EACH_OP(X) \
    X(ArgReduceOp) \
    X(BinaryOp) \
    X(BindOp) \
    X(BitwiseXorOp) \
    X(BroadcastOp) \
    X(CastOp) \
    X(ClampOp) \
    X(CompareOp) \
    X(ConcatOp) \
    X(ConstOp) \
    X(ConvOp) \
    X(ConvTransposeOp) \
    X(CopyOp) \
    X(CumSumOp) \
    X(CustomOp) \
    X(DenseOp) \
    X(DepthToSpaceOp) \
    X(DequantizeOp) \
    X(PackedWeightOp) \
    X(GatherOp) \
    X(IfOp) \
    X(InputOp) \
    X(InstanceNormOp) \
    X(IotaOp) \
    X(MakeDynamicOp) \
    X(MatMulOp) \
    X(MirrorPadOp) \
    X(PadOp) \
    X(PlaceholderOp) \
    X(PoolOp) \
    X(QuantizeOp) \
    X(RandomOp) \
    X(ReduceOp) \
    X(ReshapeOp) \
    X(ResizeNearestOp) \
    X(ResizeOp) \
    X(ReinterpretOp) \
    X(RmsNormOp) \
    X(SegmentSumOp) \
    X(SelectOp) \
    X(ShapeExprOp) \
    X(ShapeOfOp) \
    X(SliceOp) \
    X(SoftmaxOp) \
    X(SpaceToDepthOp) \
    X(TopKOp) \
    X(TransposeOp) \
    X(UnaryOp) \
    X(UpdateCacheOp) \
    X(UpdateSliceOp) \
    X(WhileOp)
// clang-format on
