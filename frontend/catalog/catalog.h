#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace circlet::frontend {

/// An ONNX operator, and the opsets in which circlet converts it.
struct CatalogEntry {
    std::string op;
    std::optional<std::int64_t> first; ///< Nothing if it never converts.
    std::int64_t last = 0;
    std::string_view limits;
};

struct CatalogDomain {
    std::string_view name;
    std::vector<CatalogEntry> entries; ///< By name.
};

/// Every operator that libonnx or an importer knows, found by asking as a conversion does.
std::vector<CatalogDomain> operatorCatalog();

} // namespace circlet::frontend
