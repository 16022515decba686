#include "apps/library/options.h"

#include "apps/library/size_arguments.h"
#include "ir/support/error.h"
#include "passes/pipeline.h"

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <ranges>

namespace circlet {
namespace {

using enum ModelOption::Kind;
using Words = ModelOption::Values;

void setLevel(const Words& values, ConvertOptions& options) {
    const std::string& level = values.front();
    if (level != "0" && level != "1") {
        fail(Reason::BadUsage, "the optimisation level is 0 or 1, not '{}'", level);
    }
    options.passes.optimize = level == "1";
}

void disableRules(const Words& values, ConvertOptions& options) {
    const std::set<std::string_view> known = passes::optionalRuleNames();
    for (const std::string& rule : values) {
        if (!known.contains(rule)) {
            fail(Reason::BadUsage, "there is no rule '{}' to disable; there are {}", rule,
                 fmt::join(known, ", "));
        }
    }
    options.passes.disabledRules = {values.begin(), values.end()};
}

void acceptLosses(const Words& values, ConvertOptions& options) {
    std::map<std::string_view, Reason> losses;
    for (const Reason loss : allLosses()) {
        losses.emplace(describe(loss).code, loss);
    }
    options.passes.acceptedLosses.clear();
    for (const std::string& code : values) {
        if (!losses.contains(code)) {
            fail(Reason::BadUsage, "there is no loss '{}' to allow; there are {}", code,
                 fmt::join(std::views::keys(losses), ", "));
        }
        options.passes.acceptedLosses.insert(losses.at(code));
    }
}

void setSeedInput(const Words& values, ConvertOptions& options) {
    if (values.front().empty()) {
        fail(Reason::BadUsage, "--seed-input needs a name for the input");
    }
    options.passes.seedInput = values.front();
}

constexpr auto kModelOptions = std::to_array<ModelOption>({
    {"target", Single, "NAME", "onert (the default), one or litert",
     [](const Words& values, ConvertOptions& options) {
         options.target = checkers::targetNamed(values.front()).name;
     }},
    {"profile", Single, "FILE", "add an accelerator's limits: a TOML file, or npu",
     [](const Words& values, ConvertOptions& options) { options.profile = values.front(); }},
    {"dim", Repeated, "NAME=N", "fix a dynamic dim, or bound it with NAME=LO..HI",
     [](const Words& values, ConvertOptions& options) { options.import.dims = parseDims(values); }},
    {"shape", Repeated, "INPUT=1x3x224x224", "fix an input's shape",
     [](const Words& values, ConvertOptions& options) {
         options.import.shapes = parseShapes(values);
     }},
    {"inputs", Repeated, "A,B", "cut off what computes these tensors, and make them inputs",
     [](const Words& values, ConvertOptions& options) { options.import.inputs = values; }},
    {"outputs", Repeated, "C,D", "make these tensors the outputs, and cut off the rest",
     [](const Words& values, ConvertOptions& options) { options.import.outputs = values; }},
    {"nhwc", Repeated, "NAME", "make an image input or output channels-last, or 'all' of them",
     [](const Words& values, ConvertOptions& options) {
         options.passes.channelsLast = {values.begin(), values.end()};
     }},
    {"weights", Single, "FORMAT",
     "compress weights: q8_0, q4_0 or int8 (onert); f16 or int8 (litert)",
     [](const Words& values, ConvertOptions& options) {
         options.passes.weights = weightFormatNamed(values.front());
     }},
    {"unroll", Switch, "", "turn loops of static length into straight code",
     [](const Words&, ConvertOptions& options) { options.import.unroll = true; }},
    {"seed-input", Single, "NAME", "add an i32 input that seeds the random operators",
     setSeedInput},
    {"allow", Repeated, "CODE", "accept a loss, such as narrowed-type or seeded-random",
     acceptLosses},
    {"strict", Switch, "", "refuse every change of a value or a type that --allow does not name",
     [](const Words&, ConvertOptions& options) { options.strict = true; }},
    {"package", Switch, "", "write an nnpackage directory (default: MODEL.nnpackage)",
     [](const Words&, ConvertOptions& options) { options.package = true; }},
    {"optimize", Single, "LEVEL", "0 does only what the target needs; the default is 1", setLevel,
     'O'},
    {"disable", Repeated, "RULE", "switch a rewrite off; --stats names those that fire",
     disableRules},
});

} // namespace

std::span<const ModelOption> modelOptions() {
    return kModelOptions;
}

} // namespace circlet
