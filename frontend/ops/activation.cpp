// Activation functions, softmax and dropout.
#include "frontend/ops/activation.h"

#include "frontend/catalog/importers.h"
#include "frontend/ops/precision.h"

#include <cmath>

namespace circlet::frontend {
namespace {

/// `min(x, 0) * factor`, in kernels that are faster than a minimum.
Expr negativePart(const Expr& x, double factor) {
    return relu(-x) * -factor;
}

} // namespace

Expr elu(const Expr& x, double alpha) {
    if (alpha == 1) {
        return unary(UnaryKind::Elu, x);
    }
    const Expr positive = relu(x);
    return positive + negativePart(unary(UnaryKind::Elu, x), alpha);
}

Expr softplus(const Expr& x) {
    const Expr tail = exp(-abs(x));
    const Expr sum = tail + 1;
    const Expr lostInSum = tail - (sum - 1);
    const Expr logarithm = log(sum) + lostInSum;
    return relu(x) + logarithm;
}

namespace {

Results importRelu(OnnxNode& node) {
    return relu(node.input(0));
}

Results importLeakyRelu(OnnxNode& node) {
    return binary(BinaryKind::PRelu, node.input(0), node.real("alpha", 0.01F));
}

Results importPRelu(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr slope = node.input(1);
    const bool perChannel = node.opset() < 7 && slope.rank() == 1 && x.rank() > 1;
    return binary(BinaryKind::PRelu, x, perChannel ? alongAxis(slope, 1, x.rank()) : slope);
}

Results importElu(OnnxNode& node) {
    return elu(node.input(0), node.real("alpha", 1));
}

/// Celu has an importer because ONNX's own function for it turns a scalar into a vector.
Results importCelu(OnnxNode& node) {
    const Expr x = node.input(0);
    const double alpha = node.real("alpha", 1);
    if (alpha == 1) {
        return elu(x, 1);
    }
    const Expr exponent = negativePart(x, 1 / alpha);
    const Expr growth = alpha > 0 ? unary(UnaryKind::Elu, exponent) : exp(exponent) - 1;
    return relu(x) + growth * alpha;
}

Results importSelu(OnnxNode& node) {
    const Expr unscaled = elu(node.input(0), node.real("alpha", 1.67326319217681884765625));
    return unscaled * node.real("gamma", 1.05070102214813232421875);
}

Results importGelu(OnnxNode& node) {
    return unary(node.choice<UnaryKind>("approximate",
                                        {{"none", UnaryKind::Gelu}, {"tanh", UnaryKind::GeluTanh}}),
                 node.input(0));
}

Results importHardSigmoid(OnnxNode& node) {
    const Expr scaled = node.input(0) * node.real("alpha", 0.2F);
    return clamp(scaled + node.real("beta", 0.5), 0, 1);
}

Results importHardSwish(OnnxNode& node) {
    return unary(UnaryKind::HardSwish, node.input(0));
}

Results importSoftplus(OnnxNode& node) {
    return softplus(node.input(0));
}

Results importMish(OnnxNode& node) {
    const Expr x = node.input(0);
    // tanh(softplus(x)) as a fraction in exp(x). It is 1 long before the square overflows.
    constexpr double kSaturated = 20;
    const Expr growth = exp(minimum(x, kSaturated));
    const Expr numerator = growth * (growth + 2);
    return x * (numerator / (numerator + 2));
}

/// `x + shift`, rounded towards zero as a cast rounds it.
Expr shiftedInteger(const Expr& x, double shift) {
    const Expr floored = cast(x, DType::I64) + std::floor(shift);
    if (shift == std::floor(shift)) {
        return cast(floored, x.dtype());
    }
    const Expr isNegative = less(cast(x, DType::F32), -shift);
    return cast(floored + cast(isNegative, DType::I64), x.dtype());
}

/// Shrink has an importer because ONNX's own function for it casts the attributes to the input's
/// type, which may not hold them.
Results importShrink(OnnxNode& node) {
    const Expr x = node.input(0);
    const double threshold = node.real("lambd", 0.5);
    const double bias = node.real("bias", 0);
    const auto shifted = [&](double shift) {
        return isFloat(x.dtype()) ? x + shift : shiftedInteger(x, shift);
    };
    const Expr real = widened(x);
    const Expr lowered = shifted(-bias);
    const Expr otherwise = where(less(threshold, real), lowered, 0);
    const Expr raised = shifted(bias);
    return where(less(real, -threshold), raised, otherwise);
}

template <bool Log>
Results importSoftmax(OnnxNode& node) {
    const Expr x = node.input(0);
    if (node.opset() >= 13) {
        return node.builder().add(SoftmaxOp{x, node.axis("axis", x.rank(), -1), Log});
    }
    // Older opsets normalise over the axis and all after it.
    const int axis = node.axis("axis", x.rank(), 1);
    const Expr merged = reshape(
        x, concatenated(subrange(x.shape(), 0, axis), {product(x.shape(), axis, x.rank())}));
    return reshape(node.builder().add(SoftmaxOp{merged, axis, Log}), x.shape());
}

Results importDropout(OnnxNode& node) {
    const Expr x = node.input(0);
    for (const auto* name : {"ratio", "seed", "is_test"}) {
        node.ignore(name);
    }
    const auto ratio = node.optionalInput(1);
    const auto training = node.optionalInput(2);
    if (training && training->uniformValue() != 0 && (!ratio || ratio->uniformValue() != 0)) {
        fail(Reason::UnsupportedInput, "dropout in training mode is random");
    }
    return Exprs{x,
                 filled(node.builder(), node.opset() < 10 ? x.dtype() : DType::Bool, x.shape(), 1)};
}

Results importSwiGlu(OnnxNode& node) {
    const Expr gate = node.input(0);
    const Expr swish = gate * sigmoid(gate * node.real("alpha", 1));
    return swish * node.input(1);
}

Results importGeGlu(OnnxNode& node) {
    const auto kind = node.choice<UnaryKind>(
        "approximate", {{"none", UnaryKind::Gelu}, {"tanh", UnaryKind::GeluTanh}});
    const Expr gelu = unary(kind, node.input(0));
    return gelu * node.input(1);
}

} // namespace

Importers activationImporters() {
    return {
        limited({"Dropout", 1, importDropout}, "Not in training mode, unless the ratio is 0."),
        {"Celu", 12, importCelu},
        {"Elu", 1, importElu},
        {"GeGLU", 29, importGeGlu},
        {"Gelu", 20, importGelu},
        {"HardSigmoid", 1, importHardSigmoid},
        {"HardSwish", 14, importHardSwish},
        {"LeakyRelu", 1, importLeakyRelu},
        {"LogSoftmax", 1, importSoftmax<true>},
        {"Mish", 18, importMish},
        {"PRelu", 1, importPRelu},
        {"Relu", 1, importRelu},
        {"Selu", 1, importSelu},
        {"Shrink", 9, importShrink},
        {"Softmax", 1, importSoftmax<false>},
        {"Softplus", 1, importSoftplus},
        {"SwiGLU", 28, importSwiGlu},
    };
}

} // namespace circlet::frontend
