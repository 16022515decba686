#include "apps/cli/arguments.h"
#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"
#include "apps/library/hints/hints.h"
#include "apps/library/shapes/shapes.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <iostream>
#include <set>

namespace circlet::cli {
namespace {

constexpr std::size_t kShownRows = 24;

const Syntax kSyntax{
    .description = "Print the shape of every tensor, in terms of the inputs' sizes.",
    .usage = "shapes MODEL.onnx [OPTIONS]",
    .flags =
        {
            {"program", "", "print only the arithmetic that gives the outputs' sizes"},
            {"all", "", "leave nothing out of a long list, and list the constants too"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  every shape is known
  1  some follow a node that circlet cannot convert
  2  a bad file or bad usage

Example:
  circlet shapes unet.onnx --dim height=64..512
)",
};

Json greatestJson(const Interval& range) {
    return range.hi == INT64_MAX ? Json() : Json(range.hi);
}

Json symbolsJson(const std::map<std::string, Dim>& symbols) {
    Json list = Json::array();
    for (const auto& [name, symbol] : symbols) {
        const Interval range = rangeOf(symbol);
        list.push_back({{"name", name}, {"min", range.lo}, {"max", greatestJson(range)}});
    }
    return list;
}

Json shapedJson(const ShapedTensors& tensors) {
    Json list = Json::array();
    for (const auto& [name, type, isConstant] : tensors) {
        Json entry{{"name", name}, {"dtype", nullptr}, {"shape", nullptr}, {"bounds", nullptr}};
        if (type) {
            entry["dtype"] = toString(type->dtype);
            entry["shape"] = entry["bounds"] = Json::array();
            for (const Dim& size : type->shape) {
                const Interval range = rangeOf(size);
                entry["shape"].push_back(dimJson(size));
                entry["bounds"].push_back(Json::array({range.lo, greatestJson(range)}));
            }
        }
        list.push_back(std::move(entry));
    }
    return list;
}

/// Such as `[1, 8, 16..256]`. Empty unless a dynamic size has a greatest value.
std::string boundsText(const Shape& shape) {
    std::vector<std::string> ranges;
    bool isTelling = false;
    for (const Dim& size : shape) {
        const auto [lo, hi] = rangeOf(size);
        isTelling = isTelling || (!size.isStatic() && hi != INT64_MAX);
        const std::string greatest = hi == INT64_MAX ? "" : fmt::to_string(hi);
        ranges.push_back(lo == hi ? greatest : fmt::format("{}..{}", lo, greatest));
    }
    return isTelling ? fmt::format("[{}]", fmt::join(ranges, ", ")) : "";
}

std::vector<Table::Cell> rowOf(const ShapedTensor& tensor) {
    if (!tensor.type) {
        return {tensor.name, {"unknown", Style::Bad}};
    }
    return {tensor.name, toString(*tensor.type), {boundsText(tensor.type->shape), Style::Faint}};
}

std::vector<Table::Cell> rowOf(const std::string& condition) {
    return {condition};
}

template <class Item>
std::string section(std::string_view title, const std::vector<Item>& items, bool all) {
    if (items.empty()) {
        return "";
    }
    const std::size_t shown = all ? items.size() : std::min(items.size(), kShownRows);
    Table table;
    for (const Item& item : std::span(items).first(shown)) {
        table.add(rowOf(item));
    }
    return fmt::format("{}\n{}{}", styled(title, Style::Heading), table.text(),
                       omissionText(items.size() - shown));
}

std::string shapesText(const ShapeReport& report, bool all) {
    std::set<std::string> listed;
    for (const ShapedTensor& tensor : concatenated(report.inputs, report.outputs)) {
        listed.insert(tensor.name);
    }
    ShapedTensors inner = report.tensors;
    std::erase_if(inner, [&](const ShapedTensor& tensor) {
        return listed.contains(tensor.name) || (tensor.isConstant && !all);
    });
    return section("Inputs", report.inputs, all) + section("Outputs", report.outputs, all) +
           section("Conditions", report.conditions, all) + section("Tensors", inner, all);
}

ExitCode printShapes(const CommandLine& line) {
    ConvertOptions options = line.modelOptions();
    options.input = line.operands(1, "one model").front();
    const ShapeReport report = inferModelShapes(options);
    ConvertReport verdict{.diagnostics = report.diagnostics};
    verdict.hints = hintsFor(options, verdict);

    std::cerr << diagnosticsText(verdict);
    if (line.has("json")) {
        Json document = verdictJson(verdict);
        document["inputs"] = shapedJson(report.inputs);
        document["outputs"] = shapedJson(report.outputs);
        document["symbols"] = symbolsJson(report.symbols);
        document["conditions"] = report.conditions;
        document["program"] = report.program;
        document["tensors"] = shapedJson(report.tensors);
        std::cout << jsonText(document);
    } else if (line.has("program")) {
        for (const std::string& statement : report.program) {
            // The names in it are escaped already, so their backslashes stay single.
            std::cout << boost::replace_all_copy(printable(statement), "\\\\", "\\") << '\n';
        }
    } else {
        std::cout << shapesText(report, line.has("all"));
    }
    return exitCodeFor(verdict);
}

} // namespace

Command shapesCommand() {
    return {"shapes", "Print every tensor's shape, in terms of the inputs' sizes", kSyntax,
            printShapes};
}

} // namespace circlet::cli
