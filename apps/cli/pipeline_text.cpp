#include "apps/cli/pipeline_text.h"

#include "passes/pipeline.h"

#include <fmt/ranges.h>

#include <ranges>

namespace circlet::cli {

using passes::Pass;
using passes::Stage;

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

} // namespace circlet::cli
