#include "apps/cli/arguments.h"
#include "apps/cli/listing_report.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/library/hints/hints.h"
#include "apps/library/listing/draw.h"
#include "apps/library/listing/from_graph.h"
#include "apps/library/listing/listing_page.h"
#include "apps/library/listing/open.h"
#include "apps/library/listing/text.h"
#include "ir/support/error.h"
#include "ir/support/parallel.h"
#include "ir/text/text.h"
#include "passes/pipeline.h"

#include <iostream>
#include <utility>

namespace circlet::cli {
namespace {

Arguments formats() {
    return {"text", "dot", "html", "ir"};
}

Arguments steps() {
    Arguments names{std::string(kImportStep)};
    for (const passes::Pass& pass : passes::pipeline()) {
        names.emplace_back(pass.name);
    }
    return names;
}

const Syntax kSyntax{
    .description = "Print a Circle or TFLite file, or the IR of an ONNX model, as stable text.",
    .usage = "dump FILE [OPTIONS]",
    .flags =
        {
            {.name = "after",
             .valueName = "PASS",
             .help = "for an ONNX model, the last pass to run (default: import)",
             .choices = steps},
            {"summary", "", "count ops, bytes and multiply-adds by operator and by scope"},
            {.name = "format",
             .valueName = "FORMAT",
             .help = "text (the default), html, dot for Graphviz, or ir for `circlet opt`",
             .choices = formats},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  printed
  1  printed, but the ONNX model has blockers
  2  a bad file or bad usage

Examples:
  circlet dump model.circle --summary
  circlet dump model.onnx --after assign-layout
  circlet dump model.tflite --format dot | dot -Tsvg -o model.svg
)",
};

void requireNoOptionForOnnx(const CommandLine& line) {
    if (line.value("format") == "ir") {
        fail(Reason::BadUsage, "--format ir is for ONNX models, and this file is converted");
    }
    Arguments flags{"after"};
    for (const ModelOption& option : modelOptions()) {
        flags.emplace_back(option.name);
    }
    for (const std::string& flag : flags) {
        if (line.has(flag)) {
            fail(Reason::BadUsage, "--{} is for ONNX models, and this file is converted", flag);
        }
    }
}

std::string textOf(backend::Listing listing, const CommandLine& line) {
    if (line.has("summary")) {
        const Summary summary = summarize(listing);
        return line.has("json") ? summaryJson(summary) : summaryText(summary);
    }
    if (line.value("format") == "dot") {
        return toDot(drawListing(listing));
    }
    if (line.value("format") == "html") {
        Page page = listingPage(listing);
        page.title = line.operands().front();
        return toHtml(page);
    }
    backend::hashData(listing);
    return line.has("json") ? listingJson(listing) : listingText(listing);
}

ExitCode dumpIr(const ConvertOptions& options, const CommandLine& line) {
    auto [report, graph] = convertUpTo(line.value("after", kImportStep), options);
    report.hints = hintsFor(options, report);
    std::cerr << diagnosticsText(report);
    if (!graph.outputs.empty() && !report.diagnostics.has(Severity::Invalid)) {
        std::cout << (line.value("format") == "ir" ? toText(graph)
                                                   : textOf(listGraph(graph), line));
    } else if (line.has("json")) {
        std::cout << failureJson(report);
    }
    return exitCodeFor(report);
}

ExitCode dumpFile(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.operands(1, "one file").front();
    const std::string format = line.choice("format", formats());
    if (format != "text" && (line.has("summary") || line.has("json"))) {
        fail(Reason::BadUsage, "--format {} goes with neither --summary nor --json", format);
    }
    ExitCode code = ExitCode::Success;
    // The conversion shares the arena of the listing.
    withThreads(std::exchange(options.threads, 0), [&] {
        if (isConvertedFile(options.input)) {
            requireNoOptionForOnnx(line);
            std::cout << textOf(openListing(options.input), line);
        } else {
            code = dumpIr(options, line);
        }
    });
    return code;
}

} // namespace

Command dumpCommand() {
    return {"dump", "Print a converted file, or a model's IR, as text or as a drawing", kSyntax,
            dumpFile};
}

} // namespace circlet::cli
