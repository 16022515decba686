#pragma once

#include "frontend/graph/datum.h"
#include "frontend/graph/onnx_node.h"

#include <array>
#include <set>

namespace circlet::frontend {

/// The values of a node's outputs, in order. Trailing ones that the node does not want may be
/// left out.
struct Results {
    Results(const Expr& single) : values{single} {}
    Results(Exprs all) : values(std::move(all)) {}
    Results(Data all) : data(std::move(all)) {}

    Exprs values;
    Data data; ///< In place of `values`, from the ops that may give sequences and optionals.
};

/// One row of a family's table.
struct Importer {
    std::string_view op;
    std::int64_t since;                ///< The first opset that it understands.
    Results (*import)(OnnxNode& node); ///< Null in a row that only states limits.
    std::string_view domain = "";
    std::string_view limits = ""; ///< What is refused, as `circlet ops` and the manual say it.
    bool learned = false;         ///< See Origin::learned.
};

inline Importer limited(Importer row, std::string_view limits) {
    row.limits = limits;
    return row;
}

/// For an op whose constants are learned weights, which `--weights` may round.
inline Importer layer(Importer row) {
    row.learned = true;
    return row;
}

using Importers = std::vector<Importer>;

// One table for each family of ops in ops/.
Importers activationImporters();
Importers attentionImporters();
Importers bitwiseImporters();
Importers codeBookImporters();
Importers controlFlowImporters();
Importers convolutionImporters();
Importers einsumImporters();
Importers fusedImporters();
Importers generatorImporters();
Importers gatherImporters();
Importers mathImporters();
Importers matrixImporters();
Importers mlImporters();
Importers normalizationImporters();
Importers poolingImporters();
Importers qlinearImporters();
Importers quantizationImporters();
Importers randomImporters();
Importers recurrentImporters();
Importers reductionImporters();
Importers resizeImporters();
Importers retiredImporters();
Importers gridSampleImporters();
Importers scatterImporters();
Importers selectionImporters();
Importers sequenceImporters();
Importers shapeImporters();
Importers signalImporters();
Importers slicingImporters();
Importers trigonometryImporters();

struct Domain {
    std::string_view name;
    std::int64_t newestOpset;
};
inline constexpr auto kDomains = std::to_array<Domain>(
    {{"", 29}, {"ai.onnx.ml", 5}, {"ai.onnx.preview", 1}, {"com.microsoft", 1}});

/// Sorted by domain, op and opset.
const Importers& allImporters();
/// The ops that opsets newer than libonnx add, or change in a way that an importer cannot see.
std::set<std::string> redefinedOperators(std::string_view domain);
/// Whether the op is one of those at `opset`, and has no row for its new definition.
bool isRedefined(std::string_view domain, std::string_view op, std::int64_t opset);
/// The row with the latest `since` that is not after `opset`, or null. Refuses a redefined op.
const Importer* findImporter(std::string_view domain, std::string_view op, std::int64_t opset);
/// What an operator's importer refuses; empty if nothing of note.
std::string_view limitsOf(std::string_view domain, std::string_view op);
bool isLayer(std::string_view domain, std::string_view op);
/// Nothing for a domain that circlet does not know.
std::optional<std::int64_t> newestOpset(std::string_view domain);

} // namespace circlet::frontend
