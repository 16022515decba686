#include "apps/cli/placement_report.h"

#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace circlet::cli {
namespace {

using checkers::Violation;
using checkers::Violations;
using passes::Placement;
using passes::Side;
using SourceOp = Placement::SourceOp;

constexpr std::size_t kShownNodes = 4;
constexpr std::size_t kShownSegments = 12;

std::string nameOf(Side side) {
    return side == Side::Device ? "device" : "host";
}

std::string labelOf(const SourceOp& sourceOp) {
    return sourceOp.origin.op.empty()
               ? "the inputs' and outputs' conversions"
               : fmt::format("{} '{}'", sourceOp.origin.op, sourceOp.origin.node);
}

/// All ONNX nodes, and the unit of no node if it has operators.
std::span<const SourceOp> sourceOpsOf(const Placement& placement) {
    const bool isUnused = placement.sourceOps.back().side == Side::Neither;
    return std::span(placement.sourceOps).first(placement.sourceOps.size() - (isUnused ? 1 : 0));
}

/// None if the model has no multiply-adds.
std::optional<double> shareOf(double multiplyAdds, const Placement& placement) {
    const double total = placement.multiplyAdds(Side::Device) + placement.multiplyAdds(Side::Host);
    return total > 0 ? std::optional(multiplyAdds / total) : std::nullopt;
}

std::int64_t operatorsOn(Side side, const Placement& placement) {
    return placement.operators.contains(side) ? placement.operators.at(side) : 0;
}

/// Rounded down, so that 100% means all.
std::string percentText(double share) {
    return fmt::format("{:.1f}%", std::floor(share * 1000) / 10);
}

std::string violationsText(const Placement& placement, Violations SourceOp::* list, bool all) {
    const bool isRejected = list == &SourceOp::violations;
    std::map<std::string, std::vector<std::pair<const SourceOp*, const Violation*>>> byCode;
    for (const SourceOp& sourceOp : placement.sourceOps) {
        for (const Violation& violation : sourceOp.*list) {
            byCode[violation.code].emplace_back(&sourceOp, &violation);
        }
    }
    std::string text;
    for (const auto& [code, entries] : byCode) {
        const std::size_t shown = all ? entries.size() : std::min(entries.size(), kShownNodes);
        Table table;
        for (const auto& [sourceOp, violation] : std::span(entries).first(shown)) {
            table.add({labelOf(*sourceOp), valuesText(*violation)});
        }
        text += fmt::format("{} [{}]\n{}{}",
                            isRejected ? styled("rejected", Style::Warning)
                                       : styled("rewritten to fit", Style::Good),
                            printable(code), table.text(), omissionText(entries.size() - shown));
        if (const std::string& hint = entries.front().second->hint; isRejected && !hint.empty()) {
            text += fmt::format("  {} {}\n", styled("hint:", Style::Heading), printable(hint));
        }
    }
    return text;
}

std::string nodesText(const Placement& placement) {
    Table table;
    for (const SourceOp& sourceOp : sourceOpsOf(placement)) {
        std::vector<std::string> codes;
        for (const Violation& violation : sourceOp.violations) {
            codes.push_back(violation.code);
        }
        table.add({codes.empty() ? Table::Cell("accepted", Style::Good)
                                 : Table::Cell("rejected", Style::Warning),
                   labelOf(sourceOp),
                   sourceOp.side == Side::Neither
                       ? Table::Cell("folded or fused", Style::Faint)
                       : Table::Cell(fmt::to_string(fmt::join(codes, ", ")))});
    }
    return styled("Nodes", Style::Heading) + "\n" + table.text();
}

std::string segmentsText(const Placement& placement, bool all) {
    const auto& segments = placement.segments;
    const std::size_t shown = all ? segments.size() : std::min(segments.size(), kShownSegments);
    Table table;
    for (const auto& [side, sourceOps, multiplyAdds] : std::span(segments).first(shown)) {
        const auto share = shareOf(multiplyAdds, placement);
        const std::string last =
            sourceOps.size() > 1 ? " to " + labelOf(placement.sourceOps[*sourceOps.rbegin()]) : "";
        table.add({{nameOf(side), side == Side::Device ? Style::Good : Style::Warning},
                   {counted(sourceOps.size(), "node"), Style::Plain, Table::Align::Right},
                   {share ? percentText(*share) : "", Style::Plain, Table::Align::Right},
                   labelOf(placement.sourceOps[*sourceOps.begin()]) + last});
    }
    return styled("Segments", Style::Heading) + "\n" + table.text() +
           omissionText(segments.size() - shown) +
           fmt::format("  {} on the device, and {} on the host\n",
                       counted(operatorsOn(Side::Device, placement), "operator"),
                       operatorsOn(Side::Host, placement));
}

Json valueJson(const checkers::FactValue& value) {
    return std::visit(Overloaded{
                          [](checkers::RunTimeValue) { return Json(); },
                          [](const Dim& size) { return dimJson(size); },
                          [](const auto& plain) { return Json(plain); },
                      },
                      value);
}

Json violationsJson(const Violations& violations) {
    Json list = Json::array();
    for (const Violation& violation : violations) {
        Json values = Json::object();
        for (const auto& [name, fact] : violation.values) {
            values[name] = Json::array();
            std::ranges::transform(fact, std::back_inserter(values[name]), valueJson);
        }
        list.push_back({{"code", violation.code}, {"values", values}, {"hint", violation.hint}});
    }
    return list;
}

} // namespace

std::string placementLine(const Placement& placement) {
    const auto share = shareOf(placement.multiplyAdds(Side::Device), placement);
    const std::span<const SourceOp> sourceOps = sourceOpsOf(placement);
    return fmt::format(
        "{} rejects {} of {}, and runs {} of {}{}", printable(placement.profile.name),
        std::ranges::count(sourceOps, Side::Host, &SourceOp::side),
        counted(sourceOps.size(), "node"),
        std::ranges::count(placement.segments, Side::Device, &Placement::Segment::side),
        counted(placement.segments.size(), "segment"),
        share ? fmt::format(" with {} of the multiply-adds", percentText(*share)) : "");
}

std::string placementText(const Placement& placement, bool all) {
    return (all ? nodesText(placement) : "") + violationsText(placement, &SourceOp::repaired, all) +
           violationsText(placement, &SourceOp::violations, all) + segmentsText(placement, all) +
           placementLine(placement) + "\n";
}

Json placementJson(const Placement& placement) {
    Json nodes = Json::array();
    for (const SourceOp& sourceOp : sourceOpsOf(placement)) {
        const bool isNode = !sourceOp.origin.op.empty();
        nodes.push_back({
            {"node", isNode ? Json(sourceOp.origin.node) : Json()},
            {"op", isNode ? Json(sourceOp.origin.op) : Json()},
            {"accepted", sourceOp.side != Side::Host},
            {"runs_on", sourceOp.side != Side::Neither ? Json(nameOf(sourceOp.side)) : Json()},
            {"rejections", violationsJson(sourceOp.violations)},
            {"rewritten", violationsJson(sourceOp.repaired)},
        });
    }
    Json segments = Json::array();
    for (const auto& [side, sourceOps, multiplyAdds] : placement.segments) {
        segments.push_back(
            {{"runs_on", nameOf(side)}, {"nodes", sourceOps}, {"multiply_adds", multiplyAdds}});
    }
    const auto share = shareOf(placement.multiplyAdds(Side::Device), placement);
    return {
        {"name", placement.profile.name},
        {"device_share", share ? Json(*share) : Json()},
        {"operators",
         {{"device", operatorsOn(Side::Device, placement)},
          {"host", operatorsOn(Side::Host, placement)}}},
        {"segments", segments},
        {"nodes", nodes},
    };
}

} // namespace circlet::cli
