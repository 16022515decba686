#include "frontend/catalog/catalog.h"

#include "frontend/catalog/importers.h"

#include <onnx/defs/schema.h>

#include <algorithm>
#include <set>
#include <utility>

namespace circlet::frontend {
namespace {

const onnx::OpSchema* schemaOf(const Domain& domain, const std::string& op, std::int64_t opset) {
    return onnx::OpSchemaRegistry::Schema(op, static_cast<int>(opset), std::string(domain.name));
}

bool converts(const Domain& domain, const std::string& op, std::int64_t opset) {
    if (isRedefined(domain.name, op, opset)) {
        return false;
    }
    const onnx::OpSchema* schema = schemaOf(domain, op, opset);
    return findImporter(domain.name, op, opset) ||
           (schema && (schema->HasFunction() || schema->HasContextDependentFunction()));
}

std::set<std::string> operatorsOf(const Domain& domain) {
    std::set<std::string> names;
    for (const onnx::OpSchema& schema : onnx::OpSchemaRegistry::get_all_schemas()) {
        if (schema.domain() == domain.name) {
            names.insert(schema.Name());
        }
    }
    for (const Importer& row : allImporters()) {
        if (row.domain == domain.name) {
            names.emplace(row.op);
        }
    }
    names.merge(redefinedOperators(domain.name));
    return names;
}

CatalogEntry entryFor(const Domain& domain, const std::string& op) {
    CatalogEntry entry{.op = op, .limits = limitsOf(domain.name, op)};
    for (std::int64_t opset = 1; opset <= domain.newestOpset; ++opset) {
        if (converts(domain, op, opset)) {
            entry.first = entry.first.value_or(opset);
            entry.last = opset;
        }
    }
    return entry;
}

} // namespace

std::vector<CatalogDomain> operatorCatalog() {
    std::vector<CatalogDomain> catalog;
    for (const Domain& domain : kDomains) {
        CatalogDomain part{.name = domain.name.empty() ? "ai.onnx" : domain.name};
        for (const std::string& op : operatorsOf(domain)) {
            part.entries.push_back(entryFor(domain, op));
        }
        catalog.push_back(std::move(part));
    }
    return catalog;
}

} // namespace circlet::frontend
