// What the program does when it is called by the name of ONE's converter.
#include "apps/cli/arguments.h"
#include "apps/cli/report_text.h"
#include "apps/library/io/text_file.h"
#include "ir/support/error.h"
#include "ir/symbolic/symbol.h"
#include "passes/pipeline.h"

#include <algorithm>
#include <iostream>
#include <ranges>

namespace circlet::cli {
namespace {

constexpr std::string_view kIgnored = "accepted, with no effect";

const Syntax kSyntax{
    .program = kOnnx2CircleName,
    .description = "Convert an ONNX model for ONE's tools, as 'circlet convert --target one' does.",
    .usage = "[OPTIONS] IN.onnx OUT.circle",
    .flags =
        {
            {"dynamic_batch_to_single_batch", "", "make a dynamic first dim of each input 1"},
            {"unroll_rnn", "", "turn loops of static length into straight code"},
            {"unroll_lstm", "", "the same"},
            {"save_ops", "", "write the list of ops to OUT.circle.ops, and no model"},
            {"check_shapeinf", "", "fail unless every shape is static"},
            {"check_dynshapeinf", "", "fail unless every rank is known, as is always so"},
            {"keep_io_order", "", kIgnored},
            {"save_intermediate", "", kIgnored},
            {"experimental_disable_batchmatmul_unfold", "", kIgnored},
            {"check_rawprocessed", "", kIgnored},
            // The hints of refusals name these.
            modelFlag("allow"),
            modelFlag("custom"),
            modelFlag("dim"),
            modelFlag("functions"),
            modelFlag("inputs"),
            modelFlag("outputs"),
            modelFlag("unroll"),
            modelFlag("shape"),
            modelFlag("keep-loops"),
            modelFlag("mask-value"),
            modelFlag("seed-input"),
            modelFlag("strict"),
            {"version", "", "print the name and the version"},
            {"version_only", "", "print the version"},
        },
    .closing = R"(Exit codes:
  0    converted
  255  not converted
)",
};

void fixFirstDims(ConvertOptions& options) {
    // The conversion that follows reports any problems, here and below.
    for (const Type& input : convertUpTo(kImportStep, options).graph.inputTypes()) {
        const Dim first = input.rank() > 0 ? asDeclared(input.shape[0]) : 1;
        if (const std::string* name = first.symbolName()) {
            options.import.dims[*name] = Interval::exactly(1);
        }
    }
}

void requireStaticShapes(const ConvertOptions& options) {
    const auto [report, model] = convertUpTo(passes::pipeline().back().name, options);
    if (!report.converted()) {
        return;
    }
    forEachGraph(model, [](const Graph& graph) {
        for (const Node& node : graph.nodes) {
            const auto dynamic = std::ranges::find(node.types, false, &Type::isStatic);
            if (dynamic != node.types.end()) {
                fail(Reason::DynamicShape, "--check_shapeinf: a tensor has the type {}", *dynamic);
            }
        }
    });
}

ConvertReport saveOps(const ConvertOptions& options) {
    ConvertReport report = check(options);
    if (report.converted()) {
        std::string names;
        for (const std::string& name : std::views::keys(report.opsAfter)) {
            names += name + "\n";
        }
        writeTextFile(options.output.string() + ".ops", names);
    }
    return report;
}

ExitCode convertForOne(const CommandLine& line) {
    if (line.has("version") || line.has("version_only")) {
        std::cout << (line.has("version") ? "onnx2circle (circlet) " : "") << CIRCLET_VERSION "\n";
        return ExitCode::Success;
    }
    const Arguments& files = line.operands(2, "an ONNX file and a Circle file");
    ConvertOptions options =
        line.modelOptions({.input = files[0], .output = files[1], .target = "one"});
    options.import.unroll |= line.has("unroll_rnn") || line.has("unroll_lstm");
    if (line.has("dynamic_batch_to_single_batch")) {
        fixFirstDims(options);
    }
    if (line.has("check_shapeinf")) {
        requireStaticShapes(options);
    }
    const ConvertReport report = line.has("save_ops") ? saveOps(options) : convert(options);
    std::cerr << diagnosticsText(report);
    return exitCodeFor(report);
}

} // namespace

ExitCode runOnnx2Circle(const Arguments& arguments) {
    return runCommand(kSyntax, arguments, convertForOne);
}

} // namespace circlet::cli
