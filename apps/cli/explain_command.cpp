// The manual's page of codes is part of the program, so each code is explained in one place.
#include "apps/cli/arguments.h"
#include "apps/cli/terminal.h"
#include "ir/support/error.h"
#include "ir/support/spelling.h"
#include "manual.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace circlet::cli {
namespace {

/// A row of one of the page's tables.
struct Entry {
    std::string section;
    std::string code;
    std::string meaning;
    std::string advice;
    std::string_view page; ///< The one that the advice links to, if the program holds it.
};

/// Drops the marks of code, and the targets of links.
std::string plainText(std::string markdown) {
    for (std::size_t middle = markdown.find("]("); middle != std::string::npos;
         middle = markdown.find("](")) {
        markdown.erase(middle, markdown.find(')', middle) + 1 - middle);
        markdown.erase(markdown.rfind('[', middle), 1);
    }
    std::erase(markdown, '`');
    return boost::trim_copy(markdown);
}

std::string_view linkedPage(std::string_view markdown) {
    for (const auto& [name, text] : kManual) {
        if (markdown.find(fmt::format("]({}.md", name)) != std::string_view::npos) {
            return text;
        }
    }
    return {};
}

std::vector<Entry> readEntries() {
    std::vector<std::string> lines;
    boost::split(lines, kManual.at("reasons"), boost::is_any_of("\n"));
    std::vector<Entry> entries;
    std::string section;
    for (const std::string& line : lines) {
        if (line.starts_with("## ")) {
            section = plainText(line.substr(3));
        } else if (line.starts_with("| `")) {
            std::vector<std::string> cells;
            boost::split(cells, line, boost::is_any_of("|"));
            entries.push_back({section, plainText(cells.at(1)), plainText(cells.at(2)),
                               plainText(cells.at(3)), linkedPage(cells.at(3))});
        }
    }
    return entries;
}

Arguments allCodes() {
    Arguments codes;
    for (const Entry& entry : readEntries()) {
        if (std::ranges::find(codes, entry.code) == codes.end()) {
            codes.push_back(entry.code);
        }
    }
    return codes;
}

const Syntax kSyntax{
    .description = "Explain the code of a blocker or a warning, or list all codes.",
    .usage = "explain [CODE]",
    .closing = R"(Example:
  circlet explain dynamic-shape
)",
    .operandChoices = allCodes,
};

std::string listText() {
    Table table;
    for (const Entry& entry : readEntries()) {
        table.add({entry.code, entry.meaning});
    }
    return table.text(0);
}

/// A loss has two entries: as a refusal, and as a warning.
std::string entriesText(const std::string& code) {
    std::string text;
    for (const Entry& entry : readEntries()) {
        if (entry.code == code) {
            text += fmt::format("{}{} ({})\n  {}.\n  What to do: {}.\n", text.empty() ? "" : "\n",
                                styled(code, Style::Heading), entry.section, entry.meaning,
                                entry.advice);
            text += entry.page.empty() ? "" : fmt::format("\n{}", entry.page);
        }
    }
    if (text.empty()) {
        fail(Reason::BadUsage, "there is no code '{}'{}", code, suggestion(code, allCodes()));
    }
    return text;
}

ExitCode explain(const CommandLine& line) {
    if (line.operands().empty()) {
        std::cout << listText();
    } else {
        // A report prints the code in brackets, and users copy those too.
        const std::string& given = line.operands(1, "one code").front();
        std::cout << entriesText(boost::trim_copy_if(given, boost::is_any_of("[] ")));
    }
    return ExitCode::Success;
}

} // namespace

Command explainCommand() {
    return {"explain", "Explain the code of a blocker or a warning", kSyntax, explain};
}

} // namespace circlet::cli
