// A 2-D convolution as work on its taps: the shifted views of the input that its window sees.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"
#include "passes/forms/forms.h"
#include "passes/legalize/windows.h"

namespace circlet::passes {
namespace {

/// Each tap adds up to three operators to the file.
constexpr std::int64_t kMaxTaps = 49;

/// The convolution's taps, in the order of its weights. Gives none if these forms do not suit it.
Exprs tapsOf(const ConvOp& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (op.strides.size() != 2 || weight.dtype() != DType::F32 || !weight.type().isStatic() ||
        weight.dim(1).value() * weight.dim(2).value() > kMaxTaps) {
        return {};
    }
    const Expr image = padImage(r[op.input], op.padBefore, op.padAfter, 0);
    const Shape size = withElement(r.type().shape, 3, image.dim(3));
    Exprs taps;
    for (std::int64_t row = 0; row < weight.dim(1).value(); ++row) {
        for (std::int64_t column = 0; column < weight.dim(2).value(); ++column) {
            const Dims begin{0, row * op.dilations[0], column * op.dilations[1], 0};
            taps.push_back(
                r.add(SliceOp{image, begin, size, Ints{1, op.strides[0], op.strides[1], 1}}));
        }
    }
    return taps;
}

Outcome sumWeightedTaps(const ConvOp& op, Rewriter& r) {
    const Dim channels = r.type().shape.back();
    if (!op.depthwise || !op.bias || r[op.input].dim(-1) != channels) {
        return std::nullopt;
    }
    const Exprs taps = tapsOf(op, r);
    if (taps.empty()) {
        return std::nullopt;
    }
    const Expr weights = reshape(r[op.weight], {1, 1, std::ssize(taps), channels});
    Expr sum = taps.front() * slice(weights, 2, 0, 1);
    for (std::int64_t index = 1; index < std::ssize(taps); ++index) {
        sum = sum + taps[index] * slice(weights, 2, index, 1);
    }
    return r.add(BinaryOp{BinaryKind::Add, sum, withRank(r[op.bias], 4), op.activation});
}

Outcome convolveJoinedTaps(const ConvOp& op, Rewriter& r) {
    const Ints ones{1, 1};
    const Exprs taps =
        op.groups == 1 && !op.depthwise && op.dilations != ones ? tapsOf(op, r) : Exprs{};
    if (taps.empty()) {
        return std::nullopt;
    }
    const Expr patches = concat(taps, -1);
    ConvOp conv = op;
    conv.input = patches;
    conv.weight = reshape(r[op.weight], {r.type().shape.back(), 1, 1, patches.dim(-1)});
    conv.strides = conv.dilations = ones;
    conv.padBefore = conv.padAfter = {0, 0};
    return r.add(std::move(conv));
}

/// Weights that are widened at run time are reshaped while they are still constants.
Expr asMatrix(const Expr& weight) {
    const Shape shape{weight.dim(0), product(withoutElement(weight.shape(), 0))};
    const auto* widened = weight.producer<CastOp>();
    const auto* stored = widened ? weight.operand(widened->input).producer<ConstOp>() : nullptr;
    if (!stored || stored->quantization.axis != 0) {
        return reshape(weight, shape);
    }
    const ConstOp matrix{stored->value.reshaped(toInts(shape)), stored->quantization};
    return cast(weight.builder().add(matrix), weight.dtype());
}

Outcome multiplyJoinedTaps(const ConvOp& op, Rewriter& r) {
    const bool applies = op.groups == 1 && !op.depthwise && !r[op.weight].constant();
    const Exprs taps = applies ? tapsOf(op, r) : Exprs{};
    if (taps.empty()) {
        return std::nullopt;
    }
    const Expr patches = concat(taps, -1);
    return r.add(DenseOp{patches, asMatrix(r[op.weight]), op.bias, op.activation});
}

} // namespace

Rules convolutionForms() {
    return {
        {"depthwise-by-taps", Rounds, sumWeightedTaps},
        {"dilation-by-taps", Exact, convolveJoinedTaps},
        {"convolution-by-product", Exact, multiplyJoinedTaps},
    };
}

} // namespace circlet::passes
