#include "apps/library/batch/expectation.h"

#include "backend/reader/reader.h"
#include "checkers/builtin.h"
#include "ir/support/error.h"
#include "ir/support/scanner.h"
#include "ir/support/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace circlet {
namespace {

struct Relation {
    std::string_view sign;
    bool (*holds)(double found, double bound);
};

// The longer signs come first, because the first that matches is taken.
constexpr auto kRelations = std::to_array<Relation>({
    {"<=", [](double found, double bound) { return found <= bound; }},
    {">=", [](double found, double bound) { return found >= bound; }},
    {"==", [](double found, double bound) { return found == bound; }},
    {"<", [](double found, double bound) { return found < bound; }},
    {">", [](double found, double bound) { return found > bound; }},
});

struct Unit {
    std::string_view name;
    double bytes;
};

constexpr auto kUnits = std::to_array<Unit>({
    {"KiB", 0x1p10},
    {"MiB", 0x1p20},
    {"GiB", 0x1p30},
    {"kB", 1e3},
    {"MB", 1e6},
    {"GB", 1e9},
});

/// A misspelt operator would count as absent, and so pass every upper bound.
void requireKnownSubject(const std::string& subject) {
#define CIRCLET_NAME(enumerator, name, code) name,
    std::vector<std::string> known{"ops", "bytes", "warnings",
                                   CIRCLET_FOR_EACH_BUILTIN(CIRCLET_NAME)};
#undef CIRCLET_NAME
    std::ranges::transform(backend::builtinOperatorNames(), std::back_inserter(known),
                           [](std::string_view name) { return std::string(name); });
    if (std::ranges::find(known, subject) == known.end()) {
        fail(Reason::BadUsage, "'{}' is not ops, bytes, warnings or a Circle operator{}", subject,
             suggestion(subject, known));
    }
}

std::int64_t figureOf(const std::string& subject, const ConvertReport& report) {
    if (subject == "bytes") {
        return static_cast<std::int64_t>(report.bytes);
    }
    if (subject == "warnings") {
        return std::ssize(report.diagnostics.sorted()); // A converted model has no blockers.
    }
    if (subject == "ops") {
        return totalOf(report.opsAfter);
    }
    const auto count = report.opsAfter.find(subject);
    return count == report.opsAfter.end() ? 0 : count->second;
}

} // namespace

Expectation::Expectation(std::string text) : text_(std::move(text)) {
    try {
        Scanner in(text_);
        subject_ = in.name();
        const auto* relation = std::ranges::find_if(
            kRelations, [&](const Relation& candidate) { return in.accept(candidate.sign); });
        if (relation == kRelations.end()) {
            in.error("expected a comparison");
        }
        holds_ = relation->holds;
        bound_ = in.real();
        const auto* unit = std::ranges::find_if(kUnits, [&](const Unit& candidate) {
            return subject_ == "bytes" && in.accept(candidate.name);
        });
        bound_ *= unit == kUnits.end() ? 1 : unit->bytes;
        if (!in.atEnd()) {
            in.error("expected the end");
        }
    } catch (const Error&) {
        fail(Reason::BadUsage, "'{}' is no expectation such as 'TRANSPOSE <= 1' or 'bytes < 2 MiB'",
             text_);
    }
    requireKnownSubject(subject_);
}

std::optional<std::string> Expectation::violationBy(const ConvertReport& report) const {
    const std::int64_t found = figureOf(subject_, report);
    if (holds_(static_cast<double>(found), bound_)) {
        return std::nullopt;
    }
    return fmt::format("expected {}, but found {}", text_, found);
}

} // namespace circlet
