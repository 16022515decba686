#include "apps/cli/arguments.h"
#include "apps/cli/placement_report.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"
#include "apps/library/options/entry_options.h"
#include "apps/library/report/verdict_drawing.h"
#include "apps/library/report/verdict_page.h"
#include "ir/support/error.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <utility>

namespace circlet::cli {
namespace {

Arguments formats() {
    return {"text", "dot", "html"};
}

const Syntax kSyntax{
    .description = "Say whether a model converts, and if not, give every reason. Writes no file.",
    .usage = "check MODEL.onnx [OPTIONS]",
    .flags =
        {
            {.name = "format",
             .valueName = "FORMAT",
             .help = "text (the default), html for a page of all nodes, or dot for Graphviz",
             .choices = formats},
            {"all", "", "with --profile, list every node"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  the model converts
  1  a valid model that the target cannot run
  2  a bad file or bad usage

Example:
  circlet check model.onnx --target litert --profile npu
)",
};

/// The nodes whose operand types are guesses, and that have no blocker of their own.
std::size_t uncheckedCount(const ConvertReport& report) {
    std::set<int> blamed;
    for (const Diagnostic& entry : report.diagnostics.sorted()) {
        blamed.insert(entry.origin.position);
    }
    return std::ranges::count_if(report.nodes, [&](const SourceNode& node) {
        return node.origin.guessed && !blamed.contains(node.origin.position);
    });
}

std::string verdictLine(const ConvertOptions& options, const ConvertReport& report,
                        std::FILE* stream) {
    const std::vector<ReportEntry> entries = entriesOf(report);
    const std::size_t warnings = std::ranges::count_if(entries, [&](const ReportEntry& entry) {
        return report.meaningOf(entry.first.reason).severity == Severity::Warning;
    });
    return fmt::format("'{}' {} for {}: {}, {}", printable(modelsText(options)),
                       report.converted() ? styled("converts", Style::Good, stream)
                                          : styled("does not convert", Style::Bad, stream),
                       options.target, counted(entries.size() - warnings, "blocker"),
                       counted(warnings, "warning"));
}

std::string verdictText(const ConvertOptions& options, const ConvertReport& report) {
    std::string text = verdictLine(options, report, stdout) + "\n";
    if (const std::size_t unchecked = uncheckedCount(report); unchecked > 0) {
        text += fmt::format("{} after a blocker could be checked only in part; check again once it "
                            "is mended.\n",
                            counted(unchecked, "node"));
    }
    return text;
}

std::string reportText(const ConvertOptions& options, ConvertReport report, bool all) {
    // The placement says more of these nodes than their warnings do.
    for (const Diagnostic& entry : std::exchange(report.diagnostics, {}).sorted()) {
        if (entry.reason != Reason::LeftToHost) {
            report.diagnostics.add(entry.reason, entry.message,
                                   std::make_shared<Origin>(entry.origin));
        }
    }
    return diagnosticsText(report, stdout) +
           (report.placement ? placementText(*report.placement, all) : "") +
           verdictText(options, report);
}

std::string pageText(const ConvertOptions& options, const ConvertReport& report) {
    Page page = verdictPage(report);
    page.title = verdictLine(options, report, nullptr);
    if (report.placement) {
        page.summary.push_back(placementLine(*report.placement));
    }
    return toHtml(page);
}

ExitCode checkModel(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.model();
    const std::string format = line.choice("format", formats());
    if (format != "text" && line.has("json")) {
        fail(Reason::BadUsage, "--json and --format {} cannot be combined", format);
    }
    const ConvertReport report = check(options);

    if (line.has("json")) {
        Json document = verdictJson(report);
        document["target"] = options.target;
        document["channels_last"] = report.channelsLast;
        document["unchecked"] = uncheckedCount(report);
        document["profile"] = report.placement ? placementJson(*report.placement) : Json();
        std::cout << jsonText(document);
    } else if (report.diagnostics.has(Severity::Invalid)) {
        std::cerr << diagnosticsText(report);
    } else if (format != "text") {
        std::cerr << diagnosticsText(report);
        std::cout << (format == "dot" ? toDot(drawVerdict(report)) : pageText(options, report));
    } else {
        std::cout << reportText(options, report, line.has("all"));
    }
    return exitCodeFor(report);
}

} // namespace

Command checkCommand() {
    return {"check", "Say whether a model converts, and what an accelerator would run", kSyntax,
            checkModel};
}

} // namespace circlet::cli
