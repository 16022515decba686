#include "apps/library/convert.h"

#include "apps/library/profile/profile_file.h"
#include "apps/library/weights.h"
#include "backend/package.h"
#include "backend/writer.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/support/parallel.h"
#include "passes/layout/channels_last.h"
#include "passes/pipeline.h"
#include "passes/weights/weight_log.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <ranges>

namespace circlet {
namespace {

namespace fs = std::filesystem;

void requireNotAnInput(const fs::path& output, const std::vector<fs::path>& inputs) {
    for (const fs::path& input : inputs) {
        std::error_code missing;
        if (fs::equivalent(output, input, missing)) {
            fail(Reason::UnwritableOutput, "the output '{}' would overwrite a file of the model",
                 output.string());
        }
    }
}

void describeInterface(const Graph& graph, ConvertReport& report) {
    for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
        report.inputs.push_back({node.op.as<InputOp>()->name, node.types.front()});
    }
    for (const Output& output : graph.outputs) {
        report.outputs.push_back({output.name, graph.type(output.value)});
    }
}

fs::path outputPath(const ConvertOptions& options) {
    return options.output.empty()
               ? fs::path(options.input).replace_extension(outputExtension(options))
               : options.output;
}

void write(const backend::CircleFile& file, const ConvertOptions& options,
           const checkers::Target& target, const fs::path& output) {
    const auto progress = [&](double done) { options.progress("write", done); };
    if (options.package) {
        backend::writePackage(file, target.format, output, progress);
    } else {
        backend::write(file, output, progress);
    }
}

enum class Goal : std::uint8_t { File, Verdict };

void run(const ConvertOptions& options, Goal goal, passes::Statistics& statistics,
         ConvertReport& report) {
    const checkers::Target& target = checkers::targetNamed(options.target);

    requireWeightFormat(target, options.passes.weights);
    const auto profile =
        options.profile.empty() ? std::nullopt : std::optional(readProfile(options.profile));

    frontend::ImportOptions import = options.import;
    import.leastInputSize = target.leastInputSize;
    import.describesNodes = goal == Goal::Verdict || profile;
    frontend::ImportedModel model;
    statistics.record("import", [&] {
        model = frontend::importModel(options.input, import, report.diagnostics);
    });
    report.opsBefore = std::move(model.opCounts);
    report.nodes = std::move(model.nodes);
    if (goal == Goal::File) {
        report.output = outputPath(options);
        requireNotAnInput(options.package
                              ? report.output / backend::packagedModelName(target.format)
                              : report.output,
                          model.files);
    }
    if (report.diagnostics.has(Severity::Invalid)) {
        return;
    }

    passes::PassOptions passOptions = options.passes;
    passOptions.channelsLast = passes::selectImages(model.graph, options.passes.channelsLast);
    report.channelsLast = passOptions.channelsLast;

    passes::WeightLog weightLog;
    passes::PassContext context{target, report.diagnostics, passOptions, &statistics, &weightLog};
    if (profile && !report.diagnostics.blocked()) {
        context.placement = &report.placement.emplace(*profile, report.nodes);
    }
    // The passes run even after a refusal, to find the blockers that only the target knows of.
    const Graph graph = passes::runPipeline(std::move(model.graph), context);
    if (!report.converted()) {
        return;
    }
    backend::CircleFile file;
    statistics.record("lay-out", [&] { file = backend::layOut(graph, target); });
    requireLoadableSize(target, file.size, [&](WeightFormat format) {
        Diagnostics repeated;
        passOptions.weights = format;
        Graph again = frontend::importModel(options.input, import, repeated).graph;
        again = passes::runPipeline(std::move(again), {target, repeated, passOptions});
        return backend::layOut(again, target).size;
    });
    if (goal == Goal::File) {
        statistics.record("write", [&] { write(file, options, target, report.output); });
    } else if (options.passes.weights != WeightFormat::F32) {
        backend::computeWeights(file); // Only that shows whether the format holds them.
    }

    describeInterface(graph, report);
    report.opsAfter = file.operatorCounts;
    report.origins = std::move(file.origins);
    report.bytes = file.size;
    report.weightError = weightLog.largestError();
}

ConvertReport reportOn(const ConvertOptions& options, Goal goal) {
    const auto start = std::chrono::steady_clock::now();
    ConvertReport report = emptyReport(options);
    passes::Statistics statistics([&](std::string_view step) { options.progress(step, 0); });
    try {
        withThreads(options.threads, [&] { run(options, goal, statistics, report); });
    } catch (...) {
        addCurrentException(report.diagnostics);
    }
    report.steps = statistics.steps();
    report.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return report;
}

} // namespace

ReasonInfo ConvertReport::meaningOf(Reason reason) const {
    ReasonInfo info = describe(reason);
    if (refusedLosses.contains(reason)) {
        info.severity = Severity::Refusal;
        info.hint = "Accept this loss with --allow and its code, or convert without --strict.";
    }
    return info;
}

bool ConvertReport::converted() const {
    return std::ranges::all_of(diagnostics.sorted(), [&](const Diagnostic& entry) {
        return meaningOf(entry.reason).severity == Severity::Warning;
    });
}

ConvertReport emptyReport(const ConvertOptions& options) {
    ConvertReport report;
    for (const Reason loss : allLosses()) {
        if (options.strict && !options.passes.accepts(loss)) {
            report.refusedLosses.insert(loss);
        }
    }
    return report;
}

void addCurrentException(Diagnostics& diagnostics) {
    try {
        throw;
    } catch (const Error& error) {
        diagnostics.add(error.reason(), error.what());
    } catch (const std::bad_alloc&) {
        diagnostics.add(Reason::LimitExceeded, "there is not enough memory");
    } catch (const std::exception& error) {
        diagnostics.add(Reason::InternalError, error.what());
    }
}

ConvertReport convert(const ConvertOptions& options) {
    return reportOn(options, Goal::File);
}

ConvertReport check(const ConvertOptions& options) {
    return reportOn(options, Goal::Verdict);
}

std::string_view outputExtension(const ConvertOptions& options) {
    return options.package ? ".nnpackage" : checkers::targetNamed(options.target).format.extension;
}

std::int64_t totalOf(const OpCounts& counts) {
    const auto values = std::views::values(counts);
    return std::accumulate(values.begin(), values.end(), std::int64_t{0});
}

} // namespace circlet
