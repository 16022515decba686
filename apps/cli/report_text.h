#pragma once

#include "apps/cli/command.h"
#include "apps/library/report/entries.h"

namespace circlet::cli {

ExitCode exitCodeFor(const ConvertReport& report);

std::string summaryText(const ConvertOptions& options, const ConvertReport& report);
/// Every blocker and warning, grouped by cause. Empty if there are none.
std::string diagnosticsText(const ConvertReport& report, std::FILE* stream = stderr);

/// The line that ends a list which was cut short. Empty if `count` is 0.
std::string omissionText(std::size_t count);

/// The time of each step, and under it the rules that fired.
std::string stepsText(const ConvertReport& report);

/// The nodes, if there are any, and the message. It is not yet printable.
std::string entryLine(const ReportEntry& entry);

} // namespace circlet::cli
