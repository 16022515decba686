#include "apps/library/calibration/probe.h"

#include "apps/library/calibration/calibration_file.h"
#include "backend/writer.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "passes/calibration/channel_groups.h"
#include "passes/calibration/precisions.h"
#include "passes/masks.h"
#include "passes/pipeline.h"
#include "passes/weights/sensitive.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace circlet {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using passes::Activations;

constexpr std::string_view kQuantizingPass = "insert-quantization";
/// Its runtime has the fastest float kernels, and computes in floats what it has no integer kernel
/// for.
constexpr const char* kUsualTarget = "litert";

DType activationsFor(const ConvertOptions& options, const ProbeOptions& probe) {
    if (options.passes.weights != WeightFormat::F32) {
        return DType::F32;
    }
    const checkers::Target& target = checkers::targetNamed(options.target);
    const DType dtype = probe.activations.value_or(target.schemes.front().activation);
    if (!target.schemeFor(dtype)) {
        std::vector<DType> known;
        std::ranges::transform(target.schemes, std::back_inserter(known),
                               &checkers::QuantizationScheme::activation);
        fail(Reason::BadUsage, "{} has no kernels for {} activations; it has them for {}",
             target.name, dtype, fmt::join(known, ", "));
    }
    return dtype;
}

Json schemesJson(const checkers::Target& target) {
    Json schemes = Json::object();
    for (const checkers::QuantizationScheme& scheme : target.schemes) {
        schemes[toString(scheme.activation)] = {{"weights", toString(scheme.weight)},
                                                {"per_channel", scheme.perChannel},
                                                {"symmetric", scheme.symmetric}};
    }
    return schemes;
}

/// Describes a graph, and collects the outputs that show its activations.
class Describer {
public:
    Describer(const Activations& activations, const ProbeOptions& probe, bool needsRanges)
        : activations_(activations), graph_(activations.graph()), probe_(probe),
          needsRanges_(needsRanges), maskReaders_(passes::findMaskReaders(graph_)),
          outputs_(graph_.outputs) {}

    const std::vector<Output>& outputs() const { return outputs_; }

    Json tensors(const passes::Precisions& precisions) {
        Json list = Json::array();
        for (NodeId id = 0; id < graph_.size(); ++id) {
            for (Value value{id, 0}; value.index < graph_.node(id).types.size(); ++value.index) {
                if (activations_.contains(value) && !activations_.rearranges(id)) {
                    list.push_back(tensor(value, precisions[id]));
                }
            }
        }
        return list;
    }

    /// Also writes their weights, one after the other.
    Json layers(const fs::path& path, WeightFormat format, const checkers::Target& target) {
        const passes::SensitiveWeights sensitive(graph_);
        Json list = Json::array();
        std::ofstream file(path, std::ios::binary);
        for (NodeId id = 0; id < graph_.size(); ++id) {
            const auto weights = activations_.weightsOf(id);
            if (!weights || activations_.weightsKeyOf(id) != activations_.keyOf({id, 0})) {
                continue;
            }
            list.push_back(layer(id, *weights));
            list.back()["offset"] = static_cast<std::int64_t>(file.tellp());
            const Constant& floats = *graph_.constant(*weights);
            const OriginPtr& origin = graph_.node(id).origin;
            list.back()["takes_format"] =
                origin && origin->learned && sensitive.formatFor(floats, format, target) == format;
            const std::vector<std::byte> bytes = floats.bytes();
            file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
        }
        if (!file.flush()) {
            fail(Reason::UnwritableOutput, "cannot write '{}'", path.string());
        }
        return list;
    }

    Json groups() const {
        Json list = Json::array();
        for (const passes::ChannelGroup& group : passes::findChannelGroups(activations_)) {
            list.push_back({{"tensors", keysOf(group.tensors)},
                            {"producers", keysOf(group.producers)},
                            {"readers", keysOf(group.readers)},
                            {"needs_ops", group.needsOps}});
        }
        return list;
    }

private:
    Json keysOf(const std::vector<NodeId>& ids) const {
        Json keys = Json::array();
        for (const NodeId id : ids) {
            if (!activations_.rearranges(id)) {
                keys.push_back(activations_.keyOf({id, 0}));
            }
        }
        return keys;
    }

    /// The position of the output that shows it.
    Json shown(Value value) {
        auto found = std::ranges::find(outputs_, value, &Output::value);
        if (found == outputs_.end() && !probe_.onlyOutputs) {
            outputs_.push_back({fmt::format("circlet.probe.{}", outputs_.size()), value});
            found = outputs_.end() - 1;
        }
        return found == outputs_.end() ? Json() : Json(found - outputs_.begin());
    }

    Value beforeRearranging(Value value) const {
        return activations_.rearranges(value.node)
                   ? beforeRearranging(graph_.node(value.node).op.operands().front())
                   : value;
    }

    bool reachesOutput(Value value) const {
        return activations_.isOutput(value) ||
               std::ranges::any_of(activations_.readersOf(value), [&](NodeId reader) {
                   return activations_.rearranges(reader) && reachesOutput({reader, 0});
               });
    }

    Json tensor(Value value, DType precision) {
        const Node& node = graph_.node(value.node);
        const auto* input = node.op.as<InputOp>();
        const Origin origin =
            input ? Origin{input->name, "input"} : (node.origin ? *node.origin : Origin());
        Json operands = Json::array();
        for (const Value operand : node.op.operands()) {
            if (activations_.contains(operand)) {
                operands.push_back(activations_.keyOf(beforeRearranging(operand)));
            }
        }
        const auto* clamp = node.op.as<ClampOp>();
        const auto [floor, ceiling] = activations_.limitsOf(value);
        const bool isMeasured = needsRanges_ ? !activations_.fusesWithReader(value.node)
                                             : activations_.weightsOf(value.node).has_value();
        // JSON has no infinity, and gives null for it.
        return {{"key", activations_.keyOf(value)},
                {"node", origin.node},
                {"op", origin.op},
                {"scope", origin.modulePath},
                {"operands", operands},
                {"output", isMeasured ? shown(value) : Json()},
                {"is_product", activations_.isProduct(value.node)},
                {"is_output", reachesOutput(value)},
                {"may_be_masked", std::ranges::any_of(activations_.readersOf(value),
                                                      [&](NodeId id) { return maskReaders_[id]; })},
                {"floor", floor},
                {"ceiling", ceiling},
                {"clamp", clamp ? clamp->hi : kInfinity},
                {"weights", activations_.weightsKeyOf(value.node)},
                {"precision", toString(precision)}};
    }

    /// A dynamic amount of padding is taken for the usual one.
    static Json windowOf(const ConvOp& conv, const Shape& weights) {
        Json pads = Json::array();
        for (int axis = 0; axis < std::ssize(conv.strides); ++axis) {
            const std::int64_t usual = (conv.window(axis, weights).extent().value() - 1) / 2;
            const auto amount = [&](const Dim& dim) {
                return dim.isStatic() ? dim.value() : usual;
            };
            pads.push_back({amount(conv.padBefore[axis]), amount(conv.padAfter[axis])});
        }
        return {{"strides", conv.strides}, {"dilations", conv.dilations}, {"pads", pads}};
    }

    Json layer(NodeId id, Value weights) {
        const Op& op = graph_.node(id).op;
        const Shape& shape = graph_.type(weights).shape;
        const auto* conv = op.as<ConvOp>();
        const auto* transposed = op.as<ConvTransposeOp>();
        // Weights that several ops share have no one input to be rounded against.
        const bool hasInput = (conv || op.is<DenseOp>()) && activations_.soleReaderOf(weights);
        return {{"key", activations_.keyOf({id, 0})},
                {"kind", conv && conv->depthwise ? "depthwise" : op.traits().name},
                {"shape", toInts(shape)},
                {"groups", conv ? conv->groups : (transposed ? transposed->groups : 1)},
                {"input", hasInput ? shown(op.operands().front()) : Json()},
                {"window", conv ? windowOf(*conv, shape) : Json()}};
    }

    const Activations& activations_;
    const Graph& graph_;
    const ProbeOptions& probe_;
    bool needsRanges_; ///< If not, only the layers are measured, which takes far less memory.
    std::vector<bool> maskReaders_;
    std::vector<Output> outputs_;
};

/// Takes the graph through the rest of the pipeline, for the usual target if that has its ops.
/// Gives the target.
std::string write(const Graph& graph, const ConvertOptions& original, const fs::path& folder,
                  ConvertReport& report) {
    std::vector<std::string> rest;
    for (const passes::Pass& pass :
         passes::pipeline().subspan(passes::positionOf(kQuantizingPass) + 1)) {
        rest.emplace_back(pass.name);
    }
    ConvertOptions options{.target = kUsualTarget, .threads = original.threads};
    options.passes.acceptedLosses = original.passes.acceptedLosses;
    PartialConversion lowered = applyPasses(graph, rest, options);
    if (!lowered.report.converted()) {
        options.target = original.target;
        lowered = applyPasses(graph, rest, options);
    }
    if (!lowered.report.converted()) {
        report.diagnostics.append(lowered.report.diagnostics);
        return options.target;
    }
    const checkers::Target& target = checkers::targetNamed(options.target);
    report.output = folder / fmt::format("probe{}", target.format.extension);
    backend::write(backend::layOut(std::move(lowered.graph), target, "{}"), report.output,
                   [](double) {});
    return options.target;
}

} // namespace

ConvertReport writeProbe(ConvertOptions options, const ProbeOptions& probe, Json& description) {
    const auto calibration = options.calibration.empty()
                                 ? std::make_shared<passes::Calibration>(passes::Calibration{
                                       .activations = activationsFor(options, probe)})
                                 : readCalibration(options);
    options.calibration.clear();
    options.passes.calibration = calibration;
    const bool quantizes = probe.after == kQuantizingPass;
    auto [report, graph] = convertUpTo(quantizes ? "equalize-channels" : probe.after, options);
    if (!report.converted()) {
        return report;
    }

    passes::Placement* placement = report.placement ? &*report.placement : nullptr;
    const checkers::Target& stock = checkers::targetNamed(options.target);
    const checkers::Target target =
        placement ? checkers::withKernelsOf(placement->profile, stock) : stock;
    const passes::PassContext context{.target = target,
                                      .diagnostics = report.diagnostics,
                                      .options = options.passes,
                                      .placement = placement};
    const Activations activations(graph);
    const passes::Precisions precisions = quantizes ? passes::choosePrecisions(activations, context)
                                                    : passes::Precisions(graph.size(), DType::F32);
    Describer describer(activations, probe, calibration->activations != DType::F32);
    description = {{"tensors", describer.tensors(precisions)}, {"schemes", schemesJson(target)}};
    if (!quantizes) {
        description["weights"] = probe.folder / "weights";
        description["layers"] =
            describer.layers(probe.folder / "weights", options.passes.weights, target);
        description["groups"] = describer.groups();
    }
    if (!calibration->graph) {
        description["header"] = calibrationHeader(options, activations, calibration->activations);
    }

    describeInterface(graph, report);
    Graph observed = graph;
    observed.outputs = describer.outputs();
    if (quantizes) {
        observed = passes::withQuantization(observed, activations, precisions, context);
    }
    description["target"] = write(observed, options, probe.folder, report);
    return report;
}

} // namespace circlet
