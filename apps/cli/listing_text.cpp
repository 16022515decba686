#include "apps/cli/listing_report.h"
#include "apps/cli/terminal.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace circlet::cli {
namespace {

constexpr std::ptrdiff_t kShownScopes = 40;
constexpr std::size_t kShownChanges = 20;

Table::Cell number(std::string text, Style style = Style::Plain) {
    return {std::move(text), style, Table::Align::Right};
}

std::string amountText(double amount) {
    constexpr std::string_view kPrefixes = "kMGTP";
    std::size_t thousands = 0;
    for (; amount >= 1000 && thousands < kPrefixes.size(); amount /= 1000) {
        ++thousands;
    }
    return thousands == 0 ? fmt::format("{:.0f}", amount)
                          : fmt::format("{:.1f} {}", amount, kPrefixes[thousands - 1]);
}

void addHeading(Table& table, const char* subject) {
    table.add({{subject, Style::Heading},
               number("ops", Style::Heading),
               number("weights", Style::Heading),
               number("multiply-adds", Style::Heading)});
}

void addTotals(Table& table, std::string label, const Totals& totals) {
    table.add({std::move(label), number(std::to_string(totals.ops)),
               number(totals.bytes > 0 ? sizeText(totals.bytes) : ""),
               number(totals.multiplyAdds > 0 ? amountText(totals.multiplyAdds) : "")});
}

/// As many levels as fit, and at least the outermost.
int shownDepth(const std::vector<Summary::Scope>& scopes) {
    const auto countTo = [&](int depth) {
        return std::ranges::count_if(scopes,
                                     [&](const auto& scope) { return scope.depth <= depth; });
    };
    int depth = 1;
    while (countTo(depth) < std::ssize(scopes) && countTo(depth + 1) <= kShownScopes) {
        ++depth;
    }
    return depth;
}

std::string omissionText(std::size_t total, std::size_t shown) {
    return total > shown ? fmt::format("  ... and {} more; --json lists them all\n", total - shown)
                         : "";
}

std::string flagsText(const std::vector<std::string>& flags) {
    const std::string line = fmt::to_string(fmt::join(flags, " "));
    return flags.empty() ? "" : fmt::format("\nConverted with {}\n", printable(line));
}

std::string sectionText(std::string_view title, const std::string& lines, std::size_t total) {
    return total == 0
               ? ""
               : styled(title, Style::Heading) + "\n" + lines + omissionText(total, kShownChanges);
}

template <class T>
std::span<const T> shownPart(const std::vector<T>& items) {
    return std::span(items).first(std::min(items.size(), kShownChanges));
}

std::string changeText(const std::string& before, const std::string& after) {
    return fmt::format("{} -> {}", before.empty() ? "none" : before,
                       after.empty() ? "none" : after);
}

std::string changeLines(const std::vector<Change>& changes, std::size_t indent = 2) {
    Table table;
    for (const auto& [subject, before, after] : shownPart(changes)) {
        table.add({subject, changeText(before, after)});
    }
    return table.text(indent);
}

std::string operatorLines(const std::vector<OperatorChange>& changes) {
    // In the order of OperatorChange::Kind.
    constexpr std::array kMarks{std::pair{"-", Style::Bad}, std::pair{"+", Style::Good},
                                std::pair{"~", Style::Warning}};
    std::string text;
    const std::string* scope = nullptr;
    for (const OperatorChange& change : shownPart(changes)) {
        if (!scope || *scope != change.scope) {
            scope = &change.scope;
            text += fmt::format("  {}\n", scope->empty() ? "(no scope)" : printable(*scope));
        }
        const auto [mark, style] = kMarks.at(static_cast<std::size_t>(change.kind));
        text += fmt::format("    {} {} {}\n{}", styled(mark, style), printable(change.op),
                            printable(change.result), changeLines(change.details, 8));
    }
    return text;
}

std::string weightLines(const std::vector<WeightChange>& changes) {
    Table table;
    for (const auto& [name, before, after, distance] : shownPart(changes)) {
        table.add({name, before == after ? before : changeText(before, after),
                   distance ? fmt::format("{} of {} differ, by at most {:.3g} (relative {:.2g})",
                                          distance->different, distance->elements,
                                          distance->greatest, distance->relative)
                            : "not comparable"});
    }
    return table.text();
}

} // namespace

std::string summaryText(const Summary& summary) {
    Table table;
    addHeading(table, "operator");
    for (const auto& [name, totals] : summary.operators) {
        addTotals(table, name, totals);
    }
    addTotals(table, "total", summary.totals);

    if (!summary.scopes.empty()) {
        table.add({});
        addHeading(table, "scope");
    }
    const int depth = shownDepth(summary.scopes);
    std::ptrdiff_t shown = 0;
    for (const Summary::Scope& scope : summary.scopes) {
        if (scope.depth <= depth && shown < kShownScopes) {
            const std::string name = scope.path.substr(scope.path.rfind('/') + 1);
            addTotals(table, std::string(2 * (scope.depth - 1), ' ') + name, scope.totals);
            ++shown;
        }
    }
    return table.text(0) + omissionText(summary.scopes.size(), shown) +
           (summary.hasDynamicSizes ? "\nThe multiply-adds take each dynamic size as 1.\n" : "") +
           flagsText(summary.flags);
}

std::string comparisonText(const Comparison& comparison) {
    const auto& [same, interface, counts, operators, weights] = comparison;
    if (same) {
        return "The files are the same.\n";
    }
    const std::string text = sectionText("Interface", changeLines(interface), interface.size()) +
                             sectionText("Operator counts", changeLines(counts), counts.size()) +
                             sectionText("Operators", operatorLines(operators), operators.size()) +
                             sectionText("Weights", weightLines(weights), weights.size());
    return !text.empty() ? text
                         : "The files differ in the order of operators, names of constants, "
                           "signatures or metadata; 'circlet dump' shows those.\n";
}

} // namespace circlet::cli
