#include "apps/library/report/verdict_drawing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace circlet {
namespace {

/// From best to worst; a node takes the worst that applies.
enum class Mark : std::uint8_t { Fine, Unchecked, Warned, Blocked };
constexpr auto kColors = std::to_array<const char*>({"#cdeccd", "#e8e8e8", "#ffe3a3", "#f5a9a9"});

struct Finding {
    Mark mark = Mark::Fine;
    std::set<std::string> codes;
};

std::map<int, Finding> findingsByPosition(const ConvertReport& report) {
    std::map<int, Finding> findings;
    for (const Diagnostic& entry : report.diagnostics.sorted()) {
        const ReasonInfo info = report.meaningOf(entry.reason);
        Finding& finding = findings[entry.origin.position];
        finding.mark = std::max(finding.mark,
                                info.severity == Severity::Warning ? Mark::Warned : Mark::Blocked);
        finding.codes.emplace(info.code);
    }
    return findings;
}

class Painter {
public:
    explicit Painter(const ConvertReport& report)
        : nodes_(report.nodes), placement_(report.placement), findings_(findingsByPosition(report)),
          drawn_(nodes_.size()) {}

    Drawing draw() && {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            drawNode(index);
        }
        return std::move(drawing_);
    }

private:
    using Owner = std::optional<std::size_t>;

    void drawNode(std::size_t index) {
        const SourceNode& node = nodes_[index];
        const Finding finding = findingOf(index);

        if (finding.codes.empty() && std::ranges::all_of(node.outputs, &SourceTensor::isConstant)) {
            return;
        }
        const std::string label =
            fmt::format("{}\n{}{}{}", node.origin.op, node.origin.node,
                        finding.codes.empty() ? "" : "\n", fmt::join(finding.codes, "\n"));
        const std::size_t self = add(
            {label, node.origin.modulePath, kColors.at(static_cast<std::size_t>(finding.mark))});
        drawn_[index] = self;
        for (const SourceTensor& input : node.inputs) {
            if (!input.name.empty() && !input.isConstant) {
                connect(input, node.parent, self);
            }
        }
        for (const SourceTensor& output : node.outputs) {
            producers_[{node.parent, output.name}] = self;
        }
    }

    Finding findingOf(std::size_t index) const {
        const SourceNode& node = nodes_[index];
        Finding all{node.origin.guessed ? Mark::Unchecked : Mark::Fine};
        for (const int position : node.positions) {
            if (const auto found = findings_.find(position); found != findings_.end()) {
                all.mark = std::max(all.mark, found->second.mark);
                all.codes.insert(found->second.codes.begin(), found->second.codes.end());
            }
        }
        if (placement_) {
            for (const checkers::Violation& violation : placement_->sourceOps[index].violations) {
                all.codes.insert(violation.code);
            }
        }
        return all;
    }

    void connect(const SourceTensor& input, Owner owner, std::size_t reader) {
        Owner scope = owner;
        while (scope && !producers_.contains({scope, input.name})) {
            scope = nodes_[*scope].parent;
        }
        const std::string label = input.type ? toString(*input.type) : "";
        if (const auto producer = producers_.find({scope, input.name});
            producer != producers_.end()) {
            drawing_.edges.push_back({producer->second, reader, label});
        } else if (!owner) {
            const std::size_t source = add({.label = input.name, .isEndpoint = true});
            producers_[{owner, input.name}] = source;
            drawing_.edges.push_back({source, reader, label});
        } else if (drawn_[*owner]) { // An input of the subgraph or function.
            drawing_.edges.push_back({*drawn_[*owner], reader, label, /*dashed=*/true});
        }
    }

    std::size_t add(Drawing::Node node) {
        drawing_.nodes.push_back(std::move(node));
        return drawing_.nodes.size() - 1;
    }

    const std::vector<SourceNode>& nodes_;
    const std::optional<passes::Placement>& placement_;
    std::map<int, Finding> findings_;
    std::vector<std::optional<std::size_t>> drawn_; ///< For each source node.
    std::map<std::pair<Owner, std::string>, std::size_t> producers_;
    Drawing drawing_;
};

} // namespace

Drawing drawVerdict(const ConvertReport& report) {
    return Painter(report).draw();
}

} // namespace circlet
