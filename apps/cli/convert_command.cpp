#include "apps/cli/arguments.h"
#include "apps/cli/progress.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"
#include "apps/library/options/entry_options.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Convert an ONNX model to a Circle or TFLite file.",
    .usage = "convert MODEL.onnx [OPTIONS]",
    .flags =
        {
            {"output", "OUT", "the file to write (default: MODEL.circle, or .tflite for litert)",
             'o'},
            {"stats", "", "print the time of each pass, and how often each rule fired"},
            kJsonFlag,
            {"quiet", "", "print only blockers and warnings", 'q'},
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  converted
  1  a valid model that the target cannot run
  2  a bad file or bad usage

Example:
  circlet convert bert.onnx -o bert.circle --dim batch=1
)",
};

ConvertReport convertWithBar(ConvertOptions options) {
    ProgressBar bar;
    options.progress = [&](std::string_view step, double done) { bar.show(step, done); };
    return convert(options);
}

ExitCode convertModel(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.model();
    options.output = line.value("output");
    const ConvertReport report = line.has("quiet") ? convert(options) : convertWithBar(options);

    std::cerr << diagnosticsText(report);
    if (!report.converted()) {
        std::cerr << "'" << printable(modelsText(options)) << "' was not converted\n";
    }
    if (line.has("json")) {
        std::cout << jsonText(reportJson(options, report, line.has("stats")));
    } else if (report.converted()) {
        std::cout << (line.has("quiet") ? "" : summaryText(options, report))
                  << (line.has("stats") ? stepsText(report) : "");
    }
    return exitCodeFor(report);
}

} // namespace

Command convertCommand() {
    return {"convert", "Convert an ONNX model to a Circle or TFLite file", kSyntax, convertModel};
}

} // namespace circlet::cli
