#include "passes/layout/channels_last.h"

#include "ir/build/expr.h"
#include "ir/build/rebuild.h"
#include "ir/ops/composite.h"
#include "ir/ops/movement.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet::passes {
namespace {

constexpr int kImageRank = 4;

/// The axis that some op on images takes for the channels, by node, or -1 if none does.
class ChannelAxes {
public:
    explicit ChannelAxes(const Graph& graph) : graph_(graph), axes_(graph.size(), -1) {
        for (NodeId id = 0; id < graph.size(); ++id) {
            passForwards(id);
        }
        for (NodeId id = graph.size(); id-- > 0;) {
            passBackwards(id);
        }
    }

    bool isLast(Value value) const { return axes_[value.node] == kImageRank - 1; }

private:
    static bool takesImage(const Op& op) {
        return op.is<ConvOp>() || op.is<ConvTransposeOp>() || op.is<PoolOp>() ||
               op.is<ResizeOp>() || op.is<DepthToSpaceOp>() || op.is<SpaceToDepthOp>();
    }

    /// The operands whose axes the node keeps, and the order that it puts them in.
    std::pair<Values, Permutation> sourcesOf(const Node& node) const {
        const auto* transpose = node.op.as<TransposeOp>();
        // The importer only guesses a nearest Resize's channels, so its neighbours decide.
        const bool keepsAxes =
            transpose || node.op.is<ResizeNearestOp>() || node.op.traits().layout != Layout::Fixed;
        OperandList sources = keepsAxes && node.types.front().rank() == kImageRank
                                  ? node.op.operands()
                                  : OperandList();
        erase_if(sources, [&](Value source) { return graph_.type(source).rank() != kImageRank; });
        return {{sources.begin(), sources.end()},
                transpose ? transpose->permutation : Permutation::identity(kImageRank)};
    }

    void passForwards(NodeId id) {
        if (const Node& node = graph_.node(id); takesImage(node.op)) {
            axes_[id] = axes_[node.op.operands().front().node] = node.types.front().rank() - 1;
            return;
        }
        const auto [sources, order] = sourcesOf(graph_.node(id));
        for (const Value source : sources) {
            if (axes_[source.node] >= 0) {
                axes_[id] = order.inverse().axes[axes_[source.node]];
            }
        }
    }

    void passBackwards(NodeId id) {
        const auto [sources, order] = sourcesOf(graph_.node(id));
        for (const Value source : sources) {
            if (axes_[id] >= 0 && axes_[source.node] < 0) {
                axes_[source.node] = order.axes[axes_[id]];
            }
        }
    }

    const Graph& graph_;
    Ints axes_;
};

std::vector<Output> interfaceOf(const Graph& graph) {
    std::vector<Output> tensors;
    for (NodeId id = 0, count = graph.inputCount(); id < count; ++id) {
        tensors.push_back({graph.node(id).op.as<InputOp>()->name, {id, 0}});
    }
    return concatenated(std::move(tensors), graph.outputs);
}

} // namespace

NameSet selectImages(const Graph& graph, const NameSet& requested) {
    const std::vector<Output> tensors = interfaceOf(graph);
    NameSet selected;
    for (const std::string& name : requested) {
        const auto named = std::ranges::find(tensors, name, &Output::name);
        if (named != tensors.end()) {
            if (const Type& type = graph.type(named->value); type.rank() < 3) {
                fail(Reason::BadUsage, "--nhwc: '{}' is {}, which is no image", name, type);
            }
            selected.insert(name);
        } else if (name == "all") {
            const ChannelAxes channels(graph);
            for (const Output& tensor : tensors) {
                if (graph.type(tensor.value).rank() == kImageRank &&
                    !channels.isLast(tensor.value)) {
                    selected.insert(tensor.name);
                }
            }
        } else {
            fail(Reason::BadUsage, "--nhwc: the model has no input or output '{}'", name);
        }
    }
    return selected;
}

Graph makeChannelsLast(Graph graph, const PassContext& context) {
    const NameSet& names = context.options.channelsLast;
    if (names.empty()) {
        return graph;
    }
    const auto translateNode = [&](NodeId, const Op& op, Builder& b) -> Exprs {
        const auto* input = op.as<InputOp>();
        if (!input || !names.contains(input->name)) {
            return b.addAll(op);
        }
        const Type& type = input->type;
        const Shape shape = Permutation::moving(type.rank(), 1, type.rank() - 1).apply(type.shape);
        return {moveAxis(b.add(InputOp{input->name, type.withShape(shape)}), -1, 1)};
    };
    return rebuild(graph, translateNode, [&](const Output& output, const Expr& value) {
        return names.contains(output.name) ? moveAxis(value, 1, -1) : value;
    });
}

} // namespace circlet::passes
