#include "apps/library/options/entry_options.h"

#include "ir/graph/module.h"
#include "ir/support/error.h"

#include <boost/algorithm/string.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace circlet {
namespace {

std::optional<double> parseNumber(const std::string& text) {
    if (boost::iequals(text, "true") || boost::iequals(text, "false")) {
        return boost::iequals(text, "true") ? 1 : 0;
    }
    double number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool isWhole = problem == std::errc{} && end == text.data() + text.size();
    return isWhole && !std::isnan(number) ? std::optional(number) : std::nullopt;
}

/// Hands the settings of one flag to the models. `has` tells whether a model has a name.
template <class T, class Has>
void distribute(std::string_view flag, std::map<std::string, T> frontend::ImportOptions::* member,
                const std::vector<EntryModel>& models,
                std::vector<frontend::ImportOptions>& options, const Has& has) {
    const std::map<std::string, T> given = options.front().*member;
    for (frontend::ImportOptions& each : options) {
        (each.*member).clear();
    }
    for (const auto& [name, setting] : given) {
        bool isTaken = false;
        for (std::size_t index = 0; index < models.size(); ++index) {
            const std::string prefix = models[index].name + ':';
            if (name.starts_with(prefix)) {
                (options[index].*member)[name.substr(prefix.size())] = setting;
                isTaken = true;
            } else if (has(index, name)) {
                (options[index].*member).try_emplace(name, setting);
                isTaken = true;
            }
        }
        if (!isTaken) {
            fail(Reason::BadUsage, "{}: none of the models has '{}'", flag, name);
        }
    }
}

} // namespace

std::vector<EntryModel> parseEntries(const std::vector<std::string>& arguments) {
    std::vector<EntryModel> entries;
    for (const std::string& argument : arguments) {
        // A path may hold any character, a name no '='.
        const std::size_t equals = argument.find('=');
        const std::string name = boost::trim_copy(argument.substr(0, equals));
        if (equals == std::string::npos || name.empty() || equals + 1 == argument.size()) {
            fail(Reason::BadUsage,
                 "--entry '{}': expected a name and a model, as in encode=encoder.onnx", argument);
        }
        if (std::ranges::count(entries, name, &EntryModel::name) > 0 ||
            name == EntryPoint::kDefaultName) {
            fail(Reason::BadUsage, "--entry: the name '{}' is taken", name);
        }
        entries.push_back({name, argument.substr(equals + 1)});
    }
    return entries;
}

std::map<std::string, double> parseValues(const std::vector<std::string>& arguments) {
    std::map<std::string, double> values;
    for (const std::string& argument : arguments) {
        const std::size_t equals = argument.rfind('=');
        const auto value = equals == std::string::npos
                               ? std::nullopt
                               : parseNumber(boost::trim_copy(argument.substr(equals + 1)));
        if (!value) {
            fail(Reason::BadUsage, "--value '{}': expected an input and a number, true or false",
                 argument);
        }
        const std::string name = boost::trim_copy(argument.substr(0, equals));
        if (values.try_emplace(name, *value).first->second != *value) {
            fail(Reason::BadUsage, "--value gives two values for '{}'", name);
        }
    }
    return values;
}

std::vector<EntryModel> modelsOf(const ConvertOptions& options) {
    if (options.input.empty() && !options.entries.empty()) {
        return options.entries;
    }
    return concatenated({{std::string(EntryPoint::kDefaultName), options.input}}, options.entries);
}

std::string modelsText(const ConvertOptions& options) {
    std::vector<std::string> paths;
    for (const EntryModel& model : modelsOf(options)) {
        paths.push_back(model.path.string());
    }
    return fmt::to_string(fmt::join(paths, ", "));
}

std::vector<frontend::ImportOptions> optionsForEach(const std::vector<EntryModel>& models,
                                                    const frontend::ImportOptions& options) {
    std::vector<frontend::ImportOptions> each(models.size(), options);
    if (models.back().name == EntryPoint::kDefaultName) {
        return each;
    }
    const auto namesOf = [&](const frontend::ImportOptions& own, std::size_t index) {
        return frontend::inputNamesOf(models[index].path, own);
    };
    const auto hasInput = [&](std::size_t index, const std::string& name) {
        return std::ranges::count(namesOf({}, index).inputs, name) > 0;
    };
    distribute("--shape", &frontend::ImportOptions::shapes, models, each, hasInput);
    distribute("--value", &frontend::ImportOptions::values, models, each, hasInput);
    distribute("--dim", &frontend::ImportOptions::dims, models, each,
               [&](std::size_t index, const std::string& name) {
                   return namesOf(each[index], index).dims.contains(name);
               });
    return each;
}

} // namespace circlet
