#include "apps/cli/arguments.h"
#include "apps/cli/report_json.h"
#include "apps/library/io/text_file.h"
#include "apps/library/report/page.h"
#include "ir/support/error.h"

#include <nlohmann/json.hpp>

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Make an HTML page of its data in JSON.\n"
                   "'circlet quantize' runs this; what it reads may change with any version.",
    .usage = "page DATA.json -o OUT",
    .flags = {{"output", "OUT", "the file to write", 'o'}, kJsonFlag},
    .closing = R"(Exit codes:
  0  written
  2  a bad file or bad usage

Example:
  circlet page data.json -o page.html
)",
};

ExitCode writePage(const CommandLine& line) {
    const std::string& path = line.operands(1, "one file of data").front();
    const auto data = nlohmann::json::parse(readTextFile(path), nullptr, false);
    if (!data.is_object() || !line.has("output")) {
        fail(Reason::BadUsage, "expected a JSON object in '{}', and an output", path);
    }
    writeTextFile(line.value("output"), dataToHtml(data));
    if (line.has("json")) {
        std::cout << jsonText(verdictJson({}));
    }
    return ExitCode::Success;
}

} // namespace

Command pageCommand() {
    return {"page", "Make the page of quantize --report from its data", kSyntax, writePage};
}

} // namespace circlet::cli
