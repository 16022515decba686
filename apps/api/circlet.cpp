#include "apps/library/convert.h"
#include "ir/support/error.h"

#include <circlet/circlet.h>

#include <algorithm>
#include <map>

namespace circlet {
namespace {

const ModelOption& optionNamed(const std::string& name) {
    const auto known = modelOptions();
    const auto found = std::ranges::find(known, name, &ModelOption::name);
    if (found == known.end()) {
        fail(Reason::BadUsage, "there is no option '{}'", name);
    }
    return *found;
}

void applyOptions(const std::vector<Option>& given, ConvertOptions& options) {
    std::map<const ModelOption*, ModelOption::Values> values;
    for (const auto& [name, value] : given) {
        const ModelOption& option = optionNamed(name);
        ModelOption::Values& words = values[&option];
        if (option.kind == ModelOption::Kind::Switch) {
            if (!value.empty()) {
                fail(Reason::BadUsage, "the option '{}' takes no value", name);
            }
        } else if (option.kind == ModelOption::Kind::Single && !words.empty()) {
            fail(Reason::BadUsage, "the option '{}' cannot be repeated", name);
        } else {
            words.push_back(value);
        }
    }
    for (const auto& [option, words] : values) {
        option->apply(words, options);
    }
}

std::vector<Port> portsOf(const std::vector<NamedType>& tensors) {
    std::vector<Port> ports;
    for (const auto& [name, type] : tensors) {
        Port& port = ports.emplace_back(Port{name, std::string(toString(type.dtype))});
        for (const Dim& size : type.shape) {
            port.shape.push_back(toString(size));
        }
        if (type.quantization) {
            port.scale = type.quantization.scales.front();
            port.zeroPoint = type.quantization.zeroPoints.front();
        }
    }
    return ports;
}

Result resultOf(const ConvertReport& report) {
    Result result{.inputs = portsOf(report.inputs), .outputs = portsOf(report.outputs)};
    if (!report.diagnostics.has(Severity::Invalid)) {
        result.status = report.converted() ? Status::Ok : Status::Refused;
    }
    for (const auto& [reason, message, origin] : report.diagnostics.sorted()) {
        const ReasonInfo info = report.meaningOf(reason);
        auto& list = info.severity == Severity::Warning ? result.warnings : result.blockers;
        list.push_back(
            {std::string(info.code), message, std::string(info.hint), origin.node, origin.op});
    }
    return result;
}

ConvertReport run(ConvertReport (*command)(const ConvertOptions&), ConvertOptions options,
                  const std::vector<Option>& given) {
    try {
        applyOptions(given, options);
    } catch (const Error& error) {
        ConvertReport report;
        report.diagnostics.add(error.reason(), error.what());
        return report;
    }
    return command(options);
}

} // namespace

Result v1::convert(const std::filesystem::path& model, const std::filesystem::path& output,
                   const std::vector<Option>& options) {
    const ConvertReport report = run(circlet::convert, {.input = model, .output = output}, options);
    Result result = resultOf(report);
    if (result) {
        result.file = report.output;
    }
    return result;
}

Result v1::check(const std::filesystem::path& model, const std::vector<Option>& options) {
    return resultOf(run(circlet::check, {.input = model}, options));
}

std::string_view v1::version() {
    return CIRCLET_VERSION;
}

} // namespace circlet
