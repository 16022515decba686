// Linear classifiers and regressors.
#include "frontend/ops/ml/ml.h"

namespace circlet::frontend {
namespace {

Expr linearScores(OnnxNode& node, std::int64_t count) {
    Builder& b = node.builder();
    const Expr x = asSamples(cast(node.input(0), DType::F32));
    const std::vector<double> coefficients = node.reals("coefficients");
    require(count > 0 && std::ssize(coefficients) % count == 0,
            "{} coefficients do not make {} scores", coefficients.size(), count);
    const Expr weight = matrixOf(b, coefficients, std::ssize(coefficients) / count);
    const Expr scores = matmul(x, transpose(weight, {{1, 0}}));
    const std::vector<double> intercepts = node.reals("intercepts", std::vector<double>{});
    return intercepts.empty() ? scores : scores + b.reals(DType::F32, intercepts);
}

Results importLinearRegressor(OnnxNode& node) {
    return transformed(linearScores(node, node.integer("targets", 1)), transformAttribute(node));
}

Results importLinearClassifier(OnnxNode& node) {
    node.ignore("multi_class"); // It only says how the model was trained.
    const Ints labels = classLabels(node, "classlabels_ints");
    const Transform transform = transformAttribute(node);
    const auto count = node.has("intercepts") ? node.reals("intercepts").size() : labels.size();
    const Expr scores = linearScores(node, static_cast<std::int64_t>(count));
    if (count != 1) {
        return Exprs{labelOfGreatest(scores, labels), transformed(scores, transform)};
    }
    if (labels.size() != 2 || transform != Transform::None) {
        fail(Reason::UnsupportedAttribute,
             "runtimes disagree on this classifier; give it coefficients for each class");
    }
    return Exprs{labelByThreshold(scores, 0, labels), concat({1 - scores, scores}, 1)};
}

} // namespace

Importers linearModelImporters() {
    return {
        limited({"LinearClassifier", 1, importLinearClassifier, kMlDomain}, "Integer labels only."),
        {"LinearRegressor", 1, importLinearRegressor, kMlDomain},
    };
}

} // namespace circlet::frontend
