#include "apps/cli/report_json.h"

#include "apps/cli/placement_report.h"
#include "apps/library/report/entries.h"

#include <nlohmann/json.hpp>

namespace circlet::cli {
namespace {

Json textOrNull(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json diagnosticsJson(const ConvertReport& report, bool warnings) {
    Json list = Json::array();
    for (const auto& [entry, nodes] : entriesOf(report)) {
        const ReasonInfo info = report.meaningOf(entry.reason);
        if ((info.severity == Severity::Warning) == warnings) {
            const auto hint = report.hints.find(entry.reason);
            list.push_back({
                {"node", textOrNull(entry.origin.node)},
                {"op", textOrNull(entry.origin.op)},
                {"code", info.code},
                {"message", entry.message},
                {"hint", info.hint},
                {"flags", hint == report.hints.end() ? Json::array() : Json(hint->second.flags)},
                {"nodes", nodes},
            });
        }
    }
    return list;
}

Json entriesJson(const ConvertReport& report) {
    Json list = Json::array();
    for (const auto& [name, inputs, outputs] : report.entries) {
        list.push_back(
            {{"name", name}, {"inputs", tensorsJson(inputs)}, {"outputs", tensorsJson(outputs)}});
    }
    return list;
}

} // namespace

std::string jsonText(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json dimJson(const Dim& size) {
    return size.isStatic() ? Json(size.value()) : Json(toString(size));
}

Json tensorsJson(const std::vector<NamedType>& tensors) {
    Json list = Json::array();
    for (const auto& [name, type] : tensors) {
        Json shape = Json::array();
        for (const Dim& size : type.shape) {
            shape.push_back(dimJson(size));
        }
        list.push_back({{"name", name}, {"dtype", toString(type.dtype)}, {"shape", shape}});
        if (type.quantization) {
            list.back()["scale"] = type.quantization.scales.front();
            list.back()["zero_point"] = type.quantization.zeroPoints.front();
        }
    }
    return list;
}

Json verdictJson(const ConvertReport& report) {
    return {
        {"ok", report.converted()},
        {"blockers", diagnosticsJson(report, false)},
        {"warnings", diagnosticsJson(report, true)},
    };
}

Json reportJson(const ConvertOptions& options, const ConvertReport& report, bool withSteps) {
    Json document{
        {"ok", report.converted()},
        {"input", textOrNull(options.input.string())},
        {"output", report.converted() ? Json(report.output.string()) : Json()},
        {"target", options.target},
        {"inputs", tensorsJson(report.inputs)},
        {"outputs", tensorsJson(report.outputs)},
        {"entries", entriesJson(report)},
        {"channels_last", report.channelsLast},
        {"ops_before", report.opsBefore},
        {"ops_after", report.opsAfter},
        {"bytes", report.bytes},
        {"weights", nameOf(options.passes.weights)},
        {"weight_error", report.weightError},
        {"profile", report.placement ? placementJson(*report.placement) : Json()},
        {"seconds", report.seconds},
        {"blockers", diagnosticsJson(report, false)},
        {"warnings", diagnosticsJson(report, true)},
    };
    if (withSteps) {
        document["steps"] = Json::array();
        for (const auto& [name, seconds, firings] : report.steps) {
            document["steps"].push_back({{"name", name}, {"seconds", seconds}, {"rules", firings}});
        }
        document["origins"] = Json::array();
        for (const auto& [tensor, origin] : report.origins) {
            document["origins"].push_back(
                {{"tensor", tensor}, {"node", origin->node}, {"op", origin->op}});
        }
    }
    return document;
}

std::string failureJson(const ConvertReport& report) {
    return jsonText(verdictJson(report));
}

} // namespace circlet::cli
