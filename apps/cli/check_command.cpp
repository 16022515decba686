#include "apps/cli/arguments.h"
#include "apps/cli/placement_report.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"
#include "apps/library/report/verdict_drawing.h"
#include "ir/support/error.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <utility>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Say whether a model converts, and if not, give every reason. Writes no file.",
    .usage = "check MODEL.onnx [OPTIONS]",
    .flags =
        {
            {"format", "FORMAT", "text (the default), or dot for a graph coloured by verdict"},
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

std::string verdictText(const ConvertOptions& options, const ConvertReport& report) {
    const std::vector<Diagnostic> entries = report.diagnostics.sorted();
    const std::size_t warnings = std::ranges::count_if(entries, [&](const Diagnostic& entry) {
        return report.meaningOf(entry.reason).severity == Severity::Warning;
    });
    std::string text = fmt::format("'{}' {} for {}: {}, {}\n", printable(options.input.string()),
                                   report.converted() ? styled("converts", Style::Good)
                                                      : styled("does not convert", Style::Bad),
                                   options.target, counted(entries.size() - warnings, "blocker"),
                                   counted(warnings, "warning"));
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

ExitCode checkModel(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.operands(1, "one model").front();
    const bool draws = line.choice("format", {"text", "dot"}) == "dot";
    if (draws && line.has("json")) {
        fail(Reason::BadUsage, "--json and --format dot cannot be combined");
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
    } else if (draws) {
        std::cerr << diagnosticsText(report);
        std::cout << toDot(drawVerdict(report));
    } else {
        std::cout << reportText(options, report, line.has("all"));
    }
    return exitCodeFor(report);
}

} // namespace

ExitCode runCheck(const Arguments& arguments) {
    return runCommand(kSyntax, arguments, checkModel);
}

} // namespace circlet::cli
