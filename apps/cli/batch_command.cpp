#include "apps/cli/arguments.h"
#include "apps/cli/batch_report.h"
#include "apps/cli/progress.h"
#include "apps/library/batch/manifest.h"
#include "apps/library/io/text_file.h"
#include "ir/support/error.h"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace circlet::cli {
namespace {

Arguments formats() {
    return {"text", "github"};
}

const Syntax kSyntax{
    .description = "Convert many models in parallel, and compare the results with golden files.",
    .usage = "batch (MANIFEST.toml | MODEL_OR_FOLDER...) -o DIR [OPTIONS]",
    .flags =
        {
            {"output", "DIR", "the folder to write to; it mirrors the models' folders", 'o'},
            {"report", "FILE.json", "write a report on every model"},
            {"junit", "FILE.xml", "write a JUnit report, with a test case for each model"},
            {"golden", "DIR", "compare the dump of each result with its file in this folder"},
            {"update", "", "rewrite the golden files that differ or are missing"},
            {.name = "format",
             .valueName = "FORMAT",
             .help = "text (the default), or github for the annotations of GitHub Actions",
             .choices = formats},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(A manifest takes the model options as keys. Those on the command line win.
  [defaults]
  expect = ["warnings == 0"]

  [[models]]
  input = "vision"                # a model or a folder, relative to the manifest

  [[models]]
  input = "bert.onnx"
  output = "bert-1.tflite"        # within DIR
  target = "litert"
  dim = { batch = 1 }
  expect = ["TRANSPOSE <= 8", "bytes < 2 MiB"]

Exit codes, of which the worst counts:
  0  converted
  1  refused, or changed from its golden file or expectations
  2  a bad file or bad usage

Example:
  circlet batch models.toml -o build/models --golden golden --junit build/models.xml
)",
};

bool isManifest(const std::string& operand) {
    return boost::iends_with(operand, ".toml");
}

BatchJobs jobsOf(const CommandLine& line) {
    const Arguments& operands = line.operands();
    if (!operands.empty() && std::ranges::none_of(operands, isManifest)) {
        return jobsFor(operands, line.modelOptions());
    }
    if (operands.size() != 1) {
        fail(Reason::BadUsage, "expected either one manifest, or models and folders");
    }
    return readManifest(operands.front(),
                        [&](ConvertOptions& options) { options = line.modelOptions(options); });
}

BatchOptions optionsOf(const CommandLine& line) {
    if (line.value("output").empty()) {
        fail(Reason::BadUsage, "-o must name the folder to write to");
    }
    if ((line.has("update") || line.has("golden")) && line.value("golden").empty()) {
        fail(Reason::BadUsage, "--golden must name the folder of the golden files");
    }
    return {line.value("output"), line.value("golden"), line.has("update"),
            line.modelOptions().threads};
}

BatchReport convertWithBar(BatchJobs jobs, BatchOptions options) {
    ProgressBar bar;
    options.progress = [&, total = jobs.size()](std::size_t finished) {
        bar.show(fmt::format("{} of {} models", finished, total),
                 static_cast<double>(finished) / static_cast<double>(total));
    };
    return convertAll(std::move(jobs), options);
}

ExitCode convertModels(const CommandLine& line) {
    const BatchOptions options = optionsOf(line);
    const bool annotates = line.choice("format", formats()) == "github";
    if (annotates && line.has("json")) {
        fail(Reason::BadUsage, "--json and --format github cannot be combined");
    }
    BatchJobs jobs = jobsOf(line);
    requireSeparateFiles(jobs, options, concatenated(line.values("report"), line.values("junit")),
                         line.operands());
    const BatchReport batch = convertWithBar(std::move(jobs), options);

    if (line.has("report")) {
        writeTextFile(line.value("report"), batchJson(batch));
    }
    if (line.has("junit")) {
        writeTextFile(line.value("junit"), batchJunit(batch));
    }
    if (annotates) {
        std::cout << batchAnnotations(batch);
    } else {
        std::cout << (line.has("json") ? batchJson(batch) : batchText(batch));
    }
    if (batch.worst() == BatchStatus::Invalid) {
        return ExitCode::Invalid;
    }
    return batch.worst() == BatchStatus::Converted ? ExitCode::Success : ExitCode::Refused;
}

} // namespace

Command batchCommand() {
    return {"batch", "Convert many models, and compare the results with golden files", kSyntax,
            convertModels};
}

} // namespace circlet::cli
