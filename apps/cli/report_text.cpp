#include "apps/cli/report_text.h"

#include "apps/cli/placement_report.h"
#include "apps/cli/terminal.h"
#include "apps/library/options/entry_options.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include <algorithm>

namespace circlet::cli {
namespace {

constexpr std::size_t kShownTensors = 8;
constexpr std::size_t kShownOps = 5;
constexpr std::size_t kShownNodes = 3;
/// Warnings are cut off here; blockers never are.
constexpr std::ptrdiff_t kShownWarnings = 5;

std::string typeText(const Type& type) {
    const auto& [scales, zeroPoints, axis] = type.quantization;
    const std::string plain = toString(Type{type.dtype, type.shape});
    return scales.empty()
               ? plain
               : fmt::format("{}, scale {}, zero point {}", plain, scales[0], zeroPoints[0]);
}

std::string tensorLines(std::string_view label, const std::vector<NamedType>& tensors,
                        std::size_t nameWidth) {
    std::string text;
    for (const auto& [name, type] :
         std::span(tensors).first(std::min(tensors.size(), kShownTensors))) {
        text += fmt::format("  {:<8}{:<{}}  {}\n", label, printable(name), nameWidth,
                            printable(typeText(type)));
    }
    if (tensors.size() > kShownTensors) {
        text += fmt::format("  {:<8}... and {} more\n", label, tensors.size() - kShownTensors);
    }
    return text;
}

std::string countsText(const OpCounts& counts) {
    std::vector<std::pair<std::string, std::int64_t>> byCount(counts.begin(), counts.end());
    std::ranges::stable_sort(byCount, std::greater(),
                             [](const auto& entry) { return entry.second; });
    const std::int64_t total = totalOf(counts);
    std::vector<std::string> parts;
    for (const auto& [op, count] : byCount) {

        if (parts.size() <= kShownOps) {
            parts.push_back(parts.size() < kShownOps ? fmt::format("{} {}", count, printable(op))
                                                     : "...");
        }
    }
    return fmt::format("{} {}{}{}", total, total == 1 ? "op" : "ops", parts.empty() ? "" : ": ",
                       fmt::join(parts, ", "));
}

std::string weightsLine(const ConvertOptions& options, const ConvertReport& report) {
    return options.passes.weights == WeightFormat::F32
               ? ""
               : fmt::format("  weights {}, largest error {:.3g}\n", nameOf(options.passes.weights),
                             report.weightError);
}

/// The inputs and outputs that follow it are those of the first.
std::string entriesLine(const ConvertReport& report) {
    std::vector<std::string> names;
    for (const EntryInterface& entry : report.entries) {
        names.push_back(printable(entry.name));
    }
    return names.empty() ? "" : fmt::format("  entries {}\n", fmt::join(names, ", "));
}

std::string deviceLine(const ConvertReport& report) {
    return report.placement ? fmt::format("  device  {}\n", placementLine(*report.placement)) : "";
}

std::string rewriteLimitLine(const passes::RewriteLimit& limit) {
    const auto& [pass, rule, origin] = limit.last;
    std::string line =
        fmt::format("{} of at most {} optional rewrites fired", limit.fired, limit.limit);
    if (limit.fired > 0) {
        line += fmt::format("; the last was {} in {}", rule, pass);
    }
    if (!origin.op.empty()) {
        line += fmt::format(", at {} '{}'", origin.op, origin.node);
    }
    return printable(line) + "\n";
}

std::string groupText(std::span<const ReportEntry> group, const ReasonInfo& info,
                      std::FILE* stream) {
    const bool isWarning = info.severity == Severity::Warning;
    const std::string title =
        isWarning ? styled("warning", Style::Warning, stream) : styled("error", Style::Bad, stream);
    std::string text = fmt::format("{} [{}]\n", title, info.code);
    const std::ptrdiff_t shown =
        isWarning ? std::min(std::ssize(group), kShownWarnings) : std::ssize(group);
    for (const ReportEntry& entry : group.first(shown)) {
        text += fmt::format("  {}\n", printable(entryLine(entry)));
    }
    if (shown < std::ssize(group)) {
        text +=
            fmt::format("  ... and {} more; --json lists them all\n", std::ssize(group) - shown);
    }
    return text + fmt::format("  {} {}\n", styled("hint:", Style::Heading, stream),
                              boost::replace_all_copy(std::string(info.hint), "\n", "\n        "));
}

} // namespace

ExitCode exitCodeFor(const ConvertReport& report) {
    if (report.diagnostics.has(Severity::Invalid)) {
        return ExitCode::Invalid;
    }
    return report.converted() ? ExitCode::Success : ExitCode::Refused;
}

std::string summaryText(const ConvertOptions& options, const ConvertReport& report) {
    constexpr std::size_t kMaxNameWidth = 32;
    std::size_t nameWidth = 0;
    for (const NamedType& tensor : concatenated(report.inputs, report.outputs)) {
        nameWidth = std::clamp(tensor.name.size(), nameWidth, kMaxNameWidth);
    }
    return fmt::format(
        "{} -> {} ({})\n{}{}  before  {}\n  after   {}\n{}  wrote   {} in {:.2f} s\n",
        printable(modelsText(options)), printable(report.output.string()), options.target,
        entriesLine(report) + tensorLines("input", report.inputs, nameWidth),
        tensorLines("output", report.outputs, nameWidth), countsText(report.opsBefore),
        countsText(report.opsAfter), weightsLine(options, report) + deviceLine(report),
        sizeText(report.bytes), report.seconds);
}

std::string omissionText(std::size_t count) {
    return count == 0 ? "" : fmt::format("  ... and {} more; --all lists them\n", count);
}

std::string stepsText(const ConvertReport& report) {
    std::string text;
    for (const auto& [name, seconds, firings] : report.steps) {
        text += fmt::format("{:<34}{:>9.1f} ms\n", name, seconds * 1000);
        for (const auto& [rule, count] : firings) {
            text += fmt::format("  {:<32}{:>7}\n", rule, count);
        }
    }
    return text;
}

std::string entryLine(const ReportEntry& entry) {
    const auto& [first, nodes] = entry;
    if (nodes.empty()) {
        return first.message;
    }
    const auto shown = std::span(nodes).first(std::min(nodes.size(), kShownNodes));
    const std::size_t others = nodes.size() - shown.size();
    return fmt::format("{} '{}'{}: {}", first.origin.op, fmt::join(shown, "', '"),
                       others > 0 ? fmt::format(" and {} more", others) : "", first.message);
}

std::string diagnosticsText(const ConvertReport& report, std::FILE* stream) {
    const std::vector<ReportEntry> entries = entriesOf(report);
    std::string text;
    for (auto begin = entries.begin(); begin != entries.end();) {
        const Reason reason = begin->first.reason;
        const auto end = std::find_if(begin, entries.end(), [&](const ReportEntry& entry) {
            return entry.first.reason != reason;
        });
        text += groupText({begin, end}, report.meaningOf(reason), stream);
        begin = end;
    }
    return text + (report.rewriteLimit ? rewriteLimitLine(*report.rewriteLimit) : "");
}

} // namespace circlet::cli
