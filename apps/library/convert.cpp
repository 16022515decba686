#include "apps/library/convert.h"

#include "apps/library/calibration/calibration_file.h"
#include "apps/library/hints/hints.h"
#include "apps/library/options/entry_options.h"
#include "apps/library/options/option_record.h"
#include "apps/library/options/weight_options.h"
#include "apps/library/profile/profile_file.h"
#include "apps/library/report/node_costs.h"
#include "backend/package.h"
#include "backend/writer.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "ir/support/parallel.h"
#include "ir/symbolic/symbol.h"
#include "passes/decoder/fixed_cache.h"
#include "passes/layout/channels_last.h"
#include "passes/pipeline.h"
#include "passes/place/place.h"
#include "passes/weights/compress.h"
#include "passes/weights/shared_weights.h"
#include "passes/weights/weight_log.h"

#include <fmt/format.h>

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

EntryInterface interfaceOf(const EntryPoint& entry) {
    const auto declared = [](const Type& type) { return type.withShape(asDeclared(type.shape)); };
    const Graph& graph = entry.graph;
    EntryInterface described{entry.name};
    for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
        described.inputs.push_back({node.op.as<InputOp>()->name, declared(node.types.front())});
    }
    for (const Output& output : graph.outputs) {
        described.outputs.push_back({output.name, declared(graph.type(output.value))});
    }
    return described;
}

/// The options that shape a file's entry points do not go with all others.
void checkEntryOptions(const ConvertOptions& options, const checkers::Target& target) {
    const std::int64_t capacity = options.passes.cachePositions;
    const std::set<std::int64_t>& lengths = options.passes.prefillLengths;
    if (!lengths.empty() && *lengths.rbegin() > capacity) {
        fail(Reason::BadUsage, "--prefill {0} needs a --cache of at least {0}", *lengths.rbegin());
    }
    const bool hasSeveral = modelsOf(options).size() > 1;
    if (hasSeveral &&
        (capacity > 0 || !options.import.inputs.empty() || !options.import.outputs.empty())) {
        fail(Reason::BadUsage, "--cache, --inputs and --outputs take one model, not several");
    }
    if (!options.calibration.empty() && !options.entries.empty()) {
        fail(Reason::BadUsage, "--calibration is for one model, so it does not go with --entry");
    }
    if (!options.calibration.empty() && capacity > 0 &&
        options.passes.weights == WeightFormat::F32) {
        fail(Reason::BadUsage, "with --cache, a calibration can only round the --weights");
    }
    if (!options.profile.empty() && (hasSeveral || (capacity > 0 && target.format.hasSignature))) {
        fail(Reason::BadUsage,
             "--profile takes a file with one entry point, which --entry and --cache do not give");
    }
}

fs::path outputPath(const ConvertOptions& options) {
    return options.output.empty()
               ? modelsOf(options).front().path.replace_extension(outputExtension(options))
               : options.output;
}

using Passes = std::span<const passes::Pass>;

Passes passesUpTo(std::string_view step) {
    const Passes all = passes::pipeline();
    if (step == kImportStep) {
        return {};
    }
    return all.first(passes::positionOf(step) + 1);
}

enum class Goal : std::uint8_t { File, Verdict, Graph };

/// The steps of one conversion. Every command takes the same ones, and stops at its goal.
class Conversion {
public:
    Conversion(ConvertOptions options, Goal goal)
        : options_(std::move(options)), goal_(goal),
          statistics_([this](std::string_view step) { options_.progress(step, 0); }) {
        if (options_.maxRewrites) {
            report_.rewriteLimit = {.limit = *options_.maxRewrites};
        }
        for (const Reason loss : allLosses()) {
            if (options_.strict && !options_.passes.accepts(loss)) {
                report_.refusedLosses.insert(loss);
            }
        }
    }

    PartialConversion runTo(std::string_view step) && {
        return reporting([&] {
            Module module = transform(passesUpTo(step));
            if (goal_ == Goal::Verdict) {
                report_.costs = nodeCostsOf(module, target());
            }
            if (goal_ != Goal::Graph && report_.converted()) {
                finish(module);
            }
            return module;
        });
    }

    PartialConversion runOn(Graph graph, const std::vector<std::string>& passNames) && {
        return reporting([&] {
            std::vector<passes::Pass> wanted;
            for (const std::string& name : passNames) {
                wanted.push_back(passes::pipeline()[passes::positionOf(name)]);
            }
            if (const auto profile = checkOptions()) {
                report_.placement.emplace(*profile, graph);
                // The text does not say where an earlier run of `place` has put each node.
                if (std::ranges::find(wanted, "place", &passes::Pass::name) == wanted.end()) {
                    passes::assignSides(graph, passContext());
                }
            }
            return runPasses(wanted, std::move(graph));
        });
    }

private:
    /// Whatever goes wrong ends up in the report.
    PartialConversion reporting(const std::function<Module()>& work) {
        const auto start = std::chrono::steady_clock::now();
        Module module;
        try {
            disableWorkarounds();
            withThreads(options_.threads, [&] { module = work(); });
        } catch (...) {
            addCurrentException(report_.diagnostics);
        }
        report_.steps = statistics_.steps();
        report_.seconds =
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        return {std::move(report_),
                module.entries.empty() ? Graph() : std::move(module.entries.front().graph)};
    }

    const checkers::Target& target() const {
        return assumedTarget_ ? *assumedTarget_ : checkers::targetNamed(options_.target);
    }

    /// Takes the defects that `--disable` names off the target, with a warning for each.
    void disableWorkarounds() {
        checkers::Defects ignored;
        for (const auto& [name, defect] : checkers::defectsByName()) {
            if (options_.passes.disabledRules.contains(name) && target().has(defect)) {
                ignored.insert(defect);
                report_.diagnostics.add(
                    Reason::DisabledWorkaround,
                    fmt::format("without the workaround for {}, {} may crash or give wrong values",
                                name, target().name));
            }
        }
        if (!ignored.empty()) {
            assumedTarget_ = checkers::withoutDefects(target(), ignored);
        }
    }

    /// Gives the profile, if they name one.
    std::optional<checkers::Profile> checkOptions() {
        requireWeightFormat(target(), options_.passes.weights);
        checkEntryOptions(options_, target());
        if (options_.package && !target().opensPackages) {
            fail(Reason::BadUsage,
                 "--package needs --target onert: onert opens packages, and may give wrong values "
                 "for a file that is made for {}",
                 target().name);
        }
        if (options_.profile.empty()) {
            return std::nullopt;
        }
        checkers::Profile profile = readProfile(options_.profile);
        if (!profile.target.empty() && profile.target != target().name) {
            fail(Reason::BadUsage, "the profile '{}' needs --target {}", profile.name,
                 profile.target);
        }
        assumedTarget_ = checkers::withKernelsOf(profile, target());
        return profile;
    }

    Module transform(Passes wanted) {
        const auto profile = checkOptions();
        Module module = importModels(target().unrollsLoops || (profile && profile->unrollsLoops));
        if (report_.diagnostics.has(Severity::Invalid)) {
            return {};
        }
        if (profile && !report_.diagnostics.blocked()) {
            report_.placement.emplace(*profile, report_.nodes);
        }
        // The passes run even after a refusal, to find the blockers that only the target knows of.
        const std::size_t shared = passes::positionOf("legalize-structure");
        if (options_.passes.cachePositions == 0 || !target().format.hasSignature ||
            wanted.size() <= shared) {
            return runPasses(wanted, std::move(module));
        }
        // A decoder's entry points part only once the folding into weights is done, so that they
        // share those.
        module = runPasses(wanted.first(shared), std::move(module));
        if (!report_.diagnostics.blocked()) {
            module = passes::decoderEntryPoints(module.entries.front().graph, options_.passes);
        }
        return runPasses(wanted.subspan(shared), std::move(module));
    }

    passes::PassContext passContext() {
        return {target(),
                report_.diagnostics,
                options_.passes,
                &statistics_,
                &weightLog_,
                report_.placement ? &*report_.placement : nullptr,
                report_.rewriteLimit ? &*report_.rewriteLimit : nullptr};
    }

    Module runPasses(Passes wanted, Module module) {
        options_.passes.channelsLast =
            passes::selectImages(module.entries.front().graph, options_.passes.channelsLast);
        report_.channelsLast = options_.passes.channelsLast;
        for (EntryPoint& entry : module.entries) {
            entry.graph = passes::runPasses(wanted, std::move(entry.graph), passContext(),
                                            options_.verifyEach);
        }

        // A warning can wait until the weights are written, but a refusal must come before.
        if (compresses() && report_.refusedLosses.contains(Reason::CompressedWeights)) {
            for (const EntryPoint& entry : module.entries) {
                passes::encodeUntilRounded(entry.graph, weightLog_);
            }
            reportCompression();
        }
        return module;
    }

    Module importModels(bool unrollsLoops) {
        frontend::ImportOptions import = options_.import;
        // A fixed cache starts with no tokens in it, but is never an empty tensor.
        import.leastInputSize = options_.passes.cachePositions > 0 ? 0 : target().leastInputSize;
        import.unroll = import.unroll || (unrollsLoops && !options_.keepLoops);
        import.describesNodes |= goal_ == Goal::Verdict || !options_.profile.empty();
        const std::vector<EntryModel> models = modelsOf(options_);
        const std::vector<frontend::ImportOptions> imports = optionsForEach(models, import);
        Module module;
        statistics_.record("import", [&] {
            for (std::size_t index = 0; index < models.size(); ++index) {
                module.entries.push_back(
                    {models[index].name, importModel(models[index].path, imports[index])});
            }
            module = passes::shareEqualWeights(std::move(module));
        });
        return module;
    }

    Graph importModel(const fs::path& path, const frontend::ImportOptions& import) {
        frontend::ImportedModel model = frontend::importModel(path, import, report_.diagnostics);
        for (const auto& [op, count] : model.opCounts) {
            report_.opsBefore[op] += count;
        }
        // Nodes are known by their positions, which only one model can use.
        if (report_.nodes.empty()) {
            report_.nodes = std::move(model.nodes);
        }
        if (!options_.calibration.empty()) {
            options_.passes.calibration = readCalibration(options_);
            model.files.push_back(options_.calibration);
        }
        if (goal_ == Goal::File) {
            report_.output = outputPath(options_);
            requireNotAnInput(options_.package
                                  ? report_.output / backend::packagedModelName(target().format)
                                  : report_.output,
                              model.files);
        }
        return std::move(model.graph);
    }

    void finish(const Module& module) {
        backend::CircleFile file;
        statistics_.record("lay-out", [&] { file = layOut(module); });
        requireLoadableSize(target(), file.size,
                            [&](WeightFormat format) { return sizeWith(format); });
        if (goal_ == Goal::File) {
            statistics_.record("write", [&] { write(file); });
        } else if (compresses()) {
            backend::computeWeights(file); // Only that shows whether the format holds them.
        }
        reportCompression();
        if (target().opensPackages && !options_.package &&
            file.operatorCounts.contains(std::string(nameOf(checkers::Builtin::Custom)))) {
            report_.diagnostics.add(Reason::NeedsPackage,
                                    "onert finds registered kernels only for a model in an "
                                    "nnpackage, and crashes on this file alone");
        }

        describeInterface(module, report_);
        report_.opsAfter = file.operatorCounts;
        report_.origins = std::move(file.origins);
        report_.bytes = file.size;
        report_.weightError = weightLog_.largestError();
    }

    backend::CircleFile layOut(const Module& module) const {
        return backend::layOut(module, target(), optionRecord(options_));
    }

    /// The size that the file would have with other weights.
    std::uint64_t sizeWith(WeightFormat format) const {
        ConvertOptions options = options_;
        options.passes.weights = format;
        options.strict = false;
        Conversion other(std::move(options), Goal::Graph);
        return other.layOut(other.transform(passes::pipeline())).size;
    }

    void write(const backend::CircleFile& file) const {
        const auto progress = [&](double done) { options_.progress("write", done); };
        if (options_.package) {
            backend::writePackage(file, target().format, report_.output, progress);
        } else {
            backend::write(file, report_.output, progress);
        }
    }

    bool compresses() const { return options_.passes.weights != WeightFormat::F32; }

    void reportCompression() {
        const bool roundsWeights = weightLog_.largestError() > 0;
        if (roundsWeights || weightLog_.roundsInputs()) {
            report_.diagnostics.add(
                Reason::CompressedWeights,
                fmt::format("--weights {} rounds {}", nameOf(options_.passes.weights),
                            roundsWeights ? "weights" : "the inputs of matrix products"));
        }
    }

    ConvertOptions options_;
    Goal goal_;
    std::optional<checkers::Target> assumedTarget_; ///< Only if some defects do not count.
    ConvertReport report_;
    passes::Statistics statistics_;
    passes::WeightLog weightLog_;
};

ConvertReport reportOn(const ConvertOptions& options, Goal goal) {
    ConvertReport report = Conversion(options, goal).runTo(passes::pipeline().back().name).report;
    report.hints = hintsFor(options, report);
    return report;
}

} // namespace

ReasonInfo ConvertReport::meaningOf(Reason reason) const {
    ReasonInfo info = describe(reason);
    if (refusedLosses.contains(reason)) {
        info.severity = Severity::Refusal;
        info.hint = "Convert without --strict.";
    }
    if (const auto own = hints.find(reason); own != hints.end()) {
        info.hint = own->second.text;
    }
    return info;
}

bool ConvertReport::converted() const {
    return std::ranges::all_of(diagnostics.sorted(), [&](const Diagnostic& entry) {
        return meaningOf(entry.reason).severity == Severity::Warning;
    });
}

void describeInterface(const Module& module, ConvertReport& report) {
    const EntryInterface first = interfaceOf(module.entries.front());
    report.inputs = first.inputs;
    report.outputs = first.outputs;
    if (module.entries.back().name != EntryPoint::kDefaultName) {
        std::ranges::transform(module.entries, std::back_inserter(report.entries), interfaceOf);
    }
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

PartialConversion convertUpTo(std::string_view step, const ConvertOptions& options) {
    return Conversion(options, Goal::Graph).runTo(step);
}

PartialConversion applyPasses(Graph graph, const std::vector<std::string>& passNames,
                              const ConvertOptions& options) {
    return Conversion(options, Goal::Graph).runOn(std::move(graph), passNames);
}

std::string_view outputExtension(const ConvertOptions& options) {
    return options.package ? ".nnpackage" : checkers::targetNamed(options.target).format.extension;
}

std::int64_t totalOf(const OpCounts& counts) {
    const auto values = std::views::values(counts);
    return std::accumulate(values.begin(), values.end(), std::int64_t{0});
}

} // namespace circlet
