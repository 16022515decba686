#include "apps/library/options/options.h"

#include "apps/library/options/entry_options.h"
#include "apps/library/options/size_arguments.h"
#include "apps/library/profile/profile_file.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"
#include "passes/pipeline.h"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/ranges.h>

#include <array>
#include <cfloat>
#include <charconv>
#include <map>
#include <ranges>

namespace circlet {
namespace {

using enum ModelOption::Kind;
using Words = ModelOption::Values;
using Recorded = std::optional<Words>;

Recorded ifAny(const auto& words) {
    return words.empty() ? Recorded() : Words(words.begin(), words.end());
}

Recorded unless(std::string_view usual, std::string_view word) {
    return word == usual ? Recorded() : Words{std::string(word)};
}

/// Of a profile in a file, only that there was one.
Recorded recordProfile(const ConvertOptions& options) {
    const std::string& profile = options.profile;
    return profile.empty() || isShippedProfile(profile) ? unless("", profile) : Words();
}

Recorded recordLosses(const ConvertOptions& options) {
    std::set<std::string_view> codes;
    for (const Reason loss : options.passes.acceptedLosses) {
        codes.insert(describe(loss).code);
    }
    return ifAny(codes);
}

void setLevel(const Words& values, ConvertOptions& options) {
    const std::string& level = values.front();
    if (level != "0" && level != "1") {
        fail(Reason::BadUsage, "the optimisation level is 0 or 1, not '{}'", level);
    }
    options.passes.optimize = level == "1";
}

std::set<std::string_view> optionalRules() {
    std::set<std::string_view> known;
    for (const passes::ListedRule& listed : passes::allRules()) {
        if (listed.rule.isOptional()) {
            known.insert(listed.rule.name);
        }
    }
    return known;
}

Words rulesToDisable() {
    const std::set<std::string_view> rules = optionalRules();
    const auto defects = std::views::keys(checkers::defectsByName());
    return concatenated(Words(rules.begin(), rules.end()), Words(defects.begin(), defects.end()));
}

void disableRules(const Words& values, ConvertOptions& options) {
    const std::set<std::string_view> known = optionalRules();
    for (const std::string& rule : values) {
        if (!known.contains(rule) && !checkers::defectsByName().contains(rule)) {
            fail(Reason::BadUsage,
                 "there is no rule '{}' to disable; there are {}; and the workarounds for {}", rule,
                 fmt::join(known, ", "),
                 fmt::join(std::views::keys(checkers::defectsByName()), ", "));
        }
    }
    options.passes.disabledRules = {values.begin(), values.end()};
}

void limitRewrites(const Words& values, ConvertOptions& options) {
    const std::string& text = values.front();
    std::int64_t count = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (problem != std::errc{} || end != text.data() + text.size() || count < 0) {
        fail(Reason::BadUsage, "--max-rewrites takes a count, not '{}'", text);
    }
    options.maxRewrites = count;
}

Recorded recordRewriteLimit(const ConvertOptions& options) {
    return options.maxRewrites ? Words{std::to_string(*options.maxRewrites)} : Recorded();
}

void acceptLosses(const Words& values, ConvertOptions& options) {
    std::map<std::string_view, Reason> losses;
    for (const Reason loss : allLosses()) {
        losses.emplace(describe(loss).code, loss);
    }
    options.passes.acceptedLosses.clear();
    for (const std::string& code : splitAtCommas(values)) {
        if (!losses.contains(code)) {
            fail(Reason::BadUsage, "there is no loss '{}' to allow; there are {}", code,
                 fmt::join(std::views::keys(losses), ", "));
        }
        options.passes.acceptedLosses.insert(losses.at(code));
    }
}

/// The file names a custom operator without its domain.
void setCustom(const Words& values, ConvertOptions& options) {
    constexpr std::string_view kStandardDomain = "ai.onnx";
    std::map<std::string, std::string> byOp;
    options.import.custom.clear();
    for (const std::string& name : splitAtCommas(values)) {
        const std::size_t dot = name.rfind('.');
        const std::string op = dot == std::string::npos ? name : name.substr(dot + 1);
        if (op.empty()) {
            fail(Reason::BadUsage, "--custom takes DOMAIN.OP, not '{}'", name);
        }
        const std::string& canonical = name.substr(0, dot) == kStandardDomain ? op : name;
        if (const auto& known = byOp.try_emplace(op, canonical).first->second; known != canonical) {
            fail(Reason::BadUsage, "--custom: {} and {} would have one name in the file", known,
                 name);
        }
        options.import.custom.insert(canonical);
    }
}

void setSeedInput(const Words& values, ConvertOptions& options) {
    if (values.front().empty()) {
        fail(Reason::BadUsage, "--seed-input needs a name for the input");
    }
    options.passes.seedInput = values.front();
}

void setMaskValue(const Words& values, ConvertOptions& options) {
    const std::string& text = values.front();
    double mask = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), mask).ptr;
    const bool isInRange = -FLT_MAX < mask && mask < 0;
    if (end != text.data() + text.size() || !isInRange) {
        fail(Reason::BadUsage, "--mask-value takes a finite negative number, not '{}'", text);
    }
    options.passes.maskValue = mask;
}

Recorded recordMaskValue(const ConvertOptions& options) {
    const std::optional<double> mask = options.passes.maskValue;
    return mask ? Words{fmt::to_string(*mask)} : Recorded();
}

Words targetNames() {
    Words names;
    for (const checkers::Target& target : checkers::allTargets()) {
        names.emplace_back(target.name);
    }
    return names;
}

Words lossCodes() {
    Words codes;
    for (const Reason loss : allLosses()) {
        codes.emplace_back(describe(loss).code);
    }
    return codes;
}

std::int64_t parseLength(std::string_view flag, const std::string& text) {
    std::int64_t length = 0;
    const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
    if (end != text.data() + text.size() || length < 1 || length > limits::kDim) {
        fail(Reason::BadUsage, "{} takes a number of tokens, not '{}'", flag, text);
    }
    return length;
}

void setPrefillLengths(const Words& values, ConvertOptions& options) {
    options.passes.prefillLengths.clear();
    for (const std::string& text : splitAtCommas(values)) {
        options.passes.prefillLengths.insert(parseLength("--prefill", text));
    }
}

/// The words that `textOf` makes of the items, if there are any.
Recorded ifAny(const auto& items, const auto& textOf) {
    Words words;
    std::ranges::transform(items, std::back_inserter(words), textOf);
    return ifAny(words);
}

constexpr auto kModelOptions = std::to_array<ModelOption>({
    {"target", Single, "NAME", "onert (the default), one or litert",
     [](const Words& values, ConvertOptions& options) {
         options.target = checkers::targetNamed(values.front()).name;
     },
     [](const ConvertOptions& options) { return unless("", options.target); }, 0, targetNames},
    {"profile", Single, "FILE",
     "add an accelerator's limits: a TOML file, gpu, micro, ethos-u or npu",
     [](const Words& values, ConvertOptions& options) { options.profile = values.front(); },
     recordProfile, 0, shippedProfileNames},
    {"dim", Repeated, "NAME=N", "fix a dynamic dim, or bound it with NAME=LO..HI",
     [](const Words& values, ConvertOptions& options) { options.import.dims = parseDims(values); },
     [](const ConvertOptions& options) { return ifAny(dimArguments(options.import.dims)); }},
    {"shape", Repeated, "INPUT=1x3x224x224",
     "give an input's shape; a name, as in x=Nx4, is a dynamic dim",
     [](const Words& values, ConvertOptions& options) {
         options.import.shapes = parseShapes(values);
     },
     [](const ConvertOptions& options) { return ifAny(shapeArguments(options.import.shapes)); }},
    {"value", Repeated, "INPUT=V", "fix an input's value, as in use_cache_branch=1",
     [](const Words& values, ConvertOptions& options) {
         options.import.values = parseValues(values);
     },
     [](const ConvertOptions& options) {
         return ifAny(options.import.values, [](const auto& fixed) {
             return fmt::format("{}={}", fixed.first, fixed.second);
         });
     }},
    {"entry", Repeated, "NAME=MODEL",
     "add a model as an entry point; equal weights are stored once",
     [](const Words& values, ConvertOptions& options) { options.entries = parseEntries(values); },
     [](const ConvertOptions& options) {
         return ifAny(options.entries, [](const EntryModel& entry) { return entry.name; });
     }},
    {"cache", Single, "POSITIONS", "give a decoder a cache of this fixed length",
     [](const Words& values, ConvertOptions& options) {
         options.passes.cachePositions = parseLength("--cache", values.front());
     },
     [](const ConvertOptions& options) {
         return unless("0", std::to_string(options.passes.cachePositions));
     }},
    {"prefill", Repeated, "LENGTH",
     "with --cache on litert, read prompts so many tokens at a time (default: 128)",
     setPrefillLengths,
     [](const ConvertOptions& options) {
         return ifAny(options.passes.prefillLengths,
                      [](std::int64_t length) { return std::to_string(length); });
     }},
    {"inputs", Repeated, "A,B", "cut off what computes these tensors, and make them inputs",
     [](const Words& values, ConvertOptions& options) { options.import.inputs = values; },
     [](const ConvertOptions& options) { return ifAny(options.import.inputs); }},
    {"outputs", Repeated, "C,D", "make these tensors the outputs, and cut off the rest",
     [](const Words& values, ConvertOptions& options) { options.import.outputs = values; },
     [](const ConvertOptions& options) { return ifAny(options.import.outputs); }},
    {"functions", Repeated, "FILE", "define operators by the ONNX functions in this file",
     [](const Words& values, ConvertOptions& options) {
         options.import.functions = {values.begin(), values.end()};
     },
     [](const ConvertOptions& options) {
         return options.import.functions.empty() ? Recorded() : Words();
     }},
    {"custom", Repeated, "DOMAIN.OP", "leave this operator to a kernel that you register",
     setCustom, [](const ConvertOptions& options) { return ifAny(options.import.custom); }},
    {"nhwc", Repeated, "NAME", "make an image input or output channels-last, or 'all' of them",
     [](const Words& values, ConvertOptions& options) {
         options.passes.channelsLast = {values.begin(), values.end()};
     },
     [](const ConvertOptions& options) { return ifAny(options.passes.channelsLast); }},
    {"weights", Single, "FORMAT",
     "compress weights: q8_0, q4_0 or int8 (onert); int8, int4 or f16 (litert)",
     [](const Words& values, ConvertOptions& options) {
         options.passes.weights = weightFormatNamed(values.front());
     },
     [](const ConvertOptions& options) { return unless("f32", nameOf(options.passes.weights)); }, 0,
     weightFormatNames},
    {"calibration", Single, "FILE", "quantise as 'circlet quantize --save-calibration' has saved",
     [](const Words& values, ConvertOptions& options) { options.calibration = values.front(); },
     [](const ConvertOptions& options) {
         return options.calibration.empty() ? Recorded() : Words();
     }},
    {"full-integer", Switch, "", "quantise the inputs and outputs, and refuse any float operator",
     [](const Words&, ConvertOptions& options) { options.passes.fullInteger = true; },
     [](const ConvertOptions& options) {
         return options.passes.fullInteger ? Words() : Recorded();
     }},
    {"unroll", Switch, "", "turn loops of static length into straight code",
     [](const Words&, ConvertOptions& options) { options.import.unroll = true; },
     [](const ConvertOptions& options) { return options.import.unroll ? Words() : Recorded(); }},
    {"keep-loops", Switch, "", "keep the loops that a target or a profile would unroll",
     [](const Words&, ConvertOptions& options) { options.keepLoops = true; },
     [](const ConvertOptions& options) { return options.keepLoops ? Words() : Recorded(); }},
    {"mask-value", Single, "N", "replace the lowest float and -inf in masks, as by -1e4",
     setMaskValue, recordMaskValue},
    {"seed-input", Single, "NAME", "add an i32 input that seeds the random operators", setSeedInput,
     [](const ConvertOptions& options) { return unless("", options.passes.seedInput); }},
    {"allow", Repeated, "CODE", "accept a loss, such as narrowed-type or seeded-random",
     acceptLosses, recordLosses, 0, lossCodes},
    {"strict", Switch, "", "refuse every change of a value or a type that --allow does not name",
     [](const Words&, ConvertOptions& options) { options.strict = true; }, nullptr},
    {"package", Switch, "", "write an nnpackage directory (default: MODEL.nnpackage)",
     [](const Words&, ConvertOptions& options) { options.package = true; }, nullptr},
    {"optimize", Single, "LEVEL", "0 does only what the target needs; the default is 1", setLevel,
     [](const ConvertOptions& options) { return unless("1", options.passes.optimize ? "1" : "0"); },
     'O', [] { return Words{"0", "1"}; }},
    {"disable", Repeated, "RULE", "switch a rewrite off; --stats names those that fire",
     disableRules,
     [](const ConvertOptions& options) { return ifAny(options.passes.disabledRules); }, 0,
     rulesToDisable},
    {"max-rewrites", Single, "N", "stop the optional rewrites after N, and name the last",
     limitRewrites, recordRewriteLimit},
    {"verify-each", Switch, "",
     "check the graph after each pass and stage, to find a fault in circlet",
     [](const Words&, ConvertOptions& options) { options.verifyEach = true; }, nullptr},
});

} // namespace

Words splitAtCommas(const Words& values) {
    Words words;
    boost::split(words, fmt::to_string(fmt::join(values, ",")),
                 [](char letter) { return letter == ','; });
    for (std::string& word : words) {
        boost::trim(word);
    }
    return values.empty() ? Words() : words;
}

std::span<const ModelOption> modelOptions() {
    return kModelOptions;
}

} // namespace circlet
