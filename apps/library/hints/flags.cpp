#include "apps/library/hints/flags.h"

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include <algorithm>

namespace circlet {
namespace {

const ModelOption& optionNamed(std::string_view name) {
    return *std::ranges::find(modelOptions(), name, &ModelOption::name);
}

ModelOption::Values valuesOf(const ModelOption& option, const ConvertOptions& options) {
    return option.record(options).value_or(ModelOption::Values());
}

bool contradicts(const HintedFlag& flag, const std::string& earlier) {
    const auto subject = [](const std::string& text) { return text.substr(0, text.rfind('=')); };
    if (flag.name == "dim" || flag.name == "shape" || flag.name == "value") {
        return subject(flag.value) == subject(earlier);
    }
    return flag.name != "allow" && flag.name != "custom";
}

std::string shellWord(const std::string& word) {
    if (std::ranges::all_of(word, boost::is_alnum() || boost::is_any_of("-_=.,/:@+"))) {
        return word;
    }
    if (std::ranges::all_of(word, boost::is_print())) {
        return "'" + boost::replace_all_copy(word, "'", "'\\''") + "'";
    }
    std::string text = "$'";
    for (const char letter : word) {
        const bool isPlain = boost::is_print()(letter) && letter != '\'' && letter != '\\';
        text += isPlain ? std::string(1, letter)
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
    return text + "'";
}

} // namespace

HintedFlags contradicted(const ConvertOptions& options, const HintedFlags& flags) {
    std::set<HintedFlag> found;
    for (const HintedFlag& flag : flags) {
        for (const std::string& earlier : valuesOf(optionNamed(flag.name), options)) {
            if (contradicts(flag, earlier)) {
                found.insert({flag.name, earlier});
            }
        }
    }
    return {found.begin(), found.end()};
}

ConvertOptions withFlags(ConvertOptions options, const HintedFlags& flags) {
    const HintedFlags dropped = contradicted(options, flags);
    std::map<std::string_view, ModelOption::Values> values;
    for (const auto& [name, value] : flags) {
        const auto [entry, isNew] = values.try_emplace(name, valuesOf(optionNamed(name), options));
        std::erase_if(entry->second, [&](const std::string& earlier) {
            return isNew && std::ranges::count(dropped, HintedFlag{entry->first, earlier}) > 0;
        });
        entry->second.push_back(value);
    }
    for (const auto& [name, all] : values) {
        optionNamed(name).apply(all, options);
    }
    return options;
}

std::vector<std::string> wordsOf(const HintedFlags& flags) {
    std::vector<std::string> words;
    for (const auto& [name, value] : flags) {
        // A value that starts with a dash would be taken for a flag.
        const bool isJoined = value.starts_with('-');
        words.push_back(fmt::format("--{}{}", name, isJoined ? "=" + value : ""));
        if (!isJoined && !value.empty()) {
            words.push_back(value);
        }
    }
    return words;
}

std::string pasteText(const HintedFlags& flags) {
    std::vector<std::string> words = wordsOf(flags);
    for (std::string& word : words) {
        const std::size_t value = word.starts_with("--") ? word.find('=') + 1 : 0;
        word = word.substr(0, value) + shellWord(word.substr(value));
    }
    return fmt::to_string(fmt::join(words, " "));
}

} // namespace circlet
