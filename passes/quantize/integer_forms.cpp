#include "passes/quantize/integer_forms.h"

#include "ir/ops/network.h"
#include "ir/ops/quantization.h"
#include "passes/quantize/quantized_type.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Kernels round twice, which shows as a bias if they rescale by nearly 1. Large weights avoid it.
constexpr double kAveragingWeight = 64;
/// The weights of a wider average would swell the file.
constexpr std::int64_t kMaxAveragedElements = 256;

/// Pooling kernels cannot rescale, but a depthwise convolution with equal weights can.
std::optional<Expr> formOf(const PoolOp& op, Builder& b) {
    const Dim channels = b[op.input].dim(-1);
    const std::int64_t count = product(toDims(op.size)).value();
    const Dims none(op.size.size(), 0);
    if (op.kind != PoolKind::Average || !channels.isStatic() || count > kMaxAveragedElements ||
        op.padBefore != none || op.padAfter != none) {
        return std::nullopt;
    }
    const Ints shape = concatenated(concatenated({1}, op.size), {channels.value()});
    const Constant equal = b.scalar(DType::I8, kAveragingWeight).constant()->broadcastTo(shape);
    const Expr scale = b.scalar(DType::F32, 1 / (kAveragingWeight * static_cast<double>(count)));
    return b.add(
        ConvOp{.input = op.input,
               .weight = b.add(DequantizeOp{b.constant(equal), scale, b.scalar(DType::I8, 0)}),
               .strides = op.strides,
               .dilations = op.dilations,
               .padBefore = none,
               .padAfter = none,
               .groups = channels.value(),
               .depthwise = true});
}

/// On a small image, that convolution serves for a mean too, and has no bias in its rounding.
std::optional<Expr> formOf(const ReduceOp& op, Builder& b) {
    const Expr image = b[op.input];
    const auto staysOrIsSingle = [&](int axis) {
        return op.axes.contains(axis) == (axis == 1 || axis == 2) || image.dim(axis) == 1;
    };
    if (op.kind != ReduceKind::Mean || image.rank() != 4 ||
        !std::ranges::all_of(range(0, 4), staysOrIsSingle) ||
        !isStatic(subrange(image.shape(), 1, 3))) {
        return std::nullopt;
    }
    const Ints window = toInts(subrange(image.shape(), 1, 3));
    return formOf(PoolOp{PoolKind::Average, image, window, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, b);
}

std::optional<Expr> formOf(const BinaryOp& op, Builder& b) {
    const auto divisor = op.is(BinaryKind::Div) ? realConstant(b[op.rhs]) : std::nullopt;
    return divisor ? std::optional(b[op.lhs] * (1 / *divisor)) : std::nullopt;
}

/// A layer's kernel wants constant weights.
std::optional<Expr> formOf(const DenseOp& op, Builder& b) {
    const Expr weight = b[op.weight];
    if (op.bias || op.activation != Activation::None || realConstant(weight)) {
        return std::nullopt;
    }
    return b.add(MatMulOp{
        .lhs = op.input, .rhs = withRank(weight, b[op.input].rank()), .transposeRhs = true});
}

template <OpRecord... Record>
std::optional<Expr> formAmong(const Expr& x) {
    std::optional<Expr> form;
    (...,
     (x.producer<Record>() ? void(form = formOf(*x.producer<Record>(), x.builder())) : void()));
    return form;
}

} // namespace

std::optional<Expr> integerFormOf(const Expr& x) {
    return formAmong<PoolOp, ReduceOp, BinaryOp, DenseOp>(x);
}

} // namespace circlet::passes
