#include "ir/build/rebuild.h"
#include "ir/constant/content_digest.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "passes/calibration/activations.h"
#include "passes/calibration/calibration.h"
#include "passes/simplify/match.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace circlet::passes {
namespace {

/// For each node, whether it gives a convolution's image, or one that is made from that in place.
std::vector<bool> findImages(const Graph& graph) {
    std::vector<bool> images(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        const bool keepsAxes = node.op.traits().layout == Layout::Elementwise ||
                               node.op.is<PoolOp>() || node.op.is<ConcatOp>();
        const bool follows = keepsAxes && std::ranges::any_of(node.op.operands(), [&](Value each) {
                                 return images[each.node];
                             });
        images[id] = (follows || node.op.is<ConvOp>() || node.op.is<ConvTransposeOp>()) &&
                     node.types.front().rank() == 4 && node.types.front().dtype == DType::F32;
    }
    return images;
}

/// `input * weights + biases`, with a number for each channel.
struct Affine {
    Expr input;
    Expr weights;
    Expr biases;

    static Affine identity(const Expr& x) {
        const auto everywhere = [&](double value) {
            return filled(x.builder(), DType::F32, {x.dim(-1)}, value);
        };
        return {x, everywhere(1), everywhere(0)};
    }

    /// It, followed by an op with that right operand.
    std::optional<Affine> then(BinaryKind kind, const Expr& vector) const {
        const bool scales = kind == BinaryKind::Mul || kind == BinaryKind::Div;
        if (!scales && kind != BinaryKind::Add && kind != BinaryKind::Sub) {
            return std::nullopt;
        }
        const Affine next{input, scales ? binary(kind, weights, vector) : weights,
                          binary(kind, biases, vector)};
        const RealRange range = extremesOf(next.weights);
        return std::isfinite(range.hi - range.lo) ? std::optional(next) : std::nullopt;
    }

    /// One factor for all channels costs a product no precision.
    Expr built() const {
        const auto [least, greatest] = std::ranges::minmax(weights.constant()->reals());
        const RealRange shifts = extremesOf(biases);
        return least == greatest && shifts.lo == shifts.hi
                   ? input * least
                   : channelwiseAffine(input, weights, biases);
    }
};

Graph withAffinesAsConvolutions(const Graph& graph) {
    const Activations activations(graph);
    const std::vector<bool> images = findImages(graph);
    std::vector<std::optional<Affine>> affines(graph.size());
    return rebuild(graph, [&](NodeId id, const Op& op, Builder& b) -> Exprs {
        const auto* step = images[id] ? op.as<BinaryOp>() : nullptr;
        if (!step || !step->is(step->kind) || !b[step->rhs].constant() ||
            b[step->lhs].shape() != graph.node(id).types.front().shape) {
            return b.addAll(op);
        }
        const Expr x = b[step->lhs];
        if (const auto vector = asChannelVector(b[step->rhs], x.rank() - 1, x.dim(-1))) {
            const Value before = graph.node(id).op.operands().front();
            const bool continues = affines[before.node] && activations.soleReaderOf(before);
            affines[id] =
                (continues ? *affines[before.node] : Affine::identity(x)).then(step->kind, *vector);
        }
        return {affines[id] ? affines[id]->built() : b.add(op)};
    });
}

bool suits(const Calibration& calibration, const Activations& activations) {
    if (!calibration.graph) {
        return true;
    }
    if (calibration.activations != DType::F32) {
        return calibration.graph == fingerprintOf(activations);
    }
    const auto ids = std::views::iota(NodeId{0}, activations.graph().size());
    return calibration.weights.empty() || std::ranges::any_of(ids, [&](NodeId id) {
               return isMatrixOf(calibration, activations, id);
           });
}

} // namespace

bool isMatrixOf(const Calibration& calibration, const Activations& activations, NodeId id) {
    const auto known = calibration.matrices.find(activations.weightsKeyOf(id));
    return known != calibration.matrices.end() &&
           known->second ==
               contentDigest(*activations.graph().constant(*activations.weightsOf(id)));
}

Expr channelwiseAffine(const Expr& image, const Expr& weights, const Expr& biases) {
    return image.builder().add(ConvOp{.input = image,
                                      .weight = withRank(weights, image.rank()),
                                      .bias = biases,
                                      .strides = {1, 1},
                                      .dilations = {1, 1},
                                      .padBefore = {0, 0},
                                      .padAfter = {0, 0},
                                      .groups = image.dim(-1).value(),
                                      .depthwise = true});
}

Graph prepareQuantization(Graph graph, const PassContext& context) {
    const Calibration* calibration = context.options.calibration.get();
    if (!calibration || context.diagnostics.blocked()) {
        return graph;
    }
    if (calibration->activations != DType::F32) {
        if (std::ranges::any_of(graph.nodes,
                                [](const Node& node) { return node.op.is<DequantizeOp>(); })) {
            fail(Reason::BadUsage, "the model is quantised already; 'circlet convert' keeps that");
        }
        graph = withAffinesAsConvolutions(graph);
    }
    if (!suits(*calibration, Activations(graph))) {
        fail(Reason::BadCalibration,
             "the calibration was made for other layers or weights than these options give");
    }
    return graph;
}

} // namespace circlet::passes
