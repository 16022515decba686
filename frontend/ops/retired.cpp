// The experimental ops that ONNX dropped in opset 10. Older models have them, and onnxruntime,
// which these follow, still runs most.
#include "frontend/catalog/importers.h"
#include "frontend/interface/onnx_types.h"
#include "frontend/ops/activation.h"

namespace circlet::frontend {
namespace {

Expr imageInput(OnnxNode& node) {
    const Expr x = node.input(0);
    require(x.rank() == 4, "expected images, not {}", x.type());
    return x;
}

Results importAffine(OnnxNode& node) {
    return node.input(0) * node.real("alpha", 1) + node.real("beta", 0);
}

Results importScale(OnnxNode& node) {
    return node.input(0) * node.real("scale", 1);
}

Results importImageScaler(OnnxNode& node) {
    const Expr x = imageInput(node);
    const std::vector<double> bias = node.reals("bias", std::vector<double>{0});
    return x * node.real("scale", 1) + alongAxis(node.builder().reals(x.dtype(), bias), 1, 4);
}

Results importScaledTanh(OnnxNode& node) {
    return tanh(node.input(0) * node.real("beta")) * node.real("alpha");
}

Results importParametricSoftplus(OnnxNode& node) {
    return softplus(node.input(0) * node.real("beta")) * node.real("alpha");
}

Results importThresholdedRelu(OnnxNode& node) {
    const Expr x = node.input(0);
    return where(less(node.real("alpha", 1), x), x, 0);
}

Results importCrop(OnnxNode& node) {
    const Expr x = imageInput(node);
    const Ints border = node.integers("border"); // Left, top, right and bottom.
    const Ints size = node.integers("scale", Ints{});
    require(border.size() == 4 && (size.empty() || size.size() == 2),
            "expected four borders, and a height and a width if any");
    const Dim height = size.empty() ? x.dim(2) - border[1] - border[3] : Dim(size[0]);
    const Dim width = size.empty() ? x.dim(3) - border[0] - border[2] : Dim(size[1]);
    return slice(slice(x, 2, border[1], height), 3, border[0], width);
}

Results importMeanVarianceNormalization(OnnxNode& node) {
    const Expr x = imageInput(node);
    const Ints axes = node.flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
    const Expr centered = x - reduce(ReduceKind::Mean, x, axes);
    return node.flag("normalize_variance", true)
               ? centered / sqrt(reduce(ReduceKind::Mean, centered * centered, axes))
               : centered;
}

Results importConstantFill(OnnxNode& node) {
    constexpr std::int64_t kFloat = 1;
    const bool readsShape = node.flag("input_as_shape");
    Shape shape = toDims(node.integers("shape", Ints{}));
    if (node.hasInput(0)) {
        shape = readsShape ? node.sizesInput(0) : node.input(0).shape();
    }
    return filled(node.builder(), toDType(node.integer("dtype", kFloat)),
                  concatenated(shape, toDims(node.integers("extra_shape", Ints{}))),
                  node.real("value", 0));
}

} // namespace

Importers retiredImporters() {
    return {
        {"Affine", 1, importAffine},
        {"ConstantFill", 1, importConstantFill},
        {"Crop", 1, importCrop},
        {"ImageScaler", 1, importImageScaler},
        {"MeanVarianceNormalization", 1, importMeanVarianceNormalization},
        {"ParametricSoftplus", 1, importParametricSoftplus},
        {"Scale", 1, importScale},
        {"ScaledTanh", 1, importScaledTanh},
        {"ThresholdedRelu", 1, importThresholdedRelu},
    };
}

} // namespace circlet::frontend
