#include "apps/cli/ops_text.h"

#include "frontend/catalog/catalog.h"

#include <fmt/ranges.h>

#include <vector>

namespace circlet::cli {
namespace {

using checkers::Target;
using frontend::CatalogDomain;
using frontend::CatalogEntry;

constexpr std::string_view kPageIntroduction = R"(# Operators

This page lists the ONNX operators that circlet converts. It is the output of `circlet ops --markdown`.

Every target takes the same operators, within its own limits. All of them need numeric tensors of a fixed rank.
)";

std::vector<std::string> limitsOf(const Target& target) {
    std::vector<std::string> limits{
        fmt::format("Inputs and outputs keep these types: {}. Others change, with a warning.",
                    fmt::join(target.interfaceTypes, ", ")),
        fmt::format("Inputs and outputs have rank {} at most.", target.maxInterfaceRank),
    };
    if (target.leastInputSize > 0) {
        limits.emplace_back("An input cannot be empty. One that always is, is left out.");
    }
    limits.insert(limits.end(), target.notes.begin(), target.notes.end());
    return limits;
}

std::string opsetsText(const CatalogEntry& entry) {
    if (!entry.first) {
        return "refused";
    }
    return entry.first == entry.last ? fmt::format("{}", entry.last)
                                     : fmt::format("{}-{}", *entry.first, entry.last);
}

std::string domainPage(const CatalogDomain& domain) {
    std::string text =
        fmt::format("\n## {}\n\n| Operator | Opsets | Limits |\n|---|---|---|\n", domain.name);
    std::vector<std::string_view> refused;
    for (const CatalogEntry& entry : domain.entries) {
        if (entry.first) {
            text += fmt::format("| {} | {} | {} |\n", entry.op, opsetsText(entry), entry.limits);
        } else {
            refused.emplace_back(entry.op);
        }
    }
    return refused.empty() ? text
                           : text + fmt::format("\nRefused: {}.\n", fmt::join(refused, ", "));
}

} // namespace

std::string operatorsText(const Target& target) {
    std::string text = fmt::format("{}\n  {}\n", target.name, fmt::join(limitsOf(target), "\n  "));
    for (const CatalogDomain& domain : frontend::operatorCatalog()) {
        text += fmt::format("\n{:<36}{:<9}limits\n", domain.name, "opsets");
        for (const CatalogEntry& entry : domain.entries) {
            const std::string line =
                fmt::format("  {:<34}{:<9}{}", entry.op, opsetsText(entry), entry.limits);
            text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
        }
    }
    return text;
}

std::string operatorsPage() {
    std::string text(kPageIntroduction);
    for (const Target& target : checkers::allTargets()) {
        text += fmt::format("\n## Limits of `--target {}`\n\n- {}\n", target.name,
                            fmt::join(limitsOf(target), "\n- "));
    }
    for (const CatalogDomain& domain : frontend::operatorCatalog()) {
        text += domainPage(domain);
    }
    return text;
}

} // namespace circlet::cli
