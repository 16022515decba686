#include "apps/library/hints/outline.h"

#include "apps/library/report/findings.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/symbolic/polynomial.h"
#include "passes/decoder/decoder.h"

#include <algorithm>

namespace circlet {
namespace {

void addOnce(std::vector<std::string>& names, const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) {
        names.push_back(name);
    }
}

/// Only the main graph can be cut, so each node in a subgraph or function counts for its owner.
class Outliner {
public:
    explicit Outliner(const PartialConversion& refused)
        : nodes_(refused.report.nodes), graph_(refused.graph), producers_(nodes_),
          findings_(findingsOf(refused.report)) {}

    Outline run() && {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            noteBlockers(index);
            outline_.hasUncheckedNodes |= nodes_[index].origin.guessed;
        }
        // Each node comes after those that it reads from.
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            forEachRead(index, [&](const SourceTensor&, std::size_t source) {
                if (affected_.contains(source)) {
                    affected_.insert(ownerOf(index));
                }
            });
        }
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            noteInputs(index);
            noteCuts(index);
        }
        for (const std::string& name : unaffectedOutputs()) {
            addOnce(outline_.beforeBlockers, name);
        }
        std::ranges::transform(graph_.outputs, std::back_inserter(outline_.outputs), &Output::name);
        return std::move(outline_);
    }

private:
    std::size_t ownerOf(std::size_t index) const {
        const auto& parent = nodes_[index].parent;
        return parent ? ownerOf(*parent) : index;
    }

    /// Visits the tensors that the node takes from other nodes of the main graph.
    void forEachRead(std::size_t index, const auto& visit) const {
        for (const SourceTensor& input : nodes_[index].inputs) {
            const auto source = producers_.of(input, nodes_[index]);
            if (source && !nodes_[*source].parent && !input.isConstant) {
                visit(input, *source);
            }
        }
    }

    void noteBlockers(std::size_t index) {
        if (findings_[index].mark != Page::Mark::Blocked) {
            return;
        }
        blocked_.insert(ownerOf(index));
        affected_.insert(ownerOf(index));
        const SourceNode& node = nodes_[index];
        if (std::ranges::count(findings_[index].diagnostics, Reason::UnknownOperator,
                               &Diagnostic::reason) > 0) {
            outline_.unknownOperators.insert(node.domain + (node.domain.empty() ? "" : ".") +
                                             node.origin.op);
        }
    }

    void noteInputs(std::size_t index) {
        const SourceNode& node = nodes_[index];
        for (const SourceTensor& input : node.inputs) {
            if (!input.type && input.isTensor && !input.name.empty() && !node.parent &&
                !producers_.of(input, node) && seen_.insert(input.name).second) {
                outline_.untypedInputs.push_back({input.name});
            }
            for (int axis = 0; input.type && axis < input.type->rank(); ++axis) {
                const Atom* atom = asAtom(input.type->shape[axis]);
                if (atom && !atom->declaredName.empty() &&
                    std::ranges::count(outline_.dims, atom->declaredName,
                                       &Outline::DynamicDim::name) == 0) {
                    outline_.dims.push_back({atom->declaredName, axis == 0});
                }
            }
        }
    }

    void noteCuts(std::size_t index) {
        const std::size_t reader = ownerOf(index);
        forEachRead(index, [&](const SourceTensor& input, std::size_t source) {
            if (affected_.contains(reader) && !affected_.contains(source)) {
                addOnce(outline_.beforeBlockers, input.name);
            }
            if (!blocked_.contains(source) || blocked_.contains(reader)) {
                return;
            }
            addOnce(outline_.afterBlockers, input.name);
            if (!input.type && seen_.insert(input.name).second) {
                // Most operators keep the rank of what they take.
                const auto& operands = nodes_[source].inputs;
                const auto type = operands.empty() ? std::nullopt : operands.front().type;
                outline_.untypedAfterBlockers.push_back(
                    {input.name, type ? std::optional(type->rank()) : std::nullopt});
            }
        });
    }

    std::vector<std::string> unaffectedOutputs() const {
        std::set<std::string_view> computed;
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            if (!nodes_[index].parent && !affected_.contains(index)) {
                for (const SourceTensor& output : nodes_[index].outputs) {
                    computed.insert(output.name);
                }
            }
        }
        std::vector<std::string> names;
        for (const Output& output : graph_.outputs) {
            if (computed.contains(output.name)) {
                names.push_back(output.name);
            }
        }
        return names;
    }

    const std::vector<SourceNode>& nodes_;
    const Graph& graph_;
    Producers producers_;
    std::vector<Finding> findings_;
    std::set<std::size_t> blocked_;
    std::set<std::size_t> affected_; ///< Those, and all that depend on them.
    std::set<std::string> seen_;     ///< The tensors that are listed as untyped.
    Outline outline_;
};

} // namespace

DecoderOutline decoderOutlineOf(const Graph& graph) {
    DecoderOutline outline;
    std::set<std::pair<NodeId, int>> stepAxes;
    try {
        const passes::Decoder decoder = passes::findDecoder(graph);
        outline.ownOutputs.push_back(graph.outputs[decoder.logits].name);
        for (const passes::Cache& cache : decoder.caches) {
            outline.ownOutputs.push_back(graph.outputs[cache.output].name);
            stepAxes.emplace(cache.input, cache.axis);
        }
        for (const NodeId input : concatenated(
                 {decoder.tokens, decoder.mask.value_or(decoder.tokens)}, decoder.positions)) {
            stepAxes.emplace(input, graph.type({input}).rank() - 1);
        }
    } catch (const Error&) {
        stepAxes.clear(); // It is no decoder, unless a switch makes it one.
    }
    for (NodeId id = 0; id < graph.inputCount(); ++id) {
        const auto& [name, type] = *graph.producer<InputOp>({id});
        if (type.dtype == DType::Bool && type.elementCount() == 1) {
            outline.switches.push_back(name);
        }
        for (int axis = 1; axis < type.rank() && !stepAxes.empty(); ++axis) {
            const Atom* atom = asAtom(type.shape[axis]);
            if (atom && !atom->declaredName.empty() && !stepAxes.contains({id, axis})) {
                outline.sideDims.insert(atom->declaredName);
            }
        }
    }
    return outline;
}

Outline outlineOf(const PartialConversion& refused) {
    return Outliner(refused).run();
}

} // namespace circlet
