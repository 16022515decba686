#include "apps/cli/pipeline_text.h"

#include "checkers/obstacle.h"
#include "passes/pipeline.h"

#include <fmt/ranges.h>

#include <ranges>

namespace circlet::cli {
namespace {

using passes::Pass;
using passes::Stage;

std::string_view exactnessText(passes::Exactness exactness) {
    if (exactness == passes::Exact) {
        return "exact";
    }
    return exactness == passes::Rounds ? "rounds" : "narrows";
}

std::string kindText(const passes::Rule& rule) {
    switch (rule.kind) {
    case passes::RuleKind::Optimization:
        return "optional";
    case passes::RuleKind::Default:
        return "optional, on at `-O0`";
    case passes::RuleKind::Required:
        return "required";
    default:
        const auto nameOf = [](checkers::Obstacle obstacle) { return describe(obstacle).name; };
        return fmt::format("repairs `{}`",
                           fmt::join(std::views::transform(rule.obstacles, nameOf), "`, `"));
    }
}

} // namespace

std::string stagesTable() {
    std::string text = "| Stage | Passes | Holds afterwards |\n|---|---|---|\n";
    for (const Stage& stage : passes::stages()) {
        text += fmt::format("| `{}` | `{}` | {} |\n", stage.name,
                            fmt::join(std::views::transform(stage.passes, &Pass::name), "`, `"),
                            stage.invariant);
    }
    return text;
}

std::string passesTable() {
    std::string text = "| Stage | Pass | Does |\n|---|---|---|\n";
    for (const Stage& stage : passes::stages()) {
        for (const Pass& pass : stage.passes) {
            text += fmt::format("| `{}` | `{}` | {} |\n", stage.name, pass.name, pass.summary);
        }
    }
    return text;
}

std::string rulesTable() {
    std::string text = "| Rule | Numbers | Kind | Passes |\n|---|---|---|---|\n";
    for (const auto& [rule, passNames] : passes::allRules()) {
        text += fmt::format("| `{}` | {} | {} | `{}` |\n", rule.name, exactnessText(rule.exactness),
                            kindText(rule), fmt::join(passNames, "`, `"));
    }
    return text;
}

} // namespace circlet::cli
