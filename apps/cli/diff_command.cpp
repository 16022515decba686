#include "apps/cli/arguments.h"
#include "apps/cli/listing_report.h"
#include "apps/library/listing/open.h"

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Compare two converted files: their interfaces, operators and weights.",
    .usage = "diff A B [OPTIONS]",
    .flags = {kJsonFlag},
    .closing = R"(Exit codes:
  0  the files are the same
  1  they differ
  2  a bad file or bad usage

Example:
  circlet diff released/bert.circle bert.circle
)",
};

ExitCode compareFiles(const CommandLine& line) {
    const Arguments& files = line.operands(2, "two converted files");
    backend::Listing before = openListing(files[0]);
    backend::Listing after = openListing(files[1]);
    backend::hashData(before);
    backend::hashData(after);
    const Comparison comparison = compare(before, after);
    std::cout << (line.has("json") ? comparisonJson(comparison) : comparisonText(comparison));
    return comparison.same ? ExitCode::Success : ExitCode::Refused;
}

} // namespace

Command diffCommand() {
    return {"diff", "Compare two converted files", kSyntax, compareFiles};
}

} // namespace circlet::cli
