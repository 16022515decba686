// Writes the Quantize and Dequantize ops that fold-quantization then makes integer kernels of.
#include "checkers/select.h"
#include "ir/build/rebuild.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "passes/calibration/calibration.h"
#include "passes/calibration/precisions.h"
#include "passes/quantize/quantize.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {
namespace {

using Trait = QuantizationTrait;

/// A function's 16-bit kernel interpolates in a table, so its last bits are not worth keeping.
constexpr double kTableHeadroom = 8;
/// With 16 bits, one value that a new sample takes past the range costs more than a bit does.
constexpr double kWideHeadroom = 2;
/// Kernels only scale their sums down, and finer steps would hold nothing more.
constexpr double kUnitsPerStep = 1.01;

Expr rounded(const Expr& x, const QuantizedType& type) {
    Builder& b = x.builder();
    const Expr scale = b.scalar(DType::F32, type.scale);
    const Expr zeroPoint = b.size(type.dtype, type.zeroPoint);
    return b.add(DequantizeOp{b.add(QuantizeOp{x, scale, zeroPoint}), scale, zeroPoint});
}

/// In floats, a convolution that scales and shifts channels gains nothing.
Expr spelledOut(const ConvOp& affine, Builder& b) {
    const Expr scaled = b[affine.input] * b[affine.weight];
    return affine.bias ? scaled + b[affine.bias] : scaled;
}

class Inserter {
public:
    Inserter(const Activations& activations, const Precisions& precisions,
             const PassContext& context)
        : activations_(activations), graph_(activations.graph()), precisions_(precisions),
          context_(context), target_(context.target), calibration_(*context.options.calibration),
          types_(graph_.size()) {}

    Exprs translate(NodeId id, const Op& op, Builder& b) {
        if (precisions_[id] == DType::F32) {
            return activations_.isChannelwiseAffine(id) ? Exprs{spelledOut(*op.as<ConvOp>(), b)}
                                                        : b.addAll(withWeights(id, op, b));
        }
        if (activations_.widensBytes(id)) {
            const Expr bytes = b[op.operands().front()];
            types_[id] = QuantizedType{bytes.dtype(), 1, 0}.restatedAs(precisions_[id]);
            const Expr reals =
                b.add(DequantizeOp{bytes, b.scalar(DType::F32, 1), b.scalar(bytes.dtype(), 0)});
            return {rounded(reals, *types_[id])};
        }
        const OperandList before = graph_.node(id).op.operands();
        const bool keepsType = keepsTypeOfData(id) || activations_.fusesWithReader(before[0].node);
        types_[id] = keepsType ? typeAsRead(before[0], id) : typeOfResult(id);
        auto next = before.begin();
        const Op onRounded =
            op.withOperands([&](Value each) -> Value { return read(*next++, b[each], id); });
        const Expr result = b.add(withWeights(id, onRounded, b));
        return {activations_.fusesWithReader(id) ? result : rounded(result, *types_[id])};
    }

private:
    const checkers::QuantizationScheme& schemeOf(NodeId id) const {
        const checkers::QuantizationScheme* scheme = target_.schemeFor(precisions_[id]);
        if (!scheme) {
            fail(Reason::BadCalibration, "the calibration has {} activations, and {} has not",
                 precisions_[id], target_.name);
        }
        return *scheme;
    }

    bool keepsTypeOfData(NodeId id) const {
        const Op& op = graph_.node(id).op;
        const Values data = dataOperandsOf(op);
        const bool keeps = picksElements(op) || op.quantizationTrait().kind == Trait::SameScale;
        return activations_.rearranges(id) ||
               (keeps && data.size() == 1 && activations_.contains(data.front()));
    }

    /// The type in the precision of `id` that holds an activation.
    QuantizedType typeCovering(Value value, NodeId id) const {
        RealRange range = rangeOf(value, activations_, calibration_);
        if (byteWidth(precisions_[id]) > 1) {
            const Trait trait = graph_.node(value.node).op.quantizationTrait();
            const RealRange bounds = trait.kind == Trait::Saturates ? trait.range : kAllReals;
            range = {std::max(range.lo * kWideHeadroom, bounds.lo),
                     std::min(range.hi * kWideHeadroom, bounds.hi)};
        }
        return QuantizedType::covering(range, schemeOf(id));
    }

    /// The type in which `reader` takes an activation.
    QuantizedType typeAsRead(Value value, NodeId reader) const {
        const auto& own = types_[value.node];
        const auto widened = own ? own->restatedAs(precisions_[reader]) : std::nullopt;
        return widened ? *widened : typeCovering(value, reader);
    }

    /// A result that only goes into a clamp or a concatenation is rounded as that is, and so once.
    QuantizedType typeOfResult(NodeId id) const {
        if (graph_.node(id).op.quantizationTrait().kind == Trait::FixedRange) {
            return typeOfFunction(id);
        }
        NodeId source = id;
        for (auto next = activations_.soleReaderOf({id, 0});
             next && precisions_[*next] == precisions_[id];
             next = activations_.soleReaderOf({*next, 0})) {
            const Trait::Kind kind = graph_.node(*next).op.quantizationTrait().kind;
            if (kind != Trait::Picks && kind != Trait::Saturates) {
                break;
            }
            source = keepsTypeOfData(*next) ? source : *next;
        }
        QuantizedType type = typeCovering({source, 0}, id);
        type.scale = std::max(type.scale, static_cast<float>(kUnitsPerStep * unitOfProducts(id)));
        return type;
    }

    /// What the least change of a layer's sums is worth, or 0 for another op.
    double unitOfProducts(NodeId id) const {
        const Calibration::Weights* stored = storedWeightsOf(id, activations_, context_);
        if (!stored || !activations_.isProduct(id)) {
            return 0;
        }
        const Value input = graph_.node(id).op.operands().front();
        return typeAsRead(input, id).scale * std::ranges::max(stored->scales.reals());
    }

    /// The first type that the target's kernel can give.
    QuantizedType typeOfFunction(NodeId id) const {
        const Op& op = graph_.node(id).op;
        const Trait trait = op.quantizationTrait();
        if (byteWidth(precisions_[id]) > 1) {
            return QuantizedType::covering({0, kTableHeadroom * trait.range.hi}, schemeOf(id));
        }
        const QuantizedType measured = typeCovering({id, 0}, id);
        const Value operand = op.operands().front();
        const QuantizedType data = typeAsRead(operand, id);
        Editor editor;
        Builder b(editor);
        const Value x =
            b.add(InputOp{.type = {data.dtype, graph_.type(operand).shape, data.quantization()}});
        for (const QuantizedType& type : resultTypesFor(trait, data, measured, schemeOf(id))) {
            const Expr y = b.add(
                op.withOperands([&](Value) { return x; }).withQuantization(type.quantization()));
            if (!checkers::select(editor.node(y.definition().node), editor, target_).rejection) {
                return type;
            }
        }
        return measured;
    }

    /// An operand of an integer op. It was `before`, and is now `x`.
    Expr read(Value before, const Expr& x, NodeId reader) const {
        if (activations_.contains(before)) {
            const QuantizedType type = typeAsRead(before, reader);
            return types_[before.node] == type ? x : rounded(x, type);
        }
        const Op& op = graph_.node(reader).op;
        const auto* binary = op.as<BinaryOp>();
        // The search for kernels finds a divisor's reciprocal itself.
        const bool needsType = op.quantizationTrait().kind == Trait::FreeScale &&
                               !(binary && binary->is(BinaryKind::Div));
        return needsType && x.constant() && x.dtype() == DType::F32 ? constant(x, reader) : x;
    }

    Expr constant(Expr x, NodeId reader) const {
        const auto* binary = graph_.node(reader).op.as<BinaryOp>();
        if (binary && binary->is(BinaryKind::Add) && activations_.contains(binary->lhs)) {
            // Any term beyond these saturates the sum. That keeps a mask's -inf out of the range.
            const RealRange sum = types_[reader]->reals();
            const RealRange other = typeAsRead(binary->lhs, reader).reals();
            x = clamp(x, sum.lo - other.hi, sum.hi - other.lo);
        }
        const RealRange range = extremesOf(x);
        return std::isfinite(range.hi - range.lo) && range.hi > range.lo
                   ? rounded(x, QuantizedType::covering(range, schemeOf(reader)))
                   : x;
    }

    Expr storedWeights(const Calibration::Weights& stored, Builder& b) const {
        const Expr values = b.constant(stored.values);
        const Expr scales = b.constant(stored.scales);
        if (calibration_.activations != DType::F32) {
            return b.add(DequantizeOp{values, scales, b.constant(stored.zeroPoints)});
        }
        // These floats lie on the grid of `--weights`, which therefore stores them as they are.
        const Dim count = scales.type().elementCount();
        const Expr blocks = reshape(values, {count, floorDiv(values.type().elementCount(), count)});
        return reshape(cast(blocks, DType::F32) * reshape(scales, {count, 1}), values.shape());
    }

    Op withWeights(NodeId id, Op op, Builder& b) const {
        const Calibration::Weights* stored = storedWeightsOf(id, activations_, context_);
        if (!stored) {
            return op;
        }
        const std::string_view weightField = op.is<GatherOp>() ? "input" : "weight";
        op.editFields([&](std::string_view name, FieldRef field) {
            if (name == weightField) {
                *std::get<Value*>(field) = storedWeights(*stored, b);
            } else if (name == "bias" && stored->biasCorrection) {
                Value& bias = *std::get<Value*>(field);
                const Expr correction = b.constant(*stored->biasCorrection);
                bias = bias ? b[bias] + correction : correction;
            }
        });
        return op;
    }

    const Activations& activations_;
    const Graph& graph_;
    const Precisions& precisions_;
    const PassContext& context_;
    const checkers::Target& target_;
    const Calibration& calibration_;
    std::vector<std::optional<QuantizedType>> types_; ///< Of the integer ops' results.
};

} // namespace

const Calibration::Weights* storedWeightsOf(NodeId id, const Activations& activations,
                                            const PassContext& context) {
    const Graph& graph = activations.graph();
    const Calibration& calibration = *context.options.calibration;
    const auto& weights = calibration.weights;
    const auto found = weights.find(activations.weightsKeyOf(id));
    // To give integers, a table must take the one scale of the rows that are found.
    if (found == weights.end() || activations.weightsKeyOf(id).empty() ||
        (context.options.fullInteger && graph.node(id).op.is<GatherOp>())) {
        return nullptr;
    }
    if (calibration.activations == DType::F32 && !isMatrixOf(calibration, activations, id)) {
        return nullptr;
    }
    if (toDims(found->second.values.shape()) != graph.type(*activations.weightsOf(id)).shape) {
        fail(Reason::BadCalibration, "the weights of '{}' have another shape", found->first);
    }
    return &found->second;
}

RealRange rangeOf(Value value, const Activations& activations, const Calibration& calibration) {
    while (activations.rearranges(value.node)) {
        value = activations.graph().node(value.node).op.operands().front();
    }
    const auto found = calibration.ranges.find(activations.keyOf(value));
    if (found == calibration.ranges.end()) {
        fail(Reason::BadCalibration, "the calibration has no range for '{}'",
             activations.keyOf(value));
    }
    return found->second;
}

Graph withQuantization(const Graph& graph, const Activations& activations,
                       const Precisions& precisions, const PassContext& context) {
    Inserter inserter(activations, precisions, context);
    return rebuild(
        graph, [&](NodeId id, const Op& op, Builder& b) { return inserter.translate(id, op, b); });
}

Graph insertQuantization(Graph graph, const PassContext& context) {
    if (!context.options.calibration || context.diagnostics.blocked()) {
        return graph;
    }
    const Activations activations(graph);
    return withQuantization(graph, activations, choosePrecisions(activations, context), context);
}

} // namespace circlet::passes
