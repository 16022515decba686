#include "apps/cli/arguments.h"
#include "apps/cli/pipeline_text.h"
#include "apps/cli/report_text.h"
#include "apps/library/io/text_file.h"
#include "ir/support/error.h"
#include "ir/support/spelling.h"
#include "ir/text/text.h"
#include "passes/pipeline.h"

#include <algorithm>
#include <iostream>
#include <sstream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Run passes on the text that `circlet dump --format ir` prints.",
    .usage = "opt FILE [--passes A,B] [OPTIONS]\n       circlet opt --list TABLE",
    .flags =
        {
            {"passes", "A,B", "the passes to run, in this order", 0, true},
            {"rules", "R,S", "let only these rules fire", 0, true},
            {"stats", "", "print each pass's time and firings to standard error"},
            {"list", "TABLE", "print the stages, passes or rules, in Markdown"},
        },
    .takesModelOptions = true,
    .closing = R"(FILE may be - for standard input.

Exit codes:
  0  printed
  1  a pass found a blocker
  2  bad text or bad usage

Example:
  circlet dump model.onnx --after infer-shapes --format ir | circlet opt - --passes simplify
)",
};

Graph readGraph(const std::string& path) {
    std::ostringstream piped;
    if (path == "-") {
        piped << std::cin.rdbuf();
    }
    try {
        return parseGraph(path == "-" ? piped.str() : readTextFile(path));
    } catch (const Error& error) {
        if (error.reason() != Reason::MalformedModel) {
            throw;
        }
        // That reason's hint is to export the model again.
        fail(Reason::BadUsage, "{}, {}", path == "-" ? "standard input" : path, error.what());
    }
}

void requireNoImportOption(const CommandLine& line) {
    for (const std::string_view flag : {"dim", "shape", "value", "entry", "inputs", "outputs",
                                        "functions", "custom", "unroll", "keep-loops"}) {
        if (line.has(flag)) {
            fail(Reason::BadUsage, "--{} acts on the import, so give it to `circlet dump`", flag);
        }
    }
}

passes::NameSet rulesNamed(const Arguments& names) {
    Arguments known;
    for (const passes::ListedRule& listed : passes::allRules()) {
        known.emplace_back(listed.rule.name);
    }
    for (const std::string& name : names) {
        if (std::ranges::find(known, name) == known.end()) {
            fail(Reason::BadUsage, "there is no rule '{}'{}", name, suggestion(name, known));
        }
    }
    return {names.begin(), names.end()};
}

ExitCode printTable(const CommandLine& line) {
    line.operands(0, "no file with --list");
    const std::string table = line.choice("list", {"stages", "passes", "rules"});
    if (table == "stages") {
        std::cout << stagesTable();
    } else {
        std::cout << (table == "passes" ? passesTable() : rulesTable());
    }
    return ExitCode::Success;
}

ExitCode transformText(const CommandLine& line) {
    if (line.has("list")) {
        return printTable(line);
    }
    requireNoImportOption(line);
    ConvertOptions options = line.modelOptions();
    options.passes.onlyRules = rulesNamed(splitAtCommas(line.values("rules")));
    const auto [report, graph] = applyPasses(readGraph(line.operands(1, "one file").front()),
                                             splitAtCommas(line.values("passes")), options);
    std::cerr << diagnosticsText(report) << (line.has("stats") ? stepsText(report) : "");
    if (!graph.nodes.empty()) {
        std::cout << toText(graph);
    }
    return exitCodeFor(report);
}

} // namespace

Command optCommand() {
    return {"opt", "Run passes on the text of the IR, or list the passes and their rules", kSyntax,
            transformText};
}

} // namespace circlet::cli
