// Runs the cases in test/passes/PASS/RULE.ir. Each is an input for `circlet opt` whose comments
// hold the flags and the expected text. With CIRCLET_UPDATE set, the expected text is written anew.
#include "apps/library/convert.h"
#include "apps/library/io/text_file.h"
#include "ir/text/text.h"
#include "passes/pipeline.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace circlet::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kCommand = "# circlet opt ";
constexpr std::string_view kExpected = "# gives:\n";

/// Each flag of a case has one value. A profile's file lies in the case's `folder`.
PartialConversion run(const std::string& text, const fs::path& folder) {
    REQUIRE(text.starts_with(kCommand));
    std::istringstream words(text.substr(kCommand.size(), text.find('\n') - kCommand.size()));
    ConvertOptions options{.verifyEach = true};
    std::vector<std::string> passNames;
    for (std::string flag, value; words >> flag >> value;) {
        if (flag == "--passes") {
            passNames = splitAtCommas({value});
        } else if (flag == "--rules") {
            const auto names = splitAtCommas({value});
            options.passes.onlyRules = {names.begin(), names.end()};
        } else if (value.ends_with(".toml")) {
            options.profile = (folder / value).string();
        } else {
            const auto option =
                std::ranges::find(modelOptions(), flag.substr(2), &ModelOption::name);
            REQUIRE(option != modelOptions().end());
            option->apply({value}, options);
        }
    }
    return applyPasses(parseGraph(text), passNames, options);
}

std::string commentedOut(const std::string& text) {
    std::istringstream lines(text);
    std::string comment;
    for (std::string line; std::getline(lines, line);) {
        comment += "# " + line + "\n";
    }
    return comment;
}

bool hasFired(const ConvertReport& report, const std::string& pass, const std::string& rule) {
    return std::ranges::any_of(report.steps, [&](const passes::StepStatistics& step) {
        return step.name == pass && step.firings.contains(rule);
    });
}

/// A rule that is missing from its pass's table would escape the options, and these tests.
void checkFiringsAreListed(const ConvertReport& report) {
    for (const passes::StepStatistics& step : report.steps) {
        const auto table = passes::pipeline()[passes::positionOf(step.name)].rules;
        const passes::Rules rules = table ? table() : passes::Rules();
        for (const auto& firing : step.firings) {
            CAPTURE(firing.first);
            CHECK(std::ranges::count(rules, firing.first, &passes::Rule::name) > 0);
        }
    }
}

void checkCase(const fs::path& path) {
    const std::string text = readTextFile(path);
    const auto [report, graph] = run(text, path.parent_path());
    for (const Diagnostic& diagnostic : report.diagnostics.sorted()) {
        CHECK_MESSAGE(describe(diagnostic.reason).severity == Severity::Warning,
                      diagnostic.message);
    }
    CHECK(hasFired(report, path.parent_path().filename(), path.stem()));
    checkFiringsAreListed(report);

    const std::string actual =
        text.substr(0, text.find(kExpected)) + std::string(kExpected) + commentedOut(toText(graph));
    if (std::getenv("CIRCLET_UPDATE")) {
        writeTextFile(path, actual);
    } else {
        CHECK(actual == text);
    }
}

std::vector<fs::path> allCases() {
    std::vector<fs::path> paths;
    for (const fs::path& path : fs::recursive_directory_iterator(CIRCLET_RULE_CASES)) {
        if (path.extension() == ".ir") {
            paths.push_back(path);
        }
    }
    return paths;
}

TEST_CASE("each case fires its rule and gives its text") {
    for (const fs::path& path : allCases()) {
        const std::string name = path.string();
        CAPTURE(name);
        CHECK_NOTHROW(checkCase(path));
    }
}

TEST_CASE("each rule has a case") {
    const std::vector<fs::path> paths = allCases();
    for (const passes::ListedRule& listed : passes::allRules()) {
        const std::string rule(listed.rule.name);
        CAPTURE(rule);
        CHECK(
            std::ranges::any_of(paths, [&](const fs::path& path) { return path.stem() == rule; }));
    }
}

} // namespace
} // namespace circlet::test
