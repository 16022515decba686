#include "frontend/catalog/importers.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <tuple>

namespace circlet::frontend {
namespace {

struct Redefinition {
    std::string_view op;
    std::int64_t opset;
};

// The redefined ops of the standard domain. The other changes in these opsets add types, attributes
// and values of attributes, which refuse a node unless its importer reads them.
constexpr auto kRedefinitions = std::to_array<Redefinition>({
    {"BitShift", 28},
    {"DequantizePacked", 29},
    {"Gemm", 29},
    {"GroupedMatMul", 29},
    {"HammingWindow", 29},
    {"LinearAttention", 29},
    {"LogCumSumExp", 29},
    {"Mod", 28},
    {"Pack", 29},
    {"Unpack", 29},
});

auto keyOf(const Importer& row) {
    return std::tuple(row.domain, row.op, row.since);
}

Importers sortedImporters() {
    Importers rows;
    for (const auto family : {
             activationImporters,    attentionImporters, bitwiseImporters,   controlFlowImporters,
             convolutionImporters,   einsumImporters,    fusedImporters,     generatorImporters,
             gatherImporters,        mathImporters,      matrixImporters,    mlImporters,
             normalizationImporters, poolingImporters,   qlinearImporters,   quantizationImporters,
             randomImporters,        recurrentImporters, reductionImporters, resizeImporters,
             gridSampleImporters,    scatterImporters,   selectionImporters, sequenceImporters,
             shapeImporters,         signalImporters,    slicingImporters,   trigonometryImporters,
             codeBookImporters,      retiredImporters,
         }) {
        rows = concatenated(std::move(rows), family());
    }
    std::ranges::sort(rows, {}, keyOf);
    return rows;
}

const Importer* latestRow(std::string_view domain, std::string_view op, std::int64_t opset) {
    const Importers& rows = allImporters();
    const auto after = std::ranges::upper_bound(rows, std::tuple(domain, op, opset), {}, keyOf);
    if (after == rows.begin()) {
        return nullptr;
    }
    const Importer& row = *std::prev(after);
    return row.domain == domain && row.op == op ? &row : nullptr;
}

} // namespace

const Importers& allImporters() {
    static const Importers kRows = sortedImporters();
    return kRows;
}

std::set<std::string> redefinedOperators(std::string_view domain) {
    std::set<std::string> names;
    if (domain.empty()) {
        for (const Redefinition& change : kRedefinitions) {
            names.emplace(change.op);
        }
    }
    return names;
}

bool isRedefined(std::string_view domain, std::string_view op, std::int64_t opset) {
    const auto* change = std::ranges::find(kRedefinitions, op, &Redefinition::op);
    if (!domain.empty() || change == kRedefinitions.end() || opset < change->opset) {
        return false;
    }
    const Importer* row = latestRow(domain, op, opset);
    return !row || row->since < change->opset;
}

const Importer* findImporter(std::string_view domain, std::string_view op, std::int64_t opset) {
    if (isRedefined(domain, op, opset)) {
        fail(Reason::UnsupportedOpset, "circlet cannot convert {} as opset {} defines it", op,
             opset);
    }
    const Importer* row = latestRow(domain, op, opset);
    return row && row->import ? row : nullptr;
}

std::string_view limitsOf(std::string_view domain, std::string_view op) {
    const Importer* row = latestRow(domain, op, std::numeric_limits<std::int64_t>::max());
    return row ? row->limits : "";
}

bool isLayer(std::string_view domain, std::string_view op) {
    const Importer* row = latestRow(domain, op, std::numeric_limits<std::int64_t>::max());
    return row && row->learned;
}

std::optional<std::int64_t> newestOpset(std::string_view domain) {
    const auto* found = std::ranges::find(kDomains, domain, &Domain::name);
    return found != kDomains.end() ? std::optional(found->newestOpset) : std::nullopt;
}

} // namespace circlet::frontend
