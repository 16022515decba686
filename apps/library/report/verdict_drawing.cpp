#include "apps/library/report/verdict_drawing.h"

#include "apps/library/report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace circlet {
namespace {

/// By Page::Mark.
constexpr auto kColors =
    std::to_array<const char*>({"", "#cdeccd", "#e8e8e8", "#ffe3a3", "#f5a9a9"});

class Painter {
public:
    explicit Painter(const ConvertReport& report)
        : nodes_(report.nodes), findings_(findingsOf(report)), producers_(nodes_),
          drawn_(nodes_.size()) {}

    Drawing draw() && {
        for (std::size_t index = 0; index < nodes_.size(); ++index) {
            drawNode(index);
        }
        return std::move(drawing_);
    }

private:
    void drawNode(std::size_t index) {
        const SourceNode& node = nodes_[index];
        const Finding& finding = findings_[index];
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
                connect(input, node, self);
            }
        }
    }

    void connect(const SourceTensor& input, const SourceNode& node, std::size_t reader) {
        const std::string label = input.type ? toString(*input.type) : "";
        const auto producer = producers_.of(input, node);
        if (const auto source = producer ? drawn_[*producer] : std::nullopt) {
            drawing_.edges.push_back({*source, reader, label});
        } else if (!node.parent || inputs_.contains(input.name)) {
            if (!inputs_.contains(input.name)) {
                inputs_[input.name] = add({.label = input.name, .isEndpoint = true});
            }
            drawing_.edges.push_back({inputs_.at(input.name), reader, label});
        } else if (const auto owner = drawn_[*node.parent]) { // An input of its subgraph.
            drawing_.edges.push_back({*owner, reader, label, /*dashed=*/true});
        }
    }

    std::size_t add(Drawing::Node node) {
        drawing_.nodes.push_back(std::move(node));
        return drawing_.nodes.size() - 1;
    }

    const std::vector<SourceNode>& nodes_;
    std::vector<Finding> findings_;
    Producers producers_;
    std::vector<std::optional<std::size_t>> drawn_; ///< For each source node.
    std::map<std::string, std::size_t> inputs_;     ///< Those of the model that are drawn.
    Drawing drawing_;
};

} // namespace

Drawing drawVerdict(const ConvertReport& report) {
    return Painter(report).draw();
}

} // namespace circlet
