// Decides which ops compute in integers.
#include "passes/calibration/precisions.h"

#include "ir/ops/ops.h"
#include "passes/quantize/quantize.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

/// A part that is so much smaller than another loses half of its 8 bits to their common scale.
constexpr double kMaxJoinedRatio = 16;

bool hasLayer(const Region& region) {
    bool found = false;
    forEachGraph(*region, [&](const Graph& graph) {
        found = found || std::ranges::any_of(graph.nodes, [](const Node& node) {
                    return node.op.quantizationTrait().kind == QuantizationTrait::Accumulates;
                });
    });
    return found;
}

class PrecisionChooser {
public:
    PrecisionChooser(const Activations& activations, const PassContext& context)
        : activations_(activations), graph_(activations.graph()), context_(context),
          calibration_(*context.options.calibration), precisions_(graph_.size(), DType::F32) {}

    Precisions choose() && {
        if (calibration_.activations == DType::F32) {
            return std::move(precisions_);
        }
        std::vector<NodeId> floats;
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (!computes(id)) {
                continue;
            }
            if (hasIntegerForm(id)) {
                precisions_[id] = wantedFor(id);
            } else {
                floats.push_back(id);
            }
        }
        keepInFloats(findUnevenJoins(), Extent::UpToProducts);
        for (const auto& [id, why] : findMissingKernels()) {
            if (context_.options.fullInteger) {
                precisions_[id] = calibration_.activations; // If that fails too, it is refused.
                continue;
            }
            precisions_[id] = DType::F32;
            floats.push_back(id);
            warnOfFloats(id, why);
        }
        if (!context_.options.fullInteger) {
            warnOfRegions();
            keepInFloats(floats, isForDevice() ? Extent::Formula : Extent::UpToProducts);
        }
        settleFollowers();
        return std::move(precisions_);
    }

private:
    /// How far floats spread from an op that needs them.
    enum class Extent : std::uint8_t { Formula, UpToProducts };

    /// An accelerator should get every op that it can take.
    bool isForDevice() const { return context_.options.fullInteger || context_.placement; }

    void warnOfFloats(NodeId id, std::string_view why) const {
        context_.diagnostics.add(Reason::FloatIsland,
                                 fmt::format("it runs in f32 on {}: {}", context_.target.name, why),
                                 graph_.node(id).origin);
    }

    void warnOfRegions() const {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (std::ranges::any_of(graph_.node(id).op.regions(), hasLayer)) {
                warnOfFloats(id, "layers in a branch or a loop are not quantised; --unroll removes "
                                 "a loop of static length");
            }
        }
    }

    bool computes(NodeId id) const {
        return activations_.contains({id, 0}) && !graph_.node(id).op.is<InputOp>();
    }

    /// A table with a scale for each row gives floats.
    bool hasIntegerForm(NodeId id) const {
        const Op& op = graph_.node(id).op;
        if (activations_.widensBytes(id)) {
            return isForDevice();
        }
        return op.quantizationTrait().kind != QuantizationTrait::FloatOnly &&
               !(op.is<GatherOp>() && storedWeightsOf(id, activations_, context_));
    }

    DType wantedFor(NodeId id) const {
        const auto found = calibration_.precisions.find(activations_.keyOf({id, 0}));
        return found == calibration_.precisions.end() ? calibration_.activations : found->second;
    }

    /// The node whose precision this one must have, if there is one.
    std::optional<NodeId> leaderOf(NodeId id) const {
        const OperandList operands = graph_.node(id).op.operands();
        const bool follows = !operands.empty() && (activations_.rearranges(id) ||
                                                   activations_.fusesWithReader(operands[0].node));
        return follows ? std::optional(operands[0].node) : std::nullopt;
    }

    void settleFollowers() {
        for (NodeId id = 0; id < graph_.size(); ++id) {
            precisions_[id] = precisions_[leaderOf(id).value_or(id)];
        }
    }

    bool isCheap(NodeId id) const {
        const NodeId kernel = activations_.rearranges(id) ? id : leaderOf(id).value_or(id);
        return computes(id) &&
               (!activations_.isProduct(kernel) || activations_.isChannelwiseAffine(kernel));
    }

    /// Extends floats from each of `seeds` over the cheap ops around it. Rounding between those,
    /// as within a normalisation, would lose precision and gain no speed.
    void keepInFloats(const std::vector<NodeId>& seeds, Extent extent) {
        boost::disjoint_sets_with_storage<> regions(graph_.size());
        for (NodeId id = 0; id < graph_.size(); ++id) {
            for (const Value operand :
                 isCheap(id) ? graph_.node(id).op.operands() : OperandList()) {
                const bool isWithin = extent == Extent::UpToProducts ||
                                      graph_.node(operand.node).origin == graph_.node(id).origin;
                if (isWithin && isCheap(operand.node)) {
                    regions.union_set(id, operand.node);
                }
            }
        }
        std::set<std::size_t> inFloats;
        for (const NodeId id : seeds) {
            inFloats.insert(regions.find_set(id));
        }
        for (NodeId id = 0; id < graph_.size(); ++id) {
            if (inFloats.contains(regions.find_set(id))) {
                precisions_[id] = DType::F32;
            }
        }
    }

    /// The least and the greatest magnitude among the activations that a node reads.
    RealRange magnitudesOfParts(NodeId id) const {
        RealRange magnitudes{kInfinity, 0};
        for (const Value part : graph_.node(id).op.operands()) {
            if (activations_.contains(part)) {
                const RealRange range = rangeOf(part, activations_, calibration_);
                const double magnitude = std::max(-range.lo, range.hi);
                magnitudes = {std::min(magnitudes.lo, magnitude),
                              std::max(magnitudes.hi, magnitude)};
            }
        }
        return magnitudes;
    }

    /// Finds where an output joins parts of very different size, such as boxes and scores. With
    /// `--full-integer`, it only warns of them.
    std::vector<NodeId> findUnevenJoins() const {
        std::vector<NodeId> joins;
        std::vector<bool> isGiven(graph_.size()); // Whether its elements are an output's.
        for (NodeId id = graph_.size(); id-- > 0;) {
            const Node& node = graph_.node(id);
            if (!computes(id) || !picksElements(node.op) ||
                !(isGiven[id] || activations_.isOutput({id, 0}))) {
                continue;
            }
            for (const Value data : dataOperandsOf(node.op)) {
                isGiven[data.node] = true;
            }
            if (!node.op.is<ConcatOp>()) {
                continue;
            }
            const auto [least, greatest] = magnitudesOfParts(id);
            if (greatest <= kMaxJoinedRatio * least) {
                continue;
            }
            if (!context_.options.fullInteger) {
                joins.push_back(id);
            } else if (byteWidth(precisions_[id]) == 1 ||
                       greatest > kMaxJoinedRatio * least * (1U << CHAR_BIT)) {
                context_.diagnostics.add(
                    Reason::JoinedRanges,
                    fmt::format("it joins values up to {:.3g} with values up to {:.3g}, which "
                                "are lost under one scale",
                                greatest, least),
                    node.origin);
            }
        }
        return joins;
    }

    /// Quantises a copy, and sees which ops the search for kernels leaves in floats, and why.
    std::map<NodeId, std::string> findMissingKernels() {
        settleFollowers();
        Graph trial = graph_;
        for (NodeId id = 0; id < trial.size(); ++id) {
            trial.nodes[id].origin =
                std::make_shared<Origin>(Origin{.position = static_cast<int>(id)});
        }
        const checkers::Target& target = context_.target;
        const DType own = calibration_.activations;
        const DType bytes = byteWidth(own) == 1 ? own : target.schemes.front().activation;
        Diagnostics unheard;
        trial = applyRules(withQuantization(trial, activations_, precisions_, context_),
                           integerKernelRules(bytes), {target, unheard});

        const FloatReasons reasons = findFloatReasons(trial, bytes, target);
        std::map<NodeId, std::string> missing;
        for (const Node& node : trial.nodes) {
            const auto reason = reasons.find(node.origin);
            if (reason == reasons.end() || !node.origin || !isFloat(node.types.front().dtype)) {
                continue;
            }
            const auto id = static_cast<NodeId>(node.origin->position);
            if (precisions_[id] != DType::F32) {
                missing.emplace(id, reason->second);
            }
        }
        return missing;
    }

    const Activations& activations_;
    const Graph& graph_;
    const PassContext& context_;
    const Calibration& calibration_;
    Precisions precisions_;
};

} // namespace

Precisions choosePrecisions(const Activations& activations, const PassContext& context) {
    return PrecisionChooser(activations, context).choose();
}

} // namespace circlet::passes
