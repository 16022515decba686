// Forms of the ops that work along axes.
#include "ir/ops/network.h"
#include "passes/forms/forms.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// A mean as a dense layer needs a row of weights, so its length is limited.
constexpr std::int64_t kMaxRow = 1 << 16;

/// The sizes before, of and after the axes of a mean, if those are neighbours and never empty.
struct MeanSpan {
    Dim outer;
    Dim count;
    Dim inner;
};

std::optional<MeanSpan> spanOf(const ReduceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (op.kind != ReduceKind::Mean || x.dtype() != DType::F32 || op.axes.empty()) {
        return std::nullopt;
    }
    const auto [least, greatest] = std::ranges::minmax(op.axes);
    const int first = static_cast<int>(least);
    const int last = static_cast<int>(greatest) + 1;
    const MeanSpan span{product(x.shape(), 0, first), product(x.shape(), first, last),
                        product(x.shape(), last, x.rank())};
    return last - first == std::ssize(op.axes) && provablyLess(0, span.count) ? std::optional(span)
                                                                              : std::nullopt;
}

Expr rowOfShares(const Dim& count, Builder& b) {
    if (!count.isStatic()) {
        return broadcastTo(1 / b.size(DType::F32, count), {1, count});
    }
    const double share = 1 / static_cast<double>(count.value());
    return b.constant(
        Constant::fromReals(DType::F32, {}, std::span(&share, 1)).broadcastTo({1, count.value()}));
}

Outcome meanByDense(const ReduceOp& op, Rewriter& r) {
    const auto span = spanOf(op, r);
    if (!span || span->inner != 1 || !provablyLessEqual(span->count, kMaxRow)) {
        return std::nullopt;
    }
    const Expr x = r[op.input];
    const Expr rows =
        x.rank() > 1 && x.dim(-1) == span->count ? x : reshape(x, {span->outer, span->count});
    const Expr weight = rowOfShares(span->count, r);
    return reshape(r.add(DenseOp{.input = rows, .weight = weight}), r.type().shape);
}

Outcome meanByPool(const ReduceOp& op, Rewriter& r) {
    const auto span = spanOf(op, r);
    if (!span || !span->count.isStatic()) {
        return std::nullopt;
    }
    const Expr x = r[op.input];
    const bool isImage = x.rank() == 4 && x.dim(0) == span->outer && x.dim(3) == span->inner &&
                         x.dim(1) * x.dim(2) == span->count;
    const Expr image = isImage ? x : reshape(x, {span->outer, 1, span->count, span->inner});
    const Ints window = toInts(subrange(image.shape(), 1, 3));
    return reshape(r.add(PoolOp{PoolKind::Average, image, window, {1, 1}, {1, 1}, {0, 0}, {0, 0}}),
                   r.type().shape);
}

Outcome softmaxAtRankFour(const SoftmaxOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (x.rank() == 4 || op.axis != x.rank() - 1) {
        return std::nullopt;
    }
    const Expr rows = reshape(x, {1, 1, product(x.shape(), 0, op.axis), x.dim(-1)});
    return reshape(r.add(SoftmaxOp{rows, 3, op.log, op.quantization}), x.shape());
}

} // namespace

Rules reductionForms() {
    return {
        {"mean-by-dense", Rounds, meanByDense},
        {"mean-by-pool", Rounds, meanByPool},
        {"softmax-at-rank-four", Exact, softmaxAtRankFour},
    };
}

} // namespace circlet::passes
