#pragma once

#include "apps/library/convert.h"
#include "apps/library/report/page.h"

namespace circlet {

/// What `check` has found of one ONNX node.
struct Finding {
    Page::Mark mark = Page::Mark::Fine;
    std::set<std::string> codes;
    std::vector<Diagnostic> diagnostics;
};

/// One for each of the report's nodes.
std::vector<Finding> findingsOf(const ConvertReport& report);

/// Finds the node that gives a tensor, in the reader's own graph or in one around it.
class Producers {
public:
    explicit Producers(const std::vector<SourceNode>& nodes);

    /// None for an input or an initializer.
    std::optional<std::size_t> of(const SourceTensor& input, const SourceNode& reader) const;

private:
    const std::vector<SourceNode>& nodes_;
    std::map<std::pair<std::optional<std::size_t>, std::string_view>, std::size_t> byName_;
};

} // namespace circlet
