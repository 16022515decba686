#include "passes/calibration/channel_groups.h"

#include "ir/ops/ops.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

class GroupFinder {
public:
    explicit GroupFinder(const Activations& activations)
        : activations_(activations), graph_(activations.graph()), sets_(graph_.size()) {}

    std::vector<ChannelGroup> find() {
        std::vector<NodeId> fixed;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            const Values carried = carriedOperandsOf(id);
            for (const Value operand : graph_.node(id).op.operands()) {
                if (std::ranges::find(carried, operand) != carried.end()) {
                    sets_.union_set(id, operand.node);
                } else if (!isLayer(id) && !isGate(id) && !isShortcut(operand, id)) {
                    fixed.push_back(operand.node);
                }
            }
            if ((carried.empty() && !isLayer(id)) || activations_.isOutput({id, 0})) {
                fixed.push_back(id);
            }
        }
        std::set<std::size_t> fixedSets;
        for (const NodeId id : fixed) {
            fixedSets.insert(sets_.find_set(id));
        }
        return groupsExcept(fixedSets);
    }

private:
    /// Rescaling a weight that two layers share would store it twice.
    bool isLayer(NodeId id) const {
        const auto weights = activations_.weightsOf(id);
        return weights && activations_.isProduct(id) && activations_.soleReaderOf(*weights);
    }

    bool isGate(NodeId id) const {
        const auto* op = graph_.node(id).op.as<UnaryOp>();
        return op && graph_.type(op->input).rank() == 4 &&
               (op->kind == UnaryKind::HardSwish || activations_.isSwishGate(id));
    }

    bool isReadByDepthwise(Value value) const {
        return std::ranges::any_of(activations_.readersOf(value), [&](NodeId reader) {
            const auto* conv = graph_.node(reader).op.as<ConvOp>();
            return conv ? conv->depthwise
                        : activations_.rearranges(reader) && isReadByDepthwise({reader, 0});
        });
    }

    /// Whether it is a term of a sum that a depthwise layer reads too. That layer may need a
    /// channel far finer than the sum can have it, so the term goes into the sum through an op of
    /// its own.
    bool isShortcut(Value term, NodeId sum) const {
        const auto* op = graph_.node(sum).op.as<BinaryOp>();
        return op && op->is(BinaryKind::Add) && activations_.contains(term) &&
               graph_.type(term).rank() == 4 &&
               graph_.type(term).shape.back() == graph_.type({sum, 0}).shape.back() &&
               isReadByDepthwise(term);
    }

    bool needsOpAt(NodeId id, NodeId reader) const {
        const auto isShortcutHere = [&](Value term) { return isShortcut(term, id); };
        return isGate(reader) || isShortcut({id, 0}, reader) ||
               std::ranges::any_of(graph_.node(id).op.operands(), isShortcutHere);
    }

    /// Whether it lies in a fixed range, as what gates another tensor does.
    bool isBounded(Value value) const {
        const Op& op = graph_.node(value.node).op;
        const QuantizationTrait trait = op.quantizationTrait();
        if (activations_.rearranges(value.node)) {
            return isBounded(op.operands().front());
        }
        return trait.kind == QuantizationTrait::FixedRange ||
               (trait.kind == QuantizationTrait::Saturates && trait.range.hi < kInfinity);
    }

    Values carriedOperandsOf(const BinaryOp& op) const {
        if (op.is(BinaryKind::Add) || op.is(BinaryKind::Sub)) {
            return {op.lhs, op.rhs};
        }
        const bool isLinear =
            op.is(BinaryKind::Mul) || op.is(BinaryKind::Div) || op.is(BinaryKind::PRelu);
        if (!isLinear || op.lhs == op.rhs) {
            return {};
        }
        if (graph_.constant(op.rhs) || isBounded(op.rhs)) {
            return {op.lhs};
        }
        return op.is(BinaryKind::Mul) && isBounded(op.lhs) ? Values{op.rhs} : Values();
    }

    /// Whether scaling a channel of the first operand only scales that channel of the result.
    bool scalesAlong(NodeId id) const {
        const Op& op = graph_.node(id).op;
        const int last = graph_.type({id, 0}).rank() - 1;
        if (const auto* clamp = op.as<ClampOp>()) {
            // An upper end stays where it is, so a channel may grow only until it meets that.
            return (clamp->lo == 0 || clamp->lo == -kInfinity) && clamp->hi > 0;
        }
        if (const auto* reduce = op.as<ReduceOp>()) {
            return reduce->kind != ReduceKind::Prod && !reduce->axes.contains(last);
        }
        if (const auto* slice = op.as<SliceOp>()) {
            return slice->step[last] == 1;
        }
        if (const auto* unary = op.as<UnaryOp>()) {
            return unary->kind == UnaryKind::HardSwish && isGate(id);
        }
        if (const auto* transpose = op.as<TransposeOp>()) {
            return transpose->permutation.axes[last] == last;
        }
        if (const auto* mirror = op.as<MirrorPadOp>()) {
            return !mirror->pads(last);
        }
        return activations_.rearranges(id) || op.is<PoolOp>() || op.is<ResizeOp>() ||
               op.is<ResizeNearestOp>();
    }

    /// The operands whose factors the result has too. If there are none, it has its own.
    Values carriedOperandsOf(NodeId id) const {
        const Node& node = graph_.node(id);
        if (!activations_.contains({id, 0}) || node.types.front().rank() == 0) {
            return {};
        }
        Values carried;
        if (const auto* binary = node.op.as<BinaryOp>()) {
            carried = carriedOperandsOf(*binary);
            std::erase_if(carried, [&](Value term) { return isShortcut(term, id); });
        } else if (scalesAlong(id)) {
            carried = {node.op.operands().front()};
        }
        const bool keepsChannels = std::ranges::all_of(carried, [&](Value operand) {
            const Shape& shape = graph_.type(operand).shape;
            return !shape.empty() && shape.back() == node.types.front().shape.back();
        });
        return keepsChannels ? carried : Values();
    }

    std::vector<ChannelGroup> groupsExcept(const std::set<std::size_t>& fixedSets) {
        std::vector<ChannelGroup> groups;
        std::map<std::size_t, std::size_t> positions;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (fixedSets.contains(sets_.find_set(id))) {
                continue;
            }
            const auto [found, isNew] = positions.emplace(sets_.find_set(id), groups.size());
            ChannelGroup& group = isNew ? groups.emplace_back() : groups[found->second];
            group.tensors.push_back(id);
            if (isLayer(id)) {
                group.producers.push_back(id);
            }
            for (const NodeId reader : activations_.readersOf({id, 0})) {
                group.needsOps = group.needsOps || needsOpAt(id, reader);
                if (isLayer(reader)) {
                    group.readers.push_back(reader);
                }
            }
        }
        return groups;
    }

    const Activations& activations_;
    const Graph& graph_;
    boost::disjoint_sets_with_storage<> sets_;
};

} // namespace

std::vector<ChannelGroup> findChannelGroups(const Activations& activations) {
    return GroupFinder(activations).find();
}

} // namespace circlet::passes
