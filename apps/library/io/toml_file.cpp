#include "apps/library/io/toml_file.h"

#include "apps/library/io/text_file.h"
#include "ir/support/error.h"
#include "ir/support/spelling.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet {

TomlFile::TomlFile(const std::filesystem::path& path, Reason reason)
    : TomlFile(path.string(), readTextFile(path), reason) {}

TomlFile::TomlFile(std::string name, std::string_view text, Reason reason)
    : name_(std::move(name)), reason_(reason) {
    try {
        root_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
        fail(error.source(), error.description());
    }
}

void TomlFile::fail(const toml::source_region& place, std::string_view message) const {
    circlet::fail(reason_, "{}:{}: {}", name_, place.begin.line, message);
}

void TomlFile::requireWord(const toml::source_region& place, std::string_view kind,
                           std::string_view word, const std::vector<std::string>& valid) const {
    if (std::ranges::find(valid, word) == valid.end()) {
        fail(place, fmt::format("unknown {} '{}'{}", kind, word, suggestion(word, valid)));
    }
}

void TomlFile::requireKeys(const toml::table& table, const std::vector<std::string>& valid) const {
    for (const auto& [key, value] : table) {
        requireWord(key.source(), "key", key.str(), valid);
    }
}

const toml::table& TomlFile::table(const toml::node& node) const {
    if (!node.is_table()) {
        fail(node.source(), "expected a table");
    }
    return *node.as_table();
}

std::string TomlFile::text(const toml::node& node) const {
    if (!node.is_string()) {
        fail(node.source(), "expected a string");
    }
    return node.as_string()->get();
}

bool TomlFile::flag(const toml::node& node) const {
    if (!node.is_boolean()) {
        fail(node.source(), "expected true or false");
    }
    return node.as_boolean()->get();
}

std::vector<const toml::node*> TomlFile::items(const toml::node* node) {
    std::vector<const toml::node*> all;
    if (node && node->is_array()) {
        for (const toml::node& item : *node->as_array()) {
            all.push_back(&item);
        }
    } else if (node) {
        all.push_back(node);
    }
    return all;
}

} // namespace circlet
