#include "apps/library/report/entries.h"

#include <tuple>

namespace circlet {

std::vector<ReportEntry> entriesOf(const ConvertReport& report) {
    std::vector<ReportEntry> entries;
    std::map<std::tuple<Reason, std::string, std::string>, std::size_t> byCause;
    std::set<std::pair<std::size_t, std::string>> listed;
    for (const Diagnostic& found : report.diagnostics.sorted()) {
        std::size_t index = entries.size();
        if (report.meaningOf(found.reason).severity != Severity::Warning) {
            index = byCause.try_emplace({found.reason, found.origin.op, found.message}, index)
                        .first->second;
        }
        if (index == entries.size()) {
            entries.push_back({found});
        }
        // A node in an unrolled loop is found once for each iteration.
        if (!found.origin.op.empty() && listed.emplace(index, found.origin.node).second) {
            entries[index].nodes.push_back(found.origin.node);
        }
    }
    return entries;
}

} // namespace circlet
