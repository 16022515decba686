#include "apps/library/listing/listing_page.h"

#include "apps/library/listing/summary.h"
#include "apps/library/listing/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace circlet {
namespace {

using namespace backend;
using Indices = std::vector<TensorIndex>;

/// Weights are not read, so only the constants that are shown by value have their data here.
std::string tensorLine(const ListedTensor& tensor) {
    const std::string data = dataText(tensor);
    return fmt::format("{}  {}{}", tensor.label, typeText(tensor),
                       data.starts_with('#') ? ", constant" : data);
}

std::string joined(const ListedGraph& graph, const Indices& indices,
                   std::string (*textOf)(const ListedTensor&), std::string_view separator) {
    std::vector<std::string> parts;
    for (const TensorIndex index : indices) {
        parts.push_back(index == kOmitted ? "_" : textOf(graph.tensors[index]));
    }
    return fmt::to_string(fmt::join(parts, separator));
}

class RowWriter {
public:
    explicit RowWriter(std::vector<Page::Row>& rows) : rows_(rows) {}

    /// `scope` goes around the operators' own.
    void add(const ListedGraph& graph, const std::string& scope) {
        std::map<TensorIndex, std::size_t> producers;
        for (const ListedOperator& op : graph.operators) {
            Page::Row row = rowOf(op, graph);
            row.scope = scope + (scope.empty() || op.scope.empty() ? "" : "/") + op.scope;
            for (const TensorIndex input : op.inputs) {
                if (input != kOmitted && producers.contains(input)) {
                    row.sources.push_back(producers.at(input));
                }
            }
            for (const TensorIndex output : op.outputs) {
                producers[output] = rows_.size();
            }
            rows_.push_back(std::move(row));
        }
    }

private:
    Page::Row rowOf(const ListedOperator& op, const ListedGraph& graph) {
        const bool hasResult = !op.outputs.empty() && op.outputs.front() != kOmitted;
        return {.name = hasResult ? graph.tensors[op.outputs.front()].label : op.name,
                .mark = op.name == "placeholder" ? Page::Mark::Blocked : Page::Mark::None,
                .cells = {op.name, joined(graph, op.outputs, shapeText, ", "),
                          newWeightBytes(op, graph), op.multiplyAdds},
                .details = {{"ONNX node", op.origin},
                            {"Inputs", joined(graph, op.inputs, tensorLine, "\n")},
                            {"Outputs", joined(graph, op.outputs, tensorLine, "\n")},
                            {"Options", attributesText(op.options)}}};
    }

    /// A shared constant counts for its first reader.
    double newWeightBytes(const ListedOperator& op, const ListedGraph& graph) {
        double bytes = 0;
        for (const TensorIndex input : op.inputs) {
            const auto* data = input == kOmitted ? nullptr : &graph.tensors[input].data;
            if (data && *data && counted_.insert((*data)->buffer).second) {
                bytes += static_cast<double>((*data)->contents.byteSize());
            }
        }
        return bytes;
    }

    std::vector<Page::Row>& rows_;
    std::set<std::size_t> counted_;
};

} // namespace

Page listingPage(const Listing& listing) {
    using enum Page::Column::Kind;
    Page page{
        .columns = {{"Operator"}, {"Result"}, {"Weight bytes", Count}, {"Multiply-adds", Count}}};
    RowWriter writer(page.rows);
    for (const ListedGraph& graph : listing.subgraphs) {
        const bool isMain = &graph == &listing.subgraphs.front();
        std::string scope = isMain ? "" : graph.label;
        std::ranges::replace(scope, '/', '.');
        writer.add(graph, scope);
        if (isMain) {
            page.summary = {"Inputs: " + joined(graph, graph.inputs, tensorLine, ", "),
                            "Outputs: " + joined(graph, graph.outputs, tensorLine, ", ")};
        }
    }
    if (const Summary summary = summarize(listing); !summary.flags.empty()) {
        page.summary.push_back(fmt::format("Converted with {}", fmt::join(summary.flags, " ")));
    }
    return page;
}

} // namespace circlet
