#include "apps/library/report/verdict_page.h"

#include "apps/library/report/findings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace circlet {
namespace {

/// By Page::Mark.
constexpr auto kVerdicts =
    std::to_array<std::string_view>({"", "converts", "checked in part", "warning", "blocked"});

std::string typeText(const SourceTensor& tensor) {
    return tensor.type ? toString(*tensor.type) : "?";
}

std::string tensorLines(const std::vector<SourceTensor>& tensors) {
    std::vector<std::string> lines;
    for (const SourceTensor& tensor : tensors) {
        if (!tensor.name.empty()) {
            lines.push_back(fmt::format("{}  {}{}", tensor.name, typeText(tensor),
                                        tensor.isConstant ? ", constant" : ""));
        }
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

std::string resultsText(const SourceNode& node) {
    std::vector<std::string> types;
    std::ranges::transform(node.outputs, std::back_inserter(types), typeText);
    return fmt::to_string(fmt::join(types, ", "));
}

/// A loop's body has several positions, and those that are left in the graph count.
NodeCost costOf(const SourceNode& node, const ConvertReport& report) {
    NodeCost total;
    for (const int position : node.positions) {
        if (const auto cost = report.costs.find(position); cost != report.costs.end()) {
            total.multiplyAdds += cost->second.multiplyAdds;
            for (const auto& [name, count] : cost->second.operators) {
                total.operators[name] += count;
            }
        }
    }
    return total;
}

std::string operatorLines(const OpCounts& operators) {
    std::vector<std::string> lines;
    for (const auto& [name, count] : operators) {
        lines.push_back(fmt::format("{} {}", count, name));
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

std::string verdictText(const ConvertReport& report, std::size_t index, const Finding& finding) {
    std::string_view verdict = kVerdicts.at(static_cast<std::size_t>(finding.mark));
    if (report.placement && finding.mark != Page::Mark::Blocked) {
        const passes::Side side = report.placement->sourceOps[index].side;
        if (side != passes::Side::Neither) {
            verdict = side == passes::Side::Device ? "device" : "host";
        }
    }
    return fmt::format("{}{}{}", verdict, finding.codes.empty() ? "" : ": ",
                       fmt::join(finding.codes, ", "));
}

Page::Row rowOf(const ConvertReport& report, std::size_t index, const Finding& finding) {
    const SourceNode& node = report.nodes[index];
    const NodeCost cost = costOf(node, report);
    Page::Row row{.name = node.origin.node,
                  .scope = node.origin.modulePath,
                  .mark = finding.mark,
                  .cells = {node.origin.op, resultsText(node), verdictText(report, index, finding),
                            static_cast<double>(totalOf(cost.operators)), cost.multiplyAdds}};
    for (const Diagnostic& entry : finding.diagnostics) {
        const ReasonInfo info = report.meaningOf(entry.reason);
        row.details.emplace_back(info.code, fmt::format("{}\nhint: {}", entry.message, info.hint));
    }
    row.details.emplace_back("Inputs", tensorLines(node.inputs));
    row.details.emplace_back("Outputs", tensorLines(node.outputs));
    row.details.emplace_back("Becomes", operatorLines(cost.operators));
    if (node.parent) {
        const Origin& owner = report.nodes[*node.parent].origin;
        row.details.emplace_back("Part of", fmt::format("{} '{}'", owner.op, owner.node));
    }
    return row;
}

} // namespace

Page verdictPage(const ConvertReport& report) {
    using enum Page::Column::Kind;
    Page page{.columns = {{"ONNX operator"},
                          {"Result"},
                          {"Verdict"},
                          {"Operators", Count},
                          {"Multiply-adds", Count}}};
    for (const Diagnostic& entry : report.diagnostics.sorted()) {
        if (entry.origin.op.empty()) {
            const ReasonInfo info = report.meaningOf(entry.reason);
            page.summary.push_back(fmt::format("[{}] {}\n{}", info.code, entry.message, info.hint));
        }
    }
    const std::vector<Finding> findings = findingsOf(report);
    const Producers producers(report.nodes);
    for (std::size_t index = 0; index < report.nodes.size(); ++index) {
        Page::Row& row = page.rows.emplace_back(rowOf(report, index, findings[index]));
        for (const SourceTensor& input : report.nodes[index].inputs) {
            if (const auto source = producers.of(input, report.nodes[index])) {
                row.sources.push_back(*source);
            }
        }
    }
    return page;
}

} // namespace circlet
