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

Expr rounded(const Expr& x, const QuantizedType& type) {
    Builder& b = x.builder();
    const Expr scale = b.scalar(DType::F32, type.scale);
    const Expr zeroPoint = b.size(type.dtype, type.zeroPoint);
    return b.add(DequantizeOp{b.add(QuantizeOp{x, scale, zeroPoint}), scale, zeroPoint});
}

class Inserter {
public:
    Inserter(const Activations& activations, const Precisions& precisions,
             const PassContext& context)
        : activations_(activations), graph_(activations.graph()), precisions_(precisions),
          target_(context.target), calibration_(*context.options.calibration),
          types_(graph_.size()) {}

    Exprs translate(NodeId id, const Op& op, Builder& b) {
        if (precisions_[id] == DType::F32) {
            return b.addAll(withWeights(id, op, b));
        }
        const Values before = graph_.node(id).op.operands();
        types_[id] = keepsTypeOfData(id) ? typeAsRead(before.front(), id) : typeOfResult(id);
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

    /// The type in which `reader` takes an activation.
    QuantizedType typeAsRead(Value value, NodeId reader) const {
        const auto& own = types_[value.node];
        const auto widened = own ? own->restatedAs(precisions_[reader]) : std::nullopt;
        return widened ? *widened
                       : QuantizedType::covering(rangeOf(value, activations_, calibration_),
                                                 schemeOf(reader));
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
        return QuantizedType::covering(rangeOf({source, 0}, activations_, calibration_),
                                       schemeOf(id));
    }

    /// The first type that the target's kernel can give.
    QuantizedType typeOfFunction(NodeId id) const {
        const Op& op = graph_.node(id).op;
        const Trait trait = op.quantizationTrait();
        if (byteWidth(precisions_[id]) > 1) {
            return QuantizedType::covering({0, kTableHeadroom * trait.range.hi}, schemeOf(id));
        }
        const auto measured =
            QuantizedType::covering(rangeOf({id, 0}, activations_, calibration_), schemeOf(id));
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
        const auto own = activations_.weightsOf(id);
        const auto found = calibration_.weights.find(activations_.weightsKeyOf(id));
        if (!own || found == calibration_.weights.end()) {
            return op;
        }
        const Calibration::Weights& stored = found->second;
        if (toDims(stored.values.shape()) != graph_.type(*own).shape) {
            fail(Reason::BadCalibration, "the weights of '{}' have another shape", found->first);
        }
        const std::string_view weightField = op.is<GatherOp>() ? "input" : "weight";
        op.editFields([&](std::string_view name, FieldRef field) {
            if (name == weightField) {
                *std::get<Value*>(field) = storedWeights(stored, b);
            } else if (name == "bias" && stored.biasCorrection) {
                Value& bias = *std::get<Value*>(field);
                const Expr correction = b.constant(*stored.biasCorrection);
                bias = bias ? b[bias] + correction : correction;
            }
        });
        return op;
    }

    const Activations& activations_;
    const Graph& graph_;
    const Precisions& precisions_;
    const checkers::Target& target_;
    const Calibration& calibration_;
    std::vector<std::optional<QuantizedType>> types_; ///< Of the integer ops' results.
};

} // namespace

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
