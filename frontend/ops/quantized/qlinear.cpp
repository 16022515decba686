// Ops that take and give quantised integers.
#include "frontend/ops/image/pooling.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/quantized/quantization.h"
#include "ir/ops/quantization.h"

namespace circlet::frontend {
namespace {

/// The input at `position`, which its scale and its zero point follow.
Quantized operandAt(OnnxNode& node, int position) {
    return quantizedInput(node, position, position + 1, position + 2);
}

/// Quantises by the scale at `position` and the zero point after it. Without a zero point, the
/// result has the type of the first input.
Expr quantizeResult(OnnxNode& node, const Expr& y, int position) {
    const auto single = [](const Expr& parameter) {
        if (parameter.type().elementCount() != 1) {
            fail(Reason::UnsupportedInput, "the result must have one scale and one zero point");
        }
        return reshape(parameter, {});
    };
    Builder& b = node.builder();
    const Expr scale = cast(single(node.input(position)), DType::F32);
    const Expr zeroPoint = node.hasInput(position + 1) ? single(node.input(position + 1))
                                                       : b.scalar(node.input(0).dtype(), 0);
    return b.add(QuantizeOp{y, scale, zeroPoint});
}

/// A bias's scale is the product of the operands' scales.
Expr realBias(const Expr& bias, const Quantized& x, const Quantized& weight) {
    const Expr scales = reshape(weight.scale, {weight.scale.type().elementCount()});
    const Expr values = cast(bias, DType::F32);
    return values * (x.scale * scales);
}

Results importQLinearConv(OnnxNode& node) {
    const Quantized x = operandAt(node, 0);
    require(x.scale.rank() == 0 && x.zeroPoint.rank() == 0, "the input must have one scale");
    const Quantized weight = quantizedInput(node, 3, 4, 5, 0);
    const Expr image = channelsLast(x.reals());
    Expr y = convolveChannelsLast(node, image, channelsLast(weight.reals()));
    if (node.hasInput(8)) {
        y = y + realBias(node.input(8), x, weight);
    }
    return quantizeResult(node, channelsFirst(y), 6);
}

Results importQLinearMatMul(OnnxNode& node) {
    const Expr a = quantizedInput(node, 0, 1, 2, -2).reals();
    return quantizeResult(node, matmul(a, operandAt(node, 3).reals()), 6);
}

Results importQGemm(OnnxNode& node) {
    const auto matrix = [](const Quantized& x, bool transposed) {
        require(x.integers.rank() == 2, "expected a matrix, not {}", x.integers.type());
        return transposed ? transpose(x.reals(), {{1, 0}}) : x.reals();
    };
    const Quantized a = operandAt(node, 0);
    require(a.scale.rank() == 0 && a.zeroPoint.rank() == 0, "the input must have one scale");
    Quantized b = quantizedInput(node, 3, 4, 5, node.flag("transB") ? 0 : 1);
    b.scale = b.scale * node.real("alpha", 1);
    const Expr rows = matrix(a, node.flag("transA"));
    Expr y = matmul(rows, matrix(b, node.flag("transB")));
    if (node.hasInput(6)) {
        y = y + realBias(node.input(6), a, b);
    }
    return node.hasInput(7) ? quantizeResult(node, y, 7) : y;
}

template <BinaryKind Kind>
Results importQLinearBinary(OnnxNode& node) {
    const Expr a = operandAt(node, 0).reals();
    return quantizeResult(node, binary(Kind, a, operandAt(node, 3).reals()), 6);
}

/// An op whose inputs are one operand and the parameters of the result.
template <Expr (*Formula)(OnnxNode&, const Expr&)>
Results importQLinearUnary(OnnxNode& node) {
    return quantizeResult(node, Formula(node, operandAt(node, 0).reals()), 3);
}

Expr logistic(OnnxNode& /*node*/, const Expr& x) {
    return sigmoid(x);
}

Expr leakyRelu(OnnxNode& node, const Expr& x) {
    return binary(BinaryKind::PRelu, x, node.real("alpha", 0.01F));
}

Expr softmaxOfOpset(OnnxNode& node, const Expr& x) {
    const int axis = node.axis("axis", x.rank(), -1);
    if (node.integer("opset") >= 13) {
        return softmax(x, axis);
    }
    const Dim columns = product(subrange(x.shape(), axis, x.rank()));
    const Expr rows = reshape(x, concatenated(subrange(x.shape(), 0, axis), {columns}));
    return reshape(softmax(rows, -1), x.shape());
}

Expr globalAverage(OnnxNode& node, const Expr& x) {
    require(x.rank() >= 3, "expected an image, not {}", x.type());
    return reduce(ReduceKind::Mean, x,
                  node.flag("channels_last") ? range(1, x.rank() - 1) : range(2, x.rank()));
}

Expr windowAverage(OnnxNode& node, const Expr& x) {
    return node.flag("channels_last") ? channelsLast(averagePool(node, channelsFirst(x)))
                                      : averagePool(node, x);
}

Results importQLinearConcat(OnnxNode& node) {
    Exprs parts;
    for (int position = 2; position < node.inputCount(); position += 3) {
        parts.push_back(operandAt(node, position).reals());
    }
    require(!parts.empty(), "nothing to concatenate");
    return quantizeResult(node, concat(parts, node.axis("axis", parts.front().rank())), 0);
}

Results importQLinearWhere(OnnxNode& node) {
    const Expr whenTrue = operandAt(node, 1).reals();
    const Expr whenFalse = operandAt(node, 4).reals();
    return quantizeResult(node, where(node.input(0), whenTrue, whenFalse), 7);
}

} // namespace

Expr convolveChannelsLast(OnnxNode& node, const Expr& image, const Expr& weight) {
    require(weight.rank() >= 3 && weight.rank() == image.rank(),
            "the weights do not fit the input");
    node.ignore("kernel_shape"); // It only repeats the weights' shape.
    WindowAttributes window(node, subrange(weight.shape(), 1, weight.rank() - 1));
    window.resolvePads(image);
    return node.builder().add(ConvOp{
        .input = image,
        .weight = weight,
        .strides = window.strides,
        .dilations = window.dilations,
        .padBefore = window.padBefore,
        .padAfter = window.padAfter,
        .groups = node.integer("group", 1),
    });
}

Importers qlinearImporters() {
    const Importers own{
        {"QLinearConv", 10, importQLinearConv},
        {"QLinearMatMul", 10, importQLinearMatMul},
        {"QGemm", 1, importQGemm, kMicrosoftDomain},
        {"QLinearAdd", 1, importQLinearBinary<BinaryKind::Add>, kMicrosoftDomain},
        {"QLinearAveragePool", 1, importQLinearUnary<windowAverage>, kMicrosoftDomain},
        {"QLinearConcat", 1, importQLinearConcat, kMicrosoftDomain},
        {"QLinearGlobalAveragePool", 1, importQLinearUnary<globalAverage>, kMicrosoftDomain},
        {"QLinearLeakyRelu", 1, importQLinearUnary<leakyRelu>, kMicrosoftDomain},
        {"QLinearMul", 1, importQLinearBinary<BinaryKind::Mul>, kMicrosoftDomain},
        {"QLinearSigmoid", 1, importQLinearUnary<logistic>, kMicrosoftDomain},
        {"QLinearSoftmax", 1, importQLinearUnary<softmaxOfOpset>, kMicrosoftDomain},
        {"QLinearWhere", 1, importQLinearWhere, kMicrosoftDomain},
    };
    return concatenated(concatenated(own, blockWeightImporters()), integerProductImporters());
}

} // namespace circlet::frontend
