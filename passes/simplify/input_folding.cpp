// Folds a scale or a shift into the convolution or dense layer that follows it.
#include "ir/ops/network.h"
#include "passes/simplify/match.h"
#include "passes/simplify/simplify.h"
#include "passes/simplify/single_use_producer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace circlet::passes {
namespace {

/// How many weights are held in memory while a shift is turned into a bias.
constexpr std::int64_t kBlockElements = 1 << 16;

/// `matrix * vector`, or with `transposed`, `vector * matrix`.
std::vector<double> multiply(const Constant& matrix, const std::vector<double>& vector,
                             bool transposed) {
    const std::int64_t rows = matrix.shape()[0];
    const std::int64_t columns = matrix.shape()[1];
    const std::int64_t blockRows = std::max<std::int64_t>(kBlockElements / columns, 1);
    std::vector<double> result(transposed ? columns : rows);
    std::vector<float> block(blockRows * columns);
    for (std::int64_t row = 0; row < rows; ++row) {
        if (row % blockRows == 0) {
            matrix.read(row * columns, std::min(blockRows, rows - row) * columns,
                        reinterpret_cast<std::byte*>(block.data()));
        }
        const float* weights = block.data() + (row % blockRows * columns);
        if (transposed) {
            const auto addScaled = [factor = vector[row]](double sum, float weight) {
                return sum + (factor * weight);
            };
            std::transform(result.begin(), result.end(), weights, result.begin(), addScaled);
        } else {
            result[row] = std::transform_reduce(vector.begin(), vector.end(), weights, 0.0);
        }
    }
    return result;
}

/// What the layer adds to each result if `shift` is added to each input's channels.
Expr responseTo(const Expr& shift, const Expr& weight) {
    const Dim& outputs = weight.dim(0);
    const Shape window = withoutElement(weight.shape(), 0);
    const Constant matrix = weight.constant()->reshaped(toInts(Shape{outputs, product(window)}));
    const std::vector<double> inputs = shift.constant()->broadcastTo(toInts(window)).reals();
    // The weights are read in the order that they are stored in.
    const bool transposed = !matrix.readsInOrder();
    return weight.builder().reals(
        DType::F32,
        multiply(transposed ? matrix.transposed({{1, 0}}) : matrix, inputs, transposed));
}

bool takesScale(const DenseOp& /*dense*/) {
    return true;
}

bool takesScale(const ConvOp& conv) {
    return conv.groups == 1;
}

bool takesShift(const DenseOp& /*dense*/) {
    return true;
}

/// Whether a shift can move into the bias. With padding it cannot, since the zeros are not shifted.
bool takesShift(const ConvOp& conv) {
    const Dims none(conv.padBefore.size(), 0);
    return conv.groups == 1 && conv.padBefore == none && conv.padAfter == none;
}

/// A shift that dwarfs the data would cancel in the bias, and take the data's digits with it. Its
/// size says so where the data's cannot be known.
bool isModerate(const Constant& shift) {
    constexpr double kGreatestShift = 16;
    return std::ranges::all_of(shift.reals(),
                               [](double value) { return std::abs(value) <= kGreatestShift; });
}

/// Removes an Add, Sub or Mul by a constant. Changes rounding.
template <class Layer>
Outcome foldIntoWeights(const Layer& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (!weight.constant() || weight.dtype() != DType::F32 || weight.type().isEmpty() ||
        (op.bias && !r[op.bias].constant())) {
        return std::nullopt;
    }
    const auto source = singleUseProducerOf(r[op.input], r);
    const auto* affine = source ? source->value.template producer<BinaryOp>() : nullptr;
    if (!affine || !r[affine->rhs].constant() || r[affine->lhs].shape() != source->value.shape()) {
        return std::nullopt;
    }
    const auto path = source->path.forOperand(r[affine->rhs].shape());
    const auto values = path ? asChannelVector(path->applyTo(r[affine->rhs]),
                                               r[op.input].rank() - 1, r[op.input].dim(-1))
                             : std::nullopt;
    if (!values || !values->constant()) {
        return std::nullopt;
    }

    Layer layer = op;
    layer.input = source->path.applyTo(r[affine->lhs]);
    // Scaling a shared weight would store it twice.
    if (affine->is(BinaryKind::Mul) && takesScale(op) && r.hasOneUse(weight)) {
        layer.weight = weight * *values;
    } else if ((affine->is(BinaryKind::Add) || affine->is(BinaryKind::Sub)) && takesShift(op) &&
               isModerate(*values->constant())) {
        layer.bias = binary(affine->kind, op.bias ? Operand(r[op.bias]) : Operand(0),
                            responseTo(*values, weight));
    } else {
        return std::nullopt;
    }
    return r.add(std::move(layer));
}

} // namespace

Rules inputFoldingRules() {
    return {
        {"fold-affine-before-conv", Rounds, foldIntoWeights<ConvOp>},
        {"fold-affine-before-dense", Rounds, foldIntoWeights<DenseOp>},
    };
}

} // namespace circlet::passes
