#pragma once

#include "apps/library/convert.h"

namespace circlet {

/// A line of a report. The blockers that say the same of one operator have one cause, and share it.
struct ReportEntry {
    Diagnostic first;
    std::vector<std::string> nodes; ///< All that it is about, in the model's order.
};

/// Grouped by reason, then in the model's order.
std::vector<ReportEntry> entriesOf(const ConvertReport& report);

} // namespace circlet
