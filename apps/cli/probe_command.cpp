#include "apps/cli/arguments.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/library/calibration/probe.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Write a model that also gives its activations, and describe it in JSON.\n"
                   "'circlet quantize' runs this; what it writes may change with any version.",
    .usage = "probe MODEL.onnx -o DIR [OPTIONS]",
    .flags =
        {
            {"output", "DIR", "the folder to write into", 'o'},
            {"after", "PASS", "prepare-quantization, equalize-channels or insert-quantization"},
            {"activations", "TYPE", "without --calibration: i8, u8 or i16"},
            {"only-outputs", "", "give no more than the model's outputs"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes are those of convert.

Example:
  circlet probe resnet.onnx -o . --after prepare-quantization
)",
};

ExitCode probeModel(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.operands(1, "one model").front();
    const ProbeOptions probe{
        .after = line.choice("after",
                             {"prepare-quantization", "equalize-channels", "insert-quantization"}),
        .activations = line.has("activations")
                           ? dtypeNamed(line.choice("activations", {"i8", "u8", "i16"}))
                           : std::nullopt,
        .onlyOutputs = line.has("only-outputs"),
        .folder = line.value("output", ".")};
    Json description;
    const ConvertReport report = writeProbe(options, probe, description);
    Json document = reportJson(options, report, false);
    document["probe"] = std::move(description);
    std::cerr << diagnosticsText(report);
    std::cout << jsonText(document);
    return exitCodeFor(report);
}

} // namespace

Command probeCommand() {
    return {"probe", "Write a model that shows its activations, for quantize", kSyntax, probeModel};
}

} // namespace circlet::cli
