#include "apps/library/report/findings.h"

#include <algorithm>

namespace circlet {

std::vector<Finding> findingsOf(const ConvertReport& report) {
    using enum Page::Mark;
    std::vector<Finding> findings;
    std::map<int, std::size_t> byPosition;
    for (const SourceNode& node : report.nodes) {
        const std::size_t index = findings.size();
        findings.push_back({node.origin.guessed ? Unchecked : Fine});
        for (const int position : node.positions) {
            byPosition[position] = index;
        }
        if (report.placement) {
            for (const auto& violation : report.placement->sourceOps[index].violations) {
                findings.back().codes.insert(violation.code);
            }
        }
    }
    for (const Diagnostic& entry : report.diagnostics.sorted()) {
        if (const auto node = byPosition.find(entry.origin.position); node != byPosition.end()) {
            const ReasonInfo info = report.meaningOf(entry.reason);
            Finding& finding = findings[node->second];
            finding.mark =
                std::max(finding.mark, info.severity == Severity::Warning ? Warned : Blocked);
            finding.codes.emplace(info.code);
            finding.diagnostics.push_back(entry);
        }
    }
    return findings;
}

Producers::Producers(const std::vector<SourceNode>& nodes) : nodes_(nodes) {
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        for (const SourceTensor& output : nodes[index].outputs) {
            byName_[{nodes[index].parent, output.name}] = index;
        }
    }
}

std::optional<std::size_t> Producers::of(const SourceTensor& input,
                                         const SourceNode& reader) const {
    for (const SourceNode* inner = &reader; !input.name.empty(); inner = &nodes_[*inner->parent]) {
        // A subgraph may use a name again that a later node around it gives.
        const auto found = byName_.find({inner->parent, input.name});
        if (found != byName_.end() && &nodes_[found->second] < inner) {
            return found->second;
        }
        if (!inner->parent) {
            break;
        }
    }
    return std::nullopt;
}

} // namespace circlet
