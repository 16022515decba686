// From samples to scores, and from scores to probabilities and labels.
#include "frontend/ops/ml/ml.h"

#include <numbers>

namespace circlet::frontend {
namespace {

/// A softmax that leaves out the scores that are zero.
Expr softmaxOfNonZero(const Expr& scores) {
    constexpr double kZero = 1e-7;
    const Expr powers = exp(scores - reduce(ReduceKind::Max, scores, {-1}));
    const Expr kept = where(lessEqual(abs(scores), kZero), 0, powers);
    return kept / reduce(ReduceKind::Sum, kept, {-1});
}

/// By Winitzki's approximation of the inverse error function, as in ONNX's reference.
Expr probit(const Expr& probability) {
    constexpr double kShape = 0.147;
    const Expr x = probability * 2 - 1;
    const Expr logarithm = log((1 - x) * (1 + x));
    const Expr middle = logarithm * 0.5 + 2 / (std::numbers::pi * kShape);
    const Expr square = sqrt(middle * middle - logarithm / kShape) - middle;
    return sign(x) * sqrt(relu(square)) * std::numbers::sqrt2;
}

} // namespace

Expr asSamples(const Expr& x) {
    require(x.rank() == 1 || x.rank() == 2, "expected [samples, features], not {}", x.type());
    return withRank(x, 2);
}

Expr matrixOf(Builder& b, const std::vector<double>& values, const Dim& columns) {
    require(!provablyLess(columns, 1), "a matrix has no columns");
    return reshape(b.reals(DType::F32, values), {floorDiv(std::ssize(values), columns), columns});
}

Transform transformAttribute(OnnxNode& node) {
    return node.choice<Transform>("post_transform", {{"NONE", Transform::None},
                                                     {"SOFTMAX", Transform::Softmax},
                                                     {"LOGISTIC", Transform::Logistic},
                                                     {"SOFTMAX_ZERO", Transform::SoftmaxZero},
                                                     {"PROBIT", Transform::Probit}});
}

Expr transformed(const Expr& scores, Transform transform) {
    if (transform == Transform::None) {
        return scores;
    }
    if (transform == Transform::Probit) {
        return probit(scores);
    }
    if (scores.dim(-1) == 1) {
        fail(Reason::UnsupportedAttribute,
             "runtimes disagree on whether this post_transform applies to a single score");
    }
    if (transform == Transform::Logistic) {
        return sigmoid(scores);
    }
    return transform == Transform::Softmax ? softmax(scores, -1) : softmaxOfNonZero(scores);
}

Ints classLabels(OnnxNode& node, std::string_view name) {
    if (const auto names = node.texts("classlabels_strings", std::vector<std::string>{});
        !names.empty()) {
        if (node.wantsOutput(0)) {
            fail(Reason::UnsupportedType,
                 "the class labels are strings; train the model on integer labels");
        }
        return range(0, std::ssize(names));
    }
    Ints labels = node.integers(name);
    require(!labels.empty(), "there are no class labels");
    return labels;
}

Expr labelOfGreatest(const Expr& scores, const Ints& labels) {
    require(scores.dim(1) == std::ssize(labels), "{} scores do not fit {} labels", scores.dim(1),
            labels.size());
    Builder& b = scores.builder();
    const Expr best = b.add(ArgReduceOp{.input = scores, .axis = 1, .dtype = DType::I32});
    return gather(b.integers(DType::I64, labels), best, 0);
}

Expr labelByThreshold(const Expr& score, double threshold, const Ints& labels) {
    require(labels.size() == 2, "one score cannot tell {} labels apart", labels.size());
    const Expr isSecond = less(threshold, squeeze(score, 1));
    return gather(score.builder().integers(DType::I64, labels), cast(isSecond, DType::I32), 0);
}

} // namespace circlet::frontend
