#include "apps/cli/listing_report.h"
#include "apps/cli/report_json.h"

#include <nlohmann/json.hpp>

#include <array>

namespace circlet::cli {
namespace {

using namespace backend;

template <class Items, class Convert>
Json listOf(const Items& items, Convert convert) {
    Json list = Json::array();
    for (const auto& item : items) {
        list.push_back(convert(item));
    }
    return list;
}

template <class... Choices>
Json heldBy(const std::variant<Choices...>& value) {
    return std::visit([](const auto& held) { return Json(held); }, value);
}

Json tensorJson(const ListedTensor& tensor) {
    Json entry{
        {"name", tensor.label},
        {"dtype", tensor.dtype},
        {"shape", listOf(tensor.shape, [](const auto& dim) { return heldBy(dim); })},
    };
    if (const auto& [scales, zeroPoints, axis] = tensor.quantization; !scales.empty()) {
        entry["quantization"] = {{"scales", scales}, {"zero_points", zeroPoints}, {"axis", axis}};
    }
    if (tensor.data) {
        entry["bytes"] = tensor.data->contents.byteSize();
        entry["hash"] = hashText(tensor.data->hash);
    }
    return entry;
}

Json graphJson(const ListedGraph& graph) {
    const auto nameAt = [&](TensorIndex index) {
        return index == kOmitted ? Json() : Json(graph.tensors[index].label);
    };
    const auto operatorJson = [&](const ListedOperator& op) {
        Json options = Json::object();
        for (const auto& [name, value] : op.options) {
            options[name] = heldBy(value);
        }
        return Json{
            {"op", op.name},
            {"scope", op.scope},
            {"options", options},
            {"inputs", listOf(op.inputs, nameAt)},
            {"outputs", listOf(op.outputs, nameAt)},
        };
    };
    return {
        {"name", graph.label},
        {"inputs", listOf(graph.inputs, nameAt)},
        {"outputs", listOf(graph.outputs, nameAt)},
        {"operators", listOf(graph.operators, operatorJson)},
        {"tensors", listOf(graph.tensors, tensorJson)},
    };
}

Json withTotals(Json entry, const Totals& totals) {
    entry["ops"] = totals.ops;
    entry["bytes"] = totals.bytes;
    entry["multiply_adds"] = totals.multiplyAdds;
    return entry;
}

Json changeJson(const Change& change) {
    return {{"subject", change.subject}, {"before", change.before}, {"after", change.after}};
}

Json operatorChangeJson(const OperatorChange& change) {
    constexpr std::array kKinds{"removed", "added", "changed"};
    return {
        {"kind", kKinds.at(static_cast<std::size_t>(change.kind))},
        {"scope", change.scope},
        {"op", change.op},
        {"result", change.result},
        {"details", listOf(change.details, changeJson)},
    };
}

Json weightChangeJson(const WeightChange& change) {
    Json entry{{"name", change.name}, {"before", change.typeBefore}, {"after", change.typeAfter}};
    if (change.distance) {
        entry["elements"] = change.distance->elements;
        entry["different"] = change.distance->different;
        entry["greatest"] = change.distance->greatest;
        entry["relative"] = change.distance->relative;
    }
    return entry;
}

} // namespace

std::string listingJson(const Listing& listing) {
    return jsonText(
        {{"format", listing.format}, {"subgraphs", listOf(listing.subgraphs, graphJson)}});
}

std::string summaryJson(const Summary& summary) {
    Json document = withTotals(Json::object(), summary.totals);
    document["dynamic"] = summary.hasDynamicSizes;
    document["options"] = summary.flags;
    document["operators"] = listOf(summary.operators, [](const auto& entry) {
        return withTotals({{"op", entry.first}}, entry.second);
    });
    document["scopes"] = listOf(summary.scopes, [](const Summary::Scope& scope) {
        return withTotals({{"scope", scope.path}}, scope.totals);
    });
    return jsonText(document);
}

std::string comparisonJson(const Comparison& comparison) {
    return jsonText({
        {"same", comparison.same},
        {"interface", listOf(comparison.interface, changeJson)},
        {"counts", listOf(comparison.counts, changeJson)},
        {"operators", listOf(comparison.operators, operatorChangeJson)},
        {"weights", listOf(comparison.weights, weightChangeJson)},
    });
}

} // namespace circlet::cli
